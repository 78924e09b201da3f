"""What other people's detectors take in and give out. Each layout is one decoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seabench.core.arrays import Array
from seabench.runtime.card import Preprocessing

#: Left, top, right, bottom in the input's pixels; scores; labels.
Decoded = tuple[Array, Array, Array]
Size = tuple[int, int]

_UNIT = Preprocessing(scale=1 / 255)
_IMAGENET = Preprocessing(scale=1 / 255, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
_STRIDE_SETS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))


@dataclass(frozen=True, slots=True)
class Layout:
    """Attributes:
    decode: takes the outputs and the input's width and height.
    preprocessing: what such exports expect, unless their card says otherwise.
    raw: whether one object gives many boxes, which have yet to be suppressed.
    """

    decode: Callable[[Sequence[Array], Size], Decoded]
    preprocessing: Preprocessing
    raw: bool = False


def _corners(centred: Array) -> Array:
    centre, half = centred[:, :2], centred[:, 2:4] / 2
    return np.concatenate([centre - half, centre + half], axis=1)


def _best_class(scores: Array) -> tuple[Array, Array]:
    return scores.max(axis=1), scores.argmax(axis=1)


def _strides(cells: float, size: Size) -> tuple[int, ...]:
    """The feature levels that have this many cells in all; none if no usual set has."""
    fits = (s for s in _STRIDE_SETS if sum((size[0] // k) * (size[1] // k) for k in s) == cells)
    return next(fits, ())


def _yolov5(outputs: Sequence[Array], size: Size) -> Decoded:
    rows = outputs[0][0]
    score, label = _best_class(rows[:, 5:])
    return _corners(rows), score * rows[:, 4], label


def _yolov7_nms(outputs: Sequence[Array], size: Size) -> Decoded:
    rows = outputs[0]
    return rows[:, 1:5], rows[:, 6], rows[:, 5]


def _yolox(outputs: Sequence[Array], size: Size) -> Decoded:
    rows = outputs[0][0].copy()
    # Unless exported with --decode_in_inference, centres are offsets from cells, and sizes logs.
    if np.median(rows[:, 0]) < size[0] / 8:
        cells = np.concatenate(
            [
                np.mgrid[k : k + 1, : size[1] // k, : size[0] // k].reshape(3, -1).T
                for k in _strides(len(rows), size)
            ]
        )
        stride = cells[:, :1]
        rows[:, :2] = (rows[:, :2] + cells[:, [2, 1]]) * stride
        rows[:, 2:4] = np.exp(np.minimum(rows[:, 2:4], 10)) * stride
    return _yolov5([rows[None]], size)


def _ultralytics(outputs: Sequence[Array], size: Size) -> Decoded:
    rows = outputs[0][0].T
    return _corners(rows), *_best_class(rows[:, 4:])


def _ultralytics_nms(outputs: Sequence[Array], size: Size) -> Decoded:
    rows = outputs[0][0]
    return rows[:, :4], rows[:, 4], rows[:, 5]


def _ultralytics_rtdetr(outputs: Sequence[Array], size: Size) -> Decoded:
    rows = outputs[0][0]
    chosen = rows.shape[1] == 6 and not (rows[:, 5] % 1).any()
    score, label = (rows[:, 4], rows[:, 5]) if chosen else _best_class(rows[:, 4:])
    return _corners(rows) * np.tile(size, 2), score, label


def _detr_outputs(outputs: Sequence[Array]) -> tuple[Array, Array]:
    """Logits and boxes, in whichever order they come: only boxes lie within 0..1."""
    first, second = outputs[0][0], outputs[1][0]
    swapped = first.shape[-1] == 4 and first.min() >= 0 and first.max() <= 1
    return (second, first) if swapped else (first, second)


def _detr(outputs: Sequence[Array], size: Size) -> Decoded:
    logits, boxes = _detr_outputs(outputs)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances = odds[:, :-1] / odds.sum(axis=1, keepdims=True)  # the last class is "no object"
    return _corners(boxes) * np.tile(size, 2), *_best_class(chances)


def _detr_sigmoid(outputs: Sequence[Array], size: Size) -> Decoded:
    logits, boxes = _detr_outputs(outputs)
    return _corners(boxes) * np.tile(size, 2), *_best_class(0.5 + np.tanh(logits / 2) / 2)


def _boxes_and_labels(outputs: Sequence[Array], size: Size) -> Decoded:
    """MMDeploy's (boxes with scores, labels), or torchvision's three outputs in any order."""
    labels = next(out for out in outputs if out.dtype.kind == "i")
    boxes = next(out for out in outputs if out.ndim > labels.ndim)
    scores = (out for out in outputs if out.shape == labels.shape and out.dtype.kind == "f")
    rows = boxes.reshape(-1, boxes.shape[-1])
    return rows[:, :4], next(scores, rows[:, -1]).ravel(), labels.ravel()


LAYOUTS = {
    "yolov5": Layout(_yolov5, _UNIT, raw=True),
    "yolov7-nms": Layout(_yolov7_nms, _UNIT),
    "yolox": Layout(_yolox, Preprocessing(bands="bgr"), raw=True),
    "ultralytics": Layout(_ultralytics, _UNIT, raw=True),
    "ultralytics-nms": Layout(_ultralytics_nms, _UNIT),
    "ultralytics-rtdetr": Layout(_ultralytics_rtdetr, _UNIT),
    "detr": Layout(_detr, _IMAGENET),
    "detr-sigmoid": Layout(_detr_sigmoid, _IMAGENET),
    "mmdetection": Layout(_boxes_and_labels, _IMAGENET),
    "torchvision": Layout(_boxes_and_labels, _UNIT),
}


def recognise(outputs: Sequence[Array], size: Size, description: str = "") -> str | None:
    """The layout of a model that gave `outputs` for a blank picture, if just one fits."""
    first = outputs[0]
    whole = [out for out in outputs if out.dtype.kind == "i"]
    if len(whole) == 1:
        widths = [out.shape[-1] for out in outputs if out.ndim == whole[0].ndim + 1]
        return {(2, 5): "mmdetection", (3, 4): "torchvision"}.get((len(outputs), *widths[:1]))  # type: ignore[arg-type]
    if first.ndim == 2 and first.shape[1] == 7:
        return "yolov7-nms"
    if first.ndim != 3:
        return None
    if len(outputs) > 1 and outputs[1].ndim == 3 and outputs[1].shape[:2] == first.shape[:2]:
        logits, boxes = _detr_outputs(outputs)
        if boxes.shape[1] != 4:
            return None
        nothing = (logits.argmax(axis=1) == logits.shape[1] - 1) & (logits[:, -1] > 0)
        return "detr" if nothing.mean() > 0.5 else "detr-sigmoid"
    if len(outputs) == 2:  # a segmentation model, whose rows end in mask coefficients
        return None
    _, rows, columns = first.shape
    if "rtdetr" in description.lower().replace("-", ""):
        return "ultralytics-rtdetr"
    if rows > 4 and _strides(columns, size):
        return "ultralytics"
    if columns > 5 and _strides(rows / 3, size):
        return "yolov5"
    if columns > 5 and _strides(rows, size):
        return "yolox"
    return "ultralytics-nms" if columns == 6 else None
