"""Tracking a whole clip at once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

import msgspec
import numpy as np

from seabench.core.arrays import Array, Floats, Ints
from seabench.core.boxes import Boxes
from seabench.core.camera import Camera
from seabench.core.geodesy import Position
from seabench.core.pose import Pose
from seabench.core.progress import progress
from seabench.trackers.offline import clean
from seabench.trackers.presets import Settings, preset
from seabench.trackers.tracker import Tracker


@dataclass(frozen=True)
class Clip:
    """A clip's detections, and whatever else is known about its frames.

    Attributes:
        detections: `frame` holds frame numbers, which pass at `fps` a second.
        frames: the numbers of all frames, rising. By default, every step between the detections'.
        pictures, poses: one for each of `frames`. The pictures are read once, in order.
    """

    detections: Boxes
    fps: float = 30.0
    frames: Ints | None = None
    pictures: Iterable[Array] | None = None
    poses: Sequence[Pose | None] | None = None
    camera: Camera | None = None
    name: str = "clip"


@dataclass(frozen=True)
class Tracked:
    """Boxes sorted by frame and id; the places of those detected; the telemetry's lag."""

    boxes: Boxes
    positions: list[Position] = field(default_factory=list)
    lag: float = 0.0


def track_clip(
    clip: Clip,
    tracker: str | Settings = "sea",
    *,
    online: bool = False,
    embedder: Callable[[Array, Floats], Floats] | None = None,
) -> Tracked:
    """Track a clip. With `online`, the result is just what `Tracker.update` gives frame by frame.

    Otherwise the preset's clean-up follows, and telemetry is first moved back by its lag.
    """
    settings = preset(tracker) if isinstance(tracker, str) else tracker
    boxes = clip.detections[np.argsort(clip.detections.frame, kind="stable")]
    if not len(boxes):
        return Tracked(boxes)
    given = boxes
    if (boxes.score == boxes.score[0]).all():  # a detector with no scores, or -1 for unknown
        boxes = replace(boxes, score=np.ones(len(boxes)))
    frames = np.unique(boxes.frame) if clip.frames is None else clip.frames
    stride = int(np.gcd.reduce(np.diff(frames))) if len(frames) > 2 else 1
    if clip.frames is None:  # one empty frame stands for each run of them
        frames = np.union1d(frames, frames[:-1] + stride)
    clip = replace(clip, detections=boxes)
    times, lag = frames / clip.fps, 0.0

    def start() -> Tracker:
        return Tracker(settings, fps=clip.fps / stride, camera=clip.camera, embedder=embedder)

    if not online and clip.poses and clip.camera and "telemetry" in settings.sources:
        scout = start()
        _run(scout, replace(clip, pictures=None), frames, times)
        if lag := scout.lag:
            clip = replace(clip, poses=_advance(clip.poses, times, lag))
    follower = start()
    identity, serial, positions = _run(follower, clip, frames, times)
    lag += follower.lag
    if online or settings.clean_up is None:
        return Tracked(_ordered(replace(given, track=identity)[identity > 0]), positions, lag)

    # A track's last id is the best informed, and it goes back to the track's first detection.
    final = np.zeros(serial.max() + 1, dtype=np.int64)
    final[serial[identity > 0]] = identity[identity > 0]
    steps = replace(given, track=final[serial], frame=(given.frame - frames[0]) // stride)
    steps, joined = clean(steps[steps.track > 0], clip.fps / stride, settings.clean_up)
    boxes = replace(steps, frame=steps.frame * stride + frames[0])
    if clip.frames is not None:
        boxes = boxes[np.isin(boxes.frame, frames)]
    names = {**joined, **{old: joined.get(new) for old, new in follower.renamed.items()}}
    kept = [
        msgspec.structs.replace(place, track=name)
        for place in positions
        if (name := names.get(place.track))
    ]
    return Tracked(boxes, kept, lag)


def _run(
    tracker: Tracker, clip: Clip, frames: Ints, times: Floats
) -> tuple[Ints, Ints, list[Position]]:
    boxes = clip.detections
    identity, serial = np.zeros((2, len(boxes)), dtype=np.int64)
    positions = []
    first, last = (
        np.searchsorted(boxes.frame, frames, side).tolist() for side in ("left", "right")
    )
    pictures = repeat(None) if clip.pictures is None else clip.pictures
    steps = zip(first, last, times.tolist(), pictures, clip.poses or repeat(None), strict=False)
    for start, stop, time, picture, pose in progress(steps, f"Tracking {clip.name}", len(frames)):
        rows = slice(start, stop)
        identity[rows], serial[rows] = tracker.identify(boxes[rows], time, picture, pose)
        positions += tracker.positions()
    return identity, serial, positions


def _ordered(boxes: Boxes) -> Boxes:
    return boxes[np.lexsort((boxes.track, boxes.frame))]


def _advance(poses: Sequence[Pose | None], times: Floats, lag: float) -> list[Pose | None]:
    """For each frame, the pose that was logged `lag` seconds later."""
    table = np.array([msgspec.structs.astuple(pose or Pose()) for pose in poses], dtype=np.float64)
    place = np.interp(times + lag, times, np.arange(len(times)))
    before, after = table[np.floor(place).astype(int)], table[np.ceil(place).astype(int)]
    change = after - before
    circular = np.isin(Pose.__struct_fields__, ("longitude", "heading", "roll"))
    change[:, circular] = (change[:, circular] + 180) % 360 - 180
    rows = (before + change * (place % 1)[:, None]).tolist()
    return [
        Pose(**{name: v for name, v in zip(Pose.__struct_fields__, row, strict=True) if v == v})
        if time + lag <= times[-1]
        else None
        for time, row in zip(times, rows, strict=True)
    ]
