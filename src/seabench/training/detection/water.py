"""`seabench train water`: the small network that tells the water filter where the water is.

It is apart from the detector because a backbone that is trained to find swimmers forgets what land
looks like. This one stays close to its ImageNet weights, and so copes better with unseen land.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seabench.core.arrays import Array, Floats
from seabench.core.errors import InputError
from seabench.formats.io.images import read_image
from seabench.inference.centres import STRIDE
from seabench.inference.water import WaterMapper, map_water, water_input_size
from seabench.runtime.card import ModelCard, Preprocessing
from seabench.training.backbones import create_backbone
from seabench.training.detection.augment import log_uniform
from seabench.training.detection.crops import Batch, Crops
from seabench.training.detection.data import read_data_set
from seabench.training.detection.network import PIXEL_MEAN, PIXEL_SPREAD, conv_block
from seabench.training.detection.pool import WATER_GRID, Decoded, Pool, TrainingImage
from seabench.training.detection.quantise import quantise
from seabench.training.export import export_onnx
from seabench.training.loop import FLOAT_MODEL, Recipe, begin, train
from seabench.training.mix import DataSet
from seabench.training.options import TrainOptions

_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
_WIDTH, _CROP, _MAP_STRIDE = 64, 192, 16
#: The share of windows that are centred on land, where their image has some.
_LAND_SHARE = 0.6
_BACKBONE_RATE = 0.2


class WaterNetwork(nn.Module):
    """Takes uint8 (batch, height, width, 3), blue first; gives the logit of water at stride 16."""

    def __init__(self, weights: str) -> None:
        super().__init__()
        backbone: Any = create_backbone(_BACKBONE, weights, features_only=True, out_indices=(3, 4))
        backbone.conv_stem.weight.data = backbone.conv_stem.weight.data.flip(1)  # it was red first
        for early in (backbone.conv_stem, backbone.bn1, backbone.blocks[:2]):
            early.requires_grad_(False).eval()
        self.backbone = backbone
        fine, coarse = backbone.feature_info.channels()
        self.fine, self.coarse = conv_block(fine, _WIDTH, 1), conv_block(coarse, _WIDTH, 1)
        self.merge, self.logit = conv_block(_WIDTH, _WIDTH, 3), nn.Conv2d(_WIDTH, 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        fine, coarse = self.backbone(
            (images.permute(0, 3, 1, 2).float() - PIXEL_MEAN) / PIXEL_SPREAD
        )
        merged = self.fine(fine) + functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.logit(self.merge(merged)).permute(0, 2, 3, 1)


class _WideCrops(Crops):
    """Crops at about the scale at which the water filter sees an image."""

    def _view(
        self, pool: Pool, side: int, rng: np.random.Generator
    ) -> tuple[Decoded, Floats | None, float]:
        source = pool.images[pool.draw_image(rng)]
        size = source.image.size
        zoom = water_input_size(*size)[0] / size[0] * log_uniform(rng, 0.7, 3)
        land = np.argwhere(source.water[..., 0] < 0.5)
        if not len(land) or rng.random() > _LAND_SHARE:
            return source, None, zoom
        cell = np.divide(size, WATER_GRID)
        return source, np.concatenate([rng.choice(land)[::-1] * cell, cell]), zoom


class _WaterRecipe(Recipe):
    def __init__(
        self,
        network: WaterNetwork,
        held: dict[str, list[TrainingImage]],
        card: ModelCard,
        crops: Array,
    ) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)
        self.held, self.card, self.crops = held, card, crops

    def parameter_groups(self) -> list[dict[str, Any]]:
        backbone, *head = self.network.children()
        return [
            {"params": backbone.parameters(), "lr_scale": _BACKBONE_RATE},
            {"params": nn.ModuleList(head).parameters()},
        ]

    def loss(self, batch: Batch) -> Tensor:
        images, water = torch.as_tensor(batch.images), torch.as_tensor(batch.water)
        shares = functional.avg_pool2d(water[:, None], _MAP_STRIDE // STRIDE)[:, 0]
        logits = self.network(images)[..., 0].float()
        return functional.binary_cross_entropy_with_logits(logits, shares)

    def validate(self) -> dict[str, float]:
        def run(batch: Array) -> Array:
            return self.network(torch.from_numpy(batch).to(self.device)).float().cpu().numpy()

        return self._scores(lambda image: map_water(run, image))

    def _scores(self, find_water: Any) -> dict[str, float]:
        """For each data set, the share of its area that is rightly called water or land."""

        def accuracy(image: TrainingImage) -> float:
            assert image.water is not None
            found = cv2.resize(find_water(read_image(image.path)), WATER_GRID)
            return float(np.mean((found > 0.5) == (image.water > 0.5)))

        return {
            f"{name}/accuracy": float(np.mean([accuracy(image) for image in images]))
            for name, images in self.held.items()
        }

    def export(self, path: Path, metrics: dict[str, float]) -> None:
        exact = path.with_name(FLOAT_MODEL)
        export_onnx(
            self.network.to(memory_format=torch.contiguous_format),
            (torch.from_numpy(self.crops[:1]),),
            exact,
            msgspec.structs.replace(self.card, metrics=dict(metrics)),
            outputs=["water"],
            dynamic={"image": {1: "height", 2: "width"}},
            traced=True,
        )
        quantise(exact, path, self.crops, lambda model: self._scores(WaterMapper(model)))


def train_water(
    data: Sequence[DataSet], output: Path, options: TrainOptions, terms: str = ""
) -> Path | None:
    """Train on data sets that all have `water` or `masks`, and export an INT8 model."""
    begin(options, output)
    if lacking := next((each for each in data if not (each.water or each.masks)), None):
        raise InputError(f"{lacking.title}: needs `water` or `masks` to say where its water is")
    parts = [read_data_set(each).split(each.validation) for each in data]
    training = [kept for kept, _ in parts if kept.images]
    names = list({name: None for each, _ in parts for name in each.labels.classes.values()})
    held = {out.data.title: out.for_training(names) for _, out in parts if out.images}
    if not training or not held:
        raise InputError("some images must be held out and some not; check `validation`")
    # Without their boxes, objects afloat do not count as water, and so nor does a car on asphalt.
    images = [
        replace(image, boxes=image.boxes[:0])
        for each in training
        for image in each.for_training(names)
    ]
    crops = _WideCrops(images, names, side=_CROP)
    card = ModelCard(
        kind="water",
        classes=("water",),
        preprocessing=Preprocessing(layout="nhwc", bands="bgr"),
        architecture=f"a water map on {_BACKBONE}",
        training_data="; ".join(each.describe() for each in training),
        terms=terms,
    )
    sample = crops.batch(np.random.default_rng(options.seed), 64).images
    return train(
        _WaterRecipe(WaterNetwork(options.weights), held, card, sample),
        crops.batch,
        options,
        output,
    )
