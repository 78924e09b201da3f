"""EfficientDet-D0 (Tan et al., 2020): a BiFPN and separable heads in torchvision's RetinaNet."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection import RetinaNet
from torchvision.models.detection.anchor_utils import AnchorGenerator

from seabench.training.detection.faster_rcnn import ANCHOR_SHAPES, ANCHOR_SIDES

_CHANNELS, _REPEATS, _LEVELS = 64, 3, 5
_GROUPS = 8


def _separable(channels: int, norm: nn.Module) -> nn.Sequential:
    spatial = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    return nn.Sequential(spatial, nn.Conv2d(channels, channels, 1, bias=False), norm)


def _halved(level: Tensor) -> Tensor:
    return functional.max_pool2d(level, 3, 2, 1)


class _Fusion(nn.Module):
    """Fast normalised fusion: a learnt mean of some features, and a convolution."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(inputs))
        self.convolution = _separable(channels, nn.BatchNorm2d(channels))

    def forward(self, *features: Tensor) -> Tensor:
        shares = self.shares.relu() / (self.shares.relu().sum() + 1e-4)
        mean = torch.stack([shares[n] * each for n, each in enumerate(features)]).sum(dim=0)
        return self.convolution(functional.silu(mean))


class _BiFpnLayer(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_Fusion(2, channels) for _ in range(_LEVELS - 1))
        self.up = nn.ModuleList(_Fusion(inputs, channels) for inputs in (3, 3, 3, 2))

    def forward(self, given: list[Tensor]) -> list[Tensor]:
        levels = list(given)
        for n in reversed(range(_LEVELS - 1)):
            coarse = functional.interpolate(levels[n + 1], size=given[n].shape[2:])
            levels[n] = self.down[n](given[n], coarse)
        for n in range(1, _LEVELS):
            skip = [given[n]] if n < _LEVELS - 1 else []
            levels[n] = self.up[n - 1](levels[n], _halved(levels[n - 1]), *skip)
        return levels


class _BiFpn(nn.Module):
    """Five levels, at strides 8 to 128."""

    def __init__(self, backbone: Any, channels: int) -> None:
        super().__init__()
        self.body, self.out_channels = backbone, channels
        self.entries = nn.ModuleList(
            nn.Sequential(nn.Conv2d(own, channels, 1, bias=False), nn.BatchNorm2d(channels))
            for own in backbone.feature_info.channels()[-3:]
        )
        self.layers = nn.Sequential(*(_BiFpnLayer(channels) for _ in range(_REPEATS)))

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        pairs = zip(self.entries, self.body(images)[-3:], strict=True)
        levels = [entry(features) for entry, features in pairs]
        while len(levels) < _LEVELS:
            levels.append(_halved(levels[-1]))
        return {str(n): level for n, level in enumerate(self.layers(levels))}


def efficientdet(backbone: nn.Module, labels: int, width: float) -> RetinaNet:
    channels = _GROUPS * round(_CHANNELS * width / _GROUPS)
    sides = [[side * 2 ** (n / 3) for n in range(3)] for side in ANCHOR_SIDES]
    model = RetinaNet(
        _BiFpn(backbone, channels),
        labels,
        anchor_generator=AnchorGenerator(sides, ANCHOR_SHAPES),
        detections_per_img=100,
    )
    for head in (model.head.classification_head, model.head.regression_head):
        # All levels share the heads, so they cannot share the statistics of a batch normalisation.
        blocks = (_separable(channels, nn.GroupNorm(_GROUPS, channels)) for _ in range(_REPEATS))
        head.conv = nn.Sequential(*(nn.Sequential(block, nn.SiLU()) for block in blocks))
    return model
