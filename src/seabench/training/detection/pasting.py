"""Copy-paste augmentation: which object goes where in a training tile, and how it looks there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import iou
from seabench.inference.centres import STRIDE
from seabench.training.detection.augment import Augmentations, log_uniform
from seabench.training.detection.cutouts import (
    Cutout,
    contrast,
    hazed,
    paste,
    posed,
    recoloured,
    reflection,
    repainted,
)
from seabench.training.detection.pool import IGNORE, Pool

_PEOPLE = ("swimmer", "floater", "person")
_VESSELS = ("boat", "ship", "jetski")
#: An object with less than this share of its box in the tile is neither required nor forbidden.
_LEAST_VISIBLE = 0.3
#: The least size in pixels of a pasted object, and of a vessel at the water's edge and from above.
#: A vessel any smaller looks like a head, and swimmers are then called boats.
_SMALLEST, _SMALLEST_AT_EDGE, _SMALLEST_FROM_ABOVE = 4, 9, 18
#: The share of the vessels seen from the side that are used in a view from above.
_SIDE_VIEW_SHARE = 0.3
#: An object must change some pixel by this many levels, or the detector learns to report ripples.
_LEAST_CONTRAST = 45


@dataclass(slots=True)
class Tile:
    """A window on one training image.

    Attributes:
        table: a row of left, top, right, bottom, label and identity for each object.
        planes: those of `Decoded.water`, with one cell for every `STRIDE` pixels.
        upright: whether it is a view from a boat.
    """

    pixels: Array
    table: Floats
    planes: Array
    upright: bool

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def water(self) -> Array:
        return self.planes[..., 0]


class Paster:
    """Pastes objects of `classes`, with the `augmentations` that are named, for crops of `side`."""

    def __init__(self, classes: Sequence[str], augmentations: Augmentations, side: int) -> None:
        self._use, self._side = augmentations, side
        self._person = [any(word in name.lower() for word in _PEOPLE) for name in classes]
        self._vessel = [any(word in name.lower() for word in _VESSELS) for name in classes]
        self._buoy = ["buoy" in name.lower() for name in classes]

    def add(self, tile: Tile, pool: Pool, rng: Generator) -> None:
        """Paste one object, unless it would hide another or has no place to go."""
        if not tile.upright:
            self._add_from_above(tile, *pool.cutouts[pool.draw_cutout(rng)], rng)
        elif pool.draw_upright_cutout:
            self._add_at_edge(tile, *pool.cutouts[pool.draw_upright_cutout(rng)], rng)

    def _add_from_above(self, tile: Tile, label: int, cutout: Cutout, rng: Generator) -> None:
        """Far from water, a boat or a buoy stands for the vehicles and litter of the land, and
        gets no label. A person is never taught as background.
        """
        vessel = self._vessel[label]
        if vessel and cutout.upright and rng.random() > _SIDE_VIEW_SHARE:
            return
        slant = self._use.happens("scale", 0.5 if vessel or cutout.upright else 0.3, rng)
        angle = rng.uniform(-np.pi, np.pi) if self._use.happens("flips", 0.6, rng) else 0.0
        if cutout.upright and not self._buoy[label]:
            angle /= 10
        squash = rng.uniform(0.4, 0.9) if slant else 1.0
        smallest = _SMALLEST_FROM_ABOVE if vessel else _SMALLEST
        cutout = self._posed(cutout, label, angle, squash, smallest, rng)
        if self._buoy[label] and self._use.happens("colour", 0.75, rng):
            cutout = repainted(cutout, rng)
        elif "colour" in self._use:
            cutout = recoloured(cutout, rng, self._person[label])
        centre = _centre(tile, np.ptp(cutout.outline, axis=0), rng)
        x, y = (centre // STRIDE).clip(0, np.subtract(tile.water.shape[::-1], 1)).astype(int)
        if not tile.water[y, x] < 0.5:
            _lay(tile, cutout, centre, label, rng if slant and not self._person[label] else None)
        elif not self._person[label] and tile.water.max() < 0.3:
            _lay(tile, cutout, centre, None)

    def _add_at_edge(self, tile: Tile, label: int, cutout: Cutout, rng: Generator) -> None:
        """From a boat, most of what floats is far away, and stands against the shore or the sky."""
        column = rng.integers(tile.planes.shape[1])
        depth = tile.planes[:, column, 2]
        if not depth[0] < 0 < depth[-1]:
            return
        angle, squash = rng.normal(0, 0.03), rng.uniform(0.75, 1.05)
        smallest = _SMALLEST_AT_EDGE if self._vessel[label] else _SMALLEST
        cutout = self._posed(cutout, label, angle, squash, smallest, rng)
        if "colour" in self._use:
            air = tile.pixels[::8, ::8].mean(axis=(0, 1))
            cutout = hazed(recoloured(cutout, rng, person=False), air, rng)
        height = np.ptp(cutout.outline[:, 1])
        edge = STRIDE * (np.interp(0, depth, np.arange(len(depth))) + 0.5)
        foot = edge + 1 + height * rng.exponential(0.3 if self._vessel[label] else 0.8)
        if tile.water[min(int(foot) // STRIDE + 1, len(depth) - 1), column] > 0.3:
            centre = np.array([STRIDE * (column + rng.random()), foot - height / 2])
            _lay(tile, cutout, centre, label, rng if rng.random() < 0.3 else None)

    def _posed(
        self, cutout: Cutout, label: int, angle: float, squash: float, smallest: int, rng: Generator
    ) -> Cutout:
        size = cutout.size
        if "scale" in self._use:
            largest = min(2 * size, 0.3 * self._side if self._vessel[label] else 48)
            size = log_uniform(rng, min(smallest, largest), largest)
        return posed(cutout, size, angle, squash, self._use.happens("flips", 0.5, rng))


def _centre(tile: Tile, extent: Floats, rng: Generator) -> Floats:
    """Anywhere; or beside another object, as people swim in groups; or at the water's edge."""
    kind = rng.random()
    if kind < 0.25 and len(tile.table):
        other = tile.table[rng.integers(len(tile.table))]
        reach = (other[2:4] - other[:2] + extent) / 2
        return (other[:2] + other[2:4]) / 2 + reach * rng.uniform(-1.5, 1.5, 2)
    if kind > 0.7 and len(shallows := np.argwhere((tile.water > 0.5) & (tile.water < 0.8))):
        return STRIDE * (rng.choice(shallows)[::-1] + 0.5)
    return rng.uniform(0, tile.size)


