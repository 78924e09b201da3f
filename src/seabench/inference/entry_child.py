"""The program of a `ConfinedModel` that is a challenge entry: a BGR image in, boxes or a mask out.

It runs in the sandbox, so everything is imported here at the top.
"""

from dataclasses import replace
from typing import Literal

import cv2
import msgspec
import numpy as np
import numpy.ma

from seabench.core.arrays import Array
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError, examples
from seabench.core.names import loose_name, plain_name
from seabench.formats.mods.listing import CLASSES as MODS_CLASSES
from seabench.inference.detector import Detector, Settings
from seabench.inference.fusion import clipped, moved, suppress
from seabench.inference.images import pad, resize
from seabench.inference.layouts import LAYOUTS, PADDING, Size
from seabench.inference.networks import open_network
from seabench.inference.obstacles import mods_classes
from seabench.inference.preprocessing import UNIT, normalised, parse_preprocessing
from seabench.inference.segmenter import Segmenter
from seabench.runtime.card import IMAGENET, Preprocessing
from seabench.runtime.confined_child import MODEL, Runner, serve
from seabench.runtime.messages import Load
from seabench.runtime.session import Session

_MAX_DETECTIONS = 300
#: The settings of the official kit for distances.
_DISTANCE_SCORE, _DISTANCE_NMS = 0.001, 0.6


class _Job(msgspec.Struct):
    """What `ModelAdapter.settings` and the challenge's rules say."""

    kind: Literal["detector", "segmenter", "distance"]
    classes: list[str]
    preprocessing: str = ""
    max_size: Size | None = None
    threshold: float = 0.0
    full_size: bool = False

    @property
    def steps(self) -> Preprocessing | None:
        return parse_preprocessing(self.preprocessing) if self.preprocessing else None


def open_entry(request: Load) -> Runner:
    job = msgspec.convert(request.settings, _Job)
    cv2.setNumThreads(0)
    if job.kind == "detector":
        return _detector(request, job)
    session = Session(MODEL, content=request.model, threads=request.threads)
    return _distance(session, job) if job.kind == "distance" else _segmenter(session, job)


def _detector(request: Load, job: _Job) -> Runner:
    """One full-frame pass. Its rows are x, y, width, height, score and the task's class."""
    network = open_network(
        MODEL, content=request.model, preprocessing=job.steps, threads=request.threads
    )
    if network.bands != 3:
        raise InputError(f"takes {network.bands} bands; export it for colour images")
    if job.max_size and not network.fixed:
        network = replace(network, frame=job.max_size)
    settings = Settings(
        search="whole", water_filter=False, threshold=job.threshold, max_detections=_MAX_DETECTIONS
    )
    detector = Detector(network, settings=settings)
    task_class = _task_classes(detector, job.classes)

    def run(image: Array) -> Array:
        found = detector.detect(image)
        rows = np.column_stack([found.xywh, found.score, task_class[found.label]])
        return rows[rows[:, -1] >= 0]

    unused = [name for name, place in zip(detector.classes, task_class, strict=True) if place < 0]
    left_out = f"the task has no class {examples(unused)}, so those boxes are left out"
    return Runner(run, network.frame, (left_out,) if detector.named and unused else ())


def _task_classes(detector: Detector, classes: list[str]) -> Array:
    """The place of each of the model's classes among the task's, or -1."""
    places = {loose_name(name): place for place, name in enumerate(classes)}
    by_name = np.array([places.get(loose_name(name), -1) for name in detector.classes])
    numbers = np.arange(len(detector.classes))
    if len(classes) == 1 and by_name.max() < 0:
        return np.zeros_like(numbers)
    if all(map(str.isdecimal, detector.classes)):
        return np.where(numbers < len(classes), numbers, -1)
    if classes == list(MODS_CLASSES):
        return mods_classes(detector.classes)
    if by_name.max() < 0:
        raise InputError(
            f"its classes ({examples(detector.classes)}) are none of the task's "
            f"({examples(classes, 20)}); name them as the task does"
        )
    return by_name


def _distance(session: Session, job: _Job) -> Runner:
    """Its rows are x, y, width, height, score and distance."""
    size = _input_size(session, job)

    def run(image: Array) -> Array:
        height, width = image.shape[:2]
        scale = min(size[0] / width, size[1] / height)
        scaled = resize(image, max(round(width * scale), 1), max(round(height * scale), 1))
        table = _run(session, pad(scaled, *size, PADDING), job.steps or UNIT)
        if table.ndim != 3 or table.shape[2] != 7 or not np.isfinite(table).all():
            raise InputError(f"gives {list(table.shape)}; it must give finite rows of 7 numbers")
        xyxy, score, _ = LAYOUTS["yolov5"].decode([table[..., :6]], size)
        rows = np.flatnonzero((score >= _DISTANCE_SCORE) & (table[0, :, 2:4] > 0).all(axis=1))
        # `track` carries each box's row through NMS.
        boxes = Boxes.from_xyxy(xyxy[rows], score=score[rows].clip(0, 1), track=rows)
        boxes = clipped(moved(suppress(boxes, _DISTANCE_NMS), 1 / scale), width, height)
        distance = table[0, boxes.track, 6].clip(0)
        return np.column_stack([boxes.xywh, boxes.score, distance])[:_MAX_DETECTIONS]

    return Runner(run, size)


def _segmenter(session: Session, job: _Job) -> Runner:
    """Its output is each pixel's place among the task's classes."""
    if session.card:
        segmenter = Segmenter(session)
        if [*map(plain_name, job.classes)] != [*session.card.classes]:
            raise InputError(f"its classes are not the task's ({examples(job.classes, 20)})")
        return Runner(segmenter.segment, session.card.preprocessing.size)
    size, count = _input_size(session, job), len(job.classes)

    def run(image: Array) -> Array:
        output = _run(session, resize(image, *size), job.steps or IMAGENET)
        if output.ndim == 4 and output.shape[1] == count and output.dtype.kind == "f":
            labels = output[0].argmax(axis=0)
        elif output.ndim in (3, 4) and output.size == output.shape[-2] * output.shape[-1] > 0:
            labels = output.reshape(output.shape[-2:])
            if not np.isin(labels, range(count)).all():
                raise InputError(f"gives values that are not class numbers from 0 to {count - 1}")
        else:
            raise InputError(
                f"gives {list(output.shape)}; it must give scores of shape [1, {count}, H, W], "
                "or class numbers of shape [1, H, W]"
            )
        labels = labels.astype(np.uint8)
        if job.full_size:
            return cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return labels

    return Runner(run, size)


def _input_size(session: Session, job: _Job) -> Size:
    """A model that takes any size gets the largest that the rules allow."""
    shape = session.inputs[0].shape if len(session.inputs) == 1 else ()
    if len(shape) == 4 and shape[1] in (3, None):
        if shape[2] and shape[3]:
            return shape[3], shape[2]
        if job.max_size:
            return job.max_size
    shapes = ", ".join(str(list(port.shape)) for port in session.inputs)
    raise InputError(f"takes {shapes}; export it for one image of a fixed size, [1, 3, H, W]")


def _run(session: Session, image: Array, steps: Preprocessing) -> Array:
    return session.run(normalised(image, steps, session.inputs[0].dtype)[None])[0]


if __name__ == "__main__":
    serve(open_entry)
