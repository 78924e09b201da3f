"""Real `seabench` processes on loopback, and a participant who reaches them over HTTP."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time

import httpx

from tests.server.challenges import BOARD, STATED

SEABENCH = [sys.executable, "-m", "seabench"]
PASSWORD = "a long enough phrase"


def environment(extra=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SEABENCH_", "AWS_"))}
    return inherited | {"AWS_EC2_METADATA_DISABLED": "true", **(extra or {})}


def seabench(*arguments, env=None, code=0):
    command = [*SEABENCH, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(env))
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def until(condition, seconds=180):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.05)
    return value


class Process:
    def __init__(self, arguments, log, env=None):
        self.log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                [*SEABENCH, *map(str, arguments)],
                stdout=output,
                stderr=output,
                env=environment(env),
                process_group=0,
            )

    def said(self, pattern, times=1):
        """Waits for the pattern's nth appearance in the output, and returns it."""

        def found():
            assert self.popen.poll() is None, self.log.read_text()
            return re.findall(pattern, self.log.read_text())[times - 1 : times]

        return until(found)[0]

    @property
    def url(self):
        return self.said(r"Serving .* at (\S+)\n")

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Participant:
    """Signs up and makes a token on the pages, then uses the API."""

    def __init__(self, url, name):
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False)
        passwords = {"password1": PASSWORD, "password2": PASSWORD}
        self.submit("/accounts/signup/", username=name, email=f"{name}@example.org", **passwords)
        page = self.submit("/me/", action="token", label="test")
        self.token = re.search(r"sb_[\w-]+", page.text)[0]
        self.http.headers["Authorization"] = f"Bearer {self.token}"

    def submit(self, path, **fields):
        self.http.get(path)
        fields["csrfmiddlewaretoken"] = self.http.cookies["csrftoken"]
        return self.http.post(path, data=fields)

    def send(self, file, **stated):
        files = {"file": (file.name, file.read_bytes())}
        return self.http.post(f"/api/challenges/{BOARD}/entries", data=STATED | stated, files=files)

    def get(self, path):
        return self.http.get(f"/api/{path}").raise_for_status().json()

    def outcome(self, number):
        until(lambda: self.get(f"entries/{number}")["status"] not in ("queued", "running"))
        return self.get(f"entries/{number}")


@contextlib.contextmanager
def jobs_held(cache, key, name):
    """Jobs stop midway, at reading their labels, while a pipe stands in the worker's cache."""
    pipe = cache / "cache" / key / name
    pipe.parent.mkdir(parents=True, exist_ok=True)
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)
    try:
        yield pipe
    finally:
        pipe.unlink()
