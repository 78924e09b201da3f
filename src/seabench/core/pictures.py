"""What a picture given from Python must be."""

from collections.abc import Container

import numpy as np

from seabench.core.errors import InputError


def check_picture(picture: object, bands: Container[int], wanted: str) -> None:
    """Refuse all but a uint8 array with channels last. In `bands`, 0 stands for no third axis."""
    if not isinstance(picture, np.ndarray):
        raise InputError(f"the picture is a {type(picture).__name__}, not an array; give {wanted}")
    sound = picture.dtype == np.uint8 and picture.size and picture.ndim in (2, 3)
    if not sound or (*picture.shape, 0)[2] not in bands:
        raise InputError(f"the picture is {picture.dtype} of shape {picture.shape}; give {wanted}")
