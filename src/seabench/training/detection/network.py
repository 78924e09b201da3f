"""Our detector: a feature pyramid on any timm backbone, ending in one map at stride 4."""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from seabench.core.errors import InputError
from seabench.inference.centres import MAX_LOG_SIZE, OFFSET_UNIT, STRIDE
from seabench.training.backbones import create_backbone

#: One mean and deviation for all bands, so that an INT8 model can take the bytes as they are.
PIXEL_MEAN, PIXEL_SPREAD = 114, 58.0
#: The length of an embedding.
EMBEDDING = 64
_WIDTHS = {4: 32, 8: 48, 16: 64, 32: 96}
_PRIOR = 0.01
_BOX_WEIGHT, _CLASS_WEIGHT = 2.0, 2.0


def scaled_widths(factor: float) -> list[int]:
    """The channels of the feature pyramid, finest first, at `factor` times the usual."""
    return [16 * math.ceil(each * factor / 16) for each in _WIDTHS.values()]


def pyramid_backbone(name: str, weights: str, bands: int) -> nn.Module:
    """A timm model whose last four outputs are its features at strides 4 to 32."""
    backbone: Any = create_backbone(name, weights, features_only=True, in_chans=bands)
    if (strides := backbone.feature_info.reduction())[-4:] != list(_WIDTHS):
        raise InputError(
            f"--backbone {name}: has features at strides {strides}; "
            f"choose one that ends with {list(_WIDTHS)}, as convolutional networks do"
        )
    return backbone


