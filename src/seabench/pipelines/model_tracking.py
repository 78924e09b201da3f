"""`track --model`: clips whose detections come from a model, frame by frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from seabench.core.arrays import Array
from seabench.core.boxes import Boxes
from seabench.core.parallel import thread_map
from seabench.core.progress import progress
from seabench.inference.detector import Detector, Settings
from seabench.inference.fairmot import JointDetector, has_embeddings
from seabench.inference.tracktor import Tracktor
from seabench.runtime.session import Session
from seabench.trackers.appearance import Embedder
from seabench.trackers.clips import Clip, Tracked, track_clip
from seabench.trackers.presets import preset
from seabench.trackers.sources import OpenedClip
from seabench.trackers.state import Embed

TRACKTOR = "tracktor"
_THRESHOLD = 0.1


def open_embedder(path: Path, providers: Sequence[str] | None = None) -> Embed:
    """FairMOT's network, or a model that embeds crops."""
    session = Session(path, providers=providers)
    return JointDetector(session) if has_embeddings(session) else Embedder(session)


class ModelTracking:
    """Runs the model once on each frame, for Tracktor or for the preset named `tracker`."""

    def __init__(self, model: Path, tracker: str, providers: Sequence[str] | None = None) -> None:
        self._tracker, self._session = tracker, Session(model, providers=providers)
        self._detector: Detector | JointDetector
        if tracker == TRACKTOR:
            Tracktor(self._session)  # refuses another kind of model before the work starts
        elif tracker == "fairmot" or has_embeddings(self._session):
            self._detector = JointDetector(self._session)
        else:
            settings = Settings(threshold=_THRESHOLD)
            self._detector = Detector(model, settings=settings, providers=providers, threads=1)
        self.classes = dict(enumerate(self._session.card.classes if self._session.card else ()))

    def __call__(self, opened: OpenedClip, *, online: bool, embedder: Embed | None) -> Tracked:
        clip = opened.clip
        if self._tracker == TRACKTOR:
            update = Tracktor(self._session, embedder=embedder).update
            boxes = Boxes.concat([_in_frame(update(image), n) for n, image in _images(clip)])
            return Tracked(boxes[np.lexsort((boxes.track, boxes.frame))])
        parts, vectors = [], []
        if isinstance(detector := self._detector, JointDetector):
            for number, image in _images(clip):
                boxes, embeddings = detector.detect(image, _THRESHOLD)
                parts.append(_in_frame(boxes, number))
                vectors.append(embeddings)
        else:  # a frame on each core is quicker than all cores on one frame
            parts += thread_map(lambda at: _in_frame(detector.detect(at[1]), at[0]), _images(clip))
        settings, images = preset(self._tracker), None
        if opened.source and (embedder or {"image", "ecc"} & set(settings.sources)):
            images = chain(opened.source.images(), repeat(None))
        own = np.concatenate(vectors) if vectors and not embedder else None
        clip = replace(clip, detections=Boxes.concat(parts), images=images, embeddings=own)
        return track_clip(clip, settings, online=online, embedder=embedder)


def _images(clip: Clip) -> Iterator[tuple[int, Array]]:
    """The number and the pixels of each frame that can be read."""
    assert clip.frames is not None and clip.images is not None
    pairs = zip(clip.frames.tolist(), clip.images, strict=False)
    for number, image in progress(pairs, f"Detecting in {clip.name}", len(clip.frames)):
        if image is not None:
            yield number, image


def _in_frame(boxes: Boxes, number: int) -> Boxes:
    return replace(boxes, frame=np.full(len(boxes), number))
