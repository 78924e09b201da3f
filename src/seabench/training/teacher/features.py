"""Patch features from DINOv2, the large frozen network that the water probe reads."""

import numpy as np
import torch
import transformers

from seabench.core.arrays import Array
from seabench.training.imagenet import DEVICE, imagenet_batch
from seabench.training.teacher.pretrained import loading


class PatchFeatures:
    """A DINOv2 model, by its Hugging Face id or folder, on a GPU if there is one."""

    def __init__(self, name: str) -> None:
        with loading(name, "a DINOv2 model"):
            model = transformers.Dinov2Model.from_pretrained(name)
        self._model = model.eval().to(DEVICE)
        self._patch = model.config.patch_size

    def __call__(self, image: Array, size: int) -> Array:
        """The (rows, columns, features) of a BGR image whose longer side is scaled to `size`."""
        shape = np.array(image.shape[:2])
        rows, columns = (shape * size / shape.max() / self._patch).round().clip(min=1).astype(int)
        batch = imagenet_batch(image, columns * self._patch, rows * self._patch)
        with torch.inference_mode():
            tokens = self._model(pixel_values=batch).last_hidden_state
        return tokens[0, 1:].reshape(rows, columns, -1).cpu().numpy()
