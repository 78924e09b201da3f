"""Tracking a whole clip at once."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, repeat

import msgspec
import numpy as np

from seabench.core.arrays import Array, Floats, Ints, run_starts
from seabench.core.boxes import Boxes
from seabench.core.geodesy import Position
from seabench.core.pose import Pose, PoseSeries
from seabench.core.progress import progress
from seabench.trackers.geolocation import CameraOrSize, PoseCorrection, locate
from seabench.trackers.offline import clean
from seabench.trackers.presets import TrackerSettings, preset
from seabench.trackers.state import Embed
from seabench.trackers.tracker import Tracker

#: In frames. A track that took longer to confirm was mostly clutter until then.
_MAX_HINDSIGHT = 4


@dataclass(frozen=True)
class Clip:
    """A clip's detections, and whatever else is known about its frames.

    Attributes:
        detections: `frame` holds frame numbers, which pass at `fps` a second.
        frames: the numbers of all frames, rising. By default, every step between the detections'.
        images, poses: one for each of `frames`. The images are read once, in order; a lost
            frame's is `None`.
        times: the seconds of each of `frames`; by default, its number over `fps`.
        camera: as for `Tracker`.
        embeddings: a row for each detection.

    Example:
        ```python
        tracks = track_clip(Clip(detections, fps=30)).boxes
        ```
    """

    detections: Boxes
    fps: float = 30.0
    frames: Ints | None = None
    images: Iterable[Array | None] | None = None
    poses: Sequence[Pose | None] | None = None
    camera: CameraOrSize | None = None
    name: str = "clip"
    times: Floats | None = None
    embeddings: Array | None = None


@dataclass(frozen=True)
class Tracked:
    """Boxes sorted by frame and id; the positions of those detected; the telemetry's errors."""

    boxes: Boxes
    positions: list[Position] = field(default_factory=list)
    correction: PoseCorrection = field(default_factory=PoseCorrection)

    @property
    def lag(self) -> float:
        return self.correction.lag


def track_clip(
    clip: Clip,
    tracker: str | TrackerSettings = "sea",
    *,
    online: bool = False,
    embedder: Embed | None = None,
) -> Tracked:
    """Track a clip. With `online`, the result is what `Tracker.update` gives frame by frame.

    Otherwise telemetry is first moved back by its lag, and the preset's clean-up comes last.

    Example:
        ```python
        tracks = seabench.track_clip(seabench.Clip(detections, fps=30)).boxes
        ```
    """
    settings = preset(tracker) if isinstance(tracker, str) else tracker
    order = np.argsort(clip.detections.frame, kind="stable")
    boxes = clip.detections[order]
    if not len(boxes):
        return Tracked(boxes)
    if (boxes.score == boxes.score[0]).all():  # a detector with no scores, or -1 for unknown
        boxes = replace(boxes, score=np.ones(len(boxes)))
    embeddings = None if clip.embeddings is None else clip.embeddings[order]
    clip = replace(clip, detections=boxes, embeddings=embeddings)
    frames = boxes.frame[run_starts(boxes.frame)] if clip.frames is None else clip.frames
    stride = int(np.gcd.reduce(np.diff(frames))) if len(frames) > 2 else 1
    if clip.frames is None:  # one empty frame stands for each run of them
        frames = np.sort(np.append(frames, frames[:-1][np.diff(frames) > stride] + stride))
    fps, lag = clip.fps / stride, 0.0
    times = frames / clip.fps if clip.times is None else clip.times

    if not online and clip.poses and clip.camera:
        first_pass = Tracker(settings, fps=fps, camera=clip.camera)
        _run(first_pass, replace(clip, images=None), frames, times)
        if lag := first_pass.lag:
            clip = replace(clip, poses=_advance(clip.poses, times, lag))
    runner = Tracker(settings, fps=fps, camera=clip.camera, embedder=embedder)
    identity, serial, positions = _run(runner, clip, frames, times)
    correction = replace(runner.correction, lag=lag + runner.lag)
    if positions and not online:
        positions = _located(clip, replace(boxes, track=identity), runner, times, frames, positions)
    if online or settings.clean_up is None:
        boxes = replace(boxes, track=identity)[identity > 0]
        return Tracked(boxes[np.lexsort((boxes.track, boxes.frame))], positions, correction)

    step = (boxes.frame - frames[0]) // stride
    identity = _in_hindsight(identity, serial, step, runner.renamed)
    steps = replace(boxes, track=identity, frame=step)
    clean_up = settings.clean_up.scaled(1 - runner.miss_rate.rarity)
    steps, names = clean(steps[identity > 0], fps, clean_up)
    boxes = replace(steps, frame=steps.frame * stride + frames[0])
    if clip.frames is not None:
        boxes = boxes[np.isin(boxes.frame, frames)]
    kept = [
        msgspec.structs.replace(position, track=name)
        for position in positions
        if (name := names.get(_oldest(position.track, runner.renamed)))
    ]
    return Tracked(boxes, kept, correction)


