"""Runs a scenario of browser.cjs on a page, in headless Chromium."""

import json
import shutil
import subprocess

from . import tools


def is_installed():
    return (
        shutil.which("chromium")
        and shutil.which("node")
        and (tools.TOOLS / "web/node_modules/playwright-core").is_dir()
    )


def drive(page, scenario):
    """What the scenario saw, with the page's console messages and its requests for anything but itself."""
    command = ["node", tools.ROOT / "tests/harness/browser.cjs", shutil.which("chromium"), page.as_uri(), scenario]
    environment = tools.environment("/tmp", HOME=page.parent, NODE_PATH=tools.TOOLS / "web/node_modules")
    return json.loads(
        subprocess.run(
            command, cwd=page.parent, env=environment, stdout=subprocess.PIPE, check=True, timeout=180
        ).stdout
    )