def conv_block(before: int, after: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _LateStages(nn.Module):
    """From the backbone's features, finest first, to the map that `decode_maps` describes."""

    def __init__(self, channels: list[int], classes: int, widths: list[int]) -> None:
        super().__init__()
        self.sideways = nn.ModuleList(map(conv_block, channels, widths, [1] * 4))
        self.downwards = nn.ModuleList(map(conv_block, widths, [widths[0], *widths[:-1]], [3] * 4))
        self.maps = nn.Conv2d(widths[0], 5 + classes, 1)
        nn.init.normal_(self.maps.weight, std=0.01)
        start = [math.log(_PRIOR), 0, 0, 1.5, 1.5] + [0] * classes
        self.maps.bias = nn.Parameter(torch.tensor(start))

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The map, and the features that it is read from."""
        merged = self.downwards[-1](self.sideways[-1](features[-1]))
        for level in reversed(range(len(features) - 1)):
            coarse = functional.interpolate(merged, scale_factor=2.0)
            merged = self.downwards[level](self.sideways[level](features[level]) + coarse)
        return self.maps(merged).permute(0, 2, 3, 1), merged


class CentreNetwork(nn.Module):
    """Takes uint8 (batch, height, width, bands), blue first; gives the shared and experts' maps.

    After `add_embeddings`, a map of embeddings comes last.
    """

    def __init__(self, backbone: Any, *, classes: int, experts: int, widths: list[int]) -> None:
        super().__init__()
        self.backbone = backbone
        stem = next(m for m in self.backbone.modules() if isinstance(m, nn.Conv2d))
        stem.weight.data[:, :3] = stem.weight.data[:, :3].flip(1)  # pretrained on red first
        shared = _LateStages(backbone.feature_info.channels()[-4:], classes, widths)
        self.stages = nn.ModuleList([shared, *(copy.deepcopy(shared) for _ in range(experts))])
        self._finest = widths[0]
        self.embedder: nn.Module | None = None

    def add_embeddings(self) -> None:
        hidden = conv_block(self._finest, EMBEDDING, 3)
        self.embedder = nn.Sequential(hidden, nn.Conv2d(EMBEDDING, EMBEDDING, 1))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        levels = self.backbone((images.permute(0, 3, 1, 2).float() - PIXEL_MEAN) / PIXEL_SPREAD)
        maps, merged = zip(*(stage(levels[-4:]) for stage in self.stages), strict=True)
        return (*maps, self.embedder(merged[0]).permute(0, 2, 3, 1)) if self.embedder else maps

    def freeze_first_layers(self) -> None:
        """Stop training the backbone up to stride 4, which saves a quarter of a step's time."""
        last = self.backbone.feature_info.module_name(-4)
        last, reached = last.replace(".", "_"), False
        for name, module in self.backbone.named_modules():
            inside = f"{name}.".replace(".", "_").startswith(f"{last}_")
            if reached and not inside:
                break
            reached = inside
            if isinstance(module, nn.Conv2d | nn.BatchNorm2d):
                module.requires_grad_(False).eval()


def centre_loss(maps: Tensor, table: Tensor, unlabelled: Tensor | None = None) -> Tensor:
    """The loss of maps against `Batch.boxes`.

    Each object is a Gaussian in the shape of its box. The heat learns that Gaussian under a focal
    loss, and the cells under it learn the box and the class. Large objects count a little more
    than small ones, not in proportion to their area.

    `unlabelled` marks the classes that may be in each cell without a box. Away from the boxes, only
    the chance of an object of the other classes is pushed down.
    """
    maps = maps.float()
    xyxy, label = table[..., :4] / STRIDE, table[..., 4].long()
    size, centre = xyxy[..., 2:] - xyxy[..., :2], (xyxy[..., 2:] + xyxy[..., :2]) / 2
    real = (size[..., 0] > 0) & (label >= 0)
    cells = [torch.arange(n, device=maps.device) + 0.5 for n in (maps.shape[2], maps.shape[1])]

    def bell(axis: int) -> Tensor:
        spread = (size[..., axis, None] / 6).clamp(min=0.55)
        squares = ((cells[axis] - centre[..., axis, None]) / spread) ** 2
        return torch.exp((squares.amin(dim=2, keepdim=True) - squares) / 2) * real[..., None]

    def ignored(axis: int) -> Tensor:
        near = (cells[axis] - centre[..., axis, None]).abs() < size[..., axis, None] / 2 + 0.5
        return (near & (label < 0)[..., None]).float()

    across, down = bell(0), bell(1)
    heat, owner = (down[..., None] * across[:, :, None]).max(dim=1)
    owners = torch.arange(len(maps), device=maps.device)[:, None, None], owner
    mass = (across.sum(dim=2) * down.sum(dim=2)).clamp(min=1)[owners]
    free = (ignored(1).transpose(1, 2) @ ignored(0)) == 0
    weight = torch.where(heat > 0.05, (4 / mass).sqrt().clamp(max=1), free.float())
    logit, chances = maps[..., 0], maps[..., 5:].log_softmax(dim=3)
    if unlabelled is not None:
        # The logit of p * share, for p = sigmoid(logit), is log(share) - log(1 - share + 1 / odds).
        excused = (chances.exp() * unlabelled).sum(dim=3).clamp(1e-9, 1 - 1e-4)
        labelled = (-excused).log1p() - torch.logaddexp(excused.log(), -logit)
        logit = torch.where(heat > 0.05, logit, labelled)
    surprise = functional.binary_cross_entropy_with_logits(logit, heat, reduction="none")
    focal = surprise * (heat - logit.sigmoid()) ** 2 * weight

    extent = maps[..., 3:5].clamp(max=MAX_LOG_SIZE).exp()
    grid = torch.stack(torch.meshgrid(*cells, indexing="xy"), dim=2)
    middle = grid + maps[..., 1:3] * extent * OFFSET_UNIT
    predicted = torch.cat([middle - extent / 2, middle + extent / 2], dim=3)
    misfit = generalized_box_iou_loss(predicted, xyxy[owners])
    wrong = -chances.gather(3, label.clamp(min=0)[owners][..., None])[..., 0]
    wrong = 0.97 * wrong - 0.03 * chances.mean(dim=3)  # label smoothing
    share = 2 * heat**2 / mass
    total = 2 * focal + share * (_BOX_WEIGHT * misfit + _CLASS_WEIGHT * wrong)
    return total.sum() / real.sum().clamp(min=len(maps))
