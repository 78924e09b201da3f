"""An exported detector, float or INT8, as a network to fine-tune."""

from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch

from seabench.core.arrays import Array
from seabench.core.errors import InputError
from seabench.inference.fairmot import has_embeddings
from seabench.inference.networks import CENTRES, Details
from seabench.runtime.session import Session
from seabench.training.detection.network import CentreNetwork
from seabench.training.folded import Filters, exported_convolutions, unfolding

#: The largest mean difference from the export's maps, in their standard deviations.
_TOLERANCE = 0.3
_NEW_CLASS_LOGIT = -2.0


class ExportedDetector:
    """One of our centre-point detectors, read from its ONNX file.

    Attributes:
        backbone, widths, bands: what `CentreNetwork` needs to have the same shape.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._session = path, Session(path)
        card = self._session.card
        if card is None or card.details.get("layout") != CENTRES:
            raise InputError(
                f"--from {path}: is not a detector that `seabench train detector` made with its "
                "default architecture; only those can be fine-tuned"
            )
        self.card, self.details = card, msgspec.convert(card.details, Details)
        self.backbone = card.architecture.removeprefix(f"{CENTRES} on ").removesuffix(", INT8")
        self.bands = len(card.preprocessing.bands.replace("bgra", "bgr"))
        self._convolutions = {
            _module_name(node.name): filters
            for node, filters in exported_convolutions(onnx.load(path).graph)
        }
        self.has_embeddings = has_embeddings(self._session)
        self.widths = [len(self._weights(f"stages.0.sideways.{n}.0")[0]) for n in range(4)]

    def restore(self, network: CentreNetwork, crops: Array) -> None:
        """Fill `network`, whose first classes are this model's. Experts copy the shared head."""
        if self.has_embeddings:
            network.add_embeddings()
        for stage in network.stages:
            stage.get_parameter("maps.bias").data.fill_(_NEW_CLASS_LOGIT)
        with unfolding(network, self._weights):
            maps = network(torch.from_numpy(crops))[0][0].numpy()
        network.train()
        self._check(maps, crops[0])

    def _check(self, maps: Array, crop: Array) -> None:
        unused = len(self.card.preprocessing.bands) - self.bands
        expected = self._session.run(np.pad(crop, ((0, 0), (0, 0), (0, unused)))[None])[0][0]
        if np.abs(maps[..., : expected.shape[2]] - expected).mean() > _TOLERANCE * expected.std():
            raise self._unsupported()

    def _weights(self, name: str) -> Filters:
        if name.startswith("stages."):
            name = "stages.0." + name.split(".", 2)[2]
        if name not in self._convolutions:
            raise self._unsupported()
        return self._convolutions[name]

    def _unsupported(self) -> InputError:
        return InputError(
            f"--from {self.path}: the weights of {self.backbone} cannot be restored from this "
            "file; only backbones made of convolutions and batch normalisation can be"
        )


def _module_name(node: str) -> str:
    """From ``/backbone/blocks.0/blocks.0.1/conv/Conv`` to ``backbone.blocks.0.1.conv``."""
    scopes = pairwise(node.split("/")[1:])
    return ".".join(scope for scope, inner in scopes if not inner.startswith(f"{scope}."))
