"""Object masks from bounding boxes, by SAM 2.1."""

from typing import Any

import cv2
import numpy as np
import torch
import transformers

from seabench.core.arrays import Array, Bools, Floats
from seabench.training.imagenet import DEVICE, imagenet_batch
from seabench.training.teacher.pretrained import loading

SAM = "facebook/sam2.1-hiera-tiny"
#: Half of SAM's usual input side. It is five times as fast, and pasted objects are small.
_SIDE = 512
#: SAM sees the boxes with this share of their extent around them.
_MARGIN = 0.25
#: A mask whose IoU SAM itself puts below this is left out.
_MIN_QUALITY = 0.6


class ObjectMasker:
    """Call it on a BGR image and its xyxy boxes, for a mask that is true on those objects."""

    def __init__(self) -> None:
        with loading(SAM, "a SAM 2 model"):
            config: Any = transformers.Sam2Config.from_pretrained(SAM)
            config.vision_config.backbone_feature_sizes = [[_SIDE // n] * 2 for n in (4, 8, 16)]
            config.prompt_encoder_config.image_size = _SIDE
            model = transformers.Sam2Model.from_pretrained(SAM, config=config)
        self._model = model.eval().to(DEVICE)

    def __call__(self, image: Array, xyxy: Floats) -> Bools:
        mask = np.zeros(image.shape[:2], bool)
        low, high = xyxy[:, :2].min(axis=0), xyxy[:, 2:].max(axis=0)
        margin = _MARGIN * (high - low).max() + 1
        left, top = (low - margin).clip(0, np.subtract(mask.shape[::-1], 1)).astype(int)
        right, bottom = (high + margin).clip(min=(left + 1, top + 1)).astype(int)
        window = mask[top:bottom, left:right]
        size = window.shape[::-1]
        prompts = (xyxy - (left, top, left, top)) * np.tile(np.divide(_SIDE, size), 2)
        with torch.inference_mode():
            found = self._model(
                pixel_values=imagenet_batch(image[top:bottom, left:right], _SIDE, _SIDE),
                input_boxes=torch.tensor(prompts[None], dtype=torch.float32, device=DEVICE),
                multimask_output=False,
            )
        for logits in found.pred_masks[found.iou_scores >= _MIN_QUALITY].cpu().numpy():
            window |= cv2.resize(logits, size) > 0
        return mask
