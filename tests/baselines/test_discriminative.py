"""ATOM, DiMP and PrDiMP."""

import numpy as np
import pytest
import torch

from seabench.baselines.target_models import MODELS, correlate
from seabench.core.boxes import iou
from seabench.formats.io.images import write_image
from seabench.formats.mot.sot import read_sot
from seabench.simulate import drone_scene

LOSSES = {
    "atom": lambda s, y: (torch.nn.functional.celu(s, 0.05) - y) ** 2 / 2,
    "dimp": lambda s, y: torch.where(y > 0.05, s - y, (s > 0) * (s - y)) ** 2 / 2,
    "prdimp": lambda s, y: -y / y.sum() * s.flatten().log_softmax(0).view_as(s),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_first_step_goes_down_the_gradient_of_the_papers_loss(name):
    torch.manual_seed(0)
    samples, labels = torch.randn(1, 3, 9, 9) / 9, torch.rand(1, 1, 9, 9) ** 8
    model = MODELS[name](3, torch.device("cpu"))
    model.kernel = start = torch.randn_like(model.kernel) / 10

    def loss(kernel):
        data = LOSSES[name](correlate(samples, kernel), labels).sum()
        return data + model.regularisation / 2 * kernel.square().sum()

    model.fit(samples, labels, torch.ones(1), 1)
    step, gradient = (start - model.kernel).flatten(), torch.func.grad(loss)(start).flatten()
    assert torch.cosine_similarity(step, gradient, dim=0) > 0.9999
    assert loss(model.kernel) < loss(start)


@pytest.mark.parametrize("name", MODELS)
def test_each_follows_a_boat(cli, tmp_path, name):
    scene = drone_scene(2, size=(640, 360), frames=12, fps=10, swimmers=0, boats=1, buoys=0)
    for frame in range(len(scene)):
        write_image(tmp_path / "clip" / f"{frame}.png", scene.render(frame))
    truth = scene.labels.xywh
    box = ",".join(map(str, truth[0]))
    run = cli(
        "follow", tmp_path / "clip", "--box", box, "-o", tmp_path / "a.txt", "--tracker", name
    )
    assert run.code == 0, run.err
    assert np.min(iou(read_sot(tmp_path / "a.txt")["a"], truth)) > 0.6
