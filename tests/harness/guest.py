"""Runs JVMs under a real kernel's cgroups and OOM killer, in qemu. The machine's own cgroups stay as they are."""

import dataclasses
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from . import tools
from .jvm import facts
from .standins import self_signed

MB = 1 << 20
SYSTEM_CERTIFICATES = Path("/etc/ssl/certs/ca-certificates.crt")
GROUP_KILL = {"memory.oom.group": 1}


@dataclass
class Run:
    program: str
    flags: list
    files: dict = field(default_factory=dict)  # of its cgroup, and what to write to each
    is_baseline: bool = False  # it has no agent, and later runs' `spare_bytes` count from its peak
    spare_bytes: int | None = None
    version: int = 2  # one guest's runs must all have the same
    change: dict | None = None  # more `files` to write, once it has `at_bytes`
    until: str = ""  # it is ended a while after its log matches this
    seconds: int = 240


@dataclass
class Result:
    status: int | None  # None if it had to be ended
    peak_bytes: int
    oom_kills: int
    log: str
    reports: list  # the facts of what the store had when it ended, oldest first

    @property
    def finals(self):
        return [report for report in self.reports if report["stage"] == "final" and report["reason"] != "warning"]


def is_installed():
    return (tools.TOOLS / "guest/.installed").exists() and shutil.which("qemu-system-x86_64")


def heap_flags(collector, megabytes, *more):
    return [*tools.COLLECTOR_FLAGS[collector], f"-Xms{megabytes}m", f"-Xmx{megabytes}m", "-XX:+AlwaysPreTouch", *more]


def _describe(run, work):
    java = [tools.default_home() / "bin/java", *run.flags, "-cp", tools.classes(), *run.program.split()]
    variables = tools.environment("/tmp", PATH="/usr/bin", THRASHCAM_UPLOAD_CA_FILE=work / "trusted.pem")
    command = java if run.is_baseline else [tools.CLI, "run", "--", *java]
    return {**dataclasses.asdict(run), "command": list(map(str, command)), "environment": variables}


def _files_to_read():
    libraries = re.findall(
        r"=> (/\S+)", subprocess.run(["ldd", tools.CLI], capture_output=True, text=True, check=True).stdout
    )
    home = tools.default_home()
    jdk = [*home.glob("lib/*.so"), *home.glob("lib/server/*"), home / "lib/modules"]
    return [*libraries, *(str(path) for path in (tools.CLI, tools.AGENT, *jdk) if path.is_file())]


def _read(folder):
    reports = [facts(path) for path in sorted((folder / "store").glob("*.tar.gz"))]
    log = (folder / "log").read_text(errors="replace")
    return Result(**json.loads((folder / "result.json").read_text()), log=log, reports=reports)


def boot(work, runs):
    """One guest does the runs in order. The store has a certificate among the system's, as a cloud's does."""
    work = Path(work)
    self_signed(work)
    others = SYSTEM_CERTIFICATES.read_bytes() if SYSTEM_CERTIFICATES.exists() else b""
    (work / "trusted.pem").write_bytes(others + (work / "ca.pem").read_bytes())
    plan = {"runs": [_describe(run, work) for run in runs], "files_to_read": _files_to_read()}
    (work / "runs.json").write_text(json.dumps(plan))
    (work / "run.sh").write_text(f"python3 -B {tools.ROOT}/tests/guest/inside.py\n")
    shared = {tools.ROOT, tools.BUILD, tools.default_home()}
    seconds = 300 + sum(run.seconds for run in runs)
    command = [tools.ROOT / "tests/guest/kernel.sh", work, *sorted(shared)]
    subprocess.run(command, env={**os.environ, "GUEST_SECONDS": str(seconds)}, check=True)
    if output := (work / "out.txt").read_text():
        raise RuntimeError(f"the guest says: {output}")
    return [_read(work / str(number)) for number in range(len(runs))]
