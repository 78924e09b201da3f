"""An entry matched once against the truth, ready to be summarised in any number of ways."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from seabench.core.arrays import Ints
from seabench.core.errors import Findings, InputError
from seabench.core.parallel import both
from seabench.core.wording import counted
from seabench.formats.io.files import PathLike, is_path
from seabench.formats.model_file import is_model
from seabench.metrics.records import Records, Row, Units, row_of
from seabench.metrics.resampling import FEW_GROUPS, bootstrap, interval
from seabench.metrics.slicing import OUTSIDE, UNKNOWN, parse_breakdowns, slices
from seabench.report.result import Result
from seabench.tasks import AnyTask, DataSource

if TYPE_CHECKING:
    from seabench.scoring.model_rules import ModelRules
    from seabench.scoring.models import ModelRun

_MAX_UNASKED_ROWS = 100
_WORTH_A_THREAD = 3_000


@dataclass(frozen=True)
class Evaluation:
    """The task, what its readers gave, and the records of their match.

    Attributes:
        entry_warnings: from the entry and the public list alone, so fit to show a participant.
        label_warnings: those that needed the labels.
        model: what running the model gave, if the entry is one.
    """

    task: AnyTask
    truth: Any
    entry: Any
    records: Records
    entry_warnings: list[str]
    label_warnings: list[str]
    model: "ModelRun | None" = None

    def result(
        self, *, by: Sequence[str] = (), ci: int = 0, seed: int = 0, keep: Ints | None = None
    ) -> Result:
        """Scores over the units where `keep` is 1, or over all."""
        records = self.records
        keep = np.ones(records.unit_count, dtype=np.int64) if keep is None else keep
        metrics = row_of(records.reduce(keep[None]))
        result = Result(
            task=self.task.name,
            metrics=metrics,
            breakdowns=records.breakdowns(keep),
            plots=records.plots(keep),
            warnings=self.entry_warnings + self.label_warnings,
            unranked=self.task.unranked(metrics),
        ).presented_by(self.task)
        requests = [*self.task.always_by, *([by] if isinstance(by, str) else by)]
        _, result.details = both(
            lambda: self._add_breakdowns(result, requests, keep),
            lambda: records.details(keep),
            together=bool(by) and self.task.errors and len(keep) > _WORTH_A_THREAD,
        )
        if self.model:
            result.metrics |= {"fps": self.model.speed.fps, "parameters": self.model.parameters}
            result.details["speed"] = msgspec.structs.asdict(self.model.speed)
            result.unranked = result.unranked or self.model.unranked
        if ci:
            draws = bootstrap(records, ci, seed=seed, keep=keep)
            result.intervals = {name: interval(values) for name, values in draws.items()}
            if (groups := len(records.units.groups(keep))) < FEW_GROUPS:
                result.warnings.append(
                    f"the intervals rest on only {counted(groups, 'video')}, so they are too narrow"
                )
        return result

    def _add_breakdowns(self, result: Result, requests: list[str], keep: Ints) -> None:
        if not requests:
            return
        units = self.records.units
        for field, bins in self._fields(requests, result).items():
            names, row = slices(field, units.fields[field], bins)
            shown = np.bincount(row[keep > 0], minlength=len(names)) > 0
            if units.fields[field].dtype.kind == "f":
                shown |= ~np.isin(names, (OUTSIDE, UNKNOWN))
            if not (count := int(shown.sum())):
                continue
            slice_of = np.where(keep > 0, shown.cumsum()[row] - 1, -1)
            images = np.bincount(slice_of + 1, units.images, count + 1)[1:].astype(np.int64)
            scores = {"images": images, **self.records.reduce_slices(slice_of, count)}
            rows = result.breakdowns.setdefault(field, {})
            rows |= {name: row_of(scores, n) for n, name in enumerate(compress(names, shown))}
            rates = [name for name, values in scores.items() if values.dtype.kind == "f"]
            result.bin_means[field] = mean_over_bins(rows, rates)

    def _fields(self, requests: list[str], result: Result) -> dict[str, str]:
        """Each unit field asked for, with its bins."""
        known = self.records.units.fields
        fields = parse_breakdowns(requests)
        for field, bins in fields.items():
            if field not in known and (bins or field not in result.breakdowns):
                request = f"{field}:{bins}" if bins else field
                choices = ", ".join([*known, *result.breakdowns])
                fix = f"choose from {choices}" if choices else "these labels have no fields"
                raise InputError(f"{self.task.name} cannot be broken down by {request!r}; {fix}")
        return {field: bins for field, bins in fields.items() if field in known}


def varying_fields(units: Units) -> list[str]:
    """The fields worth a breakdown that nobody asked for."""
    return [
        name
        for name, values in units.fields.items()
        if 1 < len(np.unique(slices(name, values)[1])) <= _MAX_UNASKED_ROWS
    ]


def mean_over_bins(rows: dict[str, Row], metrics: Sequence[str]) -> Row:
    bins = [row for name, row in rows.items() if name not in (OUTSIDE, UNKNOWN)]
    defined = {m: [value for row in bins if (value := row[m]) is not None] for m in metrics}
    return {
        metric: sum(values) / len(values) if values else None for metric, values in defined.items()
    }


def evaluate(
    task: AnyTask,
    truth: DataSource,
    predictions: DataSource,
    images: PathLike | None = None,
    rules: "ModelRules | None" = None,
) -> Evaluation:
    """Read both sides and match them. `truth` may be what `task.read_truth` gave earlier.

    If `predictions` is a model, it is run on `images` under the `rules`.
    """
    labels = task.read_truth(truth)
    if not stands_for_predictions(task, predictions, rules):
        return match_entry(task, labels, predictions)
    from seabench.scoring.models import ModelEntry

    if not images and not (task.truth_has_images and is_path(truth)):
        raise InputError("a model needs images to run on; give their folder as --images")
    entry = ModelEntry(task, task.index_of(labels), predictions, rules)
    run = entry.run(images or str(truth))
    evaluation = match_entry(task, labels, run.predictions)
    return replace(evaluation, entry_warnings=entry.warnings + evaluation.entry_warnings, model=run)


def stands_for_predictions(task: AnyTask, entry: DataSource, rules: "ModelRules | None") -> bool:
    """Whether `entry` is a model for a task whose entries are otherwise predictions."""
    stands = is_model(entry) and not task.entries_are_models
    if rules and not stands:
        raise InputError("--rule is for an ONNX detector or segmenter as the entry; leave it out")
    return stands


def match_entry(task: AnyTask, labels: object, predictions: DataSource) -> Evaluation:
    """Read an entry and match it with `labels`, which `task.read_truth` gave."""
    public, private = Findings(), Findings()
    entry = task.read_entry(predictions, task.index_of(labels), public)
    public.raise_problems()
    records = task.match(labels, entry, private)
    private.raise_problems()
    return Evaluation(task, labels, entry, records, public.warnings, private.warnings)
