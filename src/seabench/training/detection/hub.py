"""A Hugging Face detector of the DETR family as an ONNX file that `seabench detect` runs."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
import transformers
from torch import Tensor, nn

from seabench.inference.networks import Details
from seabench.runtime.card import ModelCard, Preprocessing
from seabench.training.export import export_onnx
from seabench.training.teacher.pretrained import loading


class _TwoOutputs(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        result = self.model(pixel_values=image)
        return result.logits, result.pred_boxes


def export_hub_detector(name: str, output: Path, size: tuple[int, int] | None = None) -> ModelCard:
    """`name` is a hub id or a folder. `size` is the input's fixed width and height."""
    with loading(name, "an object detector, such as facebook/detr-resnet-50 or a folder of one"):
        model = transformers.AutoModelForObjectDetection.from_pretrained(name)
        processor = transformers.AutoImageProcessor.from_pretrained(name)
    width, height = size or _usual_size(processor.size)
    module = _TwoOutputs(model).eval()
    example = torch.from_numpy(np.random.default_rng(0).random((1, 3, height, width), np.float32))
    with torch.no_grad():
        logits = module(example)[0].shape[2]
    count, names = model.config.num_labels, model.config.id2label
    normalises = processor.do_normalize
    card = ModelCard(
        kind="detector",
        classes=tuple(str(names.get(label, label)) for label in range(count)),
        preprocessing=Preprocessing(
            size=(width, height),
            scale=processor.rescale_factor if processor.do_rescale else 1.0,
            mean=tuple(processor.image_mean) if normalises else (),
            std=tuple(processor.image_std) if normalises else (),
        ),
        architecture=model.config.model_type,
        training_data=f"see the model card of {Path(name).name if Path(name).exists() else name}",
        terms="those of the original model",
        details=msgspec.to_builtins(Details("detr" if logits > count else "detr-sigmoid")),
    )
    export_onnx(
        module,
        (example,),
        output,
        card,
        inputs=["image"],
        outputs=["logits", "pred_boxes"],
        traced=True,
        tolerance=5e-3,
    )
    return card


def _usual_size(stated: Any) -> tuple[int, int]:
    """The processor's own size, or the 16:9 image that fits its limits."""
    if stated.get("height") and stated.get("width"):
        return stated["width"], stated["height"]
    shortest = stated.get("shortest_edge") or 800
    width = min(stated.get("longest_edge") or 1333, shortest * 16 // 9)
    return 32 * round(width / 32), 32 * round(width * 9 / 16 / 32)
