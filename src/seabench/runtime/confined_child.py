"""The child process of `confined`: takes a model, then inputs, and answers each with a line."""

import struct
import sys
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from seabench.core.errors import InputError
from seabench.runtime.confined import Answer


def _limit(megabytes: int, seconds: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    wanted = {
        resource.RLIMIT_DATA: megabytes << 20,
        resource.RLIMIT_CPU: seconds,  # ends a runaway model whose parent has gone
        resource.RLIMIT_FSIZE: 0,
        resource.RLIMIT_CORE: 0,
    }
    for kind, value in wanted.items():
        inherited = resource.getrlimit(kind)[1]
        value = value if inherited == resource.RLIM_INFINITY else min(value, inherited)
        resource.setrlimit(kind, (value, value))


def _messages() -> Iterator[bytes]:
    while header := sys.stdin.buffer.read(8):
        yield sys.stdin.buffer.read(struct.unpack("<Q", header)[0])


def _answer(answer: Answer) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
    sys.stdout.buffer.flush()


def _open(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.load_model_format", "ONNX")
    onnxruntime.set_seed(0)
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    inputs, outputs = len(session.get_inputs()), len(session.get_outputs())
    if (inputs, outputs) != (1, 1):
        raise InputError(
            f"has {inputs} input(s) and {outputs} output(s); export it with one of each"
        )
    return session


def _run(session: Any, message: bytes) -> float:
    array = np.frombuffer(message, "<f4", offset=16).reshape(struct.unpack_from("<4I", message))
    port = session.get_inputs()[0]
    fits = len(port.shape) in (0, 4) and all(
        not isinstance(wanted, int) or wanted == given
        for wanted, given in zip(port.shape, array.shape, strict=False)
    )
    if port.type != "tensor(float)" or not fits:
        raise InputError(
            f"takes a {port.type} of shape {port.shape}; export it for float32 {list(array.shape)}"
        )
    output = np.asarray(session.run(None, {port.name: array})[0])
    if output.size != 1 or output.dtype.kind not in "fiub":
        raise InputError(
            f"gives {output.dtype} of shape {list(output.shape)}; it must give one number a picture"
        )
    return float(output.item())


def main() -> None:
    megabytes, seconds = map(int, sys.argv[1:])
    _limit(megabytes, seconds)
    from seabench.runtime.vetting import vet

    messages = _messages()
    try:
        model, parameters = vet(next(messages))
        session = _open(model)
        _answer(Answer(parameters))
        for message in messages:
            _answer(Answer(_run(session, message)))
    except InputError as error:
        _answer(Answer(error=str(error)[:500]))
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        reason = " ".join(str(error).split())
        if isinstance(error, MemoryError) or "alloc" in reason:
            _answer(Answer(error=f"went past the memory limit of {megabytes} MB; make it smaller"))
        else:
            _answer(Answer(error=f"cannot be run ({reason[:400]}); export it again"))


if __name__ == "__main__":
    main()
