"""The smallest recipe: fit a line. Run as a script, it is a `train` command."""

import os
from pathlib import Path

import numpy as np
import torch
import typer

from seabench.cli.train_options import Output, with_train_options
from seabench.runtime.card import ModelCard
from seabench.training.export import export_onnx
from seabench.training.loop import Recipe, begin, train
from seabench.training.options import TrainOptions

SLOPES = np.array([[2.0], [-1.0]], dtype=np.float32)


def draw(rng, size):
    x = rng.normal(size=(size, 2)).astype(np.float32)
    return x, x @ SLOPES


class Line(Recipe):
    def __init__(self, fail_after=1.0):
        super().__init__()
        self.network = torch.nn.Linear(2, 1)
        self.fail_after = fail_after
        self.seen = []

    def loss(self, batch):
        if self.progress > self.fail_after:
            raise OSError("power cut")
        x, y = batch
        found = self.network(x + 0.01 * torch.randn_like(x))
        self.seen.append((x[0, 0].item(), found.dtype))
        return (found - y).square().mean()

    def validate(self):
        return {"error": (self.network.weight.T - torch.from_numpy(SLOPES)).abs().max()}

    def export(self, path, metrics):
        card = ModelCard(kind="line", classes=(), metrics=metrics)
        export_onnx(self.network, (torch.ones(1, 2),), path, card, traced=True)


@with_train_options(steps=160, learning_rate=0.2)
def command(output: Output, *, options: TrainOptions):
    begin(options, output)
    line = Line()
    train(line, draw, options, output)
    state = {"weight": line.network.weight.detach(), "first": line.seen[0][0]}
    torch.save(state, Path(output, f"rank{os.environ.get('LOCAL_RANK', 0)}.pt"))


if __name__ == "__main__":
    typer.run(command)
