"""Ways to search a large picture with one network: at a glance, closely, or tile by tile."""

import math
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes, iou
from seabench.core.pose import Pose
from seabench.inference.fusion import BORDER, clipped, is_cut, join_tiles, mirrored, moved, suppress
from seabench.inference.networks import Network
from seabench.inference.pictures import pad, resize
from seabench.metrics.matching import greedy

#: The side of one close look on a sheet of them, and the size that it shows its object at.
_CELL, _GOOD_SIZE = 96, 40
#: An object gets no close look that would show it smaller than this share of its first size.
_LEAST_GAIN = 0.7
#: The most that a close look counts in the score of an object that both passes judged.
_TRUST = 0.75
_LARGEST_ENLARGEMENT = 2.0
#: A network trained on crops has rarely seen the whole of an object longer than this.
_LARGE = 180


@dataclass(frozen=True, slots=True)
class Search:
    """One network on one picture. Every method gives boxes in the picture's own pixels."""

    network: Network
    picture: Array
    threshold: float
    pose: Pose | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    @property
    def fitting_scale(self) -> float:
        """The scale at which the whole picture is as large as the network's frame."""
        across, down = np.divide(self.network.frame, self.size)
        return min(across, down) if self.network.fixed else min(math.sqrt(across * down), 1.0)

    def glance(self, scale: float) -> Boxes:
        """The whole picture at `scale`, in tiles only if the network cannot take it at once."""
        if self.network.fixed and scale > self.fitting_scale * 1.001:
            return self.tiles(scale)
        return self._look(self.picture, scale)

    def tiles(self, scale: float, side: int | None = None, overlap: float = 0.2) -> Boxes:
        """Overlapping tiles at `scale`, and one glance for objects that are larger than a tile."""
        frame = np.array(self.network.frame)
        if side:
            frame = np.minimum(frame, side) if self.network.fixed else np.array([side, side])
        extent = np.clip((frame / scale).astype(int), 1, self.size)
        counts = np.ceil((self.size - extent) / (extent * (1 - overlap))).astype(int) + 1
        starts = map(np.linspace, (0, 0), self.size - extent, counts)
        windows = [(round(x), round(y), *extent.tolist()) for x, y in product(*starts)]
        parts = [
            moved(self._look(self.picture[y : y + h, x : x + w], scale), shift=np.array([x, y]))
            for x, y, w, h in windows
        ]
        if len(parts) == 1:
            return parts[0]
        windows.append((0, 0, *self.size))
        whole = self._look(self.picture, min(self.fitting_scale, scale))
        parts.append(whole[np.sqrt(whole.area) * self.fitting_scale > _GOOD_SIZE / 2])
        owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        boxes, tiles = replace(Boxes.concat(parts), frame=owner), np.array(windows, dtype=float)
        return join_tiles(boxes, tiles, is_cut(boxes.xywh, tiles[owner], self.size, BORDER / scale))

    def step_back(self, first: Boxes, scale: float) -> Boxes:
        """If a pass at `scale` met very large objects, take them from a pass at a third of it."""
        side = first.xywh[:, 2:].max(axis=1) * scale
        if self.network.fixed or not ((side > _LARGE * 0.6) & (first.score > 0.3)).any():
            return first
        wide = self._look(self.picture, scale / 3)
        wide = wide[wide.xywh[:, 2:].max(axis=1) * scale > _LARGE]
        doubted = replace(first, score=first.score * np.where(side > _LARGE, _TRUST, 1))
        return suppress(Boxes.concat([doubted, wide]), 0.5)

    def look_closer(
        self, first: Boxes, scale: float, hints: Floats, most: int, enlarge: bool
    ) -> Boxes:
        """Judge again the `most` best small boxes of a pass at `scale`, and every xywh hint.

        Each is cut from the picture at up to its own resolution, or above it with `enlarge`. The
        two opinions are averaged, and the one that saw more pixels counts more.
        """
        limit = _LARGEST_ENLARGEMENT if enlarge else 1.0

        def zoom_of(xywh: Floats) -> Floats:
            return np.minimum(_GOOD_SIZE / np.maximum(xywh[:, 2:].max(axis=1), 1), limit)

        small = np.flatnonzero(zoom_of(first.xywh) >= _LEAST_GAIN * scale)
        chosen = small[:most]
        hints = hints[zoom_of(hints) >= _LEAST_GAIN * scale]
        hints = hints[(iou(hints[:, None], first.xywh[chosen][None]) < 0.2).all(axis=1)]
        targets = np.concatenate([first.xywh[chosen], hints])
        if not len(targets):
            return first
        close = suppress(self._cells(targets[:, :2] + targets[:, 2:] / 2, zoom_of(targets)), 0.4)

        fit = iou(close.xywh[:, None], first.xywh[small][None])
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
            close.score[ours] - first.score[theirs]
        )
        pull = gain[theirs, None] ** 2 / (1 + gain[theirs, None] ** 2)
        xywh[theirs] += pull * (close.xywh[ours] - xywh[theirs])
        label = first.label.copy()
        label[theirs] = np.where(gain[theirs] > 1, close.label[ours], label[theirs])
        new = close[np.setdiff1d(np.arange(len(close)), ours)]
        both = [
            replace(first, xywh=xywh, score=score, label=label),
            replace(new, score=new.score * _TRUST),
        ]
        return suppress(Boxes.concat(both), 0.5)

    def _cells(self, centres: Floats, zooms: Floats) -> Boxes:
        """What lies around each centre. The looks share sheets, so that few runs are needed."""
        extents = np.minimum((_CELL / zooms).round()[:, None], self.size).astype(int)
        corners = np.clip(centres - extents / 2, 0, self.size - extents).astype(int)
        shown = np.clip((extents * zooms[:, None]).round().astype(int), 1, _CELL)
        looks = [
            pad(resize(self.picture[y : y + h, x : x + w], *size), _CELL, _CELL)
            for (x, y), (w, h), size in zip(corners, extents, shown.tolist(), strict=True)
        ]
        columns, rows = (max(side // _CELL, 1) for side in self.network.frame)
        columns = min(columns, math.ceil(len(looks) / math.ceil(len(looks) / min(columns, 8))))
        found = []
        for start in range(0, len(looks), columns * rows):
            cells = looks[start : start + columns * rows]
            blank = [np.full_like(cells[0], cells[-1][0, 0])] * (-len(cells) % columns)
            grid = np.array(cells + blank).reshape(-1, columns, *cells[0].shape).swapaxes(1, 2)
            sheet = grid.reshape(-1, columns * _CELL, grid.shape[-1])
            # Mirrored, the second opinion makes other mistakes than the first.
            boxes = self.network.find(cv2.flip(sheet, 1), self.threshold, self.pose)
            boxes = replace(boxes, xywh=mirrored(boxes.xywh, sheet.shape[1]))
            boxes = clipped(boxes, sheet.shape[1], sheet.shape[0])
            place = (boxes.centre // _CELL).astype(int)
            boxes = replace(moved(boxes, shift=-place * _CELL), frame=place @ (1, columns) + start)
            found.append(boxes[boxes.frame < start + len(cells)])
        boxes = Boxes.concat(found)
        step = (extents / shown)[boxes.frame]
        boxes = moved(boxes, step, corners[boxes.frame])
        windows = np.column_stack([corners, extents])[boxes.frame]
        whole = ~is_cut(boxes.xywh, windows, self.size, 2 * BORDER * step)
        return clipped(replace(boxes, frame=np.zeros_like(boxes.frame))[whole], *self.size)

    def _look(self, part: Array, scale: float) -> Boxes:
        own = np.array(part.shape[1::-1])
        size = np.maximum((own * scale).round().astype(int), 1)
        if self.network.fixed:
            size = np.minimum(size, self.network.frame)
        boxes = self.network.find(resize(part, *size.tolist()), self.threshold, self.pose)
        return moved(clipped(boxes, *size), own / size)
