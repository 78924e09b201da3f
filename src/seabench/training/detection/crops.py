"""Training crops: windows on the images at many scales, in mosaics, with objects pasted in."""

from collections.abc import Collection, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.inference.centres import STRIDE
from seabench.inference.experts import Experts
from seabench.training.detection import augment
from seabench.training.detection.augment import Augmentations, log_uniform
from seabench.training.detection.pasting import Paster, Tile, clipped_rows
from seabench.training.detection.pool import Decoded, Library, Pool, TrainingImage

AUGMENTATIONS = ("balance", "paste", "mosaic", "flips", "colour", "scale")
#: The shares of windows that show a labelled object and a hard negative. The rest are anywhere.
_OBJECT_SHARE, _HARD_NEGATIVE_SHARE = 0.45, 0.2
#: The mean number of objects that are pasted into a crop.
_PASTED = 3


class Batch(NamedTuple):
    """Square crops and their targets. The last two have one cell for every `STRIDE` pixels.

    Attributes:
        images: uint8 (crops, side, side, bands).
        boxes: for each crop, rows of left, top, right, bottom, label and identity (or -1),
            padded with zeros.
        experts: the number of each crop's metadata expert, 0 for none.
        water: the share of water in each cell, or NaN where it is unknown.
        unlabelled: for each cell and class, whether such an object may be there without a box.
    """

    images: Array
    boxes: Array
    experts: Array
    water: Array
    unlabelled: Array


