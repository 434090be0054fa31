#!/usr/bin/python3
"""Measures what the agent costs a healthy JVM, interleaved with no agent, an empty one, JFR, and any peers given."""

import argparse
import contextlib
import functools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import clusters, costs, loads, spark, tools
from harness.jvm import Jvm, companions_of, marked_processes, wait_for

# The program, with {} for its seconds; the heap; and the JDK, if not the default.
WORKLOADS = {
    "depth-5": ("Load allocate {} 5 1", "256m", None),
    "depth-60": ("Load allocate {} 60 1", "256m", None),
    "depth-5-4g": ("Load allocate {} 5 1", "4g", None),
    "depth-60-4g": ("Load allocate {} 60 1", "4g", None),
    "64-threads": ("Load allocate {} 20 64", "1g", None),
    "virtual-threads": ("Load virtual {}", "1g", 21),
    "classes": ("Load classes {}", "256m", None),
    "javac": ("Load javac {} java.base", "2g", 21),
    "spark": None,
    "spark-long": None,
}
LONG_SPARK = {"heap_mb": 4096, "settings": {"spark.rows": 20_000_000}}
PLUGIN_FRAMES = rf"{tools.AGENT.name}|io\.thrashcam\."
# Two-sided 95% points of Student's t, by degrees of freedom.
T_POINTS = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 10: 2.23, 20: 2.09}
OURS = f"-agentpath:{tools.AGENT}=log.level=debug"
# The most whole cost, in percent of the CPU, by the row's title.
TARGETS = {
    "depth-5": 0.7,
    "depth-60": 0.7,
    "javac": 0.3,
    "spark-long": 0.3,
    "spark-long, through the plugin": 0.3,
    "depth-60, in a time box": 5,
}
VARIANTS = [
    ("depth-60, in a time box", "depth-60", ",trigger.max_pause=1ms,profile.duration=1h"),
]
MISSED = []


def tool_flags(options, scratch):
    flags = {
        "none": [],
        "thrashcam": [OURS],
        "empty agent": [f"-agentpath:{tools.native_library('empty_agent', scratch)}"],
        "JFR": ["-XX:StartFlightRecording"],
    }
    if options.async_profiler:
        library = options.async_profiler.resolve()
        flags["async-profiler"] = [f"-agentpath:{library}=start,event=alloc,live,file=profile.collapsed"]
    if options.jvmquake:
        flags["jvmquake"] = [f"-agentpath:{options.jvmquake.resolve()}"]
    return flags


def require(is_met, target):
    if not is_met:
        MISSED.append(target)


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def percents(*values):
    return [f"{value:.2f}%" for value in values]


def print_heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n|" + " --- |" * len("|".join(titles).split("|")), flush=True)


def megabytes_of(mark):
    """Of the JVM that has a companion, if there is one just now."""
    for pid, words in marked_processes(mark).items():
        with contextlib.suppress(OSError, TypeError, IndexError):
            if words[0].endswith(b"/java") and "memfd:thrashcam-tape" in Path(f"/proc/{pid}/maps").read_text():
                return costs.own_megabytes(pid, companions_of(mark)[0])
    return 0


def run_spark(scratch, name, flags, prefix):
    sizes = []

    def watch(driver, mark):
        while prefix and driver.poll() is None:
            sizes.append(megabytes_of(mark))
            time.sleep(5)

    job = LONG_SPARK if name == "spark-long" else {}
    status, log = spark.run_job(scratch, "Healthy", " ".join(flags), watch, prefix, **job)
    assert status == 0, log
    return 1 / float(re.search(r"Job 0 finished.* took ([\d.]+) s", log)[1]), max(sizes, default=0)


