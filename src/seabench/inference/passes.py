"""The passes that a network makes over a large image: full frame, crop refinement and tiling."""

import math
from dataclasses import dataclass, field, replace
from itertools import product

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes, iou
from seabench.core.pose import Pose
from seabench.inference.fusion import BORDER, clipped, is_cut, join_tiles, mirrored, moved, suppress
from seabench.inference.images import pad, resize, scale_to_area
from seabench.inference.networks import Network
from seabench.metrics.matching import greedy

#: The side of one refinement crop, and the size at which the crop shows its object.
_CROP, _GOOD_SIZE = 96, 40
#: An object is not refined if the crop would show it smaller than this share of its first size.
_LEAST_GAIN = 0.7
#: The largest weight of crop refinement in the score of an object that both passes found.
_TRUST = 0.75
_LARGEST_ENLARGEMENT = 2.0
#: A network trained on crops has rarely seen the whole of an object longer than this.
_LARGE = 180


@dataclass(frozen=True, slots=True)
class Passes:
    """One network on one image. Every method gives boxes in the image's own pixels."""

    network: Network
    image: Array
    threshold: float
    pose: Pose | None = None
    _scaled: list[Array] = field(default_factory=list, init=False)

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    @property
    def fitting_scale(self) -> float:
        """The scale at which the whole image is as large as the network's frame."""
        if self.network.fixed:
            return np.divide(self.network.frame, self.size).min()
        return scale_to_area(self.image, math.prod(self.network.frame))

    def smallest_copy(self, width: int) -> Array:
        """The smallest copy of the image so far that is `width` wide, as it is quick to scale."""
        copies = [self.image, *(copy for copy in self._scaled if copy.shape[1] >= width)]
        return min(copies, key=np.size)

    def full_frame(self, scale: float) -> Boxes:
        """The whole image at `scale`, in tiles only if the network cannot take it at once."""
        if self.network.fixed and scale > self.fitting_scale * 1.001:
            return self.tiled(scale)
        return self._run(self.image, scale)

    def tiled(self, scale: float, side: int | None = None, overlap: float = 0.2) -> Boxes:
        """Overlapping tiles at `scale`, and a full-frame pass for objects larger than a tile."""
        frame = np.array(self.network.frame)
        if side:
            frame = np.minimum(frame, side) if self.network.fixed else np.array([side, side])
        extent = np.clip((frame / scale).astype(int), 1, self.size)
        counts = np.ceil((self.size - extent) / (extent * (1 - overlap))).astype(int) + 1
        starts = map(np.linspace, (0, 0), self.size - extent, counts)
        windows = [(round(x), round(y), *extent.tolist()) for x, y in product(*starts)]
        parts = [
            moved(self._run(self.image[y : y + h, x : x + w], scale), shift=np.array([x, y]))
            for x, y, w, h in windows
        ]
        if len(parts) == 1:
            return parts[0]
        windows.append((0, 0, *self.size))
        whole = self._run(self.image, min(self.fitting_scale, scale))
        parts.append(whole[np.sqrt(whole.area) * self.fitting_scale > _GOOD_SIZE / 2])
        owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        boxes, tiles = replace(Boxes.concat(parts), frame=owner), np.array(windows, dtype=float)
        return join_tiles(boxes, tiles, is_cut(boxes.xywh, tiles[owner], self.size, BORDER / scale))

    def around(self, hints: Floats, scale: float) -> Boxes:
        """What `full_frame` would find at those xywh hints that are too large for refinement."""
        parts = []
        for hint in hints[_GOOD_SIZE / hints[:, 2:].max(axis=1) < _LEAST_GAIN * scale]:
            margin = _CROP / 2 / scale
            x, y = (hint[:2] - margin).clip(min=0).astype(int)
            right, bottom = (hint[:2] + hint[2:] + margin).astype(int)
            parts.append(
                moved(self._run(self.image[y:bottom, x:right], scale), 1, np.array([x, y]))
            )
        return suppress(Boxes.concat(parts), 0.5)

    def with_large_objects(self, first: Boxes, scale: float) -> Boxes:
        """If a pass at `scale` met very large objects, take them from a pass at a third of it."""
        side = first.xywh[:, 2:].max(axis=1) * scale
        if self.network.fixed or not ((side > _LARGE * 0.6) & (first.score > 0.3)).any():
            return first
        wide = self._run(self.image, scale / 3)
        wide = wide[wide.xywh[:, 2:].max(axis=1) * scale > _LARGE]
        doubted = replace(first, score=first.score * np.where(side > _LARGE, _TRUST, 1))
        return suppress(Boxes.concat([doubted, wide]), 0.5)

    def refine(
        self, first: Boxes, scale: float, hints: Floats, max_crops: int, enlarge: bool
    ) -> Boxes:
        """Crop refinement of the best small boxes of a pass at `scale`, and of every xywh hint.

        Each is cut from the image at up to its own resolution, or above it with `enlarge`. The
        two predictions are averaged, and the one that saw more pixels counts more.
        """
        limit = _LARGEST_ENLARGEMENT if enlarge else 1.0

        def zoom_of(xywh: Floats) -> Floats:
            return np.minimum(_GOOD_SIZE / np.maximum(xywh[:, 2:].max(axis=1), 1), limit)

        small = np.flatnonzero(zoom_of(first.xywh) >= _LEAST_GAIN * scale)
        chosen = small[:max_crops]
        hints = hints[zoom_of(hints) >= _LEAST_GAIN * scale]
        hints = hints[(iou(hints[:, None], first.xywh[chosen][None]) < 0.2).all(axis=1)]
        targets = np.concatenate([first.xywh[chosen], hints])
        if not len(targets):
            return first
        refined = suppress(
            self._run_crops(targets[:, :2] + targets[:, 2:] / 2, zoom_of(targets)), 0.4
        )

        fit = iou(refined.xywh[:, None], first.xywh[small][None])
        fit[fit < 0.15] = 0
        ours, theirs = np.nonzero(fit)
        order = np.lexsort((-fit[ours, theirs], ours))
        taken = order[greedy(ours[order], theirs[order])]
        ours, theirs = ours[taken], small[theirs[taken]]
        gain = zoom_of(first.xywh) / scale
        trust = np.minimum(gain / (1 + gain), _TRUST)

        xywh, score = first.xywh.copy(), first.score.copy()
        score[chosen] *= 1 - trust[chosen]
        score[theirs] = first.score[theirs] + trust[theirs] * (
            refined.score[ours] - first.score[theirs]
        )
        pull = gain[theirs, None] ** 2 / (1 + gain[theirs, None] ** 2)
        xywh[theirs] += pull * (refined.xywh[ours] - xywh[theirs])
        label = first.label.copy()
        label[theirs] = np.where(gain[theirs] > 1, refined.label[ours], label[theirs])
        new = refined[np.setdiff1d(np.arange(len(refined)), ours)]
        both = [
            replace(first, xywh=xywh, score=score, label=label),
            replace(new, score=new.score * _TRUST),
        ]
        return suppress(Boxes.concat(both), 0.5)

    def _run_crops(self, centres: Floats, zooms: Floats) -> Boxes:
        """The boxes around each centre. The crops are packed into mosaics to save network runs."""
        extents = np.minimum((_CROP / zooms).round()[:, None], self.size).astype(int)
        corners = np.clip(centres - extents / 2, 0, self.size - extents).astype(int)
        shown = np.clip((extents * zooms[:, None]).round().astype(int), 1, _CROP)
        crops = [
            pad(resize(self.image[y : y + h, x : x + w], *size), _CROP, _CROP)
            for (x, y), (w, h), size in zip(corners, extents, shown.tolist(), strict=True)
        ]
        columns, rows = (max(side // _CROP, 1) for side in self.network.frame)
        columns = min(columns, math.ceil(len(crops) / math.ceil(len(crops) / min(columns, 8))))
        found = []
        for start in range(0, len(crops), columns * rows):
            cells = crops[start : start + columns * rows]
            blank = [np.full_like(cells[0], cells[-1][0, 0])] * (-len(cells) % columns)
            grid = np.array(cells + blank).reshape(-1, columns, *cells[0].shape).swapaxes(1, 2)
            mosaic = grid.reshape(-1, columns * _CROP, grid.shape[-1])
            # On a mirrored image, the network makes other mistakes than in the first pass.
            boxes = self.network.find(cv2.flip(mosaic, 1), self.threshold, self.pose)
            boxes = replace(boxes, xywh=mirrored(boxes.xywh, mosaic.shape[1]))
            boxes = clipped(boxes, mosaic.shape[1], mosaic.shape[0])
            place = (boxes.centre // _CROP).astype(int)
            boxes = replace(moved(boxes, shift=-place * _CROP), frame=place @ (1, columns) + start)
            found.append(boxes[boxes.frame < start + len(cells)])
        boxes = Boxes.concat(found)
        step = (extents / shown)[boxes.frame]
        boxes = moved(boxes, step, corners[boxes.frame])
        windows = np.column_stack([corners, extents])[boxes.frame]
        whole = ~is_cut(boxes.xywh, windows, self.size, 2 * BORDER * step)
        return clipped(replace(boxes, frame=np.zeros_like(boxes.frame))[whole], *self.size)

    def _run(self, part: Array, scale: float) -> Boxes:
        own = np.array(part.shape[1::-1])
        size = np.maximum((own * scale).round().astype(int), 1)
        if self.network.fixed:
            size = np.minimum(size, self.network.frame)
        if part is self.image:
            scaled = resize(self.smallest_copy(size[0]), *size.tolist())
            self._scaled.append(scaled)
        else:
            scaled = resize(part, *size.tolist())
        boxes = self.network.find(scaled, self.threshold, self.pose)
        return moved(clipped(boxes, *size), own / size)
