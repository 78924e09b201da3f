"""The online multi-object tracker."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from seabench.core.arrays import Array, Floats, Ints
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError
from seabench.core.geodesy import Position
from seabench.core.pose import Pose, PoseSource
from seabench.trackers.association import associate
from seabench.trackers.geolocation import CameraOrSize, PoseCorrection
from seabench.trackers.geolocation.locator import Locator
from seabench.trackers.inputs import ScoreScale, from_boxes, to_boxes
from seabench.trackers.life import MissRate
from seabench.trackers.motion.camera_motion import CameraMotion
from seabench.trackers.motion.kalman import move
from seabench.trackers.motion.warp import Warp
from seabench.trackers.presets import TrackerSettings, preset
from seabench.trackers.state import Embed, FrameDetections, Tracks, centred, cornered

if TYPE_CHECKING:
    from seabench.trackers.motion.image_motion import ImageMotion

T = TypeVar("T")

MAX_DETECTIONS = 2000
_CLUTTER_MEMORY = 0.05


class Tracker:
    """Gives each detection an identity, frame by frame, using nothing from later frames.

    Args:
        name: a preset, or `TrackerSettings` of your own.
        fps: frames a second, for updates that give no time.
        camera: the intrinsics, or only the image's width and height if the focal length is to
            come from each pose or be estimated. Without either, poses are not used.
        box_format: what the first four columns of a plain array are.
        embedder: takes an image and (n, 4) xywh boxes to (n, d) embeddings.
        **parts: replace fields of the preset's `TrackerSettings`, as in ``sources=("image",)``.

    Attributes:
        warp: the camera's motion in the last update, if any was found.
        renamed: the old id of each track that was recognised by its position, under its new id.
        miss_rate: what has been learnt of how often the detector misses an object.

    Examples:
        >>> tracker = Tracker("sea", fps=30, box_format="xywh")
        >>> tracker.update([[40, 60, 12, 10, 0.9]])[:, -1].tolist()
        [1.0]
    """

    def __init__(
        self,
        name: str | TrackerSettings = "sea",
        *,
        fps: float = 30.0,
        camera: CameraOrSize | None = None,
        box_format: Literal["xywh", "xyxy"] | None = None,
        embedder: Embed | None = None,
        **parts: Any,
    ) -> None:
        if not 0 < fps < math.inf:
            raise InputError(f"fps is {fps}; give the frames a second, above 0")
        self.settings = replace(preset(name) if isinstance(name, str) else name, **parts)
        self.fps = fps
        self.warp: Warp | None = None
        self.renamed: dict[int, int] = {}
        self._box_format = box_format
        self._embedder = embedder
        self._tracks = Tracks()
        self._camera_motion = CameraMotion("detections" in self.settings.sources)
        self._image_motion: ImageMotion | None = None
        self._locator = None if camera is None else Locator(camera)
        self._scale = ScoreScale()
        self._time: float | None = None
        self._seconds = 1 / fps
        self._classes: set[int] = set()
        self._clutter = 1.0
        self.miss_rate = MissRate()
        self._last_id = 0

    @property
    def lag(self) -> float:
        """Seconds by which the telemetry trails the video; 0 until the camera has moved enough."""
        return self.correction.lag

    @property
    def correction(self) -> PoseCorrection:
        """What the video has shown so far about the telemetry's lag, heading error and lens."""
        return self._locator.calibration.correction() if self._locator else PoseCorrection()

    def corrected_pose(self, log: PoseSource, time: float) -> Pose | None:
        """The pose of an earlier frame, corrected by all that is known now, for `locate`.

        It is `None` where the log has no pose, as for the last frames if the log runs late.
        """
        return self._locator.corrected_pose(log, time) if self._locator else None

    def positions(self) -> list[Position]:
        """Where the tracks of the last update are. It needs a `camera`, and a pose."""
        return self._locator.positions() if self._locator else []

    def update(
        self,
        boxes: T,
        time: float | None = None,
        frame: Array | None = None,
        pose: Pose | None = None,
        embeddings: ArrayLike | None = None,
    ) -> T:
        """Take one frame's detections, and return those that belong to a confirmed track.

        Args:
            boxes: `Boxes`, supervision's `Detections`, or an array of four box columns, then
                optionally score and class. The result is of the same kind, with the id in `track`,
                in `tracker_id`, or in a new last column.
            time: seconds; by default 1 / `fps` after the last update.
            frame: the image, grey or BGR.
            pose: the telemetry as it was logged at this time.
            embeddings: a row for each box, from a model that gives them with its detections.
        """
        found = to_boxes(boxes, self._box_format)
        return cast(T, from_boxes(boxes, self.identify(found, time, frame, pose, embeddings)[0]))

    def identify(
        self,
        boxes: Boxes,
        time: float | None = None,
        frame: Array | None = None,
        pose: Pose | None = None,
        embeddings: ArrayLike | None = None,
    ) -> tuple[Ints, Ints]:
        """As `update`, but return two numbers for every detection.

        They are its id and its track's serial number, or 0. A track has a serial number
        before it is confirmed, which lets a later pass give it back its first frames.
        """
        if len(boxes) > MAX_DETECTIONS:
            raise InputError(
                f"{len(boxes):,} detections in one frame are past the limit of {MAX_DETECTIONS:,}; "
                "raise the detector's threshold"
            )
        settings, tracks, motion = self.settings, self._tracks, self.settings.motion
        time, seconds = self._advance_clock(time)
        seen = self._prepare(boxes, time, frame, embeddings)
        self._age(time)
        motion.predict(tracks, motion.step(seconds, self.fps))
        proposals = self._proposals(boxes, frame, pose)
        self.warp = self._camera_motion.estimate(proposals, tracks, seen, seconds)
        if self.warp is not None:
            move(tracks, self.warp)
        rows, columns, free = associate(settings.stages, tracks, seen)
        if tracks.count:
            self._clutter += _CLUTTER_MEMORY * (len(free) - len(rows) - self._clutter)
        self.miss_rate.update(tracks, rows)
        found, score = seen.box.take(columns, axis=1), seen.score[columns]
        if self._locator:
            image = proposals.get("image") if self._camera_motion.trust["image"] > 0.5 else None
            self._locator.motion.add(time, seconds, self.warp, self._camera_motion.sure)
            self._locator.learn(time, seconds, tracks, rows, found, image)
        motion.correct(tracks, rows, found, score)
        tracks.last[:, rows] = found
        tracks.score[rows] = (tracks.score[rows] + score) * 0.5
        if len(born := settings.life.newcomers(seen, free)):
            new = tracks.add(seen, born)
            motion.start(tracks, int(new[0]))
            rows, columns = np.concatenate([rows, new]), np.concatenate([columns, born])
        return self._report(seen, rows, columns)

    def expected(self) -> Floats:
        """Where each confirmed track, seen lately or not, should be in the next frame, as xywh."""
        tracks = self._tracks
        box = tracks.box + tracks.velocity * self.settings.motion.step(self._seconds, self.fps)
        box[2:] = tracks.box[2:]
        return cornered(box[:, tracks.id > 0])

    def _age(self, time: float) -> None:
        tracks = self._tracks
        alive = (tracks.expires >= time - 1e-6) | (tracks.missed == 0)
        if tracks.count > 2 * MAX_DETECTIONS:
            alive[tracks.seen.argsort(kind="stable")[: -2 * MAX_DETECTIONS]] = False
        if np.count_nonzero(alive) < tracks.count:
            tracks.keep(alive)
        if self.settings.life.consecutive:
            tracks.evidence[tracks.missed > 0] = 0
        tracks.missed += 1

    def _advance_clock(self, time: float | None) -> tuple[float, float]:
        last = self._time
        if time is None:
            time = 0.0 if last is None else last + 1 / self.fps
        if not math.isfinite(time) or (last is not None and time < last):
            raise InputError(
                f"time {time} does not follow {last}; give frames in order, in seconds, "
                "and use a new Tracker for each clip"
            )
        self._time = time
        if last is not None and time > last:
            self._seconds = time - last
        return time, self._seconds

    def _prepare(
        self, boxes: Boxes, time: float, frame: Array | None, embeddings: ArrayLike | None
    ) -> FrameDetections:
        score = self._scale.relative(boxes.score) if self.settings.relative_scores else boxes.score
        if len(self._classes) < 2:
            self._classes.update(boxes.label.tolist())
        seen = FrameDetections(
            time, centred(boxes.xywh), score, boxes.label, len(self._classes) > 1, self._clutter
        )
        seen.miss_rarity = self.miss_rate.rarity
        if self._embedder is not None and embeddings is None and frame is not None and len(boxes):
            embeddings = self._embedder(frame, boxes.xywh)
        if embeddings is not None and len(boxes):
            vectors = np.asarray(embeddings, dtype=np.float64)
            if vectors.ndim != 2 or len(vectors) != len(boxes):
                raise InputError(
                    f"embeddings have shape {vectors.shape}; give a row for each of the "
                    f"{len(boxes)} boxes"
                )
            seen.embedding = _unit(vectors.T)
        return seen

    def _proposals(self, boxes: Boxes, frame: Array | None, pose: Pose | None) -> dict[str, Warp]:
        sources, proposals = self.settings.sources, {}
        if frame is None:
            self._image_motion = None  # the next image would not follow the last one
        elif "image" in sources or "ecc" in sources:
            if self._image_motion is None:
                from seabench.trackers.motion.image_motion import EccMotion, ImageMotion

                self._image_motion = ImageMotion() if "image" in sources else EccMotion()
            if warp := self._image_motion.estimate(frame, boxes.xywh):
                proposals["image"] = warp
        if self._locator and (warp := self._locator.read(pose)) and "telemetry" in sources:
            proposals["telemetry"] = warp
        return proposals

    def _report(self, seen: FrameDetections, rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
        """Record the matches, confirm tracks with enough evidence, and give each detection's id."""
        tracks, life = self._tracks, self.settings.life
        tracks.missed[rows], tracks.seen[rows] = 0, seen.time
        tracks.expires[rows] = seen.time + life.max_age
        tracks.label[rows] = seen.label[columns]
        if seen.embedding is not None and len(tracks.embedding):
            tracks.embedding[:, rows] = _unit(
                0.9 * tracks.embedding[:, rows] + 0.1 * seen.embedding[:, columns]
            )
        shown = tracks.evidence[rows] >= life.confirm
        for index in (~shown).nonzero()[0].tolist():
            row = rows[index]
            tracks.evidence[row] += life.evidence(seen.score[columns[index]])
            shown[index] = tracks.evidence[row] >= life.confirm
            if not tracks.id[row]:
                if shown[index]:
                    tracks.id[row] = self._last_id = self._last_id + 1
                else:
                    tracks.expires[row] = seen.time + life.tentative_age
        if life.min_mean_score:
            shown &= tracks.score[rows] >= life.min_mean_score
        if self._locator:
            self._recognise(self._locator, rows[shown], seen.time)
        identity, serial = np.zeros((2, len(seen.score)), dtype=np.int64)
        identity[columns], serial[columns] = tracks.id[rows] * shown, tracks.serial[rows]
        return identity, serial

    def _recognise(self, locator: Locator, rows: Ints, time: float) -> None:
        tracks = self._tracks
        for new, old in locator.locate(tracks, rows, time).items():
            stale = tracks.id == old
            tracks.id[stale], tracks.expires[stale], tracks.missed[stale] = 0, -np.inf, 1
            tracks.id[tracks.id == new] = self.renamed[new] = old


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-12)
