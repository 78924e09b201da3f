"""torchvision's Faster R-CNN with a feature pyramid, and the box regression of Tracktor."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops.feature_pyramid_network import FeaturePyramidNetwork, LastLevelMaxPool

#: For five pyramid levels. torchvision's own start at 32 px, which is larger than most swimmers.
ANCHOR_SIDES = (12, 24, 48, 96, 192)
ANCHOR_SHAPES = ((0.5, 1.0, 2.0),) * len(ANCHOR_SIDES)
_POOLED = 7


class _Pyramid(nn.Module):
    def __init__(self, backbone: Any, channels: int) -> None:
        super().__init__()
        self.body, self.out_channels = backbone, channels
        last_four = backbone.feature_info.channels()[-4:]
        self.fpn = FeaturePyramidNetwork(last_four, channels, LastLevelMaxPool())

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return self.fpn({str(n): level for n, level in enumerate(self.body(images)[-4:])})


def faster_rcnn(backbone: nn.Module, labels: int, width: float) -> FasterRCNN:
    channels = round(256 * width)
    return FasterRCNN(
        _Pyramid(backbone, channels),
        rpn_anchor_generator=AnchorGenerator([(side,) for side in ANCHOR_SIDES], ANCHOR_SHAPES),
        rpn_pre_nms_top_n_train=500,
        rpn_post_nms_top_n_test=300,
        box_head=TwoMLPHead(channels * _POOLED**2, 4 * channels),
        box_predictor=FastRCNNPredictor(4 * channels, labels),
        box_batch_size_per_image=128,
    )


def detect_and_regress(
    model: Any, image: Tensor, tracks: Tensor
) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """An image's detections, and the box head's boxes and scores for `tracks` as its proposals."""
    images, _ = model.transform([image])
    features, heads = model.backbone(images.tensors), model.roi_heads
    found, _ = heads(features, model.rpn(images, features)[0], images.image_sizes)
    pooled = heads.box_roi_pool(features, [tracks], images.image_sizes)
    logits, offsets = heads.box_predictor(heads.box_head(pooled))
    chances = logits.softmax(dim=1)
    likeliest = chances[:, 1:].argmax(dim=1) + 1
    boxes = heads.box_coder.decode(offsets, [tracks])
    return found[0], boxes[torch.arange(tracks.shape[0]), likeliest], 1 - chances[:, 0]
