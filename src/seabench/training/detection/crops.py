"""Training crops: windows on the photos at many scales, in mosaics, with objects pasted in."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import iou
from seabench.inference.experts import Experts
from seabench.training.detection import scenery
from seabench.training.detection.cutouts import Cutout, paste, posed, recoloured, reflection
from seabench.training.detection.photos import IGNORE, Decoded, Library, Photo, Pool
from seabench.training.detection.scenery import log_uniform
from seabench.training.detection.trimmings import with_deck, with_limbs

TECHNIQUES = ("balance", "paste", "mosaic", "flips", "colour", "scale", "clutter", "parts")
_PEOPLE = ("swimmer", "floater", "person")
_VESSELS = ("boat", "ship", "jetski")
#: An object with less than this share of its box in the crop is neither required nor forbidden.
_LEAST_VISIBLE = 0.3


class Crops:
    """Draws batches of square crops, with all `TECHNIQUES` but those in `without`."""

    def __init__(
        self,
        photos: list[Photo],
        classes: Sequence[str],
        *,
        side: int = 320,
        bands: int = 3,
        without: Collection[str] = (),
        experts: Experts | None = None,
    ) -> None:
        self._side, self._bands, self._experts = side, bands, experts
        self._use = set(TECHNIQUES) - set(without)
        self._library = Library(photos, bands, "balance" in self._use)
        self._person = [any(word in name.lower() for word in _PEOPLE) for name in classes]
        self._vessel = [any(word in name.lower() for word in _VESSELS) for name in classes]

    def batch(self, rng: np.random.Generator, size: int) -> tuple[Array, Array, Array]:
        """Pictures as uint8 (size, side, side, bands); for each, rows of left, top, right, bottom
        and label, padded with zeros; and the number of each one's metadata expert, 0 for none.
        """
        pool = self._library.pool(rng, size)
        pictures, tables, experts = zip(*(self._crop(pool, rng) for _ in range(size)), strict=True)
        padded = np.zeros((size, max(1, *map(len, tables)), 5), np.float32)
        for rows, table in zip(padded, tables, strict=True):
            rows[: len(table)] = table
        return np.stack(pictures), padded, np.array(experts)

    def _crop(self, pool: Pool, rng: np.random.Generator) -> tuple[Array, Floats, int]:
        canvas = np.empty((self._side, self._side, self._bands), np.uint8)
        land = np.zeros(canvas.shape[:2], dtype=bool)
        tables, experts = [], set()
        columns, rows = self._cuts(rng)
        for top, bottom in pairwise(rows):
            for left, right in pairwise(columns):
                tile, table, photo = self._tile(pool, right - left, bottom - top, rng)
                if self._happens("clutter", 0.12, rng):
                    waterline = scenery.add_shore(tile, rng)
                    land[top : top + waterline, left:right] = True
                    table = table[table[:, 3] > waterline]
                    table[table[:, 1] < waterline, 4] = IGNORE
                canvas[top:bottom, left:right] = tile
                table[:, :4] += (left, top, left, top)
                tables.append(table)
                experts.add(self._experts.choose(photo.pose) if self._experts else 0)
        table = np.concatenate(tables)
        if "paste" in self._use and pool.cutouts:
            for _ in range(rng.integers(0, 9)):
                table = self._paste(canvas, land, table, pool, rng)
        if "colour" in self._use:
            canvas = scenery.photograph(canvas, rng)
        # A mosaic of several experts' photos trains the shared stages alone.
        return canvas, table, experts.pop() if len(experts) == 1 else 0

    def _cuts(self, rng: np.random.Generator) -> tuple[list[int], list[int]]:
        side = self._side
        kind = rng.random() if "mosaic" in self._use else 1.0
        if kind < 0.12:  # like the sheets of close looks that the detector is shown
            thirds = [0, side // 3, 2 * side // 3, side]
            return thirds, thirds
        if kind < 0.35:
            x, y = rng.integers(side // 4, 3 * side // 4, 2).tolist()
            return [0, x, side], [0, y, side]
        return [0, side], [0, side]

    def _happens(self, technique: str, chance: float, rng: np.random.Generator) -> bool:
        return technique in self._use and rng.random() < chance

    def _tile(
        self, pool: Pool, width: int, height: int, rng: np.random.Generator
    ) -> tuple[Array, Floats, Photo]:
        target = None
        if pool.objects and rng.random() < 0.6:
            source, row = pool.objects[pool.draw_object(rng)]
            target = source.photo.boxes.xywh[row]
        else:
            source = pool.photos[pool.draw_photo(rng)]
        zoom = np.ones(2)
        if self._happens("scale", 0.75, rng):
            zoom *= log_uniform(rng, 0.25, 2.2)
            zoom[1] *= rng.uniform(0.55, 1) if rng.random() < 0.3 else 1
        turn = self._happens("flips", 0.3, rng)
        tile, table = _window(
            source, (height, width) if turn else (width, height), zoom, target, rng
        )
        if turn:
            tile = cv2.merge([cv2.transpose(band) for band in cv2.split(tile)])
            table = table[:, [1, 0, 3, 2, 4]]
        if self._happens("flips", 0.5, rng):
            tile, table[:, [2, 0]] = cv2.flip(tile, 1), width - table[:, [0, 2]]
        if self._happens("flips", 0.3, rng):
            tile, table[:, [3, 1]] = cv2.flip(tile, 0), height - table[:, [1, 3]]
        if self._happens("colour", 0.65, rng):
            tile = scenery.tint_water(tile, rng)
        if self._happens("clutter", 0.35, rng):
            tile = scenery.add_waves(tile, rng)
        if self._happens("clutter", 0.2, rng):
            tile = scenery.add_glitter(tile, rng)
        return tile, table, source.photo

    def _paste(
        self, canvas: Array, land: Array, table: Floats, pool: Pool, rng: np.random.Generator
    ) -> Floats:
        """Paste one object where it hides no other. It gets a row unless it is on `land`."""
        label, cutout = pool.cutouts[pool.draw_cutout(rng)]
        vessel = self._vessel[label]
        size = cutout.size
        if "scale" in self._use:
            largest = min(3 * size, 0.7 * self._side if vessel else 96)
            size = log_uniform(rng, min(9 if vessel else 4, largest), largest)
        slant = self._happens("scale", 0.5 if vessel else 0.3, rng)
        if self._person[label] and cutout.size < 64 and self._happens("parts", 0.3, rng):
            cutout = with_limbs(cutout, rng)
            size *= rng.uniform(1, 1.5)
        cutout = self._varied(cutout, label, size, rng.uniform(0.3, 0.9) if slant else 1.0, rng)
        if vessel and slant and size > 14 and self._happens("parts", 0.6, rng):
            cutout = with_deck(cutout, rng)
        low, extent = cutout.outline.min(axis=0), np.ptp(cutout.outline, axis=0)
        centre = rng.uniform(0, self._side, 2)
        if len(table) and rng.random() < 0.25:  # people swim in groups, and beside boats
            other = table[rng.integers(len(table))]
            reach = (other[2:4] - other[:2] + extent) / 2
            centre = (other[:2] + other[2:4]) / 2 + reach * rng.uniform(-1.5, 1.5, 2)
        left, top = (centre - extent / 2 - low).round().astype(int).tolist()
        xywh = np.array([left + low[0], top + low[1], *extent])
        others = np.column_stack([table[:, :2], table[:, 2:4] - table[:, :2]])
        region = np.array(True)
        if (np.maximum(iou(xywh, others, region), iou(others, xywh, region)) > 0.3).any():
            return table
        if slant and vessel and self._happens("parts", 0.7, rng):
            waterline = low[1] + extent[1] * rng.uniform(0.75, 0.95)
            paste(
                canvas, reflection(cutout, rng), left, top + int(2 * waterline) - len(cutout.cover)
            )
        paste(canvas, cutout, left, top)
        if vessel and size > 40 and self._happens("parts", 0.6, rng):
            self._add_passengers(canvas, xywh, pool, rng)
        x, y = (xywh[:2] + extent * (0.5, 1)).clip(0, self._side - 1).astype(int)
        if land[y, x]:
            return table
        row = np.array([[*xywh[:2], *(xywh[:2] + extent), label]])
        return np.concatenate([table, _clipped(row, self._side, self._side)])

    def _add_passengers(
        self, canvas: Array, boat: Floats, pool: Pool, rng: np.random.Generator
    ) -> None:
        """People on board are no swimmers, so they get no box."""
        for _ in range(rng.integers(0, 7)):
            label, cutout = pool.cutouts[pool.draw_cutout(rng)]
            if self._person[label]:
                size = boat[2:].min() * rng.uniform(0.15, 0.35)
                cutout = self._varied(cutout, label, size, 1.0, rng)
                centre = boat[:2] + boat[2:] * rng.uniform(0.33, 0.67, 2)
                paste(canvas, cutout, *(centre - cutout.outline.mean(axis=0)).astype(int).tolist())

    def _varied(
        self, cutout: Cutout, label: int, size: float, squash: float, rng: np.random.Generator
    ) -> Cutout:
        angle = rng.uniform(0, 2 * np.pi) if self._happens("flips", 0.6, rng) else 0.0
        cutout = posed(cutout, size, angle, squash, self._happens("flips", 0.5, rng))
        return recoloured(cutout, rng, self._person[label]) if "colour" in self._use else cutout


def _window(
    source: Decoded,
    size: tuple[int, int],
    zoom: Floats,
    target: Floats | None,
    rng: np.random.Generator,
) -> tuple[Array, Floats]:
    """A window of a photo, scaled by `zoom` to `size`, that holds the centre of `target`."""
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
    boxes = source.photo.boxes
    xyxy = (boxes.xyxy / step - np.tile(corner, 2)) * np.tile(size / extent, 2)
    table = _clipped(np.column_stack([xyxy, boxes.label]), *size)
    return cv2.resize(pixels[y:bottom, x:right], size), table


def _clipped(table: Floats, width: int, height: int) -> Floats:
    whole = (table[:, 2:4] - table[:, :2]).prod(axis=1)
    table[:, :4] = table[:, :4].clip(0, (width, height, width, height))
    visible = (table[:, 2:4] - table[:, :2]).prod(axis=1)
    table[visible < _LEAST_VISIBLE * whole, 4] = IGNORE
    return table[visible > 0]
