import contextlib
import subprocess

import pytest

from harness import needs, servers, tools
from harness.jvm import Jvm, strict_json
from harness.standins import HttpStore


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        tools.classes()


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def java(tmp_path, cleanup):
    """Starts a JVM under the agent."""
    return lambda program, **options: cleanup.enter_context(Jvm(tmp_path, program, **options))


@pytest.fixture
def serve(cleanup):
    """Starts a server from harness.standins, or with `down` only reserves its port."""

    def start(server=None, down=False):
        server = cleanup.enter_context(contextlib.closing(server or HttpStore()))
        return server if down else server.start()

    return start


class Cli:
    def __init__(self, scratch):
        self.scratch = scratch
        self.env = {"THRASHCAM_SPOOL_DIR": scratch / "spool"}

    def start(self, *words, env=None, prefix=(), **options):
        variables = tools.environment(self.scratch, **{**self.env, **(env or {})})
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([*prefix, tools.CLI, *words], cwd=self.scratch, env=variables, **streams)

    def __call__(self, *words, status=0, **options):
        """`status` is the one expected, or None for any."""
        with self.start(*words, **options) as process:
            try:
                out, err = process.communicate(timeout=120)
            finally:
                process.kill()
        assert status is None or process.returncode == status, err.decode(errors="replace")
        return subprocess.CompletedProcess(words, process.returncode, out.decode(), err.decode())

    def json(self, *words, **options):
        return strict_json(self(*words, "--json", **options).stdout)


@pytest.fixture
def cli(tmp_path):
    """Runs thrashcam, with the same spool as the `java` fixture."""
    return Cli(tmp_path)


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    needs.present(tools.find_tool("minio", "minio"), "minio")
    with contextlib.closing(servers.Minio(tmp_path_factory.mktemp("minio"))) as server:
        yield server


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    needs.present(tools.find_tool("azurite", "azurite-blob"), "azurite")
    with contextlib.closing(servers.Azurite(tmp_path_factory.mktemp("azurite"))) as server:
        yield server
