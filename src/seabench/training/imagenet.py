"""Images as the input of a frozen network that expects ImageNet's normalisation."""

import cv2
import numpy as np
import torch

from seabench.core.arrays import Array
from seabench.inference.preprocessing import normalised
from seabench.runtime.card import IMAGENET

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def imagenet_batch(image: Array, width: int, height: int) -> torch.Tensor:
    """A BGR image as a batch of one at this size, on `DEVICE`."""
    scaled = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(normalised(scaled, IMAGENET, np.dtype("float32")))[None].to(DEVICE)
