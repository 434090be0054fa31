#!/usr/bin/python3
"""Measures what a cpu recording costs, beside async-profiler's if given, and how many of its stacks are usable."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from harness import costs, loads, tools
from harness.jvm import marked_processes, wait_for

WORKLOADS = {"javac": ("Load javac 0 java.base", "2g", 21), "depth-60": ("Load allocate 15 60 1", "256m", None)}


def run_once(name, interval, peer):
    """The recording covers the JVM's whole life. Gives its cost by perf, the throughput, and our `recording` facts."""
    program, heap, release = WORKLOADS[name]
    library = peer or tools.AGENT
    options = f"start,event=cpu,interval={interval},file=cpu.collapsed" if peer else "sampling.always_on=off"
    with tempfile.TemporaryDirectory() as scratch:
        flags = [f"-agentpath:{library.resolve()}={options}"]
        with loads.start(
            scratch, program, heap=heap, release=release, flags=flags, prefix=costs.perf_prefix(scratch)
        ) as jvm:
            recorder = None
            if not peer:
                pid = costs.status_number(jvm.wait_for_companion(), "PPid")
                command = [tools.CLI, "record", str(pid), "-i", interval, "-d", "1h", "-f", "cpu.collapsed"]
                recorder = subprocess.Popen(
                    command, cwd=scratch, env=tools.environment(scratch), stderr=subprocess.DEVNULL
                )
            rate = loads.wait_for_rate(jvm)
            jvm.wait()
            wait_for(lambda: not marked_processes(jvm.mark), "the companion to end", gap=0.25)
            assert not recorder or recorder.wait() == 0
            return (
                costs.perf_percents(scratch, library.name)[0],
                rate,
                None if peer else jvm.incidents()[0]["recording"],
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--async-profiler", type=Path, metavar="LIBRARY")
    parser.add_argument("--only", action="append", choices=WORKLOADS)
    parser.add_argument("--interval", action="append")
    options = parser.parse_args()
    print(
        "| workload | interval | thrashcam | unusable stacks | async-profiler | throughput against it |\n|"
        + " --- |" * 6
    )
    for name in options.only or WORKLOADS:
        for interval in options.interval or ["10ms", "1ms"]:
            cost, rate, recording = run_once(name, interval, None)
            unwound = recording["stacks_unwound"]
            unusable = f"{100 * recording['stacks_unusable'] / unwound:.2f}% of {unwound:,}"
            peer_cost, peer_rate, _ = (
                run_once(name, interval, options.async_profiler) if options.async_profiler else ("", 0, None)
            )
            ratio = f"{rate / peer_rate:.2f}" if peer_rate else ""
            print(f"| {name} | {interval} | {cost} | {unusable} | {peer_cost} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
