"""Labelled images, and the pool of decoded ones that crops are drawn from."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes, iou
from seabench.core.parallel import thread_map
from seabench.core.pose import Pose
from seabench.core.progress import progress
from seabench.formats.io.files import File
from seabench.formats.io.images import read_image
from seabench.inference.images import read_bands
from seabench.training.detection.cutouts import Cutout, cut_out, masked_out

#: The label of a region that is neither object nor background.
IGNORE = -1
#: A data set of up to this many pixels is decoded once and kept: 5 GB of colour images.
_MAX_PIXELS = 1_250_000_000
#: In a larger one, an image is decoded for every so many crops.
_CROPS_PER_IMAGE = 8

#: The columns and rows at which an image's water is kept.
WATER_GRID = (64, 48)
#: Objects of a class without labels may lie this many of those cells from the water.
_SHORE_CELLS = 4


@dataclass(frozen=True, slots=True)
class TrainingImage:
    """An image on disk. Its boxes are labelled by class position, or `IGNORE`.

    Attributes:
        unlabelled: the classes that may be in it without a box.
        water: the share of water in each cell of `WATER_GRID`, if that is known.
        hard_negatives: xywh boxes where a model has reported something that is not there.
        upright: whether it is a view from a boat or the shore.
        edge: in such a view, the row of the water's far edge in each column of `WATER_GRID`.
        objects: a mask that is white on its objects.
    """

    path: Path
    size: tuple[int, int]
    boxes: Boxes
    place: str
    pose: Pose | None = None
    weight: float = 1.0
    unlabelled: tuple[int, ...] = ()
    water: Array | None = None
    hard_negatives: Floats = field(default_factory=lambda: np.empty((0, 4)))
    upright: bool = False
    edge: Floats | None = None
    objects: File | None = None

    @property
    def separate(self) -> Boxes:
        """The objects that no other box touches, and so can be cut out."""
        alone = (iou(self.boxes.xywh[:, None], self.boxes.xywh[None]) > 0).sum(axis=1) == 1
        return self.boxes[alone & (self.boxes.label != IGNORE)]


@dataclass(frozen=True, slots=True)
class Decoded:
    """An image in memory.

    Attributes:
        levels: its pixels at full size, and halved up to three times.
        cutouts: its objects, with their labels.
        water: three planes over the whole image: the share of water, the largest share nearby, and
            the pixels below the water's edge. The first and the last are NaN if unknown.
    """

    image: TrainingImage
    levels: list[Array]
    cutouts: list[tuple[int, Cutout]]
    water: Array


def decode(image: TrainingImage, bands: int) -> Decoded:
    levels = [read_bands(image.path, bands)]
    while len(levels) < 4 and min(levels[-1].shape[:2]) >= 64:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5))
    usable = image.separate
    if image.objects:
        mask = cv2.resize(read_image(image.objects, "grey"), image.size) > 127
        found = [masked_out(levels[0], mask, box) for box in usable.xywh]
    else:
        found = [cut_out(levels[0], box) for box in usable.xywh]
    cutouts = [
        (label, replace(cutout, upright=image.upright))
        for label, cutout in zip(usable.label.tolist(), found, strict=True)
        if cutout
    ]
    return Decoded(image, levels, cutouts, _water_planes(image))


def _water_planes(image: TrainingImage) -> Array:
    """Labelled objects are afloat, so they count as water. A large box may hold land, too."""
    if image.water is None:
        return np.array([[[np.nan, 1, np.nan]]], np.float32)
    water = image.water.copy()
    cells = image.boxes.xyxy * np.tile(np.divide(WATER_GRID, image.size), 2)
    small = (cells[:, 2:] - cells[:, :2] < np.divide(WATER_GRID, 3)).all(axis=1)
    cells = cells[small & (image.boxes.label != IGNORE)]
    for left, top, right, bottom in cells.clip(min=0):
        water[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = 1
    reach = np.ones((2 * _SHORE_CELLS + 1,) * 2, np.uint8)
    rows = (np.indices(water.shape)[0] + 0.5) * image.size[1] / len(water)
    depth = rows - (np.nan if image.edge is None else image.edge)
    return np.dstack([water, cv2.dilate(water, reach), depth]).astype(np.float32)


class Sampler:
    """Weighted choice of positions, without NumPy's cost of checking the weights each time."""

    def __init__(self, weights: Sequence[float] | Floats) -> None:
        self._edges = np.cumsum(weights)

    def __call__(self, rng: np.random.Generator) -> int:
        return int(self._edges.searchsorted(rng.random() * self._edges[-1], side="right"))


