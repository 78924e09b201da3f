"""The target models of ATOM, DiMP and PrDiMP: filters that are learnt online, on deep features.

Each is fitted to samples of shape (n, channels, side, side), their Gaussian labels of shape
(n, 1, side, side) and their weights, by steps along the gradient whose length is exact for a
quadratic approximation of the loss. A filter is as large as the object.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.grad import conv2d_weight

KERNEL = 5


def correlate(samples: Tensor, kernel: Tensor) -> Tensor:
    return functional.conv2d(samples, kernel, padding=KERNEL // 2)


def _transposed(samples: Tensor, errors: Tensor) -> Tensor:
    """The gradient by the kernel, from the gradient by the scores."""
    shape = (1, samples.shape[1], KERNEL, KERNEL)
    return conv2d_weight(samples, shape, errors, padding=KERNEL // 2)


class TargetModel:
    """DiMP (Bhat et al., 2019): least squares on the object, and a hinge on the background.

    Attributes:
        lost_below: the peak of `scores` under which the object is not found.
        conjugate: whether a step goes along the conjugate gradient, or else the steepest descent.
    """

    lost_below, regularisation, conjugate = 0.25, 0.01, False

    def __init__(self, channels: int, device: torch.device) -> None:
        self.kernel = torch.zeros(1, channels, KERNEL, KERNEL, device=device)

    def scores(self, sample: Tensor) -> Tensor:
        return correlate(sample, self.kernel)[0, 0]

    def fit(self, samples: Tensor, labels: Tensor, weights: Tensor, steps: int) -> None:
        weights = (weights / weights.sum())[:, None, None, None]
        scores = correlate(samples, self.kernel)
        direction, last = torch.zeros_like(self.kernel), 0.0
        for _ in range(steps):
            errors, slopes = self.errors(scores, labels)
            gradient = _transposed(samples, weights * errors) + self.regularisation * self.kernel
            if not (length := float(gradient.square().sum())):
                return
            direction = gradient + (length / last if self.conjugate and last else 0) * direction
            change, last = correlate(samples, direction), length
            bend = (weights * self.curvature(change, slopes)).sum()
            step = (gradient * direction).sum() / (
                bend + self.regularisation * direction.square().sum()
            )
            self.kernel, scores = self.kernel - step * direction, scores - step * change

    def errors(self, scores: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The loss's gradient by each score, and what `curvature` needs."""
        counts = ((labels > 0.05) | (scores > 0)).float()
        return counts * (scores - labels), counts

    def curvature(self, change: Tensor, slopes: Tensor) -> Tensor:
        """Terms that sum to the loss's second derivative along a change of the scores."""
        return (slopes * change) ** 2


class AtomModel(TargetModel):
    """ATOM (Danelljan et al., 2019): least squares after a PELU, by conjugate gradients."""

    regularisation, conjugate, _ALPHA = 0.1, True, 0.05

    def errors(self, scores: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        slopes = (scores.clamp(max=0) / self._ALPHA).exp()
        return slopes * (functional.celu(scores, self._ALPHA) - labels), slopes


class ProbabilisticModel(TargetModel):
    """PrDiMP (Danelljan et al., 2020): a density over places, under the KL divergence."""

    lost_below, regularisation = 0.04, 0.0025

    def scores(self, sample: Tensor) -> Tensor:
        return _density(correlate(sample, self.kernel))[0, 0]

    def errors(self, scores: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        density = _density(scores)
        return density - labels / labels.sum(dim=(2, 3), keepdim=True), density

    def curvature(self, change: Tensor, slopes: Tensor) -> Tensor:
        return slopes * (change - (slopes * change).sum(dim=(2, 3), keepdim=True)) ** 2


def _density(scores: Tensor) -> Tensor:
    return scores.flatten(1).softmax(dim=1).view_as(scores)


MODELS = {"atom": AtomModel, "dimp": TargetModel, "prdimp": ProbabilisticModel}
