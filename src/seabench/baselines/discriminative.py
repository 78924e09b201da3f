"""ATOM, DiMP and PrDiMP as one online discriminative tracker on ImageNet features.

The papers also train parts offline, on large tracking data sets: an IoU network that refines the
box, and DiMP's features, first filter and loss shape. Here a scale filter follows the size, and the
rest is fixed.
"""

from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from seabench.baselines.target_models import KERNEL, MODELS, TargetModel
from seabench.core.arrays import Array, Floats
from seabench.core.errors import InputError
from seabench.trackers.follow.clips import Start
from seabench.trackers.follow.correlation import peak_of
from seabench.trackers.follow.follower import first_box, in_colour
from seabench.trackers.follow.patches import resampled
from seabench.trackers.follow.scale import ScaleFilter
from seabench.training.backbones import create_backbone
from seabench.training.imagenet import DEVICE, imagenet_batch

#: The search region's side in pixels, the object's within it, and the features' stride.
_SIDE, _OBJECT, _STRIDE = 144, 29, 8
_CELLS = _SIDE // _STRIDE
_LABEL_SPREAD = 0.25 * _OBJECT / _STRIDE
_MEMORY, _LEARNING_RATE, _FIRST_SHARE = 30, 0.01, 0.25
_FIRST_STEPS, _STEPS, _EVERY = 20, 2, 20
#: A second peak of this share of the first is a hard negative, and is learnt from at once.
_RIVAL = 0.5
#: The first frame's augmentation: a shift in object sizes, a blur in pixels, and a flip.
_VIEWS = [((0.0, 0.0), 0, False), ((0, 0), 0, True), ((0.3, 0), 1, False), ((0, 0.3), 2, False)]
_VIEWS += [((x, y), 0, False) for x in (-1, 1) for y in (-1, 1)]


def discriminative_tracker(name: str, backbone: str, weights: str = "hub") -> Start:
    """What starts `atom`, `dimp` or `prdimp` on a first image and box."""
    if not backbone.startswith("resnet"):
        raise InputError(f"--backbone {backbone}: give a ResNet, such as resnet50.a1_in1k")
    network = create_backbone(backbone, weights, features_only=True, out_indices=(2, 3))
    return partial(_Follower, MODELS[name], network.eval().requires_grad_(False).to(DEVICE))


class _Follower:
    def __init__(self, kind: type[TargetModel], network: Any, first: Array, box: ArrayLike) -> None:
        image = in_colour(first)
        start = first_box(image, box)
        self._network, self._centre, self._size = network, start[:2] + start[2:] / 2, start[2:]
        self._scale = ScaleFilter(image, self._centre, self._size)
        self._samples, self._labels = [], []
        for shift, blur, flip in _VIEWS:
            patch = self._patch(image, self._centre - np.multiply(shift, self._side))
            patch = cv2.GaussianBlur(patch, (0, 0), blur) if blur else patch
            self._samples.append(self._features(cv2.flip(patch, 1) if flip else patch))
            self._labels.append(_label(_CELLS / 2 + np.multiply(shift, _OBJECT / _STRIDE)))
        self._weights = np.full(len(_VIEWS), 1 / len(_VIEWS))
        self._model, self._frame = kind(self._samples[0].shape[1], torch.device(DEVICE)), 0
        self._fit(_FIRST_STEPS)

    @property
    def _side(self) -> float:
        return float(np.sqrt(self._size.prod()))

    def update(self, picture: Array) -> Floats:
        image, self._frame = in_colour(picture), self._frame + 1
        sample = self._features(self._patch(image, self._centre))
        scores = self._model.scores(sample).cpu().numpy()
        place, height = peak_of(scores)
        if height >= self._model.lost_below:
            centre = self._centre + (place - _CELLS / 2) * _STRIDE / _OBJECT * self._side
            whole = np.array(image.shape[1::-1])
            self._centre = centre.clip(0, whole)
            self._size = self._scale.update(image, self._centre, self._size).clip(1, 2 * whole)
            label = _label(place)
            rival = scores[label[0, 0].cpu().numpy() < 0.01].max() > _RIVAL * height
            self._remember(sample, label, _LEARNING_RATE * (1 + rival))
            if rival or self._frame % _EVERY == 0:
                self._fit(1 if rival else _STEPS)
        return np.concatenate([self._centre - self._size / 2, self._size])

    def _patch(self, image: Array, centre: Floats) -> Array:
        return resampled(image, centre, np.full(2, self._side), _SIDE, _OBJECT)

    def _features(self, patch: Array) -> Tensor:
        """The ResNet's second and third blocks, both at the stride of the second."""
        fine, coarse = self._network(imagenet_batch(patch, _SIDE, _SIDE))
        # A cell lies on the first pixel of its stride, so every other fine cell is a coarse one.
        coarse = functional.interpolate(coarse, _CELLS - 1, mode="bilinear", align_corners=True)
        coarse = functional.pad(coarse, (0, 1, 0, 1), mode="replicate")
        levels = [each - each.mean(dim=(2, 3), keepdim=True) for each in (fine, coarse)]
        # This gives the features under a filter a length of about 1.
        return torch.cat([each / (each.norm() + 1e-6) for each in levels], 1) * _CELLS / KERNEL

    def _remember(self, sample: Tensor, label: Tensor, rate: float) -> None:
        """Older samples fade and make room, but the first frame keeps its share."""
        first = len(_VIEWS)
        if len(self._weights) == _MEMORY:
            oldest = first + int(self._weights[first:].argmin())
            del self._samples[oldest], self._labels[oldest]
            self._weights = np.delete(self._weights, oldest)
        self._samples.append(sample)
        self._labels.append(label)
        self._weights = np.append(self._weights / self._weights.sum() * (1 - rate), rate)
        self._weights[:first] = np.maximum(self._weights[:first], _FIRST_SHARE / first)

    def _fit(self, steps: int) -> None:
        weights = torch.tensor(self._weights, dtype=torch.float32, device=DEVICE)
        self._model.fit(torch.cat(self._samples), torch.cat(self._labels), weights, steps)


def _label(place: Floats) -> Tensor:
    across, down = np.exp(-0.5 * ((np.arange(_CELLS) - place[:, None]) / _LABEL_SPREAD) ** 2)
    return torch.tensor(np.outer(down, across)[None, None], dtype=torch.float32, device=DEVICE)
