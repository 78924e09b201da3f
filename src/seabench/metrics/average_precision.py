"""COCO's 101-point average precision, for many curves and many rows of weights at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seabench.core.arrays import Array, Bools, Floats, Ints, expand_ranges, ratio

RECALLS = np.linspace(0.0, 1.0, 101)
_BLOCK = 8
_VALUES_AT_ONCE = 130_000
_TINY = 1e-300


@dataclass
class _Total:
    """The weight of some `rows` of the lists, summed from `begin` up to each `end` among them."""

    unit: Ints
    rows: Array | slice
    end: Array
    begin: Array

    @cached_property
    def _units(self) -> Ints:
        return self.unit[self.rows]

    def under(self, weights: Array) -> Array:
        if len(weights) == 1 and (weights == 1).all():
            return (self.end - self.begin).astype(np.uint64)[None]
        totals = np.empty((len(weights), *self.end.shape), dtype=np.uint64)
        running = np.empty(len(self._units) + 1, dtype=np.uint64)
        running[0] = 0
        for weight, out in zip(weights, totals, strict=True):
            weight.take(self._units).cumsum(out=running[1:])
            np.subtract(running.take(self.end), running.take(self.begin), out=out)
        return totals


class Curves:
    """Precision-recall curves over lists of predictions that are ranked best first.

    The lists lie end to end; several curves may run over one list, as IoU thresholds do. A curve is
    given by its matches. Precision peaks only at a hit that a false alarm follows, whatever the
    weights, so just those places are evaluated. They are held in blocks of eight, as the columns of
    an (8, blocks) array, which turns the slow running maximum into a few whole-row operations.

    Args:
        unit: each prediction's unit.
        counted: whether the prediction is a false alarm when unmatched; `None` if all are.
        start: for each curve, the position at which its list begins.
        curve, position: the matches, sorted by curve and then position.
        hit: whether the match is a true positive; if not, the prediction is excused.
    """

    def __init__(
        self,
        unit: Ints,
        counted: Bools | None,
        start: Ints,
        curve: Ints,
        position: Ints,
        hit: Bools,
    ) -> None:
        self._count = count = len(start)
        hits = slice(None) if hit.all() else np.flatnonzero(hit)
        hit_curve, hit_position = curve[hits], position[hits]
        counted_upto: Array
        counted_from: Array
        if counted is None:
            counted_upto, counted_from = hit_position + 1, start
            freed = np.ones(len(position), dtype=bool)
        else:
            before = np.zeros(len(counted) + 1, dtype=np.int32)
            np.cumsum(counted, out=before[1:])
            counted_upto, counted_from = before[hit_position + 1], before[start]
            freed = counted[position]
        freed_upto = freed.cumsum()[hits]
        false = counted_upto - freed_upto
        is_peak = np.ones(len(false), dtype=bool)
        is_peak[:-1] = (false[1:] != false[:-1]) | (hit_curve[1:] != hit_curve[:-1])
        peaks = np.flatnonzero(is_peak)

        bounds = np.searchsorted(hit_curve[peaks], np.arange(count + 1))
        self._curve, nth = expand_ranges(np.zeros(count, np.int64), -(-np.diff(bounds) // _BLOCK))
        self._first = np.flatnonzero(nth == 0)
        slots = bounds[self._curve] + nth * _BLOCK + np.arange(_BLOCK)[:, None]
        peaks = peaks[np.minimum(slots, bounds[self._curve + 1] - 1)]

        def begins(curves: Ints) -> Ints:
            return np.searchsorted(curves, np.arange(count))[self._curve]

        self._unit = unit
        self._hits = _Total(unit, hit_position, peaks + 1, begins(hit_curve))
        rows = slice(None) if counted is None else counted
        self._counted = _Total(unit, rows, counted_upto[peaks], counted_from[self._curve])
        self._freed = None
        if not np.array_equal(freed, hit):
            self._freed = _Total(unit, position[freed], freed_upto[peaks], begins(curve[freed]))

    @classmethod
    def of_lists(cls, label: Ints, hit: Bools, count: int, unit: Ints | None = None) -> "Curves":
        """One curve for each of `count` labels, from predictions sorted by label and then rank."""
        position = np.flatnonzero(hit)
        unit = np.zeros(len(label), dtype=np.int64) if unit is None else unit
        start = np.searchsorted(label, np.arange(count))
        return cls(unit, None, start, label[position], position, hit[position])

    def average_precision(self, weights: Ints, positives: Floats, exact: bool = False) -> Floats:
        """Shape (rows of weights, curves), as `positives` has; NaN where there are none.

        Some of COCO's recall levels lie a rounding error above k / 100, so that a recall of just
        that does not reach them. With `exact` it does, as in TIDE.
        """
        result = np.where(positives > 0, 0.0, np.nan)
        if not len(self._curve):
            return result

        step = 4 * max(1, min(_VALUES_AT_ONCE // (4 * _BLOCK * len(self._curve)), 16))
        for start in range(0, len(weights), step):
            rows = slice(start, start + step)
            precision, reached = self._peaks(weights[rows], positives[rows], exact)
            earlier = np.roll(reached[:, -1], 1, axis=1)
            earlier[:, self._first] = -1
            precision[:, 0] *= reached[:, 0] - earlier
            precision[:, 1:] *= reached[:, 1:] - reached[:, :-1]
            area = np.add.reduceat(precision.sum(axis=1), self._first, axis=1)
            result[rows, self._curve[self._first]] += area / len(RECALLS)
        return result

    def precision(self, weights: Ints, positives: Floats) -> Floats:
        """Interpolated precision at `RECALLS` under one row of weights: shape (curves, 101)."""
        table = np.zeros((self._count, len(RECALLS)))
        if len(self._curve):
            (precision,), (reached,) = self._peaks(weights[None], positives[None])
            cell = self._curve * len(RECALLS) + reached.astype(np.int64)
            np.maximum.at(table.ravel(), cell.ravel(), precision.ravel())
        return np.maximum.accumulate(table[:, ::-1], axis=1)[:, ::-1]

    def _peaks(
        self, weights: Ints, positives: Floats, exact: bool = False
    ) -> tuple[Floats, Floats]:
        """At each peak, the best precision from there on, and the last of `RECALLS` it reaches."""
        hits, seen = self._totals(weights)
        seen += _TINY
        precision = np.divide(hits, seen, out=seen)
        for row in range(_BLOCK - 2, -1, -1):
            np.maximum(precision[:, row], precision[:, row + 1], out=precision[:, row])
        # Lifting each curve above the next lets one running maximum serve them all.
        lift = 2.0 * (self._count - self._curve)
        onward = np.maximum.accumulate((precision[:, 0] + lift)[:, ::-1], axis=1)[:, ::-1]
        later = np.zeros_like(precision[:, :1])
        later[:, 0, :-1] = onward[:, 1:] - lift[:-1]
        np.maximum(precision, later, out=precision)

        recall = np.divide(hits, (positives + _TINY).take(self._curve, axis=1)[:, None], out=hits)
        reached = recall * 100
        np.rint(reached, out=reached)
        recall -= reached / 100 if exact else reached * RECALLS[1]
        reached += np.floor(recall, out=recall)  # one less where the nearest level is just missed
        return precision, reached

    @cached_property
    def _per_unit(self) -> Ints:
        return np.bincount(self._unit)

    def _totals(self, weights: Ints) -> tuple[Floats, Floats]:
        """Weighted hits, and hits plus false alarms, from each curve's start to each peak.

        Several rows of weights share a 64-bit word, so one running sum serves them all. Carries
        between them cancel in the differences, as long as each final total fits its share.
        """
        rows, units = weights.shape
        if rows == 1:
            most = len(self._unit) * int(weights.max())
        else:
            most = int(weights[:, : len(self._per_unit)].dot(self._per_unit).max())
        lane = np.min_scalar_type(max(most, 256))
        lanes = 8 // lane.itemsize
        padded = np.zeros((units, -(-rows // lanes) * lanes), dtype=lane)
        padded[:, :rows] = weights.T
        words = np.ascontiguousarray(padded.view(np.uint64).T)

        def unpack(packed: Array) -> Floats:
            split = packed.view(lane).reshape(len(words), -1, lanes).transpose(0, 2, 1)
            spread = split[:, : min(rows, lanes)].astype(np.float64, order="C")
            return spread.reshape(-1, _BLOCK, len(self._curve))[:rows]

        hits, seen = self._hits.under(words), self._counted.under(words)
        if self._freed:
            seen += hits - self._freed.under(words)
        return unpack(hits), unpack(seen)


def mean_defined(values: Floats, axis: int = -1) -> Floats:
    """The mean of the values that are not NaN; NaN if there are none."""
    return ratio(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))
