"""Checking that an ONNX file is self-contained and standard, and counting its parameters.

It uses only onnx's messages and its compiled module, so a child need not load the rest.
"""

import math
from collections.abc import Iterator
from typing import Any

import onnx.onnx_pb as onnx
from google.protobuf.message import DecodeError, Message
from onnx.onnx_cpp2py_export import defs, inliner

from seabench.core.errors import InputError

_DOMAINS = {"": "", "ai.onnx": "", "ai.onnx.ml": "ai.onnx.ml"}
# After the first, these operators' inputs are shapes, axes or bounds, which nobody trains.
_SHAPING = ("Reshape", "Squeeze", "Unsqueeze", "Slice", "Split", "Expand", "Tile", "Pad", "Reduce")
_LONGEST_SHAPE = 8


def vet(data: bytes) -> tuple[bytes, int]:
    """The model with its own functions written out, and its number of parameters.

    Raises:
        InputError: it is no ONNX model, refers to other files, or has a custom operator.
    """
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output:
        raise InputError("is not a whole ONNX model; export one, for instance by torch.onnx.export")
    for tensor in _parts(model, onnx.TensorProto):
        if tensor.external_data or tensor.data_location != onnx.TensorProto.DEFAULT:
            raise InputError(
                f"keeps {tensor.name[:80]!r} in an external data file; export it as one file "
                "(external_data=False in torch.onnx.export)"
            )
    if model.functions:
        model = onnx.ModelProto.FromString(inliner.inline_local_functions(data, False))
    for node in _parts(model, onnx.NodeProto):
        if node.domain not in _DOMAINS or not defs.has_schema(node.op_type, _DOMAINS[node.domain]):
            raise InputError(
                f"uses the custom operator {f'{node.domain}:{node.op_type}'[:120]}; "
                "export it with standard ONNX operators only"
            )
    return model.SerializeToString(), _parameters(model)


def _parts(message: Any, kind: type) -> Iterator[Any]:
    """Every message of this kind at any depth: subgraphs, functions and attributes included."""
    if isinstance(message, kind):
        yield message
    if isinstance(message, onnx.TensorProto):
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts(child, kind)


def _parameters(model: onnx.ModelProto) -> int:
    """Every stored number, wherever it is kept, but for short lists that only give a shape."""
    nodes = list(_parts(model, onnx.NodeProto))
    shaping, computed = set(), set()
    for node in nodes:
        first = 1 if node.op_type.startswith(_SHAPING) else len(node.input)
        computed.update(node.input[:first])
        shaping.update(node.input[first:])
    shaping -= computed

    def counted(name: str, size: int, whole: bool) -> int:
        return 0 if whole and size <= _LONGEST_SHAPE and name in shaping else size

    def of_tensor(name: str, tensor: onnx.TensorProto) -> int:
        size = max(math.prod(tensor.dims), sum(map(len, tensor.string_data)))
        return counted(name, size, tensor.data_type == onnx.TensorProto.INT64)

    total = sum(of_tensor("", sparse.values) for sparse in _parts(model, onnx.SparseTensorProto))
    for graph in _parts(model, onnx.GraphProto):
        total += sum(of_tensor(tensor.name, tensor) for tensor in graph.initializer)
    for node in nodes:
        name = node.output[0] if node.op_type == "Constant" and node.output else ""
        for attribute in node.attribute:
            tensors = [attribute.t] if attribute.HasField("t") else attribute.tensors
            total += sum(of_tensor(name, tensor) for tensor in tensors)
            if node.op_type == "Constant" or node.domain == "ai.onnx.ml":
                total += counted(name, len(attribute.ints) + attribute.HasField("i"), True)
                total += len(attribute.floats) + attribute.HasField("f")
                total += sum(map(len, attribute.strings)) + len(attribute.s) * bool(name)
    return total
