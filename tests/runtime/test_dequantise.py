"""Our INT8 networks in floating point, as providers such as TensorRT get them."""

import numpy as np
import onnx
import pytest

from seabench.core.boxes import iou
from seabench.formats.io.images import read_image
from seabench.inference.detector import DEFAULT_MODEL, Detector, Settings
from seabench.inference.networks import open_network
from seabench.inference.vessels import VESSEL_MODEL
from seabench.inference.water import DEFAULT_WATER_MODEL
from seabench.runtime.dequantise import dequantised


@pytest.mark.parametrize("path", [DEFAULT_MODEL, VESSEL_MODEL, DEFAULT_WATER_MODEL])
def test_no_integer_operator_is_left(path):
    model = onnx.load_from_string(dequantised(path.read_bytes()))
    onnx.checker.check_model(model, full_check=True)
    assert not [node.op_type for node in model.graph.node if "uantize" in node.op_type]


def test_it_finds_the_same_objects(data):
    image = read_image(data / "seadronessee/sample/images/13962.jpg")
    integers = Detector(settings=Settings(threshold=0.4)).detect(image)
    network = open_network(DEFAULT_MODEL, content=dequantised(DEFAULT_MODEL.read_bytes()))
    floats = Detector(network).detect(image)
    assert len(integers) > 3
    fit = iou(integers.xywh[:, None], floats.xywh[None]).max(axis=1)
    assert fit.min() > 0.5 and np.median(fit) > 0.9
    assert not np.array_equal(integers.score, floats.score[: len(integers)])
