"""Django on a scratch folder in this process, and real servers in others."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest

pytest.importorskip("django", reason="the server extra is not installed")

from seabench.server.hosting.startup import configure, migrate
from seabench.simulate import simulate_task
from tests.server.live import Process

_DATA = Path(tempfile.mkdtemp(prefix="seabench-tests-"))
atexit.register(shutil.rmtree, _DATA, ignore_errors=True)
configure(_DATA, variables={})

from tests.server.site import Site  # noqa: E402 (models need the settings)


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A task's simulated labels, with a good, a middling and a poor entry."""

    @cache
    def make(task="uav-det"):
        return simulate_task(task, tmp_path_factory.mktemp(task), qualities=(0.9, 0.7, 0.4))

    return make


@pytest.fixture(scope="session")
def _migrated():
    migrate()


@pytest.fixture
def site(_migrated, simulated, tmp_path):
    """An empty server in this process."""
    with Site(tmp_path, simulated) as opened:
        yield opened


@pytest.fixture
def start(tmp_path):
    """Starts `seabench ...` in the background, and ends it after the test."""
    started = []

    def run(*arguments, env=None):
        started.append(Process(arguments, tmp_path / f"log-{len(started)}.txt", env))
        return started[-1]

    yield run
    for process in started:
        process.kill()
