#!/usr/bin/python3
"""Runs JVMs at their memory limits under a real kernel, in qemu, and checks their exits and their reports."""

import argparse
import itertools
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import guest, tools
from harness.cases import ENDING_FLAGS
from harness.guest import GROUP_KILL, MB, Run, heap_flags
from harness.jvm import culprit

HEAP_LEAK, NATIVE_LEAK = "com.acme.Grow heap", "com.acme.Grow zlib"
SMALL_HEAP = ["-XX:+UseSerialGC", "-Xmx96m", "-Xmn8m"]
OUTGROWING_HEAP = ["-XX:+UseSerialGC", "-Xms16m", "-Xmx512m"]
SQUEEZED = ["-XX:+UseSerialGC", "-Xmx16m", "-XX:MaxDirectMemorySize=1g"]
DEATHS = [("Serial", 150, "exit-on-oom"), ("G1", 96, "uncaught"), ("Parallel", 64, "kill-9")]


def names_line(report, method):
    return (culprit(report) or {}).get("method") == method


def describe(result):
    last = result.finals[-1] if result.finals else result.reports[-1] if result.reports else None
    words = f"status {result.status}, peak {result.peak_bytes / MB:.1f} MB, {result.oom_kills} OOM kills"
    if not last:
        return words
    walk = last["heap_walk"] or {}
    notes = f"walk {walk.get('outcome')}{' (coarse)' * bool(walk.get('coarse'))}{', lean' * bool(last.get('lean'))}"
    return f"{words}, {len(result.reports)} reports, {notes}: {last['verdict']['summary']}"


def heap_deaths(options):
    """Each has a limit that is a little over the peak of the same JVM without the agent."""
    for collector, megabytes, ending in DEATHS:
        flags = heap_flags(collector, megabytes, *ENDING_FLAGS[ending])
        runs = [Run(HEAP_LEAK, flags, dict(GROUP_KILL), spare_bytes=spare * MB) for spare in options.spare]

        def check(results):
            plain = results[0]
            yield "no agent", plain, True
            for spare, result in zip(options.spare, results[1:], strict=True):
                is_reported = result.finals and names_line(result.finals[-1], "main")
                yield (
                    f"{spare} MB to spare",
                    result,
                    result.status == plain.status and not result.oom_kills and is_reported,
                )

        yield f"{collector}, {ending}", [Run(HEAP_LEAK, flags, is_baseline=True), *runs], check


def kills(options):
    """Half of them kill the whole cgroup, and the store must have a report with the line by then."""
    leaks = (("native", NATIVE_LEAK, SMALL_HEAP, "Grow.squeeze"), ("heap", HEAP_LEAK, OUTGROWING_HEAP, "Grow.main"))
    for name, program, flags, method in leaks:
        limits = [{"memory.max": (130 + 10 * run) * MB, "memory.oom.group": run % 2} for run in range(options.kills)]

        def check(results, limits=limits, method=method):
            for files, result in zip(limits, results, strict=True):
                is_told = result.reports and method in result.reports[-1]["verdict"]["summary"]
                yield str(files), result, result.status == 137 and result.oom_kills and is_told

        yield f"{name} leak", [Run(program, flags, files) for files in limits], check


def has_limit(result, megabytes, source="cgroup"):
    memory = result.reports[-1]["memory"] if result.reports else {}
    return (memory.get("limit_bytes"), memory.get("limit_source")) == (megabytes * MB, source)


def count_stalls(result):
    """Reports in a row that tell of a stall count as one."""
    tells = (bool(report["memory"]["stall"]) for report in result.reports)
    return sum(is_stalled for is_stalled, _ in itertools.groupby(tells))


def limits(_options):
    death = heap_flags("Serial", 64, *ENDING_FLAGS["exit-on-oom"])
    unread_file = tools.default_home() / "jmods/java.base.jmod"
    shrink = {"at_bytes": 70 * MB, "files": {"memory.max": 150 * MB}}
    cases = {
        "a limit that changes": (
            Run(NATIVE_LEAK, SMALL_HEAP, {"memory.max": 900 * MB, **GROUP_KILL}, change=shrink),
            lambda result: result.status == 137 and has_limit(result, 150),
        ),
        "memory.high": (
            Run(NATIVE_LEAK, SMALL_HEAP, {"memory.high": 130 * MB}, until="has stalled"),
            lambda result: (
                has_limit(result, 130, "cgroup-high")
                and result.reports[-1]["memory"]["stall"]
                and names_line(result.reports[-1], "squeeze")
            ),
        ),
        "a stall at memory.max": (
            Run(
                f"com.acme.Squeezed 100 {unread_file}",
                SQUEEZED,
                {"memory.max": 136 * MB},
                until="has stalled",
                seconds=90,
            ),
            lambda result: has_limit(result, 136) and result.reports[-1]["memory"]["stall"] and not result.oom_kills,
        ),
        "a stall that returns": (
            Run(
                f"com.acme.Squeezed 100 {unread_file} 25",
                SQUEEZED,
                {"memory.max": 136 * MB, **GROUP_KILL},
                until="has stalled.*has stalled",
                seconds=150,
            ),
            lambda result: count_stalls(result) == 2 and result.status is None,
        ),
        "a healthy reader that fills the page cache": (
            Run(f"com.acme.Checksums {unread_file} 40", SQUEEZED, {"memory.max": 48 * MB, **GROUP_KILL}),
            lambda result: result.status == 0 and result.peak_bytes >= 48 * MB and not result.reports,
        ),
        "half a core": (
            Run(HEAP_LEAK, death, {"cpu.max": "50000 100000"}),
            lambda result: result.status == 3 and names_line(result.finals[-1], "main"),
        ),
        "version 1, with the limit on a hidden parent": (
            Run(NATIVE_LEAK, SMALL_HEAP, {"memory.limit_in_bytes": 130 * MB}, version=1),
            lambda result: (
                result.status == 137
                and has_limit(result, 130)
                and result.finals
                and names_line(result.finals[-1], "squeeze")
            ),
        ),
    }

    for name, (run, is_right) in cases.items():
        yield "limits", [run], lambda results, name=name, is_right=is_right: [(name, results[0], is_right(results[0]))]


def main():
    suites = {"deaths": heap_deaths, "kills": kills, "limits": limits}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SUITE", help=", ".join(suites))
    parser.add_argument("--spare", type=int, nargs="+", default=[8, 8, 8, 10, 12, 16, 24, 32, 48, 64], metavar="MB")
    parser.add_argument("--kills", type=int, default=10, help="of each kind")
    parser.add_argument("--jobs", type=int, default=2, help="guests at a time")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the logs and the reports")
    options = parser.parse_args()
    if unknown := set(options.names) - set(suites):
        parser.error(f"there is no suite {unknown.pop()}")
    guests = [each for name in options.names or suites for each in suites[name](options)]
    failures = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folders = [(options.keep or Path(scratch)).resolve() / str(number) for number in range(len(guests))]
        for folder in folders:
            folder.mkdir(parents=True)
        all_results = pool.map(guest.boot, folders, [runs for _, runs, _ in guests])
        for (title, _, check), results in zip(guests, all_results, strict=True):
            for name, result, is_right in check(results):
                print(f"{'ok' if is_right else 'FAILED'}: {title}: {name}: {describe(result)}", flush=True)
                failures += not is_right
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
