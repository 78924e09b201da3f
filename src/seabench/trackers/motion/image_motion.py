"""Camera motion from the images themselves."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seabench.core.arrays import Array, Floats
from seabench.core.images import check_image
from seabench.trackers.motion.warp import Warp, warp_points

_SIDE = 480  # images are compared at about this many pixels along their longer side
_GRID = 40  # pixels of the small image between the points that are followed
_TOLERANCE = 1.0  # how far, in those pixels, a point may stray from the common motion
_MIN_POINTS = 10
_WINDOW = (16, 16)
#: A point counts if its window differs by less than this share of the window's own contrast.
_MAX_MISFIT = 0.5


class ImageMotion:
    """Optical flow on a grid, and the one motion that most of the grid agrees on.

    Water has few corners that last, so no corners are sought: any patch with texture votes.
    """

    def __init__(self) -> None:
        self._previous: Array | None = None

    def estimate(self, image: Array, ignore: ArrayLike | None = None) -> Warp | None:
        """The motion since the last image, or `None` where the two do not show one.

        Args:
            image: grey or BGR, 8 bits.
            ignore: xywh boxes of things that move by themselves.
        """
        small, factor = shrink(image)
        previous, self._previous = self._previous, small
        if previous is None or previous.shape != small.shape:
            return None
        return self.between(previous, small, factor, ignore)

    def between(
        self, before: Array, after: Array, factor: int, ignore: ArrayLike | None = None
    ) -> Warp | None:
        """As `estimate`, for two images as `shrink` gives them."""
        boxes = np.asarray(() if ignore is None else ignore, dtype=np.float64).reshape(-1, 4)
        found = self._align(before, after, boxes / factor)
        if found is None:
            return None
        enlarge = np.array([[factor, 0, factor / 2], [0, factor, factor / 2], [0, 0, 1.0]])
        return Warp(enlarge @ found.matrix @ np.linalg.inv(enlarge), found.sigma * factor)

    def _align(self, before: Array, after: Array, ignore: Floats) -> Warp | None:
        points = _grid(before.shape, ignore)
        if len(points) < _MIN_POINTS:
            return None
        warp, share = _follow(before, after, points, (0.0, 0.0))
        if share < 0.6:  # perhaps a swing, beyond the flow's reach
            window = cv2.createHanningWindow(before.shape[::-1], cv2.CV_32F)
            shift, _ = cv2.phaseCorrelate(
                before.astype(np.float32), after.astype(np.float32), window
            )
            other, other_share = _follow(before, after, points, (shift[0], shift[1]))
            if other_share > share:
                warp, share = other, other_share
        return warp if share >= 0.25 else None


class EccMotion(ImageMotion):
    """Rotation and shift by enhanced correlation (Evangelidis and Psarakis, 2008)."""

    def _align(self, before: Array, after: Array, ignore: Floats) -> Warp | None:
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
        start = np.eye(2, 3, dtype=np.float32)
        try:
            _, matrix = cv2.findTransformECC(
                cv2.pyrDown(before), cv2.pyrDown(after), start, cv2.MOTION_EUCLIDEAN, stop
            )
        except cv2.error:  # how OpenCV says that it did not converge
            return None
        return Warp(np.vstack([matrix * (1, 1, 2), (0.0, 0.0, 1.0)]), _TOLERANCE)


def shrink(image: Array) -> tuple[Array, int]:
    """A small grey copy, and the whole number that its pixels are larger by."""
    check_image(image, (0, 1, 3, 4), "8-bit grey or BGR")
    factor = max(round(max(image.shape[:2]) / _SIDE), 1)
    height, width = (max(side // factor, 1) for side in image.shape[:2])
    whole = image[: height * factor, : width * factor]
    if factor > 2:  # two cheap halvings in place of averaging every pixel
        whole = cv2.resize(whole, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    if whole.ndim == 3:
        colour = whole.shape[2] in (3, 4)
        whole = cv2.cvtColor(whole, cv2.COLOR_BGR2GRAY) if colour else whole[..., 0]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA), factor


def _grid(shape: tuple[int, ...], ignore: Floats) -> Array:
    step = max(min(_GRID, int(math.sqrt(shape[0] * shape[1]) / 8)), 4)
    y, x = np.mgrid[step // 2 : shape[0] : step, step // 2 : shape[1] : step]
    points = np.column_stack([x.ravel(), y.ravel()]).astype(np.float32)
    inside = points[:, None] - ignore[:, :2]
    hidden = np.all((inside > -2) & (inside < ignore[:, 2:] + 2), axis=2)
    return points[~np.any(hidden, axis=1)]


def _follow(
    before: Array, after: Array, points: Array, guess: tuple[float, float]
) -> tuple[Warp | None, float]:
    """The common motion of the points, and the share of those followed that agree with it."""
    moved, found, misfit = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points + np.array(guess, dtype=np.float32),
        winSize=_WINDOW,
        maxLevel=3,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=1e-5,
    )
    # The flow also settles on waves that have changed, mostly near its first guess.
    contrast = cv2.blur(cv2.absdiff(before, cv2.blur(before, _WINDOW)), _WINDOW)
    x, y = points.astype(int).T
    kept = np.flatnonzero(found)
    kept = kept[misfit.ravel()[kept] < _MAX_MISFIT * (contrast[y, x][kept] + 0.5)]
    start, end = points[kept], moved[kept]
    if len(start) < _MIN_POINTS:
        return None, 0.0
    rigid, _ = cv2.estimateAffinePartial2D(
        start, end, ransacReprojThreshold=_TOLERANCE, maxIters=200
    )
    fits = [] if rigid is None else [np.vstack([rigid, (0.0, 0.0, 1.0)])]
    if not fits or np.abs(_residuals(fits[0], start, end)).mean() > 0.2 * _TOLERANCE:
        # A turn through a wide lens, or flight over a slanted sea, needs perspective.
        slanted, _ = cv2.findHomography(start, end, cv2.RANSAC, _TOLERANCE, maxIters=200)
        if slanted is not None and 0.4 < np.linalg.det(slanted) < 2.5:
            fits.append(slanted)
    if not fits:
        return None, 0.0
    residuals = [_residuals(matrix, start, end) for matrix in fits]
    costs = [np.minimum(s, _TOLERANCE).mean() * (1 + 0.3 * i) for i, s in enumerate(residuals)]
    best = int(np.argmin(costs))
    agreeing = residuals[best][residuals[best] < _TOLERANCE]
    if len(agreeing) < _MIN_POINTS:
        return None, 0.0
    sigma = float(np.sqrt((agreeing**2).mean()))
    return Warp(fits[best], sigma), len(agreeing) / len(start)


def _residuals(matrix: Floats, start: Array, end: Array) -> Floats:
    return np.hypot(*(warp_points(matrix, start.T) - end.T))