def balanced(groups: Sequence[object]) -> Floats:
    """Weights that give each group a share in proportion to the cube root of its size."""
    counts = Counter(groups)
    return np.array([counts[group] ** (-2 / 3) for group in groups])


class Pool:
    """Decoded images, and draws of an image, a labelled box, a hard negative or a cut-out."""

    def __init__(self, images: list[Decoded], balance: bool) -> None:
        def sampler(owners: list[Decoded], groups: Sequence[object]) -> Sampler:
            weights = np.array([each.image.weight for each in owners])
            return Sampler(weights * balanced(groups) if balance else weights)

        def by_place(owners: list[Decoded]) -> Sampler:
            return sampler(owners, [each.image.place for each in owners])

        self.images = images
        self.objects = [
            (each, row) for each in images for row in np.flatnonzero(each.image.boxes.label >= 0)
        ]
        self.hard_negatives = [(each, box) for each in images for box in each.image.hard_negatives]
        self.cutouts = [pair for each in images for pair in each.cutouts]
        self.draw_image = by_place(images)
        self.draw_object = sampler(
            [each for each, _ in self.objects],
            [(each.image.place, each.image.boxes.label[row]) for each, row in self.objects],
        )
        self.draw_hard_negative = by_place([each for each, _ in self.hard_negatives])
        labels = [label for label, _ in self.cutouts]
        shares = balanced(labels) if balance else np.ones(len(labels))
        self.draw_cutout = Sampler(shares)
        # A boat's view takes only what was seen from the side.
        upright = np.array([cutout.upright for _, cutout in self.cutouts], dtype=bool)
        self.draw_upright_cutout = Sampler(upright * shares) if upright.any() else None


class Library:
    """Gives each batch its pool: all images if they fit in memory, else a fresh draw of them."""

    def __init__(self, images: list[TrainingImage], bands: int, balance: bool) -> None:
        self._images, self._bands, self._balance = images, bands, balance
        weights = np.array([image.weight for image in images])
        if balance:
            weights = weights * _rarity(images) * balanced([image.place for image in images])
        self._draw = Sampler(weights)
        self._whole = None
        if sum(image.size[0] * image.size[1] for image in images) <= _MAX_PIXELS:
            decoded = progress(thread_map(self._decode, images), "Reading images", len(images))
            self._whole = Pool(list(decoded), balance)

    def pool(self, rng: np.random.Generator, crops: int) -> Pool:
        if self._whole:
            return self._whole
        drawn = (self._images[self._draw(rng)] for _ in range(max(2, crops // _CROPS_PER_IMAGE)))
        # Weights and places have chosen the images, and must not count again among them.
        pool = Pool([self._decode(replace(image, weight=1.0)) for image in drawn], self._balance)
        pool.draw_image = Sampler(np.ones(len(pool.images)))
        return pool

    def _decode(self, image: TrainingImage) -> Decoded:
        return decode(image, self._bands)


def _rarity(images: list[TrainingImage]) -> list[float]:
    """How often each image comes round: more often the rarer its rarest class."""
    labels = [set(image.boxes.label.tolist()) - {IGNORE} for image in images]
    counts = Counter(label for held in labels for label in held)
    most = max(counts.values(), default=1)
    return [max(((most / counts[k]) ** 0.5 for k in held), default=1) for held in labels]
