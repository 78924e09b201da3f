"""Detecting, tracking and locating in a video's frames."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from msgspec.structs import replace

from seabench.core.arrays import Floats
from seabench.core.boxes import Boxes, iou
from seabench.core.geodesy import Position
from seabench.core.pose import Pose
from seabench.formats.frames import Frame, FrameSource
from seabench.inference.detector import Detector
from seabench.pipelines.drone.options import SearchOptions
from seabench.pipelines.drone.sightings import Observation
from seabench.trackers.geolocation import PoseCorrection, locate
from seabench.trackers.tracker import Tracker

#: From this many frames a second, a new object can wait for the next frame to be found.
_DENSE_FPS = 20
#: More crops than this take as long as the whole frame.
_MAX_HINTS = 64


@dataclass(frozen=True, slots=True)
class TrackedFrame:
    """One frame's detections and tracks, each track's position, and where all are `expected`."""

    frame: Frame
    found: Boxes
    tracks: Boxes
    positions: list[Position | None]
    renamed: dict[int, int]
    expected: Floats
    correction: PoseCorrection


class VideoTracker:
    """Detects in up to `workers` frames side by side, and tracks them in order.

    The detector's hints are the tracks of a fixed number of frames before, so timing changes no
    result. In a recording with many frames a second, every other frame is searched only where the
    last one had detections, unless a track is then missing.

    Attributes:
        threads: how many the pool needs. Frames that wait for the one before take one too.
    """

    def __init__(self, frames: FrameSource, options: SearchOptions) -> None:
        self._detector, self._log, self._size = options.detector, frames.telemetry, frames.size
        dense = not frames.live and frames.fps / frames.every >= _DENSE_FPS
        self._alternates = (
            dense and isinstance(self._detector, Detector) and self._detector.crops_are_quick
        )
        self.threads = options.workers * (1 + self._alternates)
        self._recent: deque[Future[TrackedFrame]] = deque(maxlen=self.threads)
        self._every = frames.every
        camera = None if self._log is None else frames.size
        self._tracker = Tracker(options.tracker, fps=frames.fps / frames.every, camera=camera)

    def begin(self, pool: Executor, frame: Frame) -> Future[TrackedFrame]:
        """Start on a frame, and return once there is room for the next."""
        recent = self._recent
        hints = recent[0].result().expected if len(recent) == recent.maxlen else np.empty((0, 4))
        recent.append(pool.submit(self._track, frame, hints, recent[-1] if recent else None))
        if len(recent) == recent.maxlen:
            wait([recent[0]])
        return recent[-1]

    def _track(
        self, frame: Frame, hints: Floats, before: Future[TrackedFrame] | None
    ) -> TrackedFrame:
        focal = frame.pose.focal_pixels(frame.size) if frame.pose else None
        found = None
        if self._alternates and before and frame.index // self._every % 2:
            last = before.result()
            hints, found = last.expected, self._found_again(frame, focal, last)
        if found is None:
            found = self._detector.detect(frame.image, frame.pose, hints, focal)
        if before:
            before.result()
        tracker, pose = self._tracker, frame.pose if frame.size == self._size else None
        tracks = tracker.update(found, frame.time, frame.image, pose)
        located = {position.track: position for position in tracker.positions()}
        positions = [located.get(track) for track in tracks.track.tolist()]
        renamed = dict(tracker.renamed)
        return TrackedFrame(
            frame, found, tracks, positions, renamed, tracker.expected(), tracker.correction
        )

    def _found_again(self, frame: Frame, focal: float | None, last: TrackedFrame) -> Boxes | None:
        """The last frame's detections in this one; `None` if the whole frame must be searched."""
        assert isinstance(self._detector, Detector)
        if frame.index != last.frame.index + self._every or len(last.found) > _MAX_HINTS:
            return None
        found = self._detector.detect(frame.image, frame.pose, last.found, focal, hints_only=True)
        kept = iou(last.tracks.xywh[:, None], found.xywh[None]).any(axis=1)
        return found if kept.all() else None

    def corrected_pose(self, time: float) -> Pose | None:
        """An earlier frame's pose, corrected for the lag, heading error and lens as known now."""
        return None if self._log is None else self._tracker.corrected_pose(self._log, time)

    def hindsight(self) -> Callable[[Observation], Observation]:
        """A function that locates an observation again, from its pose as corrected now."""
        return partial(self._relocated, cache(self.corrected_pose))

    def _relocated(self, pose_at: Callable[[float], Pose | None], seen: Observation) -> Observation:
        if not (seen.position and (pose := pose_at(seen.time))):
            return seen
        x, y, width, height = seen.box
        place = locate(self._size, pose, (x + width / 2, y + height / 2))[0].tolist()
        if math.isnan(sum(place)):
            return seen
        position = replace(seen.position, latitude=place[0], longitude=place[1], radius=place[2])
        return replace(seen, position=position, drone=(pose.latitude, pose.longitude))
