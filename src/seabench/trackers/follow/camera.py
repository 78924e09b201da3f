"""How far the camera has moved one object between two frames."""

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.trackers.follow.landmarks import landmark_shift, thumbnail
from seabench.trackers.motion.image_motion import ImageMotion, shrink

#: The object's surroundings, in the pixels of `shrink`.
_WINDOW = np.array([96, 64])
_TAPER = cv2.createHanningWindow(_WINDOW.tolist(), cv2.CV_32F)
#: Aligned windows show the same place if their fine texture correlates this much.
_MIN_CORRELATION = 0.2
#: The share of the last pan that is expected to go on.
_INERTIA = 0.8


class Pan:
    """Asks the object's surroundings first, then the whole image, then the things on the water.

    From a boat, most of the image is water that never looks the same twice and a hull that never
    moves, so the surroundings know best. They are also the quickest to ask.

    Attributes:
        shift: the last movement, in pixels.
    """

    def __init__(self, image: Array) -> None:
        self.shift: Floats = np.zeros(2)
        self._grey, self._thumbnail = shrink(image)[0], thumbnail(image)

    def update(self, image: Array, box: Floats) -> bool:
        """Set `shift` for the object that was in `box`. True if the images' texture shows it."""
        centre, whole = box[:2] + box[2:] / 2, np.array(image.shape[1::-1])
        before, (self._grey, factor) = self._grey, shrink(image)
        earlier, self._thumbnail = self._thumbnail, thumbnail(image)
        self.shift = _INERTIA * self.shift
        if before.shape != self._grey.shape or earlier.shape != self._thumbnail.shape:
            return False
        nearby = _local_shift(before, self._grey, centre / factor, self.shift / factor)
        if nearby is not None:
            self.shift = nearby * factor
            return True
        if warp := ImageMotion().between(before, self._grey, factor, box):
            moved = warp.boxes(box)[0]
            self.shift = moved[:2] + moved[2:] / 2 - centre
            return True
        if (share := landmark_shift(earlier, self._thumbnail, centre / whole)) is not None:
            self.shift = share * whole
        return False


def _local_shift(before: Array, after: Array, centre: Floats, guess: Floats) -> Floats | None:
    """The phase correlation of a window around `centre`, unless its texture has changed."""
    centre = np.minimum(np.maximum(centre, _WINDOW / 2), before.shape[::-1] - _WINDOW / 2)
    guess = guess.round()
    old = _window(before, centre)
    shift = guess + cv2.phaseCorrelate(old * _TAPER, _window(after, centre + guess) * _TAPER)[0]
    # Texture is clipped, or any two swimmers on plain water would make a match.
    old, new = (
        (each - cv2.blur(each, (5, 5))).clip(-1, 1)
        for each in (old, _window(after, centre + shift))
    )
    return shift if np.vdot(old, new) > _MIN_CORRELATION * cv2.norm(old) * cv2.norm(new) else None


def _window(grey: Array, centre: Floats) -> Array:
    window = cv2.getRectSubPix(grey, _WINDOW.tolist(), centre.tolist(), patchType=cv2.CV_32F)
    return window - window.mean()
