"""Finding the boat's own hull and rails in its video.

Keeping still in the image does not make something a part of the boat: a vessel on a collision
course keeps its bearing too. So a region counts only if all of this holds:

- It reaches the bottom of the image, and there is water beyond it.
- Its edges stayed in place while the distant scene moved.
- It has been there since the start. What comes into view later is never added.
- The present frame still shows its edges.

A handheld or gimballed camera moves against the boat, and then only a bow with rails is
recognised, since a bare one looks like a jetty.
"""

import math

import cv2
import numpy as np

from seabench.core.arrays import Array, Bools
from seabench.formats.masks.labels import OBSTACLE, WATER
from seabench.inference.images import resize

_GRID, _CENTRE = (192, 128), (96, 64)
#: A frame is a keyframe when the distant scene correlates less than this with the last keyframe.
_MOVED = 0.85
#: The hull is first looked for after this many keyframes. It must show in those.
_FIRST_KEYFRAMES = 5
#: The means remember about this many keyframes, so that they follow the light.
_MEMORY = 10
#: An edge is fixed if its mean gradient is this strong, and holds this share of its energy.
_MIN_GRADIENT, _FIXED = 12.0, 0.55
#: Of "it stays" and "it moves with the scene", one wins with less than this share of the misfit.
_CLEARLY = 0.7
#: The share of the keyframes in which a cell must be an obstacle, or have water beyond it.
_MOSTLY = 0.7
_MIN_EDGE_CELLS = 40
#: The least correlation of a frame with the fixed edges at which the hull is still in view.
_IN_VIEW = 0.4
#: A bow's rails reach out over this share of the image's width, and it moves by this many cells.
_MIN_RAIL_WIDTH, _SWAY = 0.25, 14


class HullFinder:
    """Takes the frames of one video in order, and gives a mask of the boat's own parts."""

    def __init__(self) -> None:
        self._keyframes, self._bow = 0, _Bow()
        self._last_grey = np.zeros(_GRID[::-1], np.uint8)
        self._last_gradient = np.zeros((*_GRID[::-1], 2), np.float32)
        # Means over the keyframes: the gradient and its square, two masks, and how badly the last
        # keyframe fits a cell if the cell stays and if it moves with the scene.
        self._gradient = self._last_gradient.copy()
        self._means = np.zeros((5, *_GRID[::-1]), np.float32)
        self._edges = self._first_edges = self._hull = np.zeros(_GRID[::-1], bool)

    def update(self, image: Array, labels: Array) -> Bools | None:
        """A coarse mask that is true on the boat; `None` while no part of it is known to show."""
        grey = cv2.cvtColor(resize(image, *_GRID), cv2.COLOR_BGR2GRAY)
        gradient = cv2.merge(cv2.spatialGradient(grey)).astype(np.float32)
        labels = cv2.resize(labels, _GRID, interpolation=cv2.INTER_NEAREST)
        afloat = np.cumsum(labels == WATER, axis=0, dtype=np.uint8) > 2
        if not self._last_gradient.any():
            self._last_grey, self._last_gradient = grey, gradient
        elif _correlation(gradient, self._last_gradient, ~afloat) < _MOVED:
            self._learn(grey, gradient, labels == OBSTACLE, afloat)
        bow = self._bow.update(grey, labels, afloat)
        if self._hull.any() and _correlation(gradient, self._gradient, self._edges) >= _IN_VIEW:
            return self._hull
        return bow if self._keyframes else None

    def _learn(self, grey: Array, gradient: Array, obstacle: Bools, afloat: Bools) -> None:
        last = self._last_gradient
        moved = _moved_with_scene(last, self._last_grey, grey, ~afloat)
        misfits = _squared(gradient - last), _squared(gradient - moved)
        self._last_grey, self._last_gradient = grey, gradient
        self._keyframes += 1
        share = 1 / min(self._keyframes, _MEMORY)
        self._gradient += share * (gradient - self._gradient)
        self._means += share * (
            np.stack([_squared(gradient), obstacle, afloat, *misfits]) - self._means
        )
        if self._keyframes >= _FIRST_KEYFRAMES:
            self._find(by_chance=share)

    def _find(self, by_chance: float) -> None:
        energy, obstacle, afloat, if_still, if_moving = self._means
        steady = _squared(self._gradient)
        fixed = (steady > _MIN_GRADIENT**2) & (steady > (_FIXED + by_chance) * energy)
        if self._keyframes == _FIRST_KEYFRAMES:
            self._first_edges = _grown(fixed)
        fixed &= self._first_edges
        fixed &= cv2.blur(if_moving, (5, 5)) >= _CLEARLY * cv2.blur(if_still, (5, 5))
        solid = ((fixed | (obstacle > _MOSTLY)) & (afloat > _MOSTLY)).view(np.uint8)
        closed = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        count, regions = cv2.connectedComponents(closed)
        edge_cells = np.bincount(regions[fixed], minlength=count)
        hull = np.zeros_like(fixed)
        for number in np.setdiff1d(regions[-2:], [0]):
            if edge_cells[number] >= _MIN_EDGE_CELLS:
                region = regions == number
                # What stands above the fixed outline is beyond the boat.
                region &= np.logical_or.accumulate(region & fixed, axis=0)
                stays = if_still[region].sum() < _CLEARLY * if_moving[region].sum()
                if stays and steady[region].sum() > _FIXED * energy[region].sum():
                    hull |= region
        self._edges = hull & fixed
        self._hull = _grown(hull) & ~_near_other_bodies(hull, obstacle > _MOSTLY, afloat)


