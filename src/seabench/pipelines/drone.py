"""`watch`: a drone's video in; tracks, places and a page of sightings out."""

import math
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace as changed

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes
from seabench.core.camera import Camera
from seabench.core.geodesy import Position
from seabench.core.pose import Pose
from seabench.formats.files import PathLike
from seabench.formats.flight_log import Telemetry
from seabench.formats.folders import fresh_folder
from seabench.formats.mot import format_mot
from seabench.formats.telemetry import aligned_telemetry
from seabench.formats.video import Frame, FrameSource, VideoWriter, open_frames
from seabench.inference.detector import DEFAULT_MODEL, Detector, Settings
from seabench.pipelines.autosave import Autosave
from seabench.pipelines.sightings import Sighting
from seabench.pipelines.sightings_page import clock
from seabench.pipelines.stages import Run, run_stages
from seabench.report.overlay import Canvas, Trails
from seabench.trackers.geolocation import locate
from seabench.trackers.tracker import Tracker

#: The lowest score passed to the tracker, which uses weak boxes only to continue a track.
THRESHOLD = 0.1
_LIVE_VIDEO_FPS = 10.0
# Drones' main cameras are 24 to 28 mm equivalents; guessing between them widens every radius.
_USUAL_FOCAL, _GUESS_WIDENS = 26 / 36, 1.5
_SAME_ZOOM = 0.05
_TO_LOCATE = ("latitude", "altitude", "pitch", "heading")
_DEFAULT_MODEL_NOTE = (
    "the default model has seen very few images and is not fit for a real search; "
    "train one on your own data and give it as --model"
)


class Detects(Protocol):
    """What `watch` needs of a detector; `Detector` is one."""

    @property
    def classes(self) -> Sequence[str]: ...

    def detect(
        self, picture: Array, pose: Pose | None, hints: Floats, focal: float | None
    ) -> Boxes: ...


@dataclass(frozen=True)
class Search:
    """What `watch` found. A sighting's `label` indexes `classes`."""

    folder: Path
    run: Run
    sightings: list[Sighting]
    classes: Sequence[str]
    warnings: list[str]

    def __str__(self) -> str:
        located = sum(bool(seen.places) for seen in self.sightings)
        found = f"{len(self.sightings):,} tracks, {located:,} of them located"
        return f"{self.run}\n{found}: {self.folder / 'sightings.html'}"


@dataclass(frozen=True, slots=True)
class _Step:
    frame: Frame
    pose: Pose | None
    tracks: Boxes
    positions: list[Position]
    renamed: dict[int, int]


def watch(
    source: PathLike | int,
    output: PathLike,
    telemetry: PathLike | Telemetry | None = None,
    *,
    detector: Detects | None = None,
    tracker: str = "sea",
    focal: float | None = None,
    offset: float = 0.0,
    recording: int | None = None,
    takeoff: float = 0.0,
    every: int = 1,
    fps: float | None = None,
    video: str | None = "mkv",
    width: int = 1280,
    stop: threading.Event | None = None,
) -> Search:
    """Detect, track and locate, and write the results into a new or empty folder as they come.

    Args:
        source: a video, a folder of pictures, a stream's URL or a camera's number.
        focal: in pixels; by default the log's, or else that of a usual wide lens.
        offset, recording, takeoff: as for `aligned_telemetry`.
        every, fps: as for `open_frames`.
        video: the annotated video's suffix, or `None` for no video.
        width: the most that the annotated video is wide.
        stop: set it from another thread to end the run as Ctrl-C does.
    """
    frames, log, warnings = open_frames(source, fps=fps, every=every), None, []
    if telemetry is not None:
        alignment = {"offset": offset, "takeoff": takeoff}
        log = aligned_telemetry(telemetry, frames, every, recording=recording, **alignment)
        warnings += log.warnings
    detector = detector or Detector(settings=Settings(threshold=THRESHOLD))
    if isinstance(detector, Detector) and detector.networks[0].name == str(DEFAULT_MODEL):
        warnings.append(_DEFAULT_MODEL_NOTE)
    rate = frames.fps if frames.live else frames.fps / every
    lookout = _Lookout(frames, detector, tracker, rate, log, focal, warnings)
    folder = fresh_folder(output, "annotated.*", "tracks.*", "sightings.*")
    names, trails = detector.classes, Trails(max(round(rate / 2), 2))

    with ExitStack() as files:
        autosave = files.enter_context(Autosave(folder, Path(frames.name).name, names, warnings))
        rows = files.enter_context((folder / "tracks.txt").open("w", encoding="utf-8"))
        film = None
        if video:
            film_rate = min(rate, _LIVE_VIDEO_FPS) if frames.live else rate
            film = files.enter_context(VideoWriter(folder / f"annotated.{video}", film_rate))

        def record(step: _Step) -> None:
            frame, tracks = step.frame, step.tracks
            with autosave.editing() as book:
                book.merge(step.renamed)
                book.add(frame.time, frame.image, tracks, step.positions, step.pose)
            rounded = replace(tracks, xywh=tracks.xywh.round(2), score=tracks.score.round(3))
            rows.write(format_mot(replace(rounded, frame=rounded.frame * 0 + frame.index + 1)))
            rows.flush()
            if film is not None:
                trails.add(tracks)
                # A live film keeps to the clock, however many frames were dropped.
                copies = int(frame.time * film.fps) + 1 - film.count if frames.live else 1
                for picture in [_annotated(step, trails, names, width)] * copies if copies else []:
                    film.write(picture)

        run = run_stages(frames, lookout.look, record, stop=stop)
        with autosave.editing() as book:
            book.relocate(lookout.with_hindsight)
            autosave.state, sightings = str(run), book.sightings()
    return Search(folder, run, sightings, names, warnings)