class Crops:
    """Draws batches of square crops, with all `AUGMENTATIONS` but those in `without`."""

    def __init__(
        self,
        images: list[TrainingImage],
        classes: Sequence[str],
        *,
        side: int = 320,
        bands: int = 3,
        without: Collection[str] = (),
        experts: Experts | None = None,
    ) -> None:
        self._side, self._bands, self._experts = side, bands, experts
        self._use = Augmentations(set(AUGMENTATIONS) - set(without))
        self._library = Library(images, bands, "balance" in self._use)
        self._classes, self._paster = len(classes), Paster(classes, self._use, side)

    def batch(self, rng: np.random.Generator, size: int) -> Batch:
        pool = self._library.pool(rng, size)
        images, tables, *rest = zip(*(self._crop(pool, rng) for _ in range(size)), strict=True)
        padded = np.zeros((size, max(1, *map(len, tables)), 6), np.float32)
        for rows, table in zip(padded, tables, strict=True):
            rows[: len(table)] = table
        return Batch(np.stack(images), padded, *map(np.stack, rest))

    def _crop(
        self, pool: Pool, rng: np.random.Generator
    ) -> tuple[Array, Floats, int, Array, Array]:
        canvas = np.empty((self._side, self._side, self._bands), np.uint8)
        water = np.empty((self._side // STRIDE,) * 2, np.float32)
        unlabelled = np.zeros((*water.shape, self._classes), dtype=bool)
        tables, experts = [], set()
        columns, rows = self._cuts(rng)
        for (top, bottom), (left, right) in product(pairwise(rows), pairwise(columns)):
            tile, image = self._tile(pool, right - left, bottom - top, rng)
            if "paste" in self._use and pool.cutouts:
                for _ in range(rng.poisson(_PASTED * tile.pixels.size / canvas.size)):
                    self._paster.add(tile, pool, rng)
            canvas[top:bottom, left:right] = tile.pixels
            cells = np.s_[top // STRIDE : bottom // STRIDE, left // STRIDE : right // STRIDE]
            water[cells] = tile.water
            unlabelled[cells][..., list(image.unlabelled)] = tile.planes[..., 1:2] > 0.5
            tables.append(tile.table + np.array([left, top, left, top, 0, 0]))
            experts.add(self._experts.choose(image.pose) if self._experts else 0)
        table = np.concatenate(tables)
        if self._bands == 3 and self._use.happens("colour", 0.2, rng):
            canvas = augment.add_sunlight(canvas, rng)
        if "colour" in self._use:
            canvas = augment.vary_camera(canvas, rng)
        # A mosaic of several experts' images trains the shared stages alone.
        return canvas, table, experts.pop() if len(experts) == 1 else 0, water, unlabelled

    def _cuts(self, rng: np.random.Generator) -> tuple[list[int], list[int]]:
        cells = self._side // STRIDE
        kind = rng.random() if "mosaic" in self._use else 1.0
        if kind < 0.08:  # like the mosaics of crop refinement
            thirds = [STRIDE * (n * cells // 3) for n in range(4)]
            return thirds, thirds
        if kind < 0.35:
            x, y = (STRIDE * rng.integers(cells // 4, 3 * cells // 4, 2)).tolist()
            return [0, x, self._side], [0, y, self._side]
        return [0, self._side], [0, self._side]

    def _view(
        self, pool: Pool, side: int, rng: np.random.Generator
    ) -> tuple[Decoded, Floats | None, float]:
        """An image, the xywh box to keep in view if any, and the zoom."""
        zoom = log_uniform(rng, 0.25, 2.2) if self._use.happens("scale", 0.75, rng) else 1.0
        kind = rng.random()
        if pool.objects and kind < _OBJECT_SHARE:
            source, row = pool.objects[pool.draw_object(rng)]
            target = source.image.boxes.xywh[row]
            largest = 0.8 * side / target[2:].max() if "scale" in self._use else 1.0
            return source, target, min(zoom, largest)
        if pool.hard_negatives and kind > 1 - _HARD_NEGATIVE_SHARE:
            return *pool.hard_negatives[pool.draw_hard_negative(rng)], zoom**0.5
        return pool.images[pool.draw_image(rng)], None, zoom

    def _tile(
        self, pool: Pool, width: int, height: int, rng: np.random.Generator
    ) -> tuple[Tile, TrainingImage]:
        """An augmented window, and the image that it is from."""
        source, target, scale = self._view(pool, max(width, height), rng)
        zoom, upright = np.array([scale, scale]), source.image.upright
        if self._use.happens("scale", 0.2, rng):  # as in a slanting view
            zoom[1] *= rng.uniform(0.55, 1)
        turn = not upright and self._use.happens("flips", 0.25, rng)
        size = (height, width) if turn else (width, height)
        tile, table, planes = _window(source, size, zoom, target, rng)
        if turn:
            tile = cv2.merge([cv2.transpose(band) for band in cv2.split(tile)])
            table, planes = table[:, [1, 0, 3, 2, 4, 5]], planes.swapaxes(0, 1)
        if self._use.happens("flips", 0.5, rng):
            tile, planes = cv2.flip(tile, 1), planes[:, ::-1]
            table[:, [2, 0]] = width - table[:, [0, 2]]
        if not upright and self._use.happens("flips", 0.2, rng):
            tile, planes = cv2.flip(tile, 0), planes[::-1]
            table[:, [3, 1]] = height - table[:, [1, 3]]
        if not upright:
            tile = self._in_other_surroundings(tile, planes[..., 0], rng)
        return Tile(tile, table, planes, upright), source.image

    def _in_other_surroundings(self, tile: Array, water: Array, rng: np.random.Generator) -> Array:
        if water.mean() < 0.8:
            return augment.shift_hue(tile, rng) if self._use.happens("colour", 0.25, rng) else tile
        return augment.tint_water(tile, rng) if self._use.happens("colour", 0.5, rng) else tile


def _window(
    source: Decoded,
    size: tuple[int, int],
    zoom: Floats,
    target: Floats | None,
    rng: np.random.Generator,
) -> tuple[Array, Floats, Array]:
    """A window of an image, scaled by `zoom` to `size`, that holds the centre of `target`."""
    full = np.array(source.levels[0].shape[1::-1])
    zoom = zoom * max(1.0, (size / (full * zoom)).max())
    level = int(np.clip(np.floor(-np.log2(zoom.max())), 0, len(source.levels) - 1))
    pixels, step = source.levels[level], 2**level
    room = np.array(pixels.shape[1::-1])
    extent = np.clip((size / zoom / step).round().astype(int), 1, room)
    if target is None:
        corner = rng.integers(0, room - extent + 1)
    else:
        centre = (target[:2] + target[2:] / 2) / step
        corner = np.clip(centre - extent * rng.uniform(0.1, 0.9, 2), 0, room - extent).astype(int)
    (x, y), (right, bottom) = corner, corner + extent
    boxes = source.image.boxes
    xyxy = (boxes.xyxy / step - np.tile(corner, 2)) * np.tile(size / extent, 2)
    table = clipped_rows(np.column_stack([xyxy, boxes.label, boxes.track]), *size)
    cells, grid = np.array(size) // STRIDE, np.array(source.water.shape[1::-1])
    pitch = extent / room * grid / cells
    matrix = np.column_stack([np.diag(pitch), corner / room * grid + pitch / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    planes = cv2.warpAffine(source.water, matrix, cells.tolist(), None, flags, cv2.BORDER_REPLICATE)
    return cv2.resize(pixels[y:bottom, x:right], size), table, planes
