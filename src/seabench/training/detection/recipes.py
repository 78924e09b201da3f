"""What the training loop needs of each detector: its loss, its validation and its export."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from seabench.core.arrays import Array
from seabench.inference.detector import Detector, Settings
from seabench.inference.experts import Experts
from seabench.inference.networks import (
    CENTRES,
    EMBEDDINGS,
    Details,
    Network,
    centre_finder,
    open_network,
)
from seabench.runtime.card import ModelCard, Preprocessing
from seabench.training.detection.crops import Batch
from seabench.training.detection.data import LabelledSet
from seabench.training.detection.identities import IdentityLoss
from seabench.training.detection.network import EMBEDDING, CentreNetwork, centre_loss
from seabench.training.detection.quantise import quantise
from seabench.training.detection.validation import validate
from seabench.training.export import export_onnx
from seabench.training.loop import FLOAT_MODEL, Recipe

_CALIBRATION_CROPS = 96


@dataclass(frozen=True)
class Job:
    """What a recipe knows of its data.

    Attributes:
        card: the model card, so far as it does not depend on the network.
        crops: gives that many training crops, always the same.
    """

    card: ModelCard
    category_ids: tuple[int, ...]
    bands: int
    water_filter: bool
    validation: list[LabelledSet]
    crops: Callable[[int], Array]

    def __deepcopy__(self, memo: Any) -> "Job":
        return self  # the weight average shares it

    def scores(self, network: Network) -> dict[str, float]:
        settings = Settings(water_filter=self.water_filter)
        return validate(Detector(network, settings=settings), self.validation)

    def filled_card(self, details: Details, **fields: Any) -> ModelCard:
        details = msgspec.structs.replace(
            details, category_ids=self.category_ids, water_filter=self.water_filter
        )
        return msgspec.structs.replace(self.card, details=msgspec.to_builtins(details), **fields)


class CentreRecipe(Recipe):
    """Our detector. With `int8`, the export is quantised and scored again."""

    def __init__(
        self, job: Job, network: CentreNetwork, experts: Experts | None, int8: bool, identities: int
    ) -> None:
        super().__init__()
        self.identity_loss = IdentityLoss(EMBEDDING, identities) if network.embedder else None
        self.job, self.experts, self.int8 = job, experts, int8
        self.network = network.to(memory_format=torch.channels_last)

    def parameter_groups(self) -> list[dict[str, Any]]:
        backbone, *heads = self.network.children()
        # The identities' classifier is new even in a fine-tuning, and most rows are seldom used.
        return [
            {"params": backbone.parameters(), "lr_scale": 0.5},
            {"params": nn.ModuleList(heads).parameters()},
            {
                "params": self.identity_loss.parameters() if self.identity_loss else (),
                "lr_scale": 5,
            },
        ]

    def loss(self, batch: Batch) -> Tensor:
        images, boxes, expert, _, unlabelled = map(torch.as_tensor, batch)
        maps = self.network(images)
        with torch.autocast(self.device.type, enabled=False):
            loss = centre_loss(maps[0], boxes, unlabelled)
            if self.identity_loss:
                return self.identity_loss(loss, maps[-1], boxes)
            if self.experts is None:
                return loss
            chosen = torch.stack(maps)[expert, torch.arange(len(expert), device=self.device)]
            return (loss + centre_loss(chosen, boxes, unlabelled)) / 2

    def validate(self) -> dict[str, float]:
        def run(batch: Array, expert: int) -> Array:
            maps = self.network(torch.from_numpy(batch).to(self.device))
            return maps[expert].float().cpu().numpy()

        job, find = self.job, centre_finder(run, self.experts)
        return job.scores(Network(find, job.card.classes, bands=job.bands))

    def export(self, path: Path, metrics: dict[str, float]) -> None:
        job = self.job
        card = job.filled_card(
            Details(CENTRES, experts=self.experts),
            preprocessing=Preprocessing(layout="nhwc", bands="bgr" + "x" * (job.bands - 3)),
            metrics=metrics,
        )
        crops = job.crops(_CALIBRATION_CROPS if self.int8 else 2)
        exact = path.with_name(FLOAT_MODEL) if self.int8 else path
        outputs = ["maps", *(f"maps_{n}" for n in range(1, len(self.network.stages)))]
        outputs += [EMBEDDINGS] if self.network.embedder else []
        export_onnx(
            self.network.to(memory_format=torch.contiguous_format),
            (torch.from_numpy(crops[:1]),),
            exact,
            card,
            inputs=["image"],
            outputs=outputs,
            dynamic={"image": {1: "height", 2: "width"}},
            checks=[(torch.from_numpy(np.hstack(list(crops[:2]))[None, :64].copy()),)],
            traced=True,
        )
        if self.int8:
            quantise(exact, path, crops, lambda model: job.scores(open_network(model)))
