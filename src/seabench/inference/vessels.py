"""The default detector for a boat's view."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes
from seabench.inference.fusion import discount_parts, moved, suppress
from seabench.inference.images import scale_to_area
from seabench.inference.networks import open_network
from seabench.inference.obstacles import MIN_AREA
from seabench.inference.passes import Passes

VESSEL_MODEL = Path(__file__).with_name("models") / "vessels.onnx"
#: The model card gives the false boxes at these scores: of a boat, and of anything else.
_THRESHOLD, _OTHER_THRESHOLD = 0.4, 0.6
#: The most pixels of the pass over the whole frame, and of the pass along the water's edge.
_FRAME_PIXELS, _STRIP_PIXELS = 384 * 224, 1920 * 160
#: The strip reaches this share of the frame's width above and below the edge.
_REACH = 0.04
_MIN_REACH = 40  # pixels
#: In video, the seconds between runs, and the most that a box moves in them, in image widths.
_INTERVAL, _MAX_SHIFT = 0.09, 0.015
_MIN_LIKENESS = 0.8


class VesselDetector:
    """Finds boats and buoys from a boat. `detect` may be called from several threads.

    Distant vessels are small, and all lie near the water's far edge. So only a strip along that
    edge is searched in detail, and the whole frame at a low resolution for the near ones.
    """

    def __init__(
        self,
        model: Path = VESSEL_MODEL,
        *,
        providers: Sequence[str] | None = None,
        threads: int | None = None,
    ) -> None:
        self._network = open_network(model, providers=providers, threads=threads)
        self.classes = self._network.classes

    def detect(self, image: Array, edge: Floats) -> Boxes:
        """The objects in a uint8 BGR image. `edge` is the row of the water's edge across it."""
        height, width = image.shape[:2]
        reach = max(_REACH * width, _MIN_REACH)
        highest, lowest = np.percentile(edge, (5, 75)).clip(0, height)
        top, bottom = int(max(highest - reach, 0)), int(min(lowest + reach, height))
        far = moved(self._search(image[top:bottom], _STRIP_PIXELS), shift=np.array([0, top]))
        # A box that the strip has cut is left to the other pass.
        far = far[(far.xyxy[:, 1] > top + 2) & (far.xyxy[:, 3] < bottom - 2)]
        near = self._search(image, _FRAME_PIXELS)
        boxes = discount_parts(suppress(Boxes.concat([far, near]), 0.4))
        least = np.where(boxes.label == self.classes.index("boat"), _THRESHOLD, _OTHER_THRESHOLD)
        return boxes[(boxes.score >= least) & (boxes.area >= MIN_AREA * height * width)]

    def _search(self, image: Array, pixels: int) -> Boxes:
        return Passes(self._network, image, _THRESHOLD).full_frame(scale_to_area(image, pixels))


class VideoVessels:
    """A `VesselDetector` for the frames of one video, in order.

    The network runs about ten times a second. In between, its boxes move with their pixels. It runs
    sooner when one of them cannot be followed.
    """

    def __init__(self, detector: VesselDetector) -> None:
        self._detector, self._due = detector, -math.inf
        self._boxes, self._image = Boxes.from_xywh(), np.empty((0, 0, 3), np.uint8)

    def detect(self, image: Array, edge: Floats, time: float) -> Boxes:
        if time < self._due and (followed := self._followed(image)) is not None:
            return followed
        self._boxes, self._image = self._detector.detect(image, edge), image
        self._due = time + _INTERVAL
        return self._boxes

    def _followed(self, image: Array) -> Boxes | None:
        shifts = []
        for centre in self._boxes.centre:
            if (shift := _shift(self._image, image, centre)) is None:
                return None
            shifts.append(shift)
        return moved(self._boxes, shift=np.reshape(shifts, (-1, 2)))


def _shift(before: Array, now: Array, point: Floats) -> Floats | None:
    """How far the patch around a point has moved; `None` if it is not found again nearby."""
    reach = math.ceil(_MAX_SHIFT * now.shape[1])
    x, y = point.round().tolist()
    patch, area = (
        cv2.cvtColor(cv2.getRectSubPix(image, (side, side), (x, y)), cv2.COLOR_BGR2GRAY)
        for image, side in ((before, 2 * reach + 1), (now, 4 * reach + 1))
    )
    _, likeness, _, place = cv2.minMaxLoc(cv2.matchTemplate(area, patch, cv2.TM_CCOEFF_NORMED))
    shift = np.subtract(place, reach)
    return shift if likeness >= _MIN_LIKENESS and abs(shift).max() < reach else None
