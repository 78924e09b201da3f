"""Mixed precision that is quick on a CPU."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_GROUPS = 6  # its place among the arguments of `conv2d`


class FloatDepthwise(TorchFunctionMode):
    """Keeps depthwise convolutions in float32 while the rest is in bfloat16.

    On a CPU their bfloat16 gradients take ten times as long, which would undo the whole gain.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is torch.conv2d and len(args) > _GROUPS and args[_GROUPS] > 1:
            with torch.autocast("cpu", enabled=False):
                return func(args[0].float(), *args[1:]).to(args[0].dtype)
        return func(*args, **kwargs or {})
