"""The single-object tracker."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes, iou
from seabench.core.errors import InputError
from seabench.core.images import check_image
from seabench.trackers.follow.camera import Pan
from seabench.trackers.follow.colours import ColourModel
from seabench.trackers.follow.correlation import CorrelationFilter, channels
from seabench.trackers.follow.patches import cut
from seabench.trackers.follow.scale import ScaleFilter

#: The learning rate by the height of the peak. The filter drifts with all that it learns, so it
#: learns quickly only while the object changes.
_HEIGHTS, _LEARNING_RATES = (0.25, 0.85), (0.2, 0.02)
_SMALLEST = 4.0
_WEAK_PEAK = 0.55  # a peak below this share of the usual height starts the wide search
_LOST = 0.25
_CANDIDATES = 5
_REACH = 2.0  # object sizes from the expected place at which a candidate is worth half
_SNAP_IOU, _SNAP_WEIGHT = 0.3, 0.6


class Follower:
    """Follows the object in `box` (x, y, w, h) from `picture` on. Images are 8-bit BGR or grey.

    Attributes:
        lost: whether the last box is only a guess from the motion.

    Example:
        ```python
        follower = Follower(frames[0], (410, 220, 14, 12))
        boxes = [follower.update(frame) for frame in frames[1:]]
        ```
    """

    def __init__(self, picture: Array, box: ArrayLike) -> None:
        image = in_colour(picture)
        start = first_box(image, box)
        self._centre, self._size = start[:2] + start[2:] / 2, start[2:]
        self._smallest = np.minimum(self._size, _SMALLEST)
        self._pan, self._velocity = Pan(image), np.zeros(2)
        self._scale = ScaleFilter(image, self._centre, self._size)
        patch = cut(image, self._centre, self._size)
        self._colours = ColourModel(patch)
        self._filter = CorrelationFilter(self._channels(patch))
        self._usual_height = 0.7
        self._learnt = 1
        self.lost = False

    @property
    def box(self) -> Floats:
        return np.concatenate([self._centre - self._size / 2, self._size])

    def update(self, picture: Array, detections: Boxes | None = None) -> Floats:
        """The box in the next image, pulled towards one of `detections` that overlaps it."""
        image = in_colour(picture)
        whole = np.array(image.shape[1::-1], dtype=np.float64)
        steady = self._pan.update(image, self.box)
        expected = self._centre + self._pan.shift + self._velocity
        centre, height = self._correlate(image, expected)
        self.lost = False
        if not steady or height < _WEAK_PEAK * self._usual_height:
            centre, height = self._search(image, expected, (centre, height), detections)
        if self.lost:
            # Waiting just outside the image lets an object that left be found when it returns.
            self._centre = expected.clip(-whole / 2, 1.5 * whole)
            self._velocity *= 0.8
            return self.box

        self._centre = centre
        self._usual_height += 0.1 * (max(height, 0.05) - self._usual_height)
        self._size = self._scale.update(image, centre, self._size)
        if detections is not None and len(detections):
            self._snap(detections)
        self._size = np.minimum(np.maximum(self._size, self._smallest), 2 * whole)
        surprise = self._centre - expected
        if steady:
            self._velocity += 0.5 * surprise.clip(-self._size / 2, self._size / 2)
        else:
            self._pan.shift += surprise
        # Frames that show no common motion are far apart in time, so the object has changed.
        self._learn(image, float(np.interp(height * steady, _HEIGHTS, _LEARNING_RATES)))
        return self.box

    def _channels(self, patch: Array) -> Array:
        return channels(patch, self._colours.likeness(patch))

    def _correlate(self, image: Array, centre: Floats) -> tuple[Floats, float]:
        offset, height = self._filter.find(self._channels(cut(image, centre, self._size)))
        return centre + offset * self._size, height

    def _search(
        self,
        image: Array,
        expected: Floats,
        first_peak: tuple[Floats, float],
        detections: Boxes | None,
    ) -> tuple[Floats, float]:
        """The best peak at places that have the object's colours or a detection. Sets `lost`."""
        scale = np.sqrt(self._size.prod())
        places = self._colours.places(image, expected, self._size, _CANDIDATES)
        if detections is not None:
            nearest = np.argsort(np.hypot(*(detections.centre - expected).T))[:_CANDIDATES]
            places += list(detections.centre[nearest])
        peaks = [first_peak, *(self._correlate(image, place) for place in places)]
        centres = np.array([centre for centre, _ in peaks])
        heights = np.array([height for _, height in peaks]) / self._usual_height
        colours = np.array([self._colours.agreement(cut(image, c, self._size)) for c in centres])
        distances = np.hypot(*(centres - expected).T) / scale
        best = np.argmax(heights * colours / (1 + (distances / _REACH) ** 2))
        self.lost = bool(np.sqrt(min(heights[best], 1.0) * colours[best]) < _LOST)
        return peaks[best]

    def _snap(self, detections: Boxes) -> None:
        overlap = iou(detections.xywh, self.box)
        best = np.argmax(overlap * detections.score * (overlap >= _SNAP_IOU))
        if overlap[best] >= _SNAP_IOU:
            self._centre = self._centre + _SNAP_WEIGHT * (detections.centre[best] - self._centre)
            self._size = self._size + _SNAP_WEIGHT * (detections.xywh[best, 2:] - self._size)

    def _learn(self, image: Array, rate: float) -> None:
        self._learnt += 1
        rate = max(rate, 0.5 / self._learnt)
        patch = cut(image, self._centre, self._size)
        self._colours.learn(patch, rate / 2)
        self._filter.learn(self._channels(patch), rate)


def first_box(image: Array, box: ArrayLike) -> Floats:
    """`box` as an array, provided that it has a size and is at least partly in the image."""
    values = np.array(box, dtype=np.float64).ravel()
    height, width = image.shape[:2]
    valid = len(values) == 4 and np.isfinite(values).all() and (values[2:] >= 1).all()
    if not valid or iou(values, np.array([0.0, 0.0, width, height])) <= 0:
        raise InputError(
            f"the first box is {values.tolist()}; give x, y, width and height in pixels, at least "
            f"1 px large and within the {width}x{height} image"
        )
    return values


def in_colour(image: Array) -> Array:
    check_image(image, (0, 3), "8-bit grey or BGR")
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
