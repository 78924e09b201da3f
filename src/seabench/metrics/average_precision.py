"""COCO's 101-point average precision, for many curves and many rows of weights at once."""

import numpy as np

from seabench.core.arrays import Bools, Floats, Ints, group_bounds, ratio, run_starts
from seabench.core.parallel import thread_map

RECALLS = np.linspace(0.0, 1.0, 101)
_CACHE_VALUES = 60_000


class Curves:
    """Precision-recall curves over lists of predictions that are ranked best first.

    The lists lie end to end; several curves may run over one list, as IoU thresholds do. A curve is
    given by its matches. Precision peaks only at a hit that a false alarm follows, whatever the
    weights, so just those places are evaluated.

    Args:
        unit: each prediction's unit.
        counted: whether the prediction is a false alarm when unmatched.
        start: for each curve, the position at which its list begins.
        curve, position: the matches, sorted by curve and then position.
        hit: whether the match is a true positive; if not, the prediction is excused.
    """

    def __init__(
        self, unit: Ints, counted: Bools, start: Ints, curve: Ints, position: Ints, hit: Bools
    ) -> None:
        self._count = len(start)
        self._per_unit = np.bincount(unit)
        was_counted = counted[position]
        hits, freed = np.flatnonzero(hit), np.flatnonzero(was_counted)
        counted_before = np.concatenate([[0], counted.cumsum()])
        hit_curve = curve[hits]
        counted_upto = counted_before[position[hits] + 1]
        freed_upto = was_counted.cumsum()[hits]
        peak = np.ones(len(hits), dtype=bool)
        peak[:-1] = (np.diff(counted_upto - freed_upto) != 0) | (np.diff(hit_curve) != 0)
        peaks = np.flatnonzero(peak)
        self._curve = at = hit_curve[peaks]
        self._first = run_starts(at)
        # Each total is (the units of a run of rows, where it ends at each peak, where it begins).
        self._hits = (unit[position[hits]], peaks + 1, group_bounds(hit_curve, self._count)[at])
        self._counted = (unit[counted], counted_upto[peaks], counted_before[start][at])
        freed_from = group_bounds(curve[freed], self._count)[at]
        self._freed = (unit[position[freed]], freed_upto[peaks], freed_from)

    @classmethod
    def of_lists(cls, label: Ints, hit: Bools, count: int, unit: Ints | None = None) -> "Curves":
        """One curve for each of `count` labels, from predictions sorted by label and then rank."""
        position = np.flatnonzero(hit)
        return cls(
            np.zeros(len(label), dtype=np.int64) if unit is None else unit,
            np.ones(len(label), dtype=bool),
            group_bounds(label, count)[:-1],
            label[position],
            position,
            hit[position],
        )

    def average_precision(self, weights: Ints, positives: Floats, exact: bool = False) -> Floats:
        """Shape (rows of weights, curves), as `positives` has; NaN where there are none.

        Some of COCO's recall levels lie a rounding error above k / 100, so that a recall of just
        that does not reach them. With `exact` it does, as in TIDE.
        """
        result = np.where(positives > 0, 0.0, np.nan)
        if not len(self._curve):
            return result

        def fill(rows: slice) -> None:
            precision, reached = self._peaks(weights[rows], positives[rows], exact)
            gained = np.diff(reached, axis=1, prepend=0.0)
            gained[:, self._first] = reached[:, self._first]
            area = np.add.reduceat(precision * gained, self._first, axis=1)
            result[rows, self._curve[self._first]] += area / len(RECALLS)

        step = 4 * max(1, min(_CACHE_VALUES // (4 * len(self._curve)), 16))
        batches = [slice(row, row + step) for row in range(0, len(weights), step)]
        list(thread_map(fill, batches) if len(batches) > 1 else map(fill, batches))
        return result

    def precision(self, weights: Ints, positives: Floats) -> Floats:
        """Interpolated precision at `RECALLS` under one row of weights: shape (curves, 101)."""
        (precision,), (reached,) = self._peaks(weights[None], positives[None])
        table = np.zeros((self._count, len(RECALLS)))
        np.maximum.at(table, (self._curve, reached.astype(np.int64) - 1), precision)
        return np.maximum.accumulate(table[:, ::-1], axis=1)[:, ::-1]

    def _peaks(
        self, weights: Ints, positives: Floats, exact: bool = False
    ) -> tuple[Floats, Floats]:
        """At each peak, the best precision from there on, and how many of `RECALLS` it reaches."""
        hits, seen = self._totals(weights)
        precision = hits / np.maximum(seen, 1.0)
        # Lifting each curve above the next lets one running maximum serve them all.
        lift = 2.0 * (self._count - self._curve)
        precision += lift
        backwards = precision.view(np.int64)[:, ::-1]
        np.maximum.accumulate(backwards, axis=1, out=backwards)
        precision -= lift
        recall = hits / np.maximum(positives, 1.0).take(self._curve, axis=1)
        nearest = np.rint(recall * 100)
        level = nearest / 100 if exact else nearest * RECALLS[1]
        return precision, nearest + (level <= recall)

    def _totals(self, weights: Ints) -> tuple[Floats, Floats]:
        """Weighted hits, and hits plus false alarms, from each curve's start to each peak.

        Several rows of weights share a 64-bit word, so one running sum serves them all. Carries
        between them cancel in the differences, as long as each final total fits its share.
        """
        most = int((weights[:, : len(self._per_unit)] @ self._per_unit).max())
        lane = np.min_scalar_type(max(most, 256))
        lanes = 8 // lane.itemsize
        rows, units = weights.shape
        padded = np.zeros((units, -(-rows // lanes) * lanes), dtype=lane)
        padded[:, :rows] = weights.T
        words = np.ascontiguousarray(padded.view(np.uint64).T)

        def total(unit: Ints, end: Ints, begin: Ints) -> Ints:
            running = np.zeros((len(words), len(unit) + 1), dtype=np.uint64)
            np.cumsum(words.take(unit, axis=1), axis=1, out=running[:, 1:])
            return running.take(end, axis=1) - running.take(begin, axis=1)

        def unpack(packed: Ints) -> Floats:
            split = packed.view(lane).reshape(len(words), -1, lanes).transpose(0, 2, 1)
            return split.astype(np.float64, order="C").reshape(padded.shape[1], -1)[:rows]

        hits = total(*self._hits)
        return unpack(hits), unpack(hits + total(*self._counted) - total(*self._freed))


def mean_defined(values: Floats, axis: int = -1) -> Floats:
    """The mean of the values that are not NaN; NaN if there are none."""
    return ratio(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))
