"""Embeddings for boxes, from any ONNX embedder."""

from collections.abc import Sequence

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.errors import InputError
from seabench.formats.io.files import PathLike
from seabench.runtime.card import IMAGENET
from seabench.runtime.session import Preprocessing, Session

_FREE_SIDE = 128


class Embedder:
    """Runs a model that takes a batch of colour crops, and gives one vector for each.

    Args:
        preprocessing: by default the model card's, or else RGB normalised as for ImageNet. The
            layout and any fixed size are read from the model's input.

    Example:
        ```python
        tracker = Tracker("deepsort", embedder=Embedder("reid.onnx"))
        ```
    """

    def __init__(
        self,
        path: PathLike | Session,
        preprocessing: Preprocessing | None = None,
        providers: Sequence[str] | None = None,
    ) -> None:
        session = path if isinstance(path, Session) else Session(path, providers=providers)
        self._session = session
        self._steps = preprocessing or (session.card.preprocessing if session.card else IMAGENET)
        shape = session.inputs[0].shape if len(session.inputs) == 1 else ()
        if len(shape) != 4 or 3 not in (shape[1], shape[3]):
            raise InputError(
                f"{session.name}: is no embedder; it should take one input of shape "
                "(crops, 3, height, width) or (crops, height, width, 3)"
            )
        self._channels_first = shape[1] == 3
        height, width = shape[2:] if self._channels_first else shape[1:3]
        usual = self._steps.size or (_FREE_SIDE, _FREE_SIDE)
        self._size = (width or usual[0], height or usual[1])
        self._batch = shape[0]

    def __call__(self, image: Array, xywh: Floats) -> Floats:
        """Vectors of shape (n, d) for n boxes, at least one, in a grey or BGR image."""
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        crops = np.stack([self._crop(image, box) for box in xywh])
        if self._steps.bands == "rgb":
            crops = crops[..., ::-1]
        dtype, steps = self._session.inputs[0].dtype, self._steps
        if dtype != np.uint8:
            crops = (crops * np.float32(steps.scale) - (steps.mean or 0)) / (steps.std or 1)
        if self._channels_first:
            crops = crops.transpose(0, 3, 1, 2)
        size = self._batch or len(crops)
        vectors = []
        for start in range(0, len(crops), size):
            batch = crops.take(range(start, start + size), axis=0, mode="clip").astype(dtype)
            vectors.append(self._session.run(batch)[0].reshape(size, -1))
        return np.concatenate(vectors)[: len(xywh)].astype(np.float64)

    def _crop(self, image: Array, xywh: Floats) -> Array:
        limit = image.shape[1::-1]
        left, top = np.floor(xywh[:2]).clip(0, np.subtract(limit, 1)).astype(int)
        right, bottom = np.ceil(xywh[:2] + xywh[2:]).clip((left + 1, top + 1), limit).astype(int)
        return cv2.resize(image[top:bottom, left:right, :3], self._size)
