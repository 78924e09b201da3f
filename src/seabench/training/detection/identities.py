"""FairMOT's re-identification (Zhang et al., 2021): embeddings learn to tell objects apart.

Each track is one identity. So is each object that has no track id, and its augmented views stand
for its frames.
"""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seabench.inference.centres import STRIDE
from seabench.training.detection.pool import TrainingImage


def with_identities(images: list[TrainingImage]) -> tuple[list[TrainingImage], int]:
    """The images with their boxes' `track` numbered from 0 across all places, and that count."""
    numbers: dict[Hashable, int] = {}

    def numbered(image: TrainingImage) -> TrainingImage:
        keys = [
            (image.place, track) if track >= 0 else (image.path, row)
            for row, track in enumerate(image.boxes.track.tolist())
        ]
        track = np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
        return replace(image, boxes=replace(image.boxes, track=track))

    return [numbered(image) for image in images], len(numbers)


class IdentityLoss(nn.Module):
    """Adds a loss of classifying each object's embedding, under learnt uncertainty weights."""

    def __init__(self, channels: int, identities: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(channels, identities)
        self.log_variances = nn.Parameter(torch.zeros(2))
        self._scale = math.sqrt(2) * math.log(max(identities - 1, 2))

    def forward(self, detection_loss: Tensor, embeddings: Tensor, table: Tensor) -> Tensor:
        """`embeddings` is (batch, rows, columns, channels), and `table` is `Batch.boxes`."""
        known = (table[..., 2] > table[..., 0]) & (table[..., 4:] >= 0).all(dim=2)
        rows = table[known]
        x, y = ((rows[:, :2] + rows[:, 2:4]) / (2 * STRIDE)).long().T
        vectors = functional.normalize(embeddings[known.nonzero()[:, 0], y, x].float())
        logits = self.classifier(self._scale * vectors)
        wrong = functional.cross_entropy(logits, rows[:, 5].long(), reduction="sum")
        losses = torch.stack([detection_loss, wrong / max(len(rows), 1)])
        return (losses / self.log_variances.exp() + self.log_variances).sum()
