"""Accuracy of a picture classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seabench.core.arrays import Floats, Ints, ratio
from seabench.metrics.records import Records, Scores, Units


@dataclass
class ClassificationRecords(Records):
    """A unit is a picture. An output counts as the whole number nearest to it.

    Attributes:
        listed: whether `details` names the misclassified pictures.
    """

    names: Sequence[str]
    classes: Sequence[str]
    labels: Ints
    outputs: Floats
    parameters: int
    listed: bool = False

    def __post_init__(self) -> None:
        count = len(self.names)
        fields = {"class": np.array(self.classes, dtype=object)[self.labels]}
        self.units = Units(self.names, np.arange(count), np.ones(count, dtype=np.int64), fields)
        self.correct = np.rint(self.outputs) == self.labels

    def reduce(self, weights: Ints) -> Scores:
        return {
            "accuracy": ratio(weights @ self.correct, weights.sum(axis=1)),
            "parameters": np.full(len(weights), self.parameters),
        }

    def details(self, keep: Ints) -> dict[str, Any]:
        if not self.listed:
            return {}
        wrong = [
            {
                "picture": self.names[n],
                "label": int(self.labels[n]),
                "output": float(self.outputs[n]),
            }
            for n in np.flatnonzero(~self.correct & (keep > 0))
        ]
        return {"misclassified": wrong}
