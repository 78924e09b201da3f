"""The settings that every kind of training shares. Importing them does not load PyTorch."""

from dataclasses import dataclass, field
from typing import Any, Literal

#: Our detector, and the papers' baselines.
Architecture = Literal["centres", "faster-rcnn", "centernet", "efficientdet"]


def _option(default: Any, text: str, **limits: float) -> Any:
    return field(default=default, metadata={"help": text, **limits})


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """Each field is also an option of the `train` commands."""

    steps: int = _option(1000, "Optimiser steps in all.", min=1)
    minutes: float | None = _option(
        None, "Finish within this time: the schedule follows the clock or the steps.", min=0.001
    )
    batch_size: int = _option(16, "Examples in a step, on each device.", min=1)
    learning_rate: float = _option(1e-3, "AdamW's peak learning rate.", min=0)
    weight_decay: float = _option(0.02, "AdamW's weight decay.", min=0)
    validations: int = _option(4, "How often to validate and save, evenly spaced.", min=1)
    seed: int = _option(0, "Seed of the weights and of every batch.", min=0, max=2**32 - 1)
    weights: str = _option("hub", "The backbone's first weights: hub, none, or a local file.")
    accelerator: Literal["auto", "cpu", "cuda", "mps"] = _option("auto", "What to train on.")
    devices: int = _option(1, "GPUs, or CPU processes, on each machine.", min=1)
    nodes: int = _option(1, "Machines; set MASTER_ADDR, MASTER_PORT and NODE_RANK.", min=1)
    precision: Literal["auto", "32-true", "bf16-mixed", "16-mixed"] = _option(
        "auto", "Auto is mixed on a CUDA GPU and full elsewhere."
    )
    workers: int | None = _option(None, "Processes that make batches, for each device.", min=0)
    logger: Literal["none", "csv", "tensorboard"] = _option(
        "none", "A Lightning logger, which writes to logs/ in the output folder."
    )
    resume: bool = _option(False, "Go on from the output folder's last checkpoint.")
    force: bool = _option(False, "Replace an earlier run in the output folder.")
