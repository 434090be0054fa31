"""Runs the healthy programs of Load.java for a benchmark."""

import zipfile

from . import tools
from .jvm import Jvm


def start(scratch, program, *, release, flags, **options):
    """The heap is touched first, since a fresh page costs a virtual machine far more than any agent does."""
    if " javac " in program:
        with zipfile.ZipFile(tools.jdks()[release] / "lib/src.zip") as sources:
            sources.extractall(scratch, [entry for entry in sources.namelist() if entry.startswith("java.base/")])
    return Jvm(scratch, program, release=release, flags=["-XX:+AlwaysPreTouch", *flags], agent=None, **options)


def wait_for_rate(jvm):
    return float(jvm.wait_for_line("ready ", timeout=600, gap=0.25).split()[1])
