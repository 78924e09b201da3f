"""FairMOT's network: detections and their embeddings from one pass."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError
from seabench.core.images import check_image
from seabench.formats.io.files import PathLike
from seabench.inference.centres import STRIDE, decode_maps
from seabench.inference.fusion import clipped, discount_parts, moved
from seabench.inference.images import pad, shrunk
from seabench.inference.networks import EMBEDDINGS, FRAME, round_up
from seabench.runtime.session import Session


def has_embeddings(session: Session) -> bool:
    return session.card is not None and session.outputs[-1].name == EMBEDDINGS


class JointDetector:
    """A model from `seabench train detector --embeddings`.

    It is also an `embedder` for a `Tracker` whose boxes come from elsewhere.

    Example:
        ```python
        model, tracker = seabench.JointDetector("model.onnx"), seabench.Tracker("fairmot")
        boxes, embeddings = model.detect(image)
        tracked = tracker.update(boxes, embeddings=embeddings)
        ```
    """

    def __init__(self, model: PathLike | Session, providers: Sequence[str] | None = None) -> None:
        session = model if isinstance(model, Session) else Session(model, providers=providers)
        if not has_embeddings(session):
            raise InputError(
                f"{session.name}: gives no embeddings; make a model that does with "
                "`seabench train detector --embeddings`"
            )
        self._session, card = session, session.require("detector")
        self.classes = card.classes
        self._filled = card.preprocessing.bands == "bgra"

    def detect(self, image: Array, threshold: float = 0.1) -> tuple[Boxes, Array]:
        """The objects in a uint8 BGR image, and a row of embedding for each."""
        maps, embeddings, step = self._run(image)
        boxes = clipped(moved(decode_maps(maps, threshold), step), *image.shape[1::-1])
        boxes = discount_parts(boxes)
        return boxes, _at(embeddings, boxes.centre / step)

    def __call__(self, image: Array, xywh: Floats) -> Array:
        """The embeddings at the centres of the boxes."""
        _, embeddings, step = self._run(image)
        return _at(embeddings, (xywh[:, :2] + xywh[:, 2:] / 2) / step)

    def _run(self, image: Array) -> tuple[Array, Array, Floats]:
        check_image(image, (3,), "uint8 of shape (height, width, 3), blue first")
        small, step = shrunk(image, math.prod(FRAME))
        small = pad(small, *round_up(small))
        if self._filled:
            small = cv2.cvtColor(small, cv2.COLOR_BGR2BGRA)
        maps, embeddings = self._session.run(small[None])
        return maps[0], embeddings[0], step


def _at(embeddings: Array, points: Floats) -> Array:
    x, y = (points // STRIDE).clip(0, np.subtract(embeddings.shape[1::-1], 1)).astype(int).T
    return embeddings[y, x]
