#!/usr/bin/python3
"""Runs illnesses x collectors x JDKs x endings, with healthy controls, and prints how many verdicts were right."""

import argparse
import itertools
import json
import random
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import cases, tools

OUTCOMES = ["right", "wrong", "unknown", "missing", "quiet", "false alarm"]
OOM_ENDINGS = ["uncaught", "exit-on-oom", "crash-on-oom", "kill", "kill-9", "sigkill"]


def endings_of(name):
    if not cases.ILLNESSES[name].runs_out:
        return ["sigkill"]
    # The JVM's options for OutOfMemoryError do not apply to threads, and would pre-empt the halt.
    return ["uncaught"] if name in ("thread-leak", "oom-then-halt") else OOM_ENDINGS


def deal(items, shuffler):
    """Endless, and even: each item comes once before any comes twice."""
    while True:
        yield from shuffler.sample(items, len(items))


def plan(options):
    if options.nine:
        return [
            (name, collector, tools.default_release(), ending) for name, collector, ending in cases.NINE
        ] * options.nine
    shuffler = random.Random(options.seed)
    releases = options.jdk or [release for release in tools.jdks() if release >= 11]
    platforms = [(c, r) for c in options.collector or tools.COLLECTOR_FLAGS for r in releases if tools.offers(r, c)]
    runs = []
    for name in options.only or [*cases.ILLNESSES, *cases.HEALTHY]:
        is_ill = name in cases.ILLNESSES
        releases_of = defaultdict(list)
        for collector, release in platforms:
            if not is_ill or release >= cases.ILLNESSES[name].least_release:
                releases_of[collector].append(release)
        endings = deal(endings_of(name) if is_ill else ["healthy"], shuffler)
        for collector, offered in releases_of.items():
            chosen = offered if options.full else itertools.islice(deal(offered, shuffler), options.each)
            runs += [(name, collector, release, next(endings)) for release in chosen]
    return runs


def perform(run):
    name, collector, release, ending = run
    return (
        cases.run_healthy(name, collector, release)
        if ending == "healthy"
        else cases.run_ill(name, collector, ending, release)
    )


def print_table(title, results, column):
    rows = defaultdict(Counter)
    for run, outcome in results:
        rows[run[column]][outcome] += 1
    print(f"\n| {title} | " + " | ".join(OUTCOMES) + " |\n|" + " --- |" * (len(OUTCOMES) + 1))
    for label, counts in rows.items():
        print(f"| {label} | " + " | ".join(str(counts[outcome] or "") for outcome in OUTCOMES) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nine", type=int, metavar="ROUNDS", help="run only the nine headline cases, this many times")
    parser.add_argument("--each", type=int, default=1, help="runs of each workload on each collector")
    parser.add_argument("--full", action="store_true", help="run each workload on every collector of every JDK")
    parser.add_argument("--only", action="append", choices=[*cases.ILLNESSES, *cases.HEALTHY], metavar="WORKLOAD")
    parser.add_argument("--collector", action="append", choices=tools.COLLECTOR_FLAGS)
    parser.add_argument("--jdk", action="append", type=int)
    parser.add_argument("--seed", type=int, default=1, help="decides which JDK and ending each run gets")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; each JVM wants two cores")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save each run's incident.json files here")
    options = parser.parse_args()
    tools.classes()
    runs, results = plan(options), []
    with ThreadPoolExecutor(options.jobs) as pool:
        for number, (run, (outcome, incidents)) in enumerate(zip(runs, pool.map(perform, runs), strict=True)):
            results.append((run, outcome))
            said = "" if outcome == "right" else " ".join(incident["verdict"]["summary"] for incident in incidents)
            print(f"{number + 1}/{len(runs)} {outcome}:", *run, said, flush=True)
            if options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{number + 1}.json").write_text(json.dumps({"run": run, "incidents": incidents}))
    for column, title in enumerate(["workload", "collector", "JDK", "ending"]):
        print_table(title, results, column)
    totals = Counter(outcome for _, outcome in results)
    print("\n" + ", ".join(f"{totals[outcome]} {outcome}" for outcome in OUTCOMES))
    ill = sum(totals[outcome] for outcome in OUTCOMES[:4])
    return totals["wrong"] or totals["false alarm"] or totals["right"] < (1 if options.nine else 0.98) * ill


if __name__ == "__main__":
    sys.exit(1 if main() else 0)
