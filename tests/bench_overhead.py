#!/usr/bin/python3
"""Measures what the agent costs a healthy JVM, interleaved with no agent, JFR, and any peers that are given."""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path

from harness import spark, tools
from harness.jvm import Jvm

# The program, with {} for its seconds; the heap; and the least JDK.
WORKLOADS = {
    "depth-5": ("Load allocate {} 5 1", "256m", 11),
    "depth-60": ("Load allocate {} 60 1", "256m", 11),
    "depth-5-4g": ("Load allocate {} 5 1", "4g", 11),
    "depth-60-4g": ("Load allocate {} 60 1", "4g", 11),
    "64-threads": ("Load allocate {} 20 64", "1g", 11),
    "virtual-threads": ("Load virtual {}", "1g", 21),
    "classes": ("Load classes {}", "256m", 11),
    "javac": ("Load javac {} java.base", "2g", 21),
    "idle": ("Load idle {}", "256m", 11),
}
COST_LINE = re.compile(
    r"cost: agent ([\d.]+) ms, companion ([\d.]+) ms, JVM ([\d.]+) ms; (\d+) pauses, callbacks ([\d.]+) ms"
)
# Two-sided 95% points of Student's t, by degrees of freedom.
T_POINTS = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 10: 2.23, 20: 2.09}


def tool_flags(options):
    flags = {
        "none": [],
        "thrashcam": [f"-agentpath:{tools.AGENT}=log.level=debug"],
        "JFR": ["-XX:StartFlightRecording"],
    }
    if options.async_profiler:
        flags["async-profiler"] = [
            f"-agentpath:{options.async_profiler.resolve()}=start,event=alloc,live,file=profile.collapsed"
        ]
    if options.jvmquake:
        flags["jvmquake"] = [f"-agentpath:{options.jvmquake.resolve()}"]
    return flags


def own_megabytes(jvm):
    """The tape, the agent's library, and the companion's private memory. The index of stacks is not told apart."""
    smaps = Path(f"/proc/{jvm.process.pid}/smaps").read_text()
    kilobytes = sum(map(int, re.findall(r"(?:thrashcam-tape|libthrashcam\.so).*\n(?:.*\n)+?Rss: +(\d+)", smaps)))
    rollup = Path(f"/proc/{jvm.wait_for_companion()}/smaps_rollup").read_text()
    return (kilobytes + int(re.search(r"Anonymous: +(\d+)", rollup)[1])) / 1024


def read_cost(scratch):
    (path,) = scratch.glob("*/companion.log")
    agent, companion, process, pauses, callbacks = map(float, COST_LINE.findall(path.read_text())[-1])
    return {
        "cpu": 100 * (agent + companion) / process,
        "ms": agent + companion,
        "callback": 1000 * callbacks / max(pauses, 1),
    }


def run_once(scratch, name, flags, seconds, is_ours):
    program, heap, least_release = WORKLOADS[name]
    release = tools.default_release() if least_release <= 11 else least_release
    with Jvm(scratch, program.format(seconds), heap=heap, release=release, flags=flags, agent=None) as jvm:
        time.sleep(seconds if name != "javac" else 0)  # polling for the result would take a share of the machine
        result = {"rate": float(jvm.wait_for_line("ready ", timeout=600, gap=0.25).split()[1])}
        if is_ours:
            result["memory"] = own_megabytes(jvm)
        jvm.finish()
        assert not jvm.incidents(), f"{name} had an incident"
        return {**result, **(read_cost(scratch) if is_ours else {})}


def relative(runs, baseline):
    ratios = [run["rate"] / plain["rate"] for run, plain in zip(runs, baseline, strict=True) if plain["rate"]]
    if len(ratios) < 2:
        return f"{ratios[0]:.2f}" if ratios else ""
    point = T_POINTS[max(degrees for degrees in T_POINTS if degrees < len(ratios))]
    return f"{statistics.mean(ratios):.2f} ± {point * statistics.stdev(ratios) / len(ratios) ** 0.5:.2f}"


def measure_workload(scratch, name, flags, options):
    if name == "javac":
        with zipfile.ZipFile(tools.jdks()[WORKLOADS[name][2]] / "lib/src.zip") as sources:
            sources.extractall(scratch, [entry for entry in sources.namelist() if entry.startswith("java.base/")])
    runs = {tool: [] for tool in flags}
    for turn in range(options.rounds):
        order = list(flags)[turn % len(flags) :] + list(flags)[: turn % len(flags)]
        for tool in order:
            runs[tool].append(run_once(scratch, name, flags[tool], options.seconds, tool == "thrashcam"))
    ours = {
        key: statistics.median(run[key] for run in runs["thrashcam"]) for key in ("cpu", "ms", "callback", "memory")
    }
    cpu = f"{ours['ms']:.0f} ms in all" if name == "idle" else f"{ours['cpu']:.2f}%"
    cells = [
        name,
        cpu,
        f"{ours['callback']:.1f}",
        f"{ours['memory']:.1f}",
        *(relative(runs[tool], runs["none"]) for tool in list(flags)[1:]),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def measure_spark(scratch, flags):
    status, _ = spark.run_job(scratch, "Healthy", flags["thrashcam"][0])
    assert status == 0
    cost = read_cost(scratch)
    print(f"| spark | {cost['cpu']:.2f}% | {cost['callback']:.1f} |" + " |" * len(flags), flush=True)


def measure_start(scratch, flags):
    times = {tool: [] for tool in flags}
    for _ in range(21):
        for tool, words in flags.items():
            command = [tools.default_home() / "bin/java", "-Xmx256m", *words, "-cp", tools.classes(), "Probe", "idle"]
            start = time.perf_counter()
            subprocess.run(
                command, cwd=scratch, env=tools.environment(scratch), input=b"", capture_output=True, check=True
            )
            times[tool].append(1000 * (time.perf_counter() - start))
    print(
        "\nMedian ms to start, exit and close stderr: "
        + ", ".join(f"{tool} {statistics.median(values):.0f}" for tool, values in times.items())
    )


def main():
    everything = [*WORKLOADS, "spark", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--async-profiler", type=Path, metavar="LIBRARY")
    parser.add_argument("--jvmquake", type=Path, metavar="LIBRARY")
    parser.add_argument("--only", action="append", choices=everything)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    flags = tool_flags(options)
    titles = ["workload", "thrashcam's CPU", "µs a pause", "MB", *(f"throughput: {tool}" for tool in list(flags)[1:])]
    print(f"| {' | '.join(titles)} |\n|" + " --- |" * len(titles))
    for name in options.only or everything:
        with tempfile.TemporaryDirectory() as scratch:
            if name in WORKLOADS:
                measure_workload(Path(scratch), name, flags, options)
            else:
                (measure_spark if name == "spark" else measure_start)(Path(scratch), flags)


if __name__ == "__main__":
    main()
