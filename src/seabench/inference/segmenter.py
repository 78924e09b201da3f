"""Water, sky and obstacles in a boat's view, from one model or the vote of several."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from seabench.core.arrays import Array
from seabench.core.errors import InputError
from seabench.formats.io.files import PathLike
from seabench.formats.masks.labels import OBSTACLE, SKY, WATER
from seabench.inference.images import resize
from seabench.inference.mask_repair import drop_faint, fill_holes, follow_edges
from seabench.runtime.session import Session

DEFAULT_MODEL = Path(__file__).with_name("models") / "segmenter.onnx"
CLASSES = ("obstacle", "water", "sky")
_FAINT_LEAD = 1.0  # odds of about 3 to 1
Size = tuple[int, int]


class Segmenter:
    """Labels pixels 0 (obstacle), 1 (water) or 2 (sky). It may be called from several threads.

    Args:
        model: ONNX files from `seabench train segmenter`; by default the one that ships with
            seabench. Several vote on each pixel.
        keep_faint: keep the specks in the water that the model is unsure of.
        fill_holes: make small gaps inside an obstacle part of it.
        refine: move the mask's edges onto the image's.

    Example:
        ```python
        labels = seabench.Segmenter().segment(cv2.imread("frame.jpg"))
        water = labels == 1
        ```
    """

    def __init__(
        self,
        model: PathLike | Sequence[PathLike] | Session | None = None,
        *,
        keep_faint: bool = False,
        fill_holes: bool = False,
        refine: bool = False,
        providers: Sequence[str] | None = None,
        threads: int | None = None,
    ) -> None:
        if isinstance(model, Session):
            self.sessions = [model]
        else:
            paths = [model] if isinstance(model, str | os.PathLike) else model or [DEFAULT_MODEL]
            self.sessions = [Session(path, providers=providers, threads=threads) for path in paths]
        for session in self.sessions:
            card = session.require("segmenter")
            if card.classes != CLASSES or card.preprocessing.size is None:
                raise InputError(f"{session.name}: should have a size and the classes {CLASSES}")
        self.keep_faint, self.fill_holes, self.refine = keep_faint, fill_holes, refine

    def segment(
        self,
        picture: Array,
        horizon: Array | None = None,
        housing: Array | None = None,
        size: Size | None = None,
    ) -> Array:
        """The uint8 labels of a uint8 BGR image.

        Args:
            horizon: the IMU's mask, of any size: 0 above the horizon, and not 0 below it.
            housing: a mask of any size that is not 0 on the boat's own parts. They become water.
            size: the result's width and height; by default the image's.
        """
        shape = np.shape(picture)
        if len(shape) != 3 or shape[2] != 3 or 0 in shape or picture.dtype != np.uint8:
            raise InputError(
                f"the image has shape {list(shape)}; give uint8 (height, width, 3), blue first"
            )
        size = size or (shape[1], shape[0])
        opinions = [logits_of(session, picture, horizon) for session in self.sessions]
        if not self.keep_faint:
            opinions = [drop_faint(logits, _FAINT_LEAD) for logits in opinions]
        margins = margins_of(vote(opinions))
        if self.refine:
            margins = follow_edges(margins, resize(picture, *size))
        labels = labels_of(margins, size)
        if self.fill_holes:
            fill_holes(labels)
        if housing is not None:
            clear_housing(labels, housing)
        return labels


def clear_housing(labels: Array, housing: Array) -> None:
    """Turn the obstacle pixels under a mask of the boat's own parts into water, in place."""
    labels[fitted(housing, (labels.shape[1], len(labels))) & (labels == OBSTACLE)] = WATER


def fitted(mask: Array, size: Size) -> Array:
    """Where a mask of any size is not 0, at this width and height."""
    return cv2.resize((mask != 0).view(np.uint8), size, interpolation=cv2.INTER_NEAREST).view(bool)


def logits_of(session: Session, image: Array, horizon: Array | None) -> Array:
    assert session.card and session.card.preprocessing.size
    inputs = [np.ascontiguousarray(resize(image, *session.card.preprocessing.size))[None]]
    for port in session.inputs[1:]:
        height, width = (side or 1 for side in port.shape[2:])
        side: Array = np.zeros((height, width), np.float32)
        if horizon is not None:
            below = fitted(horizon, (4 * width, 4 * height)).astype(np.float32)
            side = 2 * cv2.resize(below, (width, height), interpolation=cv2.INTER_AREA) - 1
        inputs.append(side[None, None])
    return session.run(*inputs)[0][0]


def vote(opinions: Sequence[Array]) -> Array:
    """Logits, (3, h, w), in which the most votes win, and confidence breaks ties."""
    if len(opinions) == 1:
        return opinions[0]
    height, width = max(logits.shape[1:] for logits in opinions)
    tally = np.zeros((len(CLASSES), height, width), np.float32)
    for coarse in opinions:
        logits = np.stack([cv2.resize(plane, (width, height)) for plane in coarse])
        odds = np.exp(logits - logits.max(axis=0))
        tally += (odds == 1) + odds / odds.sum(axis=0) / (len(opinions) + 1)
    return tally


def margins_of(logits: Array) -> Array:
    """How far water's and sky's logits, (3, h, w), stand above the obstacle's: (2, h, w)."""
    return logits[[WATER, SKY]] - logits[OBSTACLE]


def labels_of(margins: Array, size: Size) -> Array:
    """The most likely label of each pixel of an image of this width and height."""
    water, sky = (cv2.resize(plane, size) for plane in margins)
    is_sky = (sky > water) & (sky > 0)
    return np.maximum((water > 0).view(np.uint8), is_sky.view(np.uint8) * np.uint8(SKY))
