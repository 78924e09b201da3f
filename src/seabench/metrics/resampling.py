"""Bootstrap samples as unit weights."""

from collections.abc import Sequence

import numpy as np

from seabench.core.arrays import Array, Ints
from seabench.core.errors import InputError
from seabench.core.progress import progress
from seabench.metrics.records import Records, Scores

MAX_SAMPLES = 100_000
#: With fewer groups than this, intervals are too narrow.
FEW_GROUPS = 5
_BATCH = 250


def bootstrap(
    records: Records,
    samples: int,
    *,
    seed: int = 0,
    keep: Ints | None = None,
    metrics: Sequence[str] | None = None,
) -> Scores:
    """Metrics under `samples` draws of whole groups, among the units where `keep` is 1.

    The draws depend only on the units and the seed, so those of two entries are paired.
    """
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"{samples} bootstrap samples: give a number from 1 to {MAX_SAMPLES:,}")
    group = records.units.group
    keep = np.ones(len(group), dtype=np.int64) if keep is None else keep
    present = records.units.groups(keep)
    count = int(group.max(initial=0)) + 1
    random = np.random.default_rng(seed)
    batches = []
    for done in progress(range(0, samples, _BATCH), "Resampling"):
        rows = min(_BATCH, samples - done)
        drawn = present[random.integers(max(len(present), 1), size=(rows, len(present)))]
        drawn += np.arange(rows)[:, None] * count
        times = np.bincount(drawn.ravel(), minlength=rows * count).reshape(rows, count)
        weights = times[:, group] * keep
        batches.append(
            records.reduce_only(weights, metrics) if metrics else records.reduce(weights)
        )
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def interval(draws: Array) -> tuple[float, float] | None:
    """The central 95% of the draws in which the metric is defined."""
    defined = draws[~np.isnan(draws)]
    if not len(defined):
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)
