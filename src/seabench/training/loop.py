"""The one training loop. A `Recipe` says what to learn; Lightning runs it on any devices.

Every batch is a function of the seed, the step and the process, so a resumed run goes on exactly
as the interrupted one would have.
"""

import copy
import logging
import math
import sys
import time
import warnings
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import lightning
import numpy as np
import torch
from lightning.pytorch.loggers import CSVLogger, Logger, TensorBoardLogger
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from seabench.core.errors import InputError, SeabenchError
from seabench.core.hardware import cores
from seabench.core.progress import progress
from seabench.formats.io.jsonio import encode_json
from seabench.formats.io.overwrite import output_file
from seabench.training.options import TrainOptions
from seabench.training.precision import FloatDepthwise

Draw = Callable[[np.random.Generator, int], Any]

MODEL, CHECKPOINT, HISTORY = "model.onnx", "last.ckpt", "history.jsonl"
FLOAT_MODEL = "model-float.onnx"
_RUN_FILES = (MODEL, FLOAT_MODEL, CHECKPOINT, HISTORY)
_LOG_EVERY = 10  # steps
_CHECKPOINT_VERSION = 1
_WARM_UP = 0.04
_AVERAGE_SPAN = 0.03  # the weight average remembers about this share of the steps so far
_GRADIENT_NORM = 5.0


class Recipe(nn.Module):
    """A network with its loss, its validation and its export.

    Attributes:
        progress: how far the schedule is, from 0 to 1.
    """

    progress: float = 0.0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def loss(self, batch: Any) -> Tensor:
        """The loss of one batch from `draw`, which is already on the device."""
        raise NotImplementedError

    def validate(self) -> dict[str, float]:
        """Scores on the held-out data."""
        raise NotImplementedError

    def export(self, path: Path, metrics: dict[str, float]) -> None:
        """Write the ONNX file, with the last scores in its card."""
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The optimiser's groups. One with an ``lr_scale`` learns that much faster."""
        return [{"params": self.parameters()}]


def begin(options: TrainOptions, output: Path, inputs: Iterable[object] = ()) -> None:
    """Check the output folder and seed the first weights. Call it before building a recipe.

    A run can take days, so an earlier one is replaced only with `options.force`.
    """
    if output.exists() and not output.is_dir():
        raise InputError(f"{output}: is a file; name a folder for the run")
    if options.resume and options.force:
        raise InputError("--resume continues a run and --force replaces it; give only one")
    if options.resume and not zipfile.is_zipfile(output / CHECKPOINT):
        raise InputError(f"{output}: holds no whole {CHECKPOINT} to resume from; start afresh")
    replace = options.resume or options.force
    if not replace and (output / CHECKPOINT).exists():
        raise InputError(
            f"{output}: holds an earlier run; add --resume to continue it or --force to replace "
            "it, or name another folder"
        )
    for name in _RUN_FILES:
        with output_file(output / name, None, inputs=inputs, force=replace):
            pass
    torch.manual_seed(options.seed)


def train(
    recipe: Recipe, draw: Draw, options: TrainOptions, output: Path, loggers: Sequence[Logger] = ()
) -> Path | None:
    """Train, validate and export. Gives the model's path, or `None` in all but the first process.

    The model that is validated and exported is a moving average of the weights, taken at the end
    of the schedule.

    Args:
        draw: `draw(rng, size)` makes one batch of arrays or tensors, in worker processes.
        loggers: Lightning loggers to use besides the one that `options.logger` names.
    """
    begin(options, output)
    run = _Run(recipe, draw, options, output)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = _trainer(options, output, [*loggers, *_named_loggers(options, output)])
        output.mkdir(parents=True, exist_ok=True)
        if options.force:
            for name in _RUN_FILES:
                (output / name).unlink(missing_ok=True)
        trainer.fit(run, ckpt_path=output / CHECKPOINT if options.resume else None)
    if not trainer.is_global_zero:
        return None
    run.average.cpu().export(output / MODEL, run.scores)
    return output / MODEL


