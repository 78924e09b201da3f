"""Mixed precision on a CPU."""

import torch

from seabench.training.precision import FloatDepthwise


def test_only_depthwise_convolutions_stay_in_float32():
    torch.manual_seed(0)
    depthwise, dense = torch.nn.Conv2d(4, 4, 3, groups=4), torch.nn.Conv2d(4, 4, 3)
    images = torch.rand(2, 4, 8, 8)
    exact = depthwise(images)
    with torch.autocast("cpu"), FloatDepthwise():
        assert torch.equal(depthwise(images), exact)
        assert dense(images).dtype == depthwise(images.bfloat16()).dtype == torch.bfloat16