def _in_hindsight(identity: Ints, serial: Ints, frame: Ints, renamed: Mapping[int, int]) -> Ints:
    """Each box's final track id, also for the last boxes before the track was confirmed."""
    oldest = np.array([_oldest(i, renamed) for i in range(identity.max() + 1)])
    shown = np.flatnonzero(identity)
    confirmed = np.full(serial.max() + 1, len(serial))
    np.minimum.at(confirmed, serial[shown], shown)
    first = np.append(identity, 0)[confirmed[serial]]
    first *= np.append(frame, 0)[confirmed[serial]] - frame <= _MAX_HINDSIGHT
    return oldest[np.where(np.arange(len(serial)) < confirmed[serial], first, identity)]


def _oldest(identity: int, renamed: Mapping[int, int]) -> int:
    while identity in renamed:
        identity = renamed[identity]
    return identity


def _run(
    tracker: Tracker, clip: Clip, frames: Ints, times: Floats
) -> tuple[Ints, Ints, list[Position]]:
    boxes = clip.detections
    identity, serial = np.zeros((2, len(boxes)), dtype=np.int64)
    positions = []
    first, last = (
        np.searchsorted(boxes.frame, frames, side).tolist() for side in ("left", "right")
    )
    images = repeat(None) if clip.images is None else clip.images
    steps = zip(first, last, times.tolist(), images, clip.poses or repeat(None), strict=False)
    for start, stop, time, image, pose in progress(steps, f"Tracking {clip.name}", len(frames)):
        rows = slice(start, stop)
        embeddings = None if clip.embeddings is None else clip.embeddings[rows]
        identity[rows], serial[rows] = tracker.identify(boxes[rows], time, image, pose, embeddings)
        positions += tracker.positions()
    return identity, serial, positions


def _located(
    clip: Clip, boxes: Boxes, tracker: Tracker, times: Floats, frames: Ints, online: list[Position]
) -> list[Position]:
    """The positions worked out again, with all that the tracker knew in the end."""
    log, found = _series(clip.poses or [], times), []
    bounds = np.searchsorted(boxes.frame, [frames, frames + 1]).T.tolist()
    rows = {time: slice(*span) for time, span in zip(times.tolist(), bounds, strict=True)}
    for time, group in groupby(online, key=lambda position: position.time):
        positions = list(group)
        if clip.camera and (pose := tracker.corrected_pose(log, time)):
            shown = boxes[rows[time]]
            centres = dict(zip(shown.track.tolist(), shown.centre, strict=True))
            places = locate(clip.camera, pose, [centres[p.track] for p in positions]).tolist()
            positions = [
                msgspec.structs.replace(
                    position, latitude=latitude, longitude=longitude, radius=radius
                )
                for position, (latitude, longitude, radius) in zip(positions, places, strict=True)
                if math.isfinite(radius)
            ]
        found += positions
    return found


def _series(poses: Sequence[Pose | None], times: Floats) -> PoseSeries:
    timed = zip(poses, times.tolist(), strict=False)
    return PoseSeries([msgspec.structs.replace(pose, time=time) for pose, time in timed if pose])


def _advance(poses: Sequence[Pose | None], times: Floats, lag: float) -> list[Pose | None]:
    """For each frame, the pose that was logged `lag` seconds later."""
    log = _series(poses, times)
    return [log.at(time) if time <= times[-1] else None for time in (times + lag).tolist()]
