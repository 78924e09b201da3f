"""A stranger's ONNX file, run in a child process under limits of time and memory.

This process never parses the file. The child gets no environment secrets and an empty folder,
and can answer with nothing but a short line of JSON.
"""

import math
import os
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.errors import InputError

_LOAD_SECONDS = 30.0
_LONGEST_ANSWER = 4096
_KEPT_VARIABLES = ("PATH", "PYTHONPATH", "PYTHONHOME", "HOME", "LD_LIBRARY_PATH", "SYSTEMROOT")


class HiddenRunError(InputError):
    """A model failed on hidden inputs. The message says nothing about them."""


@dataclass(frozen=True)
class Limits:
    """Wall-clock seconds for one input and for all, and the child's memory."""

    input_seconds: float = 10.0
    total_seconds: float = 600.0
    megabytes: int = 2048


class Answer(msgspec.Struct):
    """One line from the child: a count of parameters after loading, then a value an input."""

    value: float | None = None
    error: str | None = None


def run_confined(
    model: bytes, name: str, inputs: Iterable[Array], limits: Limits, *, hidden: bool = False
) -> tuple[int, Floats]:
    """The model's parameter count, and the one number that it gives for each float32 input.

    Raises:
        InputError: the model is refused or fails; `HiddenRunError` if the inputs are `hidden`.
    """
    environment = {key: os.environ[key] for key in _KEPT_VARIABLES if key in os.environ}
    command = [sys.executable, "-P", "-B", "-m", "seabench.runtime.confined_child"]
    command += [str(limits.megabytes), str(int(limits.total_seconds + _LOAD_SECONDS) + 1)]
    with (
        tempfile.TemporaryDirectory() as empty,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=empty,
            env=environment | {"OPENBLAS_NUM_THREADS": "1"},
        ) as child,
    ):
        try:
            return _converse(child, model, inputs, limits)
        except _Failure as failure:
            if hidden:
                raise HiddenRunError(
                    "the model passed on dummy pictures, but failed or went past its limits on "
                    f"the test pictures ({limits.input_seconds:g} s each, {limits.total_seconds:g} "
                    f"s in all, {limits.megabytes} MB); make it work for every input"
                ) from None
            raise InputError(f"{name}: {failure}") from None
        finally:
            child.kill()
            assert child.stdin is not None
            with suppress(OSError):
                child.stdin.close()


class _Failure(Exception):
    pass


class _Watchdog:
    """Kills the child if `deadline` passes. One thread serves every input, and ends with it."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self.deadline = math.inf
        threading.Thread(target=self._watch, args=[child], daemon=True).start()

    def _watch(self, child: subprocess.Popen[bytes]) -> None:
        while child.returncode is None and time.monotonic() < self.deadline:
            time.sleep(0.02)
        child.kill()


def _converse(
    child: subprocess.Popen[bytes], model: bytes, inputs: Iterable[Array], limits: Limits
) -> tuple[int, Floats]:
    watchdog = _Watchdog(child)

    def ask(message: bytes, seconds: float, late: str) -> float:
        assert child.stdin is not None and child.stdout is not None
        watchdog.deadline = time.monotonic() + seconds
        try:
            child.stdin.write(struct.pack("<Q", len(message)))
            child.stdin.write(message)
            child.stdin.flush()
            answer = msgspec.json.decode(child.stdout.readline(_LONGEST_ANSWER), type=Answer)
        except (OSError, msgspec.DecodeError):
            if time.monotonic() >= watchdog.deadline:
                raise _Failure(f"went past the time limit of {late}; make it faster") from None
            raise _Failure(
                f"crashed, or went past the memory limit of {limits.megabytes} MB; make it smaller"
            ) from None
        finally:
            watchdog.deadline = math.inf
        if answer.error is not None:
            raise _Failure(answer.error)
        return np.nan if answer.value is None else answer.value

    parameters = ask(model, _LOAD_SECONDS, f"{_LOAD_SECONDS:g} s for loading")
    late = f"{limits.input_seconds:g} s a picture and {limits.total_seconds:g} s in all"
    deadline = time.monotonic() + limits.total_seconds
    values = []
    for array in inputs:
        message = struct.pack("<4I", *array.shape) + array.astype("<f4", copy=False).tobytes()
        if (left := deadline - time.monotonic()) <= 0:
            raise _Failure(f"went past the time limit of {late}; make it faster")
        values.append(ask(message, min(limits.input_seconds, left), late))
    return int(parameters), np.array(values, dtype=np.float64)
