import contextlib
import io
import json
import os
import re
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest

from seabench.cli import main

ROOT = Path(__file__).resolve().parents[1]
_WANTS_PYTORCH = re.compile(
    r"needs the train extra|No module named '(torch\w*|lightning|timm|transformers)'"
)


@pytest.fixture(scope="session")
def data():
    """The folder of real test data, which is not part of the repository."""
    folder = Path(os.environ.get("SEABENCH_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set SEABENCH_TEST_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_ledger(tmp_path_factory):
    """Keep the record of outputs out of the user's cache, and keep downloaded models in it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(scope="session")
def cli():
    """Run the `seabench` command in this process."""

    def run(*arguments):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as stop,
        ):
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, out.getvalue(), err.getvalue())

    return run


@pytest.fixture
def browser():
    """Headless Chromium, for one test: Playwright's event loop must not outlive it."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium) as opened,
    ):
        yield opened


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _forbid_skip(_skip_without_pytorch((yield), item.path))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _forbid_skip(_skip_without_pytorch((yield), collector.path))


def _skip_without_pytorch(report, path):
    """The train extra takes several GB, so the tests that fail for want of it skip."""
    if report.failed and not find_spec("torch") and _WANTS_PYTORCH.search(report.longreprtext):
        report.outcome, report.longrepr = "skipped", (str(path), 0, "needs the train extra")
    return report


def _forbid_skip(report):
    if report.skipped and os.environ.get("SEABENCH_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure here: {report.longrepr}"
    return report
