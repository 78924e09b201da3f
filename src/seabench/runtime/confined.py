"""A stranger's ONNX file, run in a sandboxed child process under limits of time and memory.

This process never parses the file. The child gets no secrets from the environment, and where the
system has a sandbox, no files and no network. It sees only the inputs that it is sent.
"""

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from seabench.core.arrays import Array
from seabench.core.errors import InputError
from seabench.core.extras import require_extra
from seabench.runtime.messages import Failure, Load, Loaded, ModelOutput, Tensor, receive, send

_LOAD_SECONDS = 30.0
_KEPT_VARIABLES = ("PATH", "PYTHONPATH", "PYTHONHOME", "HOME", "LD_LIBRARY_PATH", "SYSTEMROOT")
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class HiddenRunError(InputError):
    """A model failed on hidden inputs. The message says nothing about them."""


@dataclass(frozen=True)
class Limits:
    """Wall-clock seconds for one input and for all, and the child's memory and CPU threads."""

    input_seconds: float = 10.0
    total_seconds: float = 600.0
    megabytes: int = 2048
    threads: int = 1


@dataclass(frozen=True)
class ModelFile:
    """An ONNX file. `parameters` is its parameter count, once a child has vetted it."""

    name: str
    data: bytes = field(repr=False)
    parameters: int | None = None


class ConfinedModel:
    """A model that is running in a child process. Use it in `with`.

    Args:
        program: the module that the child runs, which calls `confined_child.serve`.
        settings: plain data for that program.
        hidden: whether the inputs are secret. A failure is then a `HiddenRunError`.

    Attributes:
        loaded: what the child found out about the model.

    Raises:
        InputError: the model is refused, or fails.
    """

    def __init__(
        self,
        program: str,
        model: ModelFile,
        limits: Limits,
        settings: Mapping[str, Any] | None = None,
        *,
        hidden: bool = False,
    ) -> None:
        require_extra("cpu")
        self._name, self._limits, self._hidden = model.name, limits, hidden
        self._deadline, self._seconds_left = math.inf, limits.total_seconds
        environment = {key: os.environ[key] for key in _KEPT_VARIABLES if key in os.environ}
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-B", "-m", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | _ONE_THREAD,
        )
        threading.Thread(target=self._kill_when_late, daemon=True).start()
        cpu_seconds = math.ceil(limits.total_seconds * limits.threads + 2 * _LOAD_SECONDS)
        request = Load(
            model.data,
            dict(settings or {}),
            model.parameters,
            limits.megabytes,
            cpu_seconds,
            limits.threads,
        )
        try:
            late = f"{_LOAD_SECONDS:g} s for loading"
            self.loaded: Loaded = self._ask(request, Loaded, _LOAD_SECONDS, late)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        with suppress(OSError):
            self._child.__exit__(None, None, None)
        self._child.wait()

    def hide_inputs(self) -> None:
        """The inputs from now on are secret, and have the whole of the time limit."""
        self._hidden, self._seconds_left = True, self._limits.total_seconds

    def run(self, array: Array) -> tuple[Array, float]:
        """The output for one input, and the seconds that it took, without sending it."""
        limits, start = self._limits, time.monotonic()
        late = f"{limits.input_seconds:g} s an image and {limits.total_seconds:g} s in all"
        allowed = min(limits.input_seconds, self._seconds_left)
        output: ModelOutput = self._ask(Tensor.of(array), ModelOutput, allowed, late)
        self._seconds_left -= time.monotonic() - start
        return output.tensor.array(), output.seconds

    def _kill_when_late(self) -> None:
        while self._child.returncode is None and time.monotonic() < self._deadline:
            time.sleep(0.05)
        self._child.kill()

    def _ask(self, request: msgspec.Struct, kind: Any, seconds: float, late: str) -> Any:
        assert self._child.stdin is not None and self._child.stdout is not None
        self._deadline = time.monotonic() + seconds
        try:
            send(self._child.stdin, request)
            answer = receive(self._child.stdout, kind | Failure)
        except (OSError, EOFError, msgspec.DecodeError):
            megabytes = self._limits.megabytes
            answer = Failure(
                f"crashed, or went past the memory limit of {megabytes} MB; make it smaller"
            )
        if time.monotonic() >= self._deadline:
            answer = Failure(f"went past the time limit of {late}; make it faster")
        self._deadline = math.inf
        if isinstance(answer, Failure):
            raise self._failure(answer.reason[:1000])
        return answer

    def _failure(self, reason: str) -> InputError:
        if not self._hidden:
            return InputError(f"{self._name}: {reason}")
        limits = self._limits
        error = HiddenRunError(
            "the model passed on dummy images, but failed or went past its limits on the test "
            f"images ({limits.input_seconds:g} s each, {limits.total_seconds:g} s in all, "
            f"{limits.megabytes} MB); make it work for every input"
        )
        error.add_note(reason)  # shown only in a traceback, which is for the organisers
        return error