def _lay(
    tile: Tile, cutout: Cutout, centre: Floats, label: int | None, ripples: Generator | None = None
) -> None:
    """Draw an object where it hides no other. With `ripples`, it casts a reflection."""
    low, extent = cutout.outline.min(axis=0), np.ptp(cutout.outline, axis=0)
    left, top = (centre - extent / 2 - low).round().astype(int).tolist()
    xywh = np.array([left + low[0], top + low[1], *extent])
    others = np.column_stack([tile.table[:, :2], tile.table[:, 2:4] - tile.table[:, :2]])
    region = np.array(True)
    if (np.maximum(iou(xywh, others, region), iou(others, xywh, region)) > 0.3).any():
        return
    if contrast(tile.pixels, cutout, left, top) < _LEAST_CONTRAST:
        return
    if ripples:
        waterline = int(2 * (low[1] + extent[1] * ripples.uniform(0.8, 1)))
        paste(tile.pixels, reflection(cutout, ripples), left, top + waterline - len(cutout.cover))
    paste(tile.pixels, cutout, left, top)
    if label is not None:
        row = np.array([[*xywh[:2], *(xywh[:2] + extent), label, -1]])
        tile.table = np.concatenate([tile.table, clipped_rows(row, *tile.size)])


def clipped_rows(table: Floats, width: int, height: int) -> Floats:
    """The rows of a `Tile.table` cut to the tile. What barely shows becomes an ignore region."""
    whole = (table[:, 2:4] - table[:, :2]).prod(axis=1)
    table[:, :4] = table[:, :4].clip(0, (width, height, width, height))
    visible = (table[:, 2:4] - table[:, :2]).prod(axis=1)
    table[visible < _LEAST_VISIBLE * whole, 4] = IGNORE
    return table[visible > 0]
