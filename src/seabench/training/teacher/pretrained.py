"""What the large pretrained models from Hugging Face have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
import torch
import transformers

from seabench.core.arrays import Array
from seabench.core.errors import InputError

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_STD = np.array([0.229, 0.224, 0.225], np.float32)


@contextmanager
def loading(name: str, kind: str) -> Iterator[None]:
    """Load quietly inside this block. A failure says that `name` is not of this `kind`."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{name}: cannot be loaded as {kind} ({reason})") from None


def normalised(image: Array, width: int, height: int) -> torch.Tensor:
    """A BGR image as a batch of one at this size, with ImageNet's normalisation."""
    scaled = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    pixels = (scaled[..., ::-1].astype(np.float32) / 255 - _MEAN) / _STD
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].to(DEVICE)
