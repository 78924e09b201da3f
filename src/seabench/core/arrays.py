"""Array aliases, and index arithmetic on rows that come in groups."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


def ratio(top: ArrayLike, bottom: ArrayLike, empty: float = np.nan) -> Floats:
    """`top / bottom`, and `empty` wherever `bottom` is 0."""
    out = np.full(np.broadcast(top, bottom).shape, empty)
    return np.divide(top, bottom, out=out, where=np.not_equal(bottom, 0))


def group_bounds(group: Ints, count: int) -> Ints:
    """Once rows are sorted by group, group g is rows ``bounds[g]:bounds[g + 1]``."""
    return np.concatenate([[0], np.bincount(group, minlength=count).cumsum()])


def expand_ranges(start: Ints, length: Ints) -> tuple[Ints, Ints]:
    """Every value of the ranges ``start[i]:start[i] + length[i]``, as (i, value) columns."""
    owner = np.repeat(np.arange(len(start)), length)
    return owner, np.arange(len(owner)) + (start - (length.cumsum() - length))[owner]


def run_starts(values: Array) -> Ints:
    """Where each run of equal values begins."""
    first = np.ones(len(values), dtype=bool)
    first[1:] = values[1:] != values[:-1]
    return np.flatnonzero(first)


def rank_in_run(values: Array) -> Ints:
    """Each row's position within its run of equal values."""
    starts = run_starts(values)
    return np.arange(len(values)) - np.repeat(starts, np.diff(starts, append=len(values)))