def run_plugin():
    """The longer job on a standalone cluster, where the executor is not a child that the driver's companion must watch.
    Returns what both JVMs' agents take, and the sampler's share."""
    # So that perf can name compiled Java methods.
    flags = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"
    settings = {
        **LONG_SPARK["settings"],
        "spark.executor.memory": f"{LONG_SPARK['heap_mb']}m",
        "spark.cores.max": 1,
        "spark.jars": tools.JAR,
        "spark.driver.extraClassPath": tools.JAR,
        "spark.plugins": "io.thrashcam.SparkPlugin",
    }
    with (
        tempfile.TemporaryDirectory() as directory,
        contextlib.closing(clusters.Cluster(Path(directory), {})) as cluster,
    ):
        url = clusters.start_spark_daemons(cluster, LONG_SPARK["heap_mb"])
        cluster.start("driver", spark.submission(cluster.scratch, "Healthy", url, flags, settings))
        _, worker, driver = cluster.processes
        perf = cluster.start("perf", costs.perf_command(cluster.scratch, "-p", f"{worker.pid},{driver.pid}"))
        assert driver.wait(900) == 0, (cluster.scratch / "driver.log").read_text()
        wait_for(lambda: not companions_of(cluster.mark), "the executor to end")
        perf.terminate()
        perf.wait()
        return costs.perf_percents(cluster.scratch, PLUGIN_FRAMES)[:2]


def run_program(scratch, name, flags, seconds, prefix):
    program, heap, release = WORKLOADS[name]
    with loads.start(scratch, program.format(seconds), heap=heap, release=release, flags=flags, prefix=prefix) as jvm:
        rate = loads.wait_for_rate(jvm)
        megabytes = megabytes_of(jvm.mark)
        jvm.finish()
        assert bool(jvm.incidents()) == ("trigger." in "".join(flags)), jvm.log
    return rate, megabytes


def run_once(name, flags, seconds, library=None):
    """With `library`, a pattern for its frames, it runs under perf and accounts for its cost."""
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        prefix = costs.perf_prefix(scratch) if library else ()
        if name.startswith("spark"):
            rate, megabytes = run_spark(scratch, name, flags, prefix)
        else:
            rate, megabytes = run_program(scratch, name, flags, seconds, prefix)
        result = {"rate": rate, "megabytes": megabytes, "perf": library and costs.perf_percents(scratch, library)[:2]}
        return {**result, **(costs.own_account(scratch) if OURS in "".join(flags) and library else {})}


def measure_cpu(flags, options):
    @functools.cache
    def share_with_no_agent(name):
        """The JVM enters the first function of its sampler for each new TLAB, whether or not that is on."""
        return run_once(name, [], options.cpu_seconds, tools.AGENT.name)["perf"][1]

    def run_under_perf(name, words, pattern):
        run = run_once(name, words, options.cpu_seconds, pattern)
        return run, run["perf"][0], max(run["perf"][1] - share_with_no_agent(name), 0)

    print_heading("workload", "whole cost", "ours", "the JVM's sampler", "own account", "µs a pause", "MB")
    names = options.only or WORKLOADS
    wholes = {}
    for title, name, settings in [*((name, name, "") for name in names), *(row for row in VARIANTS if row[1] in names)]:
        run, ours, sampler = run_under_perf(name, [OURS + settings], tools.AGENT.name)
        wholes[title] = ours + sampler
        cells = percents(ours + sampler, ours, sampler, run["percent"])
        print_row(title, *cells, f"{run['callback_us']:.1f}", f"{run['megabytes']:.1f}")
        require(ours + sampler <= TARGETS.get(title, 100), f"CPU of {title}")
        require(run["callback_us"] < 2, f"callbacks of {title}")
        require(run["megabytes"] < (8 if settings else 4), f"memory of {title}")
    if "spark-long" in names:
        ours, with_sampler = run_plugin()
        sampler = max(with_sampler - share_with_no_agent("spark-long"), 0)
        title = "spark-long, through the plugin"
        print_row(title, *percents(ours + sampler, ours, sampler), "", "", "")
        require(ours + sampler <= TARGETS[title], f"CPU of {title}")
    peers = {"JFR": costs.JFR, **({"async-profiler": options.async_profiler.name} if options.async_profiler else {})}
    print_heading("workload", *(f"{peer} | times ours" for peer in peers))
    for name in sorted({"depth-60", "spark-long"} & set(names)):
        shares = [sum(run_under_perf(name, flags[peer], pattern)[1:]) for peer, pattern in peers.items()]
        print_row(name, *(f"{share:.2f}% | {share / wholes[name]:.1f}" for share in shares))


