"""One-to-one assignment: dense cost matrices for trackers, and sparse pairs for metrics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

import lap
import numpy as np

from seabench.core.arrays import Array, Bools, Floats, Ints
from seabench.core.errors import InputError

#: A sparse matching may look at this many pairs, and at `MAX_LOOKS_PER_PAIR` more for each that it
#: has. Only random ids come near that: they need ever more looks a pair, and would take hours.
MAX_LOOKS, MAX_LOOKS_PER_PAIR = 3_000_000, 4


def assign(cost: Floats, limit: float = np.inf) -> tuple[Ints, Ints]:
    """The (rows, columns) of the cheapest assignment, with rows rising.

    With a `limit`, each pair gains ``limit - cost`` and the total gain is the greatest, so no pair
    costs more than the limit, and infinity or NaN forbids a pair. Without one, costs must be
    finite and every row or every column is assigned.
    """
    if not cost.size:
        return np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64)
    # Flattening costs at the limit equals lap's `cost_limit`, which solves a matrix 4 times as big.
    flattened = cost if limit == np.inf else np.fmin(cost - limit, 0.0)
    partner = lap.lapjv(flattened, extend_cost=True, return_cost=False)[0]
    rows = np.flatnonzero(partner >= 0)
    columns = partner[rows].astype(np.int64)
    allowed = cost[rows, columns] <= limit
    return rows[allowed], columns[allowed]


def heaviest_matching(row: Ints, column: Ints, weight: Floats) -> Bools:
    """Which of the distinct (row, column) pairs make the one-to-one matching of most weight.

    Rows and columns are numbers from 0, and weights are positive. Nothing dense is built, so the
    frames of a whole clip can be matched in one call.
    """
    chosen = np.zeros(len(row), dtype=bool)
    undecided = np.arange(len(row))
    while len(undecided):
        rows, columns, weights = row[undecided], column[undecided], weight[undecided]
        # A pair that outweighs its two best rivals together is in every heaviest matching.
        sure = weights > _best_rival(rows, weights) + _best_rival(columns, weights)
        chosen[undecided[sure]] = True
        before = len(undecided)
        undecided = undecided[~(_shares(rows, sure) | _shares(columns, sure))]
        if len(undecided) > 0.8 * before:
            break
    rest = (values[undecided].tolist() for values in (row, column, weight))
    chosen[undecided[augment(range(len(undecided)), *rest)]] = True
    return chosen


def _best_rival(node: Ints, weight: Floats) -> Floats:
    """The greatest weight among the other pairs at each pair's node."""
    best, second = np.zeros((2, node.max() + 1))
    np.maximum.at(best, node, weight)
    rival = best[node]
    top = weight == rival
    np.maximum.at(second, node, np.where(top, 0.0, weight))
    alone = top & (np.bincount(node, top)[node] == 1)
    return np.where(alone, second[node], rival)


def _shares(node: Ints, picked: Bools) -> Array:
    taken = np.zeros(node.max() + 1, dtype=bool)
    taken[node[picked]] = True
    return taken[node]


def augment(
    pairs: Iterable[int], row: Sequence[int], column: Sequence[int], weight: Sequence[float]
) -> list[int]:
    """`heaviest_matching` among the listed `pairs`, on plain lists, which is faster for a few.

    Each row in turn takes its shortest augmenting path. A row may also stay unmatched, which is
    a column of its own, ``~row``, with no weight.
    """
    options: dict[int, list[tuple[int, float, int]]] = {}
    for pair in pairs:
        own = options.setdefault(row[pair], [(~row[pair], 0.0, -1)])
        own.append((column[pair], weight[pair], pair))
    looks_left = MAX_LOOKS + MAX_LOOKS_PER_PAIR * len(row)
    price: defaultdict[int, float] = defaultdict(float)
    holder: dict[int, tuple[int, float, int]] = {}  # column: its row, weight and pair
    for start in options:
        queue: list[tuple[float, bool, int, int, tuple[int, float, int]]] = []
        reached: dict[int, tuple[float, int, tuple[int, float, int]]] = {}
        current, base, via = start, 0.0, ~start
        while True:
            if (looks_left := looks_left - len(options[current])) < 0:
                raise InputError(
                    "the predicted ids are too tangled to pair with the labels' in reasonable "
                    "time; give each object one box in a frame, and an id that lasts"
                )
            for target, gain, pair in options[current]:
                if target not in reached:
                    distance = base + price[target] - gain
                    heappush(
                        queue, (distance, target in holder, target, via, (current, gain, pair))
                    )
            while (step := heappop(queue))[2] in reached:
                pass
            distance, held, target, came_from, claim = step
            reached[target] = distance, came_from, claim
            if not held:
                break
            current, gain, _ = holder[target]
            base, via = distance + gain - price[target], target
        for visited, (earlier, _, _) in reached.items():
            price[visited] += distance - earlier
        holder[target] = claim
        while claim[0] != start:
            target = came_from
            _, came_from, claim = reached[target]
            holder[target] = claim
    return [pair for _, _, pair in holder.values() if pair >= 0]