class _Bow:
    """What has stood on the middle of the image's lower border from the first frame on, with water
    on both sides of it and beyond it, and with rails. Only such thin parts may show away from where
    it first was.
    """

    def __init__(self) -> None:
        self._started = False
        self._places: tuple[Bools, Bools] | None = None

    def update(self, grey: Array, labels: Array, afloat: Bools) -> Bools | None:
        """`afloat` is true below the first water of each column."""
        first, self._started = not self._started, True
        if not (first or self._places):
            return None
        obstacle = (labels == OBSTACLE) & afloat
        # A rail is often too thin to be whole in the mask, but the image shows it as one line.
        joined = obstacle if first else obstacle | _long_lines(grey, afloat)
        regions = cv2.connectedComponents(_grown(joined).view(np.uint8))[1]
        middle = regions[-1, _GRID[0] // 3 : -_GRID[0] // 3]
        bow = np.isin(regions, middle[middle > 0]) & obstacle
        solid = _grown(~_grown(~bow))
        if not solid[-1].any():
            self._places = None  # for good: what comes later is not the boat
        elif first:
            rows = np.flatnonzero(solid.any(axis=1))
            sides = (labels == WATER)[rows[0] :, [0, -1]].mean(axis=0)
            railed = np.mean(bow.any(axis=0) & ~solid.any(axis=0)) > _MIN_RAIL_WIDTH
            if railed and sides.min() > 0.5:
                outline = cv2.convexHull(cv2.findNonZero(solid.view(np.uint8)))
                body = cv2.fillConvexPoly(np.zeros_like(labels), outline, (1,)).view(bool)
                body[-_SWAY // 2 :] = True  # the deck widens as the camera dips
                below_rails = np.logical_or.accumulate(bow.any(axis=1, keepdims=True), axis=0)
                self._places = _grown(body, _SWAY), _grown(below_rails | bow, _SWAY)
        if self._places is None:
            return None
        body, rails = self._places
        return _grown(bow & (body | (rails & ~_grown(solid, 1))), 1)


def _long_lines(grey: Array, where: Bools) -> Bools:
    """The strong edges that run nearly level for some way, and are not a field of glitter."""
    edges = cv2.dilate(cv2.Canny(grey, 100, 200) * where, np.ones((3, 1), np.uint8))
    long, thick = (
        cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        for shape in ((1, 13), (11, 3))
    )
    return long > thick


def _near_other_bodies(hull: Bools, obstacle: Bools, afloat: Array) -> Bools:
    """The surroundings of thick obstacles beyond the hull, whose upright sides may seem fixed."""
    beyond = obstacle & ~np.logical_or.accumulate(_grown(hull), axis=0)
    beyond[afloat.mean(axis=1) < 0.5] = False  # the rows of the shore
    return _grown(~_grown(~beyond), 12)


def _moved_with_scene(gradient: Array, before: Array, now: Array, distant: Bools) -> Array:
    """An earlier frame's gradient, shifted and rolled as the distant scene was.

    This is one Lucas-Kanade step, which follows the small motions that could pass for none. It is
    damped, because a bare horizon says nothing of a sideways shift.
    """
    before, now = (cv2.blur(grey.astype(np.float32), (5, 5)) for grey in (before, now))
    middle = (before + now) / 2
    across, down = (
        cv2.Sobel(middle, -1, *order, scale=1 / 8)[distant] for order in ((1, 0), (0, 1))
    )
    x, y = (np.argwhere(distant)[:, ::-1] - _CENTRE).T / _CENTRE[0]
    effects = np.stack([across, down, x * down - y * across])
    normal = effects @ effects.T
    normal += np.eye(3) * (0.01 * normal.trace() + 1)
    right, lower, roll = np.linalg.solve(normal, effects @ (before - now)[distant])
    warp = cv2.getRotationMatrix2D(_CENTRE, -math.degrees(roll / _CENTRE[0]), 1)
    warp[:, 2] += right, lower
    return cv2.warpAffine(gradient, warp, _GRID)


def _grown(mask: Bools, cells: int = 2) -> Bools:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)).view(bool)


def _squared(gradient: Array) -> Array:
    return gradient[..., 0] ** 2 + gradient[..., 1] ** 2


def _correlation(first: Array, second: Array, where: Bools) -> float:
    """The cosine between two gradient images; NaN if either is blank."""
    first, second = (cv2.copyTo(each, where.view(np.uint8)) for each in (first, second))
    lengths = cv2.norm(first) * cv2.norm(second)
    return float(np.vdot(first, second) / lengths) if lengths else math.nan
