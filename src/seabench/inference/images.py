"""Reading, scaling and padding images for a network."""

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.errors import InputError
from seabench.formats.io.files import File, PathLike
from seabench.formats.io.images import read_image, to_colour


def read_bands(source: PathLike | File, bands: int) -> Array:
    """An image as uint8 (height, width, `bands`)."""
    if bands == 3:
        return read_image(source)
    image = np.atleast_3d(read_image(source, "bands"))
    if image.shape[2] != bands:
        raise InputError(
            f"{source.name if isinstance(source, File) else source}: has {image.shape[2]} "
            f"band(s), and the model takes {bands}; merge captures with `seabench data bands`"
        )
    # As one wide band, every band is brought to 8 bits and none is dropped.
    return to_colour(image.reshape(len(image), -1, 1)).reshape(image.shape)


def resize(image: Array, width: int, height: int) -> Array:
    """Scale without skipping pixels, so that a tiny object fades and does not vanish.

    Halving first is as good as area interpolation here, and several times faster.
    """
    while image.shape[1] > 2 * width and image.shape[0] > 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    if image.shape[:2] == (height, width):
        return image
    return cv2.resize(image, (width, height))


def scale_to_area(image: Array, pixels: int) -> float:
    """The scale that leaves an image with at most this many pixels."""
    return min((pixels / image[..., 0].size) ** 0.5, 1.0)


def shrunk(image: Array, pixels: int) -> tuple[Array, Floats]:
    """The image with at most this many pixels, and the width and height that each one spans."""
    own = np.array(image.shape[1::-1])
    size = (own * scale_to_area(image, pixels)).round().clip(min=1).astype(int)
    return resize(image, *size.tolist()), own / size


def pad(image: Array, width: int, height: int, value: int | None = None) -> Array:
    """Extend to the right and below, with `value` or else the image's usual colour."""
    rows, columns, bands = image.shape
    if (columns, rows) == (width, height):
        return np.ascontiguousarray(image)
    padded = np.empty((height, width, bands), np.uint8)
    line = np.empty((width, bands), np.uint8)
    line[:] = np.median(image[::64, ::64], axis=(0, 1)) if value is None else value
    padded[:rows, :columns] = image
    padded[:rows, columns:], padded[rows:] = line[columns:], line
    return padded
