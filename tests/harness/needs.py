"""Skips a test whose program is missing, saying why. With TEST_REQUIRE_TOOLS set, as in CI, it fails instead."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

from . import tools

NAMESPACE = ["unshare", "--user", "--map-root-user"]


AS_PID_1 = [*NAMESPACE, "--pid", "--fork", "--kill-child", "--mount-proc"]


def present(thing, package):
    if not thing:
        (pytest.fail if os.environ.get("TEST_REQUIRE_TOOLS") else pytest.skip)(
            f"needs packaging/test-tools.sh {package}"
        )
    return thing


def jdk(release, collector="G1"):
    home = present(tools.jdks().get(release), f"jdk{release}")
    if not tools.offers(release, collector):
        pytest.skip(f"this JDK {release} has no {collector}")
    return home


@functools.cache
def _can_unshare():
    return (
        subprocess.run(
            [*NAMESPACE, "--pid", "--fork", "--mount-proc", "true"], capture_output=True, check=False
        ).returncode
        == 0
    )


def has_perf_events():
    """For user mode, at least."""
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    is_filtered = "Seccomp:\t2" in Path("/proc/self/status").read_text()
    return setting.exists() and not is_filtered and (os.geteuid() == 0 or int(setting.read_text()) <= 2)


def perf_events():
    if not has_perf_events():
        pytest.skip("this machine denies perf_events")


def namespaces():
    if not _can_unshare():
        pytest.skip("this machine does not let us make namespaces")