def _named_loggers(options: TrainOptions, output: Path) -> list[Logger]:
    if options.logger == "tensorboard":
        if find_spec("tensorboard") is None:
            raise InputError("--logger tensorboard needs its package; run: pip install tensorboard")
        return [TensorBoardLogger(output, "logs", default_hp_metric=False)]
    return [CSVLogger(output, "logs")] if options.logger == "csv" else []


def _trainer(options: TrainOptions, output: Path, loggers: list[Logger]) -> lightning.Trainer:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    cuda = options.accelerator in ("auto", "cuda") and torch.cuda.is_available()
    precision: Any = options.precision
    if precision == "auto":
        mixed = "bf16-mixed" if cuda and torch.cuda.is_bf16_supported(False) else "16-mixed"
        precision = mixed if cuda else "32-true"
    several = options.devices * options.nodes > 1
    try:
        return lightning.Trainer(
            accelerator=options.accelerator,
            devices=options.devices,
            num_nodes=options.nodes,
            # Metadata experts and optional inputs leave some weights out of a step.
            strategy="ddp_find_unused_parameters_true" if several else "auto",
            precision=precision,
            max_steps=options.steps,
            max_epochs=-1,
            gradient_clip_val=_GRADIENT_NORM,
            use_distributed_sampler=False,
            default_root_dir=output,
            logger=loggers or False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
    except lightning.fabric.utilities.exceptions.MisconfigurationException as error:
        raise InputError(f"--accelerator and --devices do not fit this machine: {error}") from None


class _Batches(Dataset[Any]):
    def __init__(self, draw: Draw, options: TrainOptions, rank: int) -> None:
        self.draw, self.options, self.rank = draw, options, rank

    def __getitem__(self, step: int) -> Any:
        rng = np.random.default_rng([self.options.seed, step, self.rank])
        torch.default_generator.manual_seed(int(rng.integers(2**62)))
        return self.draw(rng, self.options.batch_size)


def _one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


class _Run(lightning.LightningModule):
    def __init__(self, recipe: Recipe, draw: Draw, options: TrainOptions, output: Path) -> None:
        super().__init__()
        self.recipe, self.draw, self.options, self.output = recipe, draw, options, output
        self.average = copy.deepcopy(recipe).eval().requires_grad_(False)
        self.scores: dict[str, float] = {}
        self.first_step = 0
        self.seconds = 0.0
        self.losses: list[Tensor] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups = []
        for group in self.recipe.parameter_groups():
            weights = [weight for weight in group["params"] if weight.requires_grad]
            # Biases and normalisation scales do not decay.
            groups.append({**group, "params": [w for w in weights if w.ndim > 1]})
            groups.append(
                {**group, "params": [w for w in weights if w.ndim < 2], "weight_decay": 0}
            )
        return torch.optim.AdamW(groups, weight_decay=self.options.weight_decay, foreach=True)

    def train_dataloader(self) -> DataLoader[Any]:
        workers = self.options.workers
        if workers is None:
            workers = 0 if self.device.type == "cpu" else min(cores() // self.options.devices, 12)
        return DataLoader(
            _Batches(self.draw, self.options, self.global_rank),
            batch_size=None,
            # Twice what is needed: Lightning counts a resumed run's earlier steps against it.
            sampler=range(self.first_step, 2 * self.options.steps),
            num_workers=workers,
            worker_init_fn=_one_thread,
            pin_memory=self.device.type == "cuda",
        )

    def on_train_start(self) -> None:
        self.started: float | None = None
        for logger in self.loggers:
            logger.log_hyperparams(asdict(self.options))
        self.recipe.progress = self._progress()
        self.trainer.should_stop = self.recipe.progress >= 1
        self.bar = iter(progress(range(100), "Training") if self.global_rank == 0 else ())
        self.percent = 0
        self.pairs = [
            (ours, theirs)
            for ours, theirs in zip(
                self.average.state_dict().values(), self.recipe.state_dict().values(), strict=True
            )
            if ours.is_floating_point()
        ]

    def training_step(self, batch: Any, index: int) -> Tensor:
        seed = np.random.SeedSequence([self.options.seed, self.global_step, self.global_rank, 1])
        torch.manual_seed(int(seed.generate_state(1)[0]))
        done = self.recipe.progress
        warmth = min((done + 1 / self.options.steps) / _WARM_UP, 1.0)
        rate = self.options.learning_rate * warmth * (0.505 + 0.495 * math.cos(math.pi * done))
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = rate * group.get("lr_scale", 1.0)
        with FloatDepthwise() if torch.is_autocast_enabled("cpu") else nullcontext():
            loss = self.recipe.loss(batch)
        self.losses.append(loss.detach())
        if self.global_step % _LOG_EVERY == 0:
            self._log("train", {"loss": loss.item(), "learning_rate": rate})
        return loss

    def on_train_batch_end(self, outputs: Any, batch: Any, index: int) -> None:
        share = min(1 / (_AVERAGE_SPAN * self.global_step), 1.0)
        averages, weights = zip(*self.pairs, strict=True)
        torch._foreach_lerp_(averages, weights, share)
        # The clock starts after the first step, whose set-up would swallow a short warm-up.
        self.started = self.started or time.monotonic() - self.seconds
        self.seconds = time.monotonic() - self.started
        before, done = self.recipe.progress, self._progress()
        self.recipe.progress = self.average.progress = done
        while self.percent <= 100 * done:
            self.percent += 1
            next(self.bar, None)
        if int(done * self.options.validations) > int(before * self.options.validations):
            self._validate_and_save()
        self.trainer.should_stop |= done >= 1

    def _log(self, group: str, values: dict[str, float]) -> None:
        for logger in self.loggers:
            logger.log_metrics({f"{group}/{k}": v for k, v in values.items()}, self.global_step)

    def _progress(self) -> float:
        done = self.global_step / self.options.steps
        if self.options.minutes is not None:
            # The first process's clock decides, so that all take the same steps.
            done = max(
                done, self.trainer.strategy.broadcast(self.seconds) / 60 / self.options.minutes
            )
        return min(done, 1.0)

    def _validate_and_save(self) -> None:
        loss = torch.stack(self.losses).float().nanmean().item()
        self.losses.clear()
        if not all(weights.isfinite().all() for weights, _ in self.pairs):
            raise SeabenchError(f"diverged by step {self.global_step}; lower --learning-rate")
        if self.global_rank == 0:
            with torch.no_grad():
                self.scores = {k: float(v) for k, v in self.average.eval().validate().items()}
            self._log("validation", self.scores)
            seconds = round(self.seconds, 1)
            row = {"step": self.global_step, "seconds": seconds, "loss": loss, **self.scores}
            with (self.output / HISTORY).open("ab") as history:
                history.write(encode_json(row) + b"\n")
            print(", ".join(f"{k} {round(v, 4)}" for k, v in row.items()), file=sys.stderr)
        self.trainer.save_checkpoint(self.output / CHECKPOINT, weights_only=False)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["seabench"] = {
            "version": _CHECKPOINT_VERSION,
            "seconds": self.seconds,
            "scores": self.scores,
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved, ours = checkpoint["state_dict"], self.state_dict()
        if {k: v.shape for k, v in saved.items()} != {k: v.shape for k, v in ours.items()}:
            raise InputError(
                f"{self.output / CHECKPOINT}: is of another network; resume with the first options"
            )
        self.first_step = checkpoint["global_step"]
        self.seconds = checkpoint["seabench"]["seconds"]
        self.scores = checkpoint["seabench"]["scores"]
