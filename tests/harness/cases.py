"""The workloads' right answers, the ways to end them, and one run's score."""

import contextlib
import subprocess
import tempfile
import time
from dataclasses import dataclass

from .jvm import Jvm, artifacts, culprit, wait_for


@dataclass(frozen=True)
class Illness:
    program: str
    kind: str
    method: str
    heap: str = "256m"
    flags: tuple = ()
    prefix: tuple = ()
    least_release: int = 11
    runs_out: bool = True


ILLNESSES = {
    "slow-leak": Illness("Patient slow-leak", "retention", "remember"),
    "full-cache": Illness("Patient full-cache", "retention", "loadTable", runs_out=False),
    "sudden-oom": Illness("Patient sudden-oom", "retention", "bufferWholeFile"),
    "explicit-gc": Illness("Patient explicit-gc", "explicit-gc", "releaseBuffers", runs_out=False),
    "many-threads": Illness("Ward many-threads", "retention", "openSession"),
    "virtual-threads": Illness("Ward virtual-threads", "retention", "openSession", least_release=21),
    "deep-stack": Illness("Ward deep-stack", "retention", "openSession"),
    "growing-queue": Illness("Ward growing-queue", "retention", "decodeEvent"),
    "flat-and-growing": Illness("Ward flat-and-growing", "retention", "openSession"),
    "soft-and-hard": Illness("Ward soft-and-hard", "retention", "openSession"),
    "big-heap": Illness("Ward big-heap", "retention", "readPartition", heap="3g"),
    "doubling-buffer": Illness("Ward doubling-buffer", "retention", "writeExport"),
    "caught-oom": Illness("Ward caught-oom", "retention", "collectRows", runs_out=False),
    "oom-then-halt": Illness("Ward oom-then-halt", "retention", "collectRows"),
    "loader-leak": Illness("Ward loader-leak", "metaspace", "deployPlugin", flags=("-XX:MaxMetaspaceSize=48m",)),
    "thread-leak": Illness("Ward thread-leak", "threads", "startPoller", prefix=("prlimit", "--as=24000000000")),
    "churn": Illness("Ward churn", "churn", "buildChain", runs_out=False),
}
HEALTHY = ["Patient busy", "Patient one-pause", "Ward soft-cache", "Ward steady-server", "Ward start-up-burst"]

ENDING_FLAGS = {
    "uncaught": [],
    "exit-on-oom": ["-XX:+ExitOnOutOfMemoryError"],
    "crash-on-oom": ["-XX:+CrashOnOutOfMemoryError"],
    "kill": ["-XX:OnOutOfMemoryError=kill %p"],
    "kill-9": ["-XX:OnOutOfMemoryError=kill -9 %p"],
    "sigkill": [],  # from outside, a second into the time box
    "sigkill-at-17s": [],
    "exit-at-12s": [],
}
NINE = [
    ("slow-leak", "G1", "uncaught"),
    ("slow-leak", "G1", "exit-on-oom"),
    ("slow-leak", "ZGC", "sigkill-at-17s"),
    ("full-cache", "Parallel", "exit-at-12s"),
    ("full-cache", "G1", "sigkill-at-17s"),
    ("full-cache", "ZGC", "sigkill-at-17s"),
    ("sudden-oom", "G1", "uncaught"),
    ("sudden-oom", "G1", "exit-on-oom"),
    ("sudden-oom", "Parallel", "kill-9"),
]
# Some collectors thrash for minutes before they give up, so a JVM that lasts this long after the trigger is killed.
PATIENCE_S = 5


def _end(jvm, ending):
    if ending in ("sigkill-at-17s", "exit-at-12s"):
        lifetime = 17 if ending == "sigkill-at-17s" else 60
    else:
        with contextlib.suppress(TimeoutError):
            wait_for(lambda: jvm.process.poll() is not None or artifacts(jvm.spool, partial=True), "a trigger", 50)
        lifetime = 1 if ending == "sigkill" else PATIENCE_S
    with contextlib.suppress(subprocess.TimeoutExpired):
        jvm.process.wait(lifetime)
    return jvm.kill()


def judge(illness, incidents):
    """right, wrong, unknown (it said so) or missing. Every report that a run leaves must be right."""
    if not incidents:
        return "missing"
    outcomes = set()
    for incident in incidents:
        kind, site = incident["verdict"]["kind"], culprit(incident)
        if kind == illness.kind and site and site["method"] == illness.method:
            outcomes.add("right")
        else:
            outcomes.add("unknown" if kind == "unknown" or (kind == illness.kind and not site) else "wrong")
    return next(outcome for outcome in ("wrong", "unknown", "right") if outcome in outcomes)


def run_ill(name, collector, ending, release=None, flags=()):
    """Returns the outcome and the incidents."""
    illness = ILLNESSES[name]
    program = illness.program + (" 12" if ending == "exit-at-12s" else "")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Jvm(
            scratch,
            program,
            collector=collector,
            release=release,
            heap=illness.heap,
            flags=[*illness.flags, *ENDING_FLAGS[ending], *flags],
            prefix=illness.prefix,
        ) as jvm,
    ):
        _end(jvm, ending)
        incidents = jvm.incidents()
    return judge(illness, incidents), incidents


def run_healthy(program, collector, release=None, seconds=10):
    with (
        tempfile.TemporaryDirectory() as scratch,
        Jvm(scratch, f"{program} {seconds}", collector=collector, release=release) as jvm,
    ):
        started = time.monotonic()
        status = jvm.finish()
        if status != 0 or time.monotonic() - started < seconds:
            raise RuntimeError(f"the healthy workload failed:\n{jvm.log}")
        incidents = jvm.incidents()
    return ("false alarm" if incidents else "quiet"), incidents