class _Lookout:
    """Detects and tracks. They share a stage, so that each frame's tracks guide the next search."""

    def __init__(
        self,
        frames: FrameSource,
        detector: Detects,
        tracker: str,
        fps: float,
        log: Telemetry | None,
        focal: float | None,
        warnings: list[str],
    ) -> None:
        self._detector, self._log, self._warnings = detector, log, warnings
        self._given, self._camera = focal, None
        self._focal = focal or (log.usual_focal(frames.size) if log else None)
        if log is None:
            warnings.append("no flight log was given (--telemetry), so nothing is located")
        else:
            length = self._focal or _USUAL_FOCAL * max(frames.size)
            self._camera = Camera.pinhole(*frames.size, length)
            if lacks := [name for name in _TO_LOCATE if name in log.missing]:
                warnings.append(f"{log.name}: has no {' or '.join(lacks)}, so nothing is located")
            elif not self._focal:
                warnings.append(
                    f"{log.name}: has no focal length, so positions assume a usual wide lens "
                    "(24 to 28 mm equivalent); for any other, give --focal"
                )
        self._tracker = Tracker(tracker, fps=fps, camera=self._camera)

    def look(self, frame: Frame) -> _Step:
        pose = self._log.at(frame.time) if self._log else None
        usable = pose is not None and self._fits_camera(frame)
        focal = self._focal if usable else None
        found = self._detector.detect(frame.image, pose, self._tracker.expected(), focal)
        tracks = self._tracker.update(found, frame.time, frame.image, pose if usable else None)
        positions = [self._widened(each) for each in self._tracker.positions()]
        return _Step(frame, pose, tracks, positions, dict(self._tracker.renamed))

    def with_hindsight(self, place: Position, pixel: list[float]) -> Position:
        """The place by the log's lag as it is known now, which it was not at the first turn."""
        assert self._log is not None and self._camera is not None
        if not self._tracker.lag or not (pose := self._log.at(place.time, self._tracker.lag)):
            return place
        latitude, longitude, radius = locate(self._camera, pose, pixel)[0].tolist()
        found = {"latitude": latitude, "longitude": longitude, "radius": radius}
        return place if math.isnan(radius) else self._widened(changed(place, **found))

    def _widened(self, place: Position) -> Position:
        return place if self._focal else changed(place, radius=_GUESS_WIDENS * place.radius)

    def _fits_camera(self, frame: Frame) -> bool:
        assert self._log is not None and self._camera is not None
        size = self._camera.width, self._camera.height
        fits = frame.image.shape[1::-1] == size
        if fits and self._focal and not self._given:
            now = self._log.focal_at(frame.time, size) or 0
            fits = abs(now / self._focal - 1) <= _SAME_ZOOM
        note = "the camera's zoom or picture size changes; only frames at the usual one are located"
        if not fits and note not in self._warnings:
            self._warnings.append(note)
        return fits


def _annotated(step: _Step, trails: Trails, names: Sequence[str], width: int) -> Array:
    canvas, tracks = Canvas(step.frame.image, width), step.tracks
    texts = zip(tracks.label.tolist(), tracks.track.tolist(), strict=True)
    canvas.insets(tracks)
    canvas.trails(trails)
    canvas.boxes(tracks, texts=[f"{names[label]} {track}" for label, track in texts])
    canvas.telemetry(step.pose, [clock(step.frame.time)])
    return canvas.image
