"""The papers' baseline detectors as a recipe. Each has the interface of torchvision's detectors."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.transform import GeneralizedRCNNTransform

from seabench.core.arrays import Array
from seabench.core.boxes import Boxes
from seabench.core.pose import Pose
from seabench.inference.networks import FRAME, TRACKS, Details, Network
from seabench.runtime.card import IMAGENET, Preprocessing
from seabench.training.detection.centernet import CenterNet
from seabench.training.detection.crops import Batch
from seabench.training.detection.efficientdet import efficientdet
from seabench.training.detection.faster_rcnn import detect_and_regress, faster_rcnn
from seabench.training.detection.recipes import Job
from seabench.training.export import Outputs, export_onnx
from seabench.training.loop import Recipe

#: Each takes a backbone, the number of labels with the background's 0, and a factor of width.
_BUILDERS: dict[str, Callable[[Any, int, float], Any]] = {
    "faster-rcnn": faster_rcnn,
    "centernet": CenterNet,
    "efficientdet": efficientdet,
}


class _OwnSize(GeneralizedRCNNTransform):
    """Crops and tiles arrive at the scale that they are meant to be seen at."""

    def resize(self, image: Tensor, target: Any = None) -> tuple[Tensor, Any]:
        return image, target


class _OneImage(nn.Module):
    """RGB from 0 to 1, (1, bands, height, width), to boxes, scores and labels from 0.

    Given `tracks`, Faster R-CNN also returns those boxes regressed, with their scores.
    """

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Tensor, tracks: Tensor | None = None) -> tuple[Tensor, ...]:
        if tracks is None:
            found, *regressed = self.model([batch[0]])
        else:
            found, *regressed = detect_and_regress(self.model, batch[0], tracks)
        return found["boxes"], found["scores"], (found["labels"] - 1).clamp(min=0), *regressed


def _planes(images: Tensor) -> Tensor:
    order = [2, 1, 0, *range(3, images.shape[3])]
    return images.permute(0, 3, 1, 2)[:, order].float() / 255


def _without_order(outputs: Outputs) -> Outputs:
    """Rounding changes the order of boxes that tie, and so which are kept, not the best score."""
    regressed = {name: array for name, array in outputs.items() if name.startswith("regressed")}
    return {"the best score": outputs["scores"].max(initial=0.1, keepdims=True), **regressed}


class BaselineRecipe(Recipe):
    """`architecture` on a timm `backbone` that gives its features at every stride."""

    def __init__(self, job: Job, architecture: str, backbone: nn.Module, width: float) -> None:
        super().__init__()
        model = _BUILDERS[architecture](backbone, len(job.card.classes) + 1, width)
        more = job.bands - 3
        mean, std = [*IMAGENET.mean, *[0.45] * more], [*IMAGENET.std, *[0.225] * more]
        model.transform = _OwnSize(0, 0, mean, std)
        self.job, self.network = job, _OneImage(model.to(memory_format=torch.channels_last))

    def parameter_groups(self) -> list[dict[str, Any]]:
        # These larger networks need a fifth of the rate that suits our detector.
        return [{"params": self.parameters(), "lr_scale": 0.2}]

    def loss(self, batch: Batch) -> Tensor:
        images, tables = map(torch.as_tensor, batch[:2])
        kept = [rows[(rows[:, 2] > rows[:, 0]) & (rows[:, 4] >= 0)] for rows in tables]
        targets = [{"boxes": rows[:, :4], "labels": rows[:, 4].long() + 1} for rows in kept]
        return torch.stack([*self.network.model(list(_planes(images)), targets).values()]).sum()

    def validate(self) -> dict[str, float]:
        def find(image: Array, threshold: float, pose: Pose | None) -> Boxes:
            batch = torch.from_numpy(np.ascontiguousarray(image[None])).to(self.device)
            xyxy, score, label = (out.cpu().numpy() for out in self.network(_planes(batch)))
            return Boxes.from_xyxy(xyxy, score=score, label=label)[score >= threshold]

        return self.job.scores(Network(find, self.job.card.classes, bands=self.job.bands))

    def export(self, path: Path, metrics: dict[str, float]) -> None:
        bands = "rgb" + "x" * (self.job.bands - 3)
        steps = Preprocessing(bands=bands, size=FRAME, scale=1 / 255)
        inputs = {"image": _planes(torch.from_numpy(self.job.crops(1)))}
        outputs, dynamic = ["boxes", "scores", "labels"], {"image": {2: "height", 3: "width"}}
        if isinstance(self.network.model, FasterRCNN):
            inputs[TRACKS] = torch.tensor([[8.0, 4.0, 40.0, 28.0], [20.0, 10.0, 30.0, 24.0]])
            outputs += ["regressed", "regressed_scores"]
            dynamic[TRACKS] = {0: "tracks"}
        image, *tracks = inputs.values()
        export_onnx(
            self.network.to(memory_format=torch.contiguous_format),
            (image, *tracks),
            path,
            self.job.filled_card(Details("torchvision"), preprocessing=steps, metrics=metrics),
            inputs=list(inputs),
            outputs=outputs,
            dynamic=dynamic,
            checks=[(image[:, :, :-32].contiguous(), *(each[:1] for each in tracks))],
            traced=True,
            compared=_without_order,
        )
