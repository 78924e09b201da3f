"""One ONNX file from a PyTorch module, with its card, checked against the module."""

import io
import logging
import shlex
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from seabench.core.arrays import Array
from seabench.core.errors import SeabenchError
from seabench.formats.io.output import replacing
from seabench.runtime.card import ModelCard, stamp
from seabench.runtime.session import Session

OPSET = 18
Outputs = dict[str, Array]
_HALF_TOLERANCE = 2e-2
_SMALL_TENSOR = 512


def export_onnx(
    module: nn.Module,
    examples: tuple[Tensor, ...],
    path: Path,
    card: ModelCard,
    *,
    inputs: Sequence[str] = ("image",),
    outputs: Sequence[str] = ("output",),
    dynamic: Mapping[str, Mapping[int, str]] | None = None,
    checks: Sequence[tuple[Tensor, ...]] = (),
    traced: bool = False,
    half: bool = False,
    tolerance: float = 1e-3,
    compared: Callable[[Outputs], Outputs] = dict,
) -> None:
    """Write `module` to `path`, unless ONNX Runtime's outputs differ from PyTorch's.

    Args:
        dynamic: for each input name, the axes of free length and what to call them.
        checks: more inputs to compare on, such as other sizes.
        traced: use the TorchScript exporter, for models that `torch.export` cannot follow.
        half: store large weights as float16, which halves the file; it still computes in float32.
        tolerance: the largest difference allowed, as a share of an output's largest value.
        compared: gives what must agree, from the outputs by name; by default, all of them.
    """
    module.eval()
    model = _convert(module, examples, inputs, outputs, dynamic or {}, traced)
    _forget_source(model.graph)
    if half:
        _halve(model.graph)
        tolerance = max(tolerance, _HALF_TOLERANCE)
    stamp(model, msgspec.structs.replace(card, command=card.command or _command_line()))
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
        session = Session(scratch)
        for example in (examples, *checks):
            _compare(module, session, example, tolerance, compared)


def _convert(
    module: nn.Module,
    examples: tuple[Tensor, ...],
    inputs: Sequence[str],
    outputs: Sequence[str],
    dynamic: Mapping[str, Mapping[int, str]],
    traced: bool,
) -> onnx.ModelProto:
    names: dict[str, Any] = {
        "input_names": [*inputs],
        "output_names": [*outputs],
        "opset_version": OPSET,
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        if traced:
            buffer: Any = io.BytesIO()
            torch.onnx.export(module, examples, buffer, dynamo=False, dynamic_axes=dynamic, **names)
            return onnx.load_from_string(buffer.getvalue())
        shapes = tuple(dict(dynamic.get(name, {})) for name in inputs) if dynamic else None
        program = torch.onnx.export(module, examples, dynamic_shapes=shapes, verbose=False, **names)
    assert program is not None
    return program.model_proto


def _forget_source(graph: onnx.GraphProto) -> None:
    """Drop the exporter's notes, which hold stack traces with the trainer's file paths."""
    del graph.value_info[:]
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        item.ClearField("metadata_props")
        item.ClearField("doc_string")


def _halve(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        large = values.dtype == np.float32 and values.size >= _SMALL_TENSOR
        if large and np.abs(values).max() < np.finfo(np.float16).max:
            name, stored = tensor.name, f"{tensor.name}.half"
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), stored))
            cast = onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def _compare(
    module: nn.Module,
    session: Session,
    example: tuple[Tensor, ...],
    tolerance: float,
    compared: Callable[[Outputs], Outputs],
) -> None:
    with torch.no_grad():
        result = module(*example)
    both = (
        session.run(*(tensor.numpy() for tensor in example)),
        [tensor.numpy() for tensor in ([result] if isinstance(result, Tensor) else result)],
    )
    names = [port.name for port in session.outputs]
    found, expected = (compared(dict(zip(names, each, strict=True))) for each in both)
    for name, theirs in expected.items():
        ours = found[name]
        allowed = tolerance * max(float(np.abs(theirs).max(initial=0)), 1.0)
        if ours.shape != theirs.shape:
            fault = f"has shape {ours.shape} instead of {theirs.shape}"
        elif not (gap := np.abs(ours.astype(float) - theirs).max(initial=0)) <= allowed:
            fault = f"is off by {gap:.3g}, where {allowed:.3g} is allowed"
        else:
            continue
        raise SeabenchError(f"the export differs from PyTorch and was not kept: {name} {fault}")


def _command_line() -> str:
    """The running `seabench` command, without the folders of absolute paths."""
    program = Path(sys.argv[0])
    if "seabench" not in (program.stem, program.parent.name):
        return ""
    words = (Path(word).name if Path(word).is_absolute() else word for word in sys.argv[1:])
    return shlex.join(["seabench", *words])
