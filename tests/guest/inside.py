"""Runs in the guest, as root: each run of runs.json in a real cgroup of its own, with an HTTPS store outside that.

It leaves NUMBER/result.json, NUMBER/log and the store's objects in NUMBER/store. harness/guest.py has the fields.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from harness.standins import HttpStore

ROOT = Path("/sys/fs/cgroup")
VERSION_1 = Path("/tmp/cgroup-1")
SPOOL = Path("/tmp/spool")
GAP_S = 0.2
DELIVERY_S = 15


def shell(command):
    subprocess.run(["sh", "-ec", command], check=True)


def make_group(number, run):
    """Returns the cgroup that has the limit, and shell commands that put a process below it."""
    if run["version"] == 2:
        group = ROOT / f"pod-{number}"
        group.mkdir()
        return group, f"echo $$ >{group}/cgroup.procs"
    if not VERSION_1.exists():
        VERSION_1.mkdir()
        (ROOT / "cgroup.subtree_control").write_text("-memory")
        shell(f"mount -t cgroup -o memory none {VERSION_1}")
    group = VERSION_1 / f"task-{number}"
    (group / "box").mkdir(parents=True)
    # As on ECS, the container sees only its own cgroup, which has no limit.
    hide = f"mount -t tmpfs none {ROOT}; mkdir {ROOT}/memory; mount --bind {group}/box {ROOT}/memory"
    return group, f"echo $$ >{group}/box/cgroup.procs; {hide}"


def read_number(path, label=""):
    return int(path.read_text().partition(label)[2].split()[0]) if label else int(path.read_text())


def write_files(group, files):
    for name, value in files.items():
        (group / name).write_text(str(value))


def processes_of(group):
    return [int(pid) for path in group.glob("**/cgroup.procs") for pid in path.read_text().split()]


def watch(process, group, run, log):
    """Until the run has ended, has logged its `until`, or has had its time. Returns its status, or None."""
    deadline = time.monotonic() + run["seconds"]
    change, until = run["change"], run["until"]
    while process.poll() is None and time.monotonic() < deadline:
        if until and re.search(until, log.read_text(errors="replace"), re.DOTALL):
            deadline, until = time.monotonic() + DELIVERY_S, ""
        if change and read_number(group / "memory.current") >= change["at_bytes"]:
            write_files(group, change["files"])
            change = None
        time.sleep(GAP_S)
    return process.poll()


def run_one(number, run, store):
    folder = Path(str(number))
    (folder / "store").mkdir(parents=True)
    shutil.rmtree(SPOOL / "ours", ignore_errors=True)
    store.objects.clear()
    group, join = make_group(number, run)
    write_files(group, run["files"])
    variables = {**run["environment"], "THRASHCAM_UPLOAD_URL": store.url, "THRASHCAM_SPOOL_DIR": str(SPOOL / "ours")}
    command = ["unshare", "--mount", "sh", "-ec", f'{join}; exec "$@"', "-", *run["command"]]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd="/tmp", env=variables)
    status = watch(process, group, run, folder / "log")
    stored = dict(store.objects)
    while pids := processes_of(group):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(GAP_S)
    process.wait()
    for name, data in stored.items():
        (folder / "store" / os.path.basename(name)).write_bytes(data)
    is_second = run["version"] == 2
    result = {
        "status": 128 - status if status is not None and status < 0 else status,
        "peak_bytes": read_number(group / ("memory.peak" if is_second else "memory.max_usage_in_bytes")),
        "oom_kills": read_number(group / ("memory.events" if is_second else "box/memory.oom_control"), "oom_kill "),
    }
    (folder / "result.json").write_text(json.dumps(result))
    if is_second:
        # A process leaves cgroup.procs before its last thread has left the cgroup.
        while read_number(group / "cgroup.events", "populated "):
            time.sleep(GAP_S)
        group.rmdir()
    return result


def main():
    plan = json.loads(Path("runs.json").read_text())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ca.pem", "key.pem")
    store = HttpStore(tls).start()
    SPOOL.mkdir()
    shell(f"mount -t tmpfs none {SPOOL}")
    # A file's pages are charged to the cgroup that reads them first, so the programs are read once out here.
    for path in plan["files_to_read"]:
        Path(path).read_bytes()
    peak_bytes = 0
    for number, run in enumerate(plan["runs"]):
        if run["spare_bytes"] is not None:
            run["files"]["memory.max"] = peak_bytes + run["spare_bytes"]
        result = run_one(number, run, store)
        peak_bytes = result["peak_bytes"] if run["is_baseline"] else peak_bytes


if __name__ == "__main__":
    main()
