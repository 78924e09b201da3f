"""One of our INT8 networks in floating point, for providers that run its integers badly.

Its activations are unsigned and have zero points, which is what a CPU runs fastest. TensorRT takes
only symmetric signed integers, and CUDA and CoreML would convert around every layer.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from seabench.core.arrays import Array


def dequantised(content: bytes) -> bytes:
    """The model with float weights, and each activation clipped to its range but not rounded."""
    model = onnx.load_from_string(content)
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes, unrounded = [], set()

    def constant(name: str, value: Array) -> str:
        stored[name] = np.asarray(value, np.float32)
        return name

    for node in graph.node:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            (source, *_), (result,) = node.input, node.output
            scale, zero = (stored[name].astype(np.float64) for name in node.input[1:])
            if node.op_type == "QuantizeLinear":  # the lower limit also stands for a ReLU
                limits = [constant(f"{result}.{n}", (n - zero) * scale) for n in (0, 255)]
                nodes.append(helper.make_node("Clip", [source, *limits], [result]))
                unrounded.add(result)
            elif source in stored:
                constant(result, ((stored[source].T - zero) * scale).T)
            elif source in unrounded:
                nodes.append(helper.make_node("Identity", [source], [result]))
            else:  # the image's bytes
                real, centred = f"{result}.real", f"{result}.centred"
                nodes += [
                    helper.make_node("Cast", [source], [real], to=onnx.TensorProto.FLOAT),
                    helper.make_node("Sub", [real, constant(f"{result}.zero", zero)], [centred]),
                    helper.make_node("Mul", [centred, constant(f"{result}.unit", scale)], [result]),
                ]
        else:
            nodes.append(node)
            if unrounded.intersection(node.input):
                unrounded.update(node.output)
    used = {name for node in nodes for name in node.input}
    weights = [
        numpy_helper.from_array(value, name) for name, value in stored.items() if name in used
    ]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))
    return model.SerializeToString()