def relative(rates, baseline):
    ratios = [rate / plain for rate, plain in zip(rates, baseline, strict=True)]
    if len(ratios) < 2:
        return f"{ratios[0]:.2f}"
    point = T_POINTS[max(degrees for degrees in T_POINTS if degrees < len(ratios))]
    return f"{statistics.mean(ratios):.2f} ± {point * statistics.stdev(ratios) / len(ratios) ** 0.5:.2f}"


def measure_throughput(flags, options):
    names = list(flags)
    print_heading("workload", *names[1:])
    for name in options.only or [name for name in WORKLOADS if name != "spark-long"]:
        rates = {tool: [] for tool in names}
        for turn in range(options.rounds):
            for tool in names[turn % len(names) :] + names[: turn % len(names)]:
                rates[tool].append(run_once(name, flags[tool], options.seconds)["rate"])
        print_row(name, *(relative(rates[tool], rates["none"]) for tool in names[1:]))


def measure_start(flags, _):
    times = {tool: [] for tool in flags}
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(21):
            for tool, words in flags.items():
                command = [
                    tools.default_home() / "bin/java",
                    "-Xmx256m",
                    *words,
                    "-cp",
                    tools.classes(),
                    "Probe",
                    "idle",
                ]
                start = time.perf_counter()
                subprocess.run(
                    command, cwd=scratch, env=tools.environment(scratch), input=b"", capture_output=True, check=True
                )
                times[tool].append(1000 * (time.perf_counter() - start))
    print_heading("", *flags)
    print_row("ms to start and exit", *(f"{statistics.median(values):.0f}" for values in times.values()))
    require(statistics.median(times["thrashcam"]) - statistics.median(times["none"]) <= 10, "start and exit")


def measure_idle(_, options):
    with tempfile.TemporaryDirectory() as scratch, Jvm(scratch, "Probe idle") as jvm:
        pids = jvm.process.pid, jvm.wait_for_companion()
        time.sleep(2)
        before = costs.own_cpu_ns(*pids)
        time.sleep(options.cpu_seconds)
        percent = (costs.own_cpu_ns(*pids) - before) / options.cpu_seconds / 1e7
    print(f"\nAn idle JVM: {percent:.4f}% of a core")
    require(percent < 0.02, "idle")


def measure_classes(_, options):
    """The JVM's own memory is given too, since JVMTI keeps some for each method that it is asked about."""
    print_heading("classes loaded and unloaded", "thrashcam's MB", "the JVM's MB", "with no agent")
    for count in (50_000, 100_000, 200_000, 400_000):
        sizes = []
        for agent in (tools.AGENT, None):
            flags = ["-XX:+AlwaysPreTouch", "-XX:MaxMetaspaceSize=64m"]
            with (
                tempfile.TemporaryDirectory() as scratch,
                Jvm(scratch, f"Load unload {count}", flags=flags, agent=agent) as jvm,
            ):
                jvm.wait_for_line("ready ", timeout=600, gap=0.25)
                sizes += [megabytes_of(jvm.mark)] if agent else []
                sizes.append(costs.status_number(jvm.process.pid, "RssAnon") / 1024)
        print_row(f"{count:,}", *(f"{size:.1f}" for size in sizes))


def main():
    parts = {
        "cpu": measure_cpu,
        "start": measure_start,
        "idle": measure_idle,
        "classes": measure_classes,
        "throughput": measure_throughput,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--async-profiler", type=Path, metavar="LIBRARY")
    parser.add_argument("--jvmquake", type=Path, metavar="LIBRARY")
    parser.add_argument("--part", action="append", choices=parts)
    parser.add_argument("--only", action="append", choices=WORKLOADS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=10, help="of each run for throughput")
    parser.add_argument("--cpu-seconds", type=int, default=30, help="of each run under perf")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        flags = tool_flags(options, scratch)
        for part in options.part or parts:
            parts[part](flags, options)
    sys.exit(f"Missed: {'; '.join(MISSED)}" if MISSED else 0)


if __name__ == "__main__":
    main()
