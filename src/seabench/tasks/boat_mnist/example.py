"""Simulated Boat-MNIST, with small ONNX classifiers that need no training as entries."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from seabench.core.arrays import Array
from seabench.core.extras import require_extra
from seabench.core.parallel import thread_map
from seabench.core.progress import progress
from seabench.formats.boat_mnist import HEIGHT, WIDTH, model_input, write_boat_mnist
from seabench.formats.io.output import write_file
from seabench.scenes.builders import drone_scene
from seabench.scenes.plan import ExampleData, Simulated, SimulationPlan

_WINDOW = 5


def _write(plan: SimulationPlan) -> Simulated:
    require_extra("cpu")
    count = plan.clips * plan.frames
    labels = np.random.default_rng(plan.seed).permutation(count) % 2
    evidence = np.zeros(count)

    def paint(number: int) -> Array:
        scene = drone_scene(
            plan.clip_seed(number),
            size=(WIDTH, HEIGHT),
            frames=1,
            swimmers=0,
            buoys=0,
            boats=int(labels[number]),
            pitch=55 + number % 36,
            glitter=0,
            shore=False,
        )
        calm = replace(scene.setting, foam=0.3 * scene.setting.foam)
        image = replace(scene, setting=calm).render(0)
        evidence[number] = _brightest_patch(image)
        return image

    truth = plan.folder / "boat-mnist"
    write_boat_mnist(truth, progress(thread_map(paint, range(count)), "Painting", count), labels)

    # Calling the first k images in order of evidence empty gets `right[k]` of all right.
    order = np.argsort(evidence)
    right = labels.sum() + np.concatenate([[0], (1 - 2 * labels[order]).cumsum()])
    ranked = np.concatenate([[0], evidence[order], [evidence.max() + 1]])

    def entry(path: Path, quality: float, _: int) -> None:
        cut = np.abs(right / count - (1 + quality) / 2).argmin()
        write_file(path, _classifier(ranked[cut : cut + 2].mean()))

    return Simulated(truth, plan.write_entries(".onnx", entry))


def _brightest_patch(image: Array) -> float:
    """What the classifier measures: how far the brightest small patch stands above the mean."""
    grey = model_input(image[None])[0].mean(axis=0)
    rim = _WINDOW // 2
    return float(cv2.blur(grey, (_WINDOW, _WINDOW))[rim:-rim, rim:-rim].max() - grey.mean())


def _classifier(threshold: float) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    weights = {
        "kernel": np.full((1, 3, _WINDOW, _WINDOW), 1 / (3 * _WINDOW**2), np.float32),
        "threshold": np.array(threshold, np.float32),
    }
    nodes = [
        helper.make_node("Conv", ["image", "kernel"], ["patches"]),
        helper.make_node("GlobalMaxPool", ["patches"], ["brightest"]),
        helper.make_node("ReduceMean", ["image"], ["mean"]),
        helper.make_node("Sub", ["brightest", "mean"], ["evidence"]),
        helper.make_node("Sub", ["evidence", "threshold"], ["margin"]),
        helper.make_node("Flatten", ["margin"], ["logit"]),
        helper.make_node("Sigmoid", ["logit"], ["boat"]),
    ]
    graph = helper.make_graph(
        nodes,
        "simulated entry",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, HEIGHT, WIDTH])],
        [helper.make_tensor_value_info("boat", TensorProto.FLOAT, [1, 1])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return model.SerializeToString()


EXAMPLE = ExampleData(_write, unused=("size", "fps", "lag", "noise", "swings"))
