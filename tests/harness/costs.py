"""What a tool costs the JVM that it is in: by thrashcam's own account, by perf, and in memory."""

import collections
import re
import subprocess
from pathlib import Path

COST_LINE = re.compile(
    r"cost: agent ([\d.]+) ms, companion ([\d.]+) ms, JVM ([\d.]+) ms; (\d+) pauses, callbacks ([\d.]+) ms"
)
# The JVM's own work on an agent's behalf. The JDK must have its symbols.
ON_BEHALF = r"HeapSampler|SampledObject|sampled_|jvmti_sampler|JvmtiGCMarker|JvmtiExport::post_|JvmtiDeferredEvent"
# What the JVM would have done anyway, under one of our wrappers.
WRAPPED = r"JVM_FillInStackTrace|JVM_StartThread|JVM_GC\b|Unsafe_(Allocate|Reallocate|Free)Memory"
# JFR is a part of the JVM. Its Java code has no symbols, and counts only on its own threads.
JFR = r"^\s*JFR |\bJfr|jfr_"
MAPPING = re.compile(r"^[0-9a-f]+-[0-9a-f]+ (.*)\nSize: +(\d+)(?s:.*?)Rss: +(\d+)(?s:.*?)VmFlags: (.*)", re.M)


def own_account(scratch):
    """From the last line that a companion wrote with log.level=debug."""
    (path,) = Path(scratch).glob("*/companion.log")
    agent, companion, process, pauses, callbacks = map(float, COST_LINE.findall(path.read_text())[-1])
    return {"percent": 100 * (agent + companion) / process, "callback_us": 1000 * callbacks / max(pauses, 1)}


def perf_command(scratch, *target):
    return ["perf", "record", "-q", "-o", Path(scratch) / "perf.data", "-e", "cpu-clock", "-F", "3571", "-g", *target]


def perf_prefix(scratch):
    return perf_command(scratch, "--")


def perf_percents(scratch, pattern):
    """As shares of its JVM's samples: those that match `pattern` or are in thrashcam's threads, the JVM's on its
    behalf, and the first of these on the program's own threads."""
    command = ["perf", "script", "-i", Path(scratch) / "perf.data", "-F", "comm,pid,ip,sym,dso"]
    text = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True).stdout
    everything, inside = collections.Counter(), collections.Counter()
    own = on_behalf = apart = 0
    for sample in text.strip().split("\n\n"):
        pid = sample.split("\n", 1)[0].split()[-1]
        everything[pid] += 1
        is_inside = bool(re.search(pattern, sample)) and not re.search(WRAPPED, sample)
        inside[pid] += is_inside
        if is_inside or sample.lstrip().startswith("thrashcam"):
            own += 1
            apart += sample.lstrip().startswith("thrashcam")
        elif re.search(ON_BEHALF, sample):
            on_behalf += 1
    total = everything[(+inside or everything).most_common(1)[0][0]]
    return [100 * count / total for count in (own, on_behalf, own - apart)]


def own_megabytes(jvm_pid, companion_pid):
    """The tape, the agent's library and .bss, its index of stacks, and the companion's anonymous memory."""
    kilobytes, previous = 0, ""
    for name, size, resident, flags in MAPPING.findall(Path(f"/proc/{jvm_pid}/smaps").read_text()):
        is_index = "nh" in flags.split() and 4096 < int(size) < 6144
        is_bss = "libthrashcam" in previous and previous.startswith("rw") and "/" not in name
        if is_index or is_bss or "thrashcam-tape" in name or "libthrashcam" in name:
            kilobytes += int(resident)
        previous = name
    return (kilobytes + status_number(companion_pid, "RssAnon")) / 1024


def status_number(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def own_cpu_ns(jvm_pid, companion_pid):
    """Of the agent's threads and the companion, by the scheduler."""
    tasks = [*Path(f"/proc/{jvm_pid}/task").iterdir(), *Path(f"/proc/{companion_pid}/task").iterdir()]
    ours = [task for task in tasks if (task / "comm").read_text().startswith("thrashcam")]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in ours)
