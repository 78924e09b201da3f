"""One of our networks in 8-bit integers: a quarter of the size, and nearly twice as fast."""

import logging
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from seabench.core.arrays import Array
from seabench.formats.io.output import write_file
from seabench.runtime.card import stamp
from seabench.runtime.session import Session
from seabench.training.detection.network import PIXEL_MEAN, PIXEL_SPREAD

_CROPS_AT_ONCE = 4
#: Calibration keeps every activation in memory, so it takes only this many pixels.
_MAX_PIXELS = 3_500_000
#: Clipping the rarest activations halves the error that rounding adds to the scores.
_PERCENTILE = 99.97
_NORMALISING = ["Cast", "Div", "QuantizeLinear", "Sub", "Transpose"]


class _Crops(quantization.CalibrationDataReader):
    def __init__(self, name: str, crops: Array) -> None:
        crops = crops[: _MAX_PIXELS // crops[0, ..., 0].size + 1]
        # The calibrator needs strips of one size.
        count = max(len(crops) // _CROPS_AT_ONCE, 1)
        strips = np.array_split(crops[: count * _CROPS_AT_ONCE], count)
        self._feeds = ({name: np.concatenate(strip)[None]} for strip in strips)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise(
    source: Path, output: Path, crops: Array, scores: Callable[[Path], dict[str, float]]
) -> None:
    """Write `source` as INT8, calibrated on `crops`, with its own `scores` in its card."""
    card = Session(source).card
    assert card is not None
    graph = onnx.load(source).graph
    makers = {name: node for node in graph.node for name in node.output}
    # The last convolution stays exact: 8 bits are too few for box sizes and for ranking scores.
    exact = [makers[makers[port.name].input[0]].name for port in graph.output]
    with tempfile.TemporaryDirectory() as folder:
        plain, small = Path(folder) / "plain.onnx", Path(folder) / "small.onnx"
        quantization.quant_pre_process(source, plain, skip_symbolic_shape=True)
        logging.disable(logging.WARNING)
        try:
            with redirect_stdout(None):
                quantization.quantize_static(
                    plain,
                    small,
                    _Crops(graph.input[0].name, crops),
                    op_types_to_quantize=["Conv", "Add", "Resize", "Relu", "Clip", "MaxPool"],
                    nodes_to_exclude=exact + _size_arithmetic(graph),
                    per_channel=True,
                    reduce_range=True,  # full-range weights overflow on processors without VNNI
                    activation_type=quantization.QuantType.QUInt8,
                    calibrate_method=quantization.CalibrationMethod.Percentile,
                    extra_options={"CalibPercentile": _PERCENTILE},
                )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(small)
        if _take_bytes(model.graph) and card.preprocessing.bands == "bgr":
            _take_four_channels(model.graph)
            steps = msgspec.structs.replace(card.preprocessing, bands="bgra")
            card = msgspec.structs.replace(card, preprocessing=steps)
        _double_by_copying(model.graph)
        stamp(model, card)
        onnx.save(model, small)
        metrics = scores(small)
    print("int8:", ", ".join(f"{k} {v:.4f}" for k, v in metrics.items()), file=sys.stderr)
    architecture = f"{card.architecture}, INT8"
    stamp(model, msgspec.structs.replace(card, architecture=architecture, metrics=metrics))
    write_file(output, model.SerializeToString())


def _size_arithmetic(graph: onnx.GraphProto) -> list[str]:
    """The nodes that no pixel reaches. They work out sizes, which must not be rounded."""
    pixels, names = {graph.input[0].name}, []
    for node in graph.node:
        if node.op_type != "Shape" and pixels.intersection(node.input):
            pixels.update(node.output)
        else:
            names.append(node.name)
    return names


def _take_bytes(graph: onnx.GraphProto) -> bool:
    """Feed the image's bytes straight to the first convolution: they are quantised already.

    A backbone that does something else to them first, such as padding, is left as it is.
    """
    makers = {name: node for node in graph.node for name in node.output}
    stem = next(node for node in graph.node if node.op_type == "Conv")
    dequantise = makers[stem.input[0]]
    name, steps = dequantise.input[0], []
    while name in makers and makers[name].op_type in _NORMALISING:
        steps.append(makers[name])
        name = makers[name].input[0]
    if sorted(step.op_type for step in steps) != _NORMALISING:
        return False
    weights = {tensor.name: tensor for tensor in graph.initializer}
    scale, zero = (weights[name] for name in dequantise.input[1:])
    change = numpy_helper.to_array(scale) * PIXEL_SPREAD
    if len(stem.input) > 2:  # the bias is counted in units of the input's scale
        bias, unit = (weights[name] for name in makers[stem.input[2]].input[:2])
        _put(bias, (numpy_helper.to_array(bias) * change).round())
        _put(unit, numpy_helper.to_array(unit) / change)
    _put(scale, np.array(1 / PIXEL_SPREAD))
    _put(zero, np.array(PIXEL_MEAN))
    for step in steps:
        graph.node.remove(step)
    graph.node.insert(
        0, helper.make_node("Transpose", [name], dequantise.input[:1], perm=(0, 3, 1, 2))
    )
    del graph.value_info[:]
    return True


def _take_four_channels(graph: onnx.GraphProto) -> None:
    """Add a channel that counts for nothing: the fast integer kernels need a multiple of four."""
    stem = next(node for node in graph.node if node.op_type == "Conv")
    name = next(node.input[0] for node in graph.node if stem.input[1] in node.output)
    weights = next(tensor for tensor in graph.initializer if tensor.name == name)
    wider = np.pad(numpy_helper.to_array(weights), ((0, 0), (0, 1), (0, 0), (0, 0)))
    weights.CopyFrom(numpy_helper.from_array(wider, name))
    graph.input[0].type.tensor_type.shape.dim[3].dim_value = 4


def _double_by_copying(graph: onnx.GraphProto) -> None:
    """Replace each doubling of a map by copies of its pixels and rows.

    ONNX Runtime resizes 8-bit maps one number at a time, which takes a sixth of a whole run.
    """
    makers = {name: node for node in graph.node for name in node.output}
    users = {node.input[0]: node for node in graph.node if node.input}
    # A backbone may resize in other ways; the pyramid's stages only double.
    for resize in [n for n in graph.node if n.op_type == "Resize" and n.name.startswith("/stages")]:
        before, after = makers[resize.input[0]], users[resize.output[0]]
        if before.op_type != "DequantizeLinear" or before.input[1:] != after.input[1:]:
            continue
        small, wide, tall, shape, twice, doubled, large = (f"{resize.name}/{n}" for n in range(7))
        factors = numpy_helper.from_array(np.array([1, 2, 2, 1], np.int64))
        steps = [
            helper.make_node("Transpose", before.input[:1], [small], perm=(0, 2, 3, 1)),
            helper.make_node("Concat", [small, small], [wide], axis=3),
            helper.make_node("Concat", [wide, wide], [tall], axis=2),
            helper.make_node("Shape", [small], [shape]),
            helper.make_node("Constant", [], [twice], value=factors),
            helper.make_node("Mul", [shape, twice], [doubled]),
            helper.make_node("Reshape", [tall, doubled], [large]),
            helper.make_node("Transpose", [large], after.output, perm=(0, 3, 1, 2)),
        ]
        place = list(graph.node).index(after)
        for step in reversed(steps):
            graph.node.insert(place, step)
        for node in (before, resize, after):
            graph.node.remove(node)


def _put(tensor: onnx.TensorProto, values: Array) -> None:
    old = numpy_helper.to_array(tensor)
    tensor.CopyFrom(
        numpy_helper.from_array(values.astype(old.dtype).reshape(old.shape), tensor.name)
    )
