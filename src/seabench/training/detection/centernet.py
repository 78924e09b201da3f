"""CenterNet (Zhou et al., 2019), with the interface of torchvision's detectors."""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_STRIDE, _MAX_OBJECTS = 4, 100
_UPSAMPLING, _HEAD = (256, 128, 64), 64
_SIZE_WEIGHT, _PRIOR = 0.1, 0.01
#: A peak's Gaussian has this deviation, as a share of the box's mean side.
_SPREAD = 0.1


class CenterNet(nn.Module):
    """Three transposed convolutions take the backbone's last features to stride 4. There, three
    heads give a heat map for each label but 0, the box's size, and its centre within the cell.
    """

    transform: nn.Module

    def __init__(self, backbone: Any, labels: int, width: float) -> None:
        super().__init__()
        widths = [backbone.feature_info.channels()[-1], *(round(n * width) for n in _UPSAMPLING)]
        hidden = round(_HEAD * width)
        self.backbone, self.neck = backbone, nn.Sequential()
        for before, after in pairwise(widths):
            upsampling = nn.ConvTranspose2d(before, after, 4, 2, 1, bias=False)
            self.neck += nn.Sequential(upsampling, nn.BatchNorm2d(after), nn.ReLU())
        outputs = [nn.Conv2d(hidden, channels, 1) for channels in (labels - 1, 2, 2)]
        outputs[0].bias = nn.Parameter(torch.full([labels - 1], math.log(_PRIOR)))
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Conv2d(widths[-1], hidden, 3, padding=1), nn.ReLU(), output)
            for output in outputs
        )

    def forward(self, images: list[Tensor], targets: list[dict[str, Tensor]] | None = None) -> Any:
        features = self.neck(self.backbone(self.transform(images)[0].tensors)[-1])
        maps = [head(features).float() for head in self.heads]
        if targets is None:
            return [_decode(*(each[n] for each in maps)) for n in range(len(images))]
        losses = [_loss(*(each[n] for each in maps), **own) for n, own in enumerate(targets)]
        objects = sum(len(own["labels"]) for own in targets)
        return {"total": torch.stack(losses).sum() / max(objects, 1)}


def _loss(logits: Tensor, size: Tensor, offset: Tensor, boxes: Tensor, labels: Tensor) -> Tensor:
    """One image's penalty-reduced focal loss, and the L1 losses at its objects' centres."""
    sides, centres = (boxes[:, 2:] - boxes[:, :2]) / _STRIDE, (boxes[:, 2:] + boxes[:, :2]) / 2
    cells = (centres / _STRIDE).long()
    rows, columns = (torch.arange(n, device=logits.device) for n in logits.shape[1:])
    heat = torch.zeros_like(logits)
    for (x, y), spread, label in zip(cells, _SPREAD * sides.prod(1).sqrt(), labels, strict=True):
        squares = (rows[:, None] - y) ** 2 + (columns - x) ** 2
        heat[label - 1] = heat[label - 1].maximum((-squares / (2 * spread**2 + 0.1)).exp())
    peaks = (heat == 1).float()
    surprise = functional.binary_cross_entropy_with_logits(logits, peaks, reduction="none")
    focal = surprise * (peaks - logits.sigmoid()) ** 2 * (peaks + (1 - heat) ** 4)
    size, offset = (each[:, cells[:, 1], cells[:, 0]].T for each in (size, offset))
    misfit = _SIZE_WEIGHT * (size - sides).abs() + (offset + cells - centres / _STRIDE).abs()
    return focal.sum() + misfit.sum()


def _decode(logits: Tensor, size: Tensor, offset: Tensor) -> dict[str, Tensor]:
    peaks = logits == functional.max_pool2d(logits[None], 3, 1, 1)[0]
    scores, labels = (logits.sigmoid() * peaks).max(dim=0)
    scores, places = scores.flatten().topk(_MAX_OBJECTS)
    cells = torch.stack([places % logits.shape[2], places // logits.shape[2]], dim=1)
    centres = cells + offset.flatten(1)[:, places].T
    halves = size.flatten(1)[:, places].T.clamp(min=0.1) / 2
    boxes = torch.cat([centres - halves, centres + halves], dim=1) * _STRIDE
    return {"boxes": boxes, "scores": scores, "labels": labels.flatten()[places] + 1}
