"""Patches around an object, resampled so that it has a fixed size whatever its shape."""

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats

#: The object's side in a patch, and the patch's own.
OBJECT, PATCH = 16, 48
#: Each column's, or row's, distance from the middle of a patch.
AXIS = np.arange(PATCH, dtype=np.float32) - (PATCH - 1) / 2


def cut(
    image: Array, centre: Floats, size: Floats, side: int = PATCH, across: int = OBJECT
) -> Array:
    """A square of `side` pixels, in which `size` spans `across`, as Lab less its mean colour."""
    lab = cv2.cvtColor(resampled(image, centre, size, side, across), cv2.COLOR_BGR2Lab)
    return cv2.subtract(lab, np.array(cv2.mean(lab)), dtype=cv2.CV_32F)


def resampled(image: Array, centre: Floats, size: Floats, side: int, across: int) -> Array:
    """As `cut`, in the image's own colours."""
    fine = int(np.clip(np.ceil(size.max() / across - 0.2), 1, 3))  # samples along a pixel's side
    step = size / (across * fine)
    origin = centre - 0.5 - step * (side * fine - 1) / 2
    patch = cv2.warpAffine(
        image,
        np.array([[step[0], 0, origin[0]], [0, step[1], origin[1]]]),
        (side * fine, side * fine),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA)
