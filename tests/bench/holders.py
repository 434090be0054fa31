#!/usr/bin/python3
"""Measures a heap walk's pause and memory, beside a full collection, a heap dump and JFR's paths to GC roots in the
same JVM. It fails if a row misses a target."""

import argparse
import contextlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import costs, shapes, tools
from harness.jvm import Jvm, walkers_of

HOLDERS = {
    "queue": {"Crowd.QUEUE"},
    "list": {"Crowd.LIST"},
    "map": {"Crowd.MAP"},
    "scattered-map": {"Crowd.MAP"},
    "scattered-list": {"Crowd.chain"},
    "strings": {"Crowd.TEXTS"},
    "local": {"local in Crowd.main"},
    "mix": {"Crowd.QUEUE", "Crowd.LIST", "Crowd.MAP", "local in Crowd.main"},
}
MB_PER_MILLION = 40
MB_PER_MILLION_STRINGS = 60
WALKS = 3
MOST_OF_COLLECTION, MOST_OF_DUMP = 1 / 2, 1 / 8
JFR_PATIENCE_S = 20


def tool(jvm, *words, timeout=None):
    options = {"env": tools.environment(jvm.scratch), "capture_output": True, "text": True, "timeout": timeout}
    return subprocess.run([str(word) for word in words], check=True, **options).stdout


def jcmd(jvm, *words, **options):
    return tool(jvm, tools.default_home() / "bin/jcmd", jvm.process.pid, *words, **options)


def measure_walk(jvm, log, structure):
    peak_kb = 0
    with ThreadPoolExecutor(1) as pool:
        walks = pool.submit(
            lambda: [tool(jvm, tools.CLI, "record", jvm.process.pid, "-e", "heap") for _ in range(WALKS)]
        )
        while not walks.done():
            for walker in walkers_of(jvm.mark):
                with contextlib.suppress(OSError, TypeError):
                    while True:
                        peak_kb = max(peak_kb, costs.status_number(walker, "RssAnon"))
                        time.sleep(0.005)
            time.sleep(0.05)
        walks.result()
    extra_mb = peak_kb / 1024
    incident = jvm.incidents()[-1]
    named = {holder["name"] for holder in incident["verdict"]["holders"] if holder["share"] > 0.05}
    assert incident["heap_walk"]["outcome"] == "whole" and named == HOLDERS[structure], named
    return statistics.median(shapes.pauses(log, "HeapWalkOperation")[-WALKS:]), extra_mb


def measure_collection(jvm, log):
    jcmd(jvm, "GC.run")
    return shapes.pauses(log, "G1CollectFull")[-1]


def measure_dump(jvm, log):
    """As jcmd takes it, with its full collection; and without that."""
    dump = jvm.scratch / "heap.hprof"
    for options in ([], ["-all"]):
        jcmd(jvm, "GC.heap_dump", *options, dump)
        dump.unlink()
    return shapes.pauses(log, "HeapDumper")


def measure_jfr(jvm, log):
    recording = jvm.scratch / "paths.jfr"
    try:
        jcmd(jvm, "JFR.dump", "path-to-gc-roots=true", f"filename={recording}", timeout=JFR_PATIENCE_S)
    except subprocess.TimeoutExpired:
        return f"stopped at {JFR_PATIENCE_S} s"
    text = tool(jvm, tools.default_home() / "bin/jfr", "print", "--events", "OldObjectSample", recording)
    samples = text.split("jdk.OldObjectSample")[1:]
    right = sum(bool(re.search(r"Class Name: Crowd\b|Thread Name: main", sample)) for sample in samples)
    return f"{max(shapes.pauses(log, 'JFROldObject')):.2f} s, a right path for {right} of {len(samples)} samples"


def measure(structure, millions, options):
    """Prints the row, and returns the targets that it misses."""
    with_jfr = not options.no_jfr
    heap_mb = max(int(millions * (MB_PER_MILLION_STRINGS if structure == "strings" else MB_PER_MILLION)), 64)
    settings = {
        "holders.max_pause": "2m",
        "trigger.gc_percent": 100,
        "trigger.window": "10m",
        "trigger.max_pause": "10m",
    }
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch) / "safepoints.log"
        flags = [*shapes.safepoint_flags(log), *(["-XX:StartFlightRecording=settings=profile"] if with_jfr else [])]
        flags += [f"-XX:ActiveProcessorCount={options.cores}"] if options.cores else []
        with Jvm(scratch, f"Crowd {structure} {millions}", heap=f"{heap_mb}m", flags=flags, settings=settings) as jvm:
            jvm.wait_for_line("READY", timeout=600)
            walk_s, extra_mb = measure_walk(jvm, log, structure)
            collection_s = measure_collection(jvm, log)
            allowed_mb = 24 + 0.02 * heap_mb
            is_met = {"collection": walk_s <= MOST_OF_COLLECTION * collection_s, "memory": extra_mb <= allowed_mb}
            line = f"{structure}, {millions:g} million objects: walk {walk_s:.2f} s; "
            line += f"full collection {collection_s:.2f} s ({walk_s / collection_s:.2f} of it); "
            if not options.no_dump:
                dump_s, bare_s = measure_dump(jvm, log)
                line += f"dump {dump_s:.2f} s ({walk_s / dump_s:.2f}), or {bare_s:.2f} s with -all; "
                is_met["dump"] = walk_s <= MOST_OF_DUMP * dump_s
            jfr = measure_jfr(jvm, log) if with_jfr else "not run"
            print(f"{line}{extra_mb:.0f} MB of {allowed_mb:.0f} allowed; JFR {jfr}", flush=True)
    return [f"{target} for {structure} at {millions:g}" for target, holds in is_met.items() if not holds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[10, 100])
    parser.add_argument(
        "--structure", nargs="+", choices=HOLDERS, default=["queue", "mix", "scattered-map", "scattered-list"]
    )
    parser.add_argument("--no-jfr", action="store_true")
    parser.add_argument("--no-dump", action="store_true")
    parser.add_argument("--cores", type=int, help="that the JVM, and so the walk, may use")
    options = parser.parse_args()
    missed = []
    for millions in options.millions:
        for structure in options.structure:
            missed += measure(structure, millions, options)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
