"""Obstacles in a boat's view as `usv-det` and `usv-distance` entries, made without the labels."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeAlias, TypeVar

import msgspec
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes
from seabench.core.camera import Camera, View
from seabench.core.danger_zone import RADIUS
from seabench.core.parallel import thread_map
from seabench.core.progress import progress
from seabench.formats.frames import Frame
from seabench.formats.io.files import PathLike
from seabench.formats.io.jsonio import encode_json
from seabench.formats.mods.detections import encode_detections
from seabench.formats.mods.listing import read_listing
from seabench.inference.detector import Detector
from seabench.inference.entry import DetectionEntry
from seabench.inference.obstacles import (
    as_mods_classes,
    down_to_blobs,
    find_blobs,
    join,
    mask_size,
    water_edge,
)
from seabench.inference.segmenter import Segmenter
from seabench.inference.vessels import VesselDetector
from seabench.pipelines.boat.attitude import WaterAttitude
from seabench.pipelines.boat.geometry import Rig, farthest_range, nearest_point
from seabench.pipelines.boat.inputs import BoatFrames, mods_frames, open_boat_frames

T = TypeVar("T")
BoatDetector: TypeAlias = Detector | VesselDetector


class RangedBox(msgspec.Struct):
    """One row of a `usv-distance` entry."""

    image_id: str
    bbox: list[float]
    score: float
    distance: float
    category_id: int = 0


def find_obstacles(
    image: Array,
    labels: Array,
    detector: BoatDetector | None,
    housing: Array | None = None,
    find_vessels: Callable[[Array, Floats], Boxes] | None = None,
) -> tuple[Boxes, Floats]:
    """A frame's ships, people and other obstacles, and the water's edge in the mask's rows.

    `find_vessels` takes the place of a `VesselDetector`'s own `detect`.
    """
    size, edge = (image.shape[1], image.shape[0]), water_edge(labels)
    blobs = find_blobs(labels, edge, size)
    if detector is None:
        return blobs, edge
    if isinstance(detector, VesselDetector):
        vessels = (find_vessels or detector.detect)(image, edge * size[1] / len(labels))
        detected = down_to_blobs(vessels, blobs)
    else:
        detected = detector.detect(image)
    detected = as_mods_classes(detected, detector.classes)
    return join(blobs, detected, labels, size, housing), edge


def detect_mods(
    source: PathLike,
    segmenter: Segmenter,
    detector: BoatDetector | None = None,
    *,
    workers: int = 1,
    stop: threading.Event | None = None,
) -> DetectionEntry:
    """A `usv-det` entry. Without a detector, every obstacle is `other`."""
    listing = read_listing(source)
    opened = mods_frames(listing)

    def numbered(frame: Frame, boxes: Boxes, _: Array) -> Boxes:
        return replace(boxes, frame=np.full(len(boxes), frame.index))

    found = _search(opened, segmenter, detector, numbered, workers, stop)
    boxes = Boxes.concat(found)
    content = encode_detections(boxes, listing)
    return DetectionEntry("usv-det", content, len(found), len(boxes), opened.frames)


def detect_distances(
    source: PathLike,
    segmenter: Segmenter,
    detector: BoatDetector | None,
    camera: Camera,
    camera_height: float,
    *,
    workers: int = 1,
    stop: threading.Event | None = None,
) -> DetectionEntry:
    """A `usv-distance` entry. Each image is taken by itself, with the attitude from its water."""
    opened = open_boat_frames(source)

    def ranged(frame: Frame, boxes: Boxes, labels: Array) -> list[RangedBox]:
        rig = Rig.of(frame.size, camera, camera_height)
        return ranged_boxes(frame, boxes, WaterAttitude(rig, RADIUS).update(labels, 0).likely)

    found = _search(opened, segmenter, detector, ranged, workers, stop)
    rows = [row for rows in found for row in rows]
    return DetectionEntry("usv-distance", encode_json(rows), len(found), len(rows), opened.frames)


def ranged_boxes(frame: Frame, boxes: Boxes, view: View) -> list[RangedBox]:
    """The task needs a distance for every box, so one at the horizon gets the farthest range."""
    metres = np.fmin(nearest_point(view, boxes.xywh)[1], farthest_range(view))
    columns = boxes.xywh.round(2).tolist(), boxes.score.round(5).tolist(), metres.round(2).tolist()
    return [RangedBox(PurePosixPath(frame.name).stem, *row) for row in zip(*columns, strict=True)]


def _search(
    source: BoatFrames,
    segmenter: Segmenter,
    detector: BoatDetector | None,
    describe: Callable[[Frame, Boxes, Array], T],
    workers: int,
    stop: threading.Event | None,
) -> list[T]:
    """``describe(frame, obstacles, labels)`` for each frame."""
    frames = source.frames
    frames.stop = stop or frames.stop

    def search(frame: Frame) -> T:
        image, housing = frame.image, source.housing_mask(frame)
        labels = segmenter.segment(image, source.horizon_mask(frame), housing, mask_size(image))
        return describe(frame, find_obstacles(image, labels, detector, housing)[0], labels)

    return list(progress(thread_map(search, frames, workers), "Detecting", frames.count))
