"""Tracktor++ (Bergmann et al., 2019): Faster R-CNN's box head moves each track along."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.assignment import assign
from seabench.core.boxes import Boxes, iou
from seabench.core.errors import InputError
from seabench.core.images import check_image
from seabench.formats.io.files import PathLike
from seabench.inference.fusion import clipped, moved, suppress
from seabench.inference.images import pad, shrunk
from seabench.inference.layouts import PADDING
from seabench.inference.networks import FRAME, TRACKS, round_up
from seabench.inference.preprocessing import normalised
from seabench.runtime.session import Session
from seabench.trackers.motion.image_motion import EccMotion
from seabench.trackers.state import Embed

#: The paper's settings. A track ends below this score, and a detection below it starts none.
_MIN_SCORE = 0.5
#: Of two tracks that overlap more than the first, the weaker ends. A detection that overlaps a
#: track more than the second starts none.
_TRACK_OVERLAP, _NEW_OVERLAP = 0.6, 0.3
#: An ended track is re-identified within this many frames, by a box that overlaps it this much.
_MAX_AGE, _REID_OVERLAP = 10, 0.2
_MAX_COSINE_DISTANCE = 0.4


@dataclass
class _Memory:
    """A track's last frame, and its latest embeddings."""

    frame: int = 0
    embeddings: list[Floats] = field(default_factory=list)


class Tracktor:
    """Tracks one clip with a model from `seabench train detector --architecture faster-rcnn`.

    Args:
        embedder: as for `Tracker`. Without one, ended tracks are re-identified by overlap alone.

    Example:
        ```python
        tracker = seabench.Tracktor("model.onnx")
        for frame in seabench.open_frames("flight.mp4"):
            print(tracker.update(frame.image).track)
        ```
    """

    def __init__(
        self,
        model: PathLike | Session,
        *,
        embedder: Embed | None = None,
        providers: Sequence[str] | None = None,
    ) -> None:
        session = model if isinstance(model, Session) else Session(model, providers=providers)
        if session.card is None or session.inputs[-1].name != TRACKS:
            raise InputError(
                f"{session.name}: cannot regress tracks; make a model that can with "
                "`seabench train detector --architecture faster-rcnn`"
            )
        self._session, self._steps = session, session.card.preprocessing
        self._embedder, self._motion = embedder, EccMotion()
        self._active = self._ended = Boxes.from_xywh()
        self._memory: dict[int, _Memory] = {}
        self._frame = self._last_id = 0

    def update(self, image: Array) -> Boxes:
        """The tracked boxes in the next uint8 BGR image, with their ids in `track`."""
        check_image(image, (3,), "uint8 of shape (height, width, 3), blue first")
        self._frame += 1
        before, ended = self._active, self._ended
        if warp := self._motion.estimate(image):
            before, ended = (replace(each, xywh=warp.boxes(each.xywh)) for each in (before, ended))
        found, regressed = self._run(image, before)
        active = suppress(regressed[regressed.score >= _MIN_SCORE], _TRACK_OVERLAP)
        ended = Boxes.concat([ended, before[~np.isin(before.track, active.track)]])
        ages = np.array([self._frame - self._memory[track].frame for track in ended.track])
        ended = ended[np.flatnonzero(ages <= _MAX_AGE)]

        found = suppress(found[found.score >= _MIN_SCORE], _NEW_OVERLAP)
        overlaps = iou(found.xywh[:, None], active.xywh[None])
        new = found[np.flatnonzero((overlaps <= _NEW_OVERLAP).all(axis=1))]
        xywh = np.concatenate([active.xywh, new.xywh])
        vectors = self._embedder(image, xywh) if self._embedder and len(xywh) else xywh[:, :0]
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        self._active = Boxes.concat([active, self._identified(new, vectors[len(active) :], ended)])
        self._ended = ended[~np.isin(ended.track, self._active.track)]
        self._remember(vectors)
        return self._active

    def _run(self, image: Array, tracks: Boxes) -> tuple[Boxes, Boxes]:
        """The image's detections, and the `tracks` as the box head regresses and scores them."""
        small, step = shrunk(image, math.prod(FRAME))
        batch = normalised(pad(small, *round_up(small), PADDING), self._steps, np.dtype("float32"))
        # The network needs at least one proposal.
        proposals = np.vstack([moved(tracks, 1 / step).xyxy, (0, 0, 1, 1)]).astype(np.float32)
        xyxy, score, label, boxes, chances = self._session.run(
            np.ascontiguousarray(batch[None]), proposals
        )
        found = Boxes.from_xyxy(xyxy, score=score, label=label)
        tracks = Boxes.from_xyxy(
            boxes[:-1], score=chances[:-1], label=tracks.label, track=tracks.track
        )
        size = image.shape[1::-1]
        return clipped(moved(found, step), *size), clipped(moved(tracks, step), *size)

    def _identified(self, new: Boxes, vectors: Floats, ended: Boxes) -> Boxes:
        """Each new box with the id of an ended track that it fits, or else with a new one."""
        overlap = iou(ended.xywh[:, None], new.xywh[None])
        cost = 1 - overlap
        if self._embedder and cost.size:
            means = np.array([np.mean(self._memory[t].embeddings, axis=0) for t in ended.track])
            cost = (1 - means @ vectors.T) / _MAX_COSINE_DISTANCE
        rows, columns = assign(np.where(overlap >= _REID_OVERLAP, cost, np.inf), 1.0)
        track = np.zeros(len(new), np.int64)
        track[columns] = ended.track[rows]
        unknown = np.flatnonzero(track == 0)
        track[unknown] = self._last_id + 1 + np.arange(len(unknown))
        self._last_id += len(unknown)
        return replace(new, track=track)

    def _remember(self, vectors: Floats) -> None:
        memory = {track: self._memory[track] for track in self._ended.track.tolist()}
        for track, vector in zip(self._active.track.tolist(), vectors, strict=True):
            earlier = self._memory.get(track, _Memory()).embeddings
            memory[track] = _Memory(self._frame, [*earlier, vector][-_MAX_AGE:])
        self._memory = memory
