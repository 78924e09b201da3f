"""The water filter: boxes with no water near them are on land, and lose their score."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from seabench.core.arrays import Array
from seabench.core.boxes import Boxes
from seabench.formats.io.files import PathLike
from seabench.inference.centres import MULTIPLE
from seabench.inference.images import resize
from seabench.runtime.session import Session

DEFAULT_WATER_MODEL = Path(__file__).parent / "models" / "water.onnx"
#: Water is judged on the whole image at about this many pixels, because it takes context to tell
#: grey water from asphalt.
_PIXELS = 384 * 224
#: Water within this many cells of a box counts, so that a person at the water's edge is kept.
_REACH = 5
#: A box loses all of its score at the first chance of water nearby, and none at the second.
_CHANCES = (0.25, 0.45)
#: A cell with less texture than this, in grey levels, is plain. If this share of the cells are,
#: they count as water: in a calm or in fog the network has nothing to go by. Fewer are dull
#: ground, unless they are black, as water is under a quay.
_PLAIN, _PLAIN_SHARE, _BLACK = 0.7, 0.2, 8


class WaterMapper:
    """The default water model or one from `seabench train water`. Call it on a BGR image."""

    def __init__(
        self,
        path: PathLike | None = None,
        providers: Sequence[str] | None = None,
        threads: int | None = None,
    ) -> None:
        self._session = Session(path or DEFAULT_WATER_MODEL, providers=providers, threads=threads)
        self._filled = self._session.require("water").preprocessing.bands == "bgra"

    def __call__(self, image: Array) -> Array:
        return map_water(self._run, image)

    def _run(self, batch: Array) -> Array:
        if self._filled:
            batch = cv2.cvtColor(batch[0], cv2.COLOR_BGR2BGRA)[None]
        return self._session.run(batch)[0]


def map_water(run: Callable[[Array], Array], image: Array) -> Array:
    """The chance of water on a coarse grid over an image. `run` takes a batch of one."""
    small = resize(image, *water_input_size(image.shape[1], image.shape[0]))
    if not np.ptp(small[::8, ::8], axis=2).any():
        return np.ones((1, 1))  # the network knows only colour, so a thermal image keeps its boxes
    logits = run(np.ascontiguousarray(small[None, ..., :3]))[0, ..., 0]
    grey = cv2.cvtColor(small[..., :3], cv2.COLOR_BGR2GRAY).astype(np.float32)
    detail = cv2.absdiff(grey, cv2.blur(grey, (3, 3)))
    texture, level = (
        cv2.resize(each, logits.shape[::-1], interpolation=cv2.INTER_AREA)
        for each in (detail, grey)
    )
    plain = texture < _PLAIN
    plain &= (plain.mean() >= _PLAIN_SHARE) | (level < _BLACK)
    return np.where(plain, 1, 1 / (1 + np.exp(-logits.clip(-30, 30))))


def water_input_size(width: int, height: int) -> tuple[int, int]:
    """The size to which an image is scaled in order to find its water."""
    scale = min((_PIXELS / (width * height)) ** 0.5, 1) / MULTIPLE
    return MULTIPLE * max(round(width * scale), 1), MULTIPLE * max(round(height * scale), 1)


def discount_land(boxes: Boxes, water: Array, size: tuple[int, int]) -> Boxes:
    """Lower the scores of boxes away from water.

    Args:
        water: the chance of water in each cell of a grid over the image.
        size: the image's width and height.
    """
    water = cv2.blur(water, (3, 3))  # a lone cell is more likely a shadow than a pond
    cells = boxes.xyxy * np.tile(np.divide(water.shape[::-1], size), 2)
    low = (cells[:, :2] - _REACH).clip(0, np.subtract(water.shape[::-1], 1)).astype(int)
    high = np.maximum(np.ceil(cells[:, 2:] + _REACH).astype(int), low + 1)
    nearby = np.array([water[y:b, x:r].max() for (x, y), (r, b) in zip(low, high, strict=True)])
    return replace(boxes, score=boxes.score * np.interp(nearby, _CHANCES, (0, 1)))
