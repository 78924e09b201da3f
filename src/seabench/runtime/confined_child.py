"""The child's side of `confined`: enter the sandbox, load a model, then answer each input."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec

import onnxruntime

from seabench.core.arrays import Array
from seabench.core.errors import InputError
from seabench.runtime.messages import Failure, Load, Loaded, ModelOutput, Tensor, receive, send
from seabench.runtime.sandbox import enter_sandbox, limit_resources, sandbox_available

#: What messages call the model. The parent puts the file's name in its place.
MODEL = "the model"
#: ONNX for ``y = Identity(x)``.
_TRIVIAL_MODEL = bytes.fromhex(
    "08093a310a120a017812017922084964656e746974793a001201675a"
    "0b0a017812060a0408011200620b0a017912060a040801120042040a001011"
)


@dataclass(frozen=True)
class Runner:
    """A loaded model. `size` and `warnings` are those of `Loaded`."""

    run: Callable[[Array], Array]
    size: tuple[int, int] | None = None
    warnings: tuple[str, ...] = ()


def serve(open_model: Callable[[Load], Runner]) -> None:
    """Run until the parent closes the pipe. Inside the sandbox, `open_model` can import nothing."""
    request: Load = receive(sys.stdin.buffer, Load)
    limit_resources(request.megabytes, request.cpu_seconds)
    if request.parameters is None:
        _skip_onnx_helpers()
        from seabench.runtime.vetting import vet
    _prepare(request.threads)
    try:
        if request.parameters is None:
            request.model, request.parameters = vet(request.model)
        runner = open_model(request)
        send(sys.stdout.buffer, Loaded(request.parameters, runner.size, runner.warnings))
        while True:
            array = receive(sys.stdin.buffer, Tensor).array()
            start = time.perf_counter()
            output = runner.run(array)
            seconds = time.perf_counter() - start
            send(sys.stdout.buffer, ModelOutput(Tensor.of(output), seconds))
    except EOFError:
        return
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        send(sys.stdout.buffer, Failure(_reason(error, request.megabytes)))


def _skip_onnx_helpers() -> None:
    """Make onnx's modules importable without its ``__init__``, which takes half a second."""
    if "onnx" not in sys.modules and (spec := find_spec("onnx")):
        sys.modules["onnx"] = module_from_spec(spec)


def _prepare(threads: int) -> None:
    """All that needs files, and then the sandbox."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    # ONNX Runtime looks up the processor's features in files, when it opens its first model.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.InferenceSession(_TRIVIAL_MODEL, options, ["CPUExecutionProvider"])
    onnxruntime.set_seed(0)
    if sandbox_available():
        enter_sandbox()


def _reason(error: Exception, megabytes: int) -> str:
    reason = " ".join(str(error).split()).removeprefix(f"{MODEL}: ")
    if isinstance(error, MemoryError) or "alloc" in reason:
        return f"went past the memory limit of {megabytes} MB; make it smaller"
    if isinstance(error, InputError):
        return reason
    return f"cannot be run ({reason[:400]}); export it again"
