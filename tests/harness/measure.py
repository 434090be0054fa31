"""Runs a command for a benchmark."""

import subprocess
import tempfile

from . import tools


def run_cli(scratch, *words, **variables):
    """Returns seconds, peak MB and the output. By GNU time, as our own child would start at our size."""
    with tempfile.NamedTemporaryFile("r") as figures:
        command = ["/usr/bin/time", "-f", "%e %M", "-o", figures.name, tools.CLI, *words]
        output = subprocess.run(
            command, cwd=scratch, env=tools.environment(scratch, **variables), stdout=subprocess.PIPE, check=True
        ).stdout
        seconds, kilobytes = figures.read().split()
    return float(seconds), int(kilobytes) / 1024, output
