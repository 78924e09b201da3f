import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from seabench.core.assignment import assign, augment, heaviest_matching


def best_total(gain):
    return gain[linear_sum_assignment(-gain)].sum()


def test_assign_is_optimal_with_and_without_a_limit():
    random = np.random.default_rng(0)
    for _ in range(200):
        cost = random.random(random.integers(0, 7, 2))
        rows, columns = assign(cost)
        assert len(rows) == min(cost.shape)
        assert cost[rows, columns].sum() == pytest.approx(-best_total(-cost))
        cost[random.random(cost.shape) < 0.2] = random.choice([np.inf, np.nan])
        rows, columns = assign(cost, 0.4)
        assert (0.4 - cost[rows, columns]).sum() == pytest.approx(
            best_total(np.fmax(0.4 - cost, 0))
        )


@pytest.mark.parametrize("ties", [False, True])
def test_sparse_matching_is_optimal(ties):
    random = np.random.default_rng(1)
    for _ in range(300):
        shape = random.integers(1, 14, 2)
        gain = random.integers(1, 4, shape) * 1.0 if ties else random.random(shape) ** 3
        gain *= random.random(shape) < random.random()
        row, column = np.nonzero(gain)
        weight = gain[row, column]
        plain = augment(range(len(row)), row.tolist(), column.tolist(), weight.tolist())
        for chosen in (np.flatnonzero(heaviest_matching(row, column, weight)), plain):
            assert len(set(row[chosen])) == len(set(column[chosen])) == len(chosen)
            assert weight[chosen].sum() == pytest.approx(best_total(gain))
