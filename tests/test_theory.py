from itertools import permutations

import numpy as np
import pytest

from rainbow_search import theory


def partitions(total, largest):
    if total == 0:
        yield ()
    for first in range(1, min(total, largest) + 1):
        yield from ((first, *rest) for rest in partitions(total - first, first))


@pytest.mark.parametrize("sizes", [sizes for k in range(2, 8) for sizes in partitions(k, k - 1)])
def test_formulas_equal_full_enumeration(sizes):
    orders = set(permutations(np.repeat(range(len(sizes)), sizes).tolist()))
    rainbow = [np.count_nonzero(np.diff(order)) for order in orders]
    one_hot = [next(n for n in range(len(order)) if len(set(order[n:])) == 1) for order in orders]
    assert [theory.splits_for_order(order) for order in orders] == list(zip(rainbow, one_hot, strict=True))
    for exact, counts in zip(theory.split_counts(sizes), (rainbow, one_hot), strict=True):
        assert (exact.best, exact.average, exact.worst) == pytest.approx((min(counts), np.mean(counts), max(counts)))


def test_worked_example():
    counts = theory.splits_for_order([1, 1, 2, 2, 3, 3, 2, 2, 2])
    assert (counts.rainbow, counts.one_hot) == (3, 6)


def test_simulation_agrees_with_the_formulas():
    simulated, exact = theory.simulate([20, 7, 3], 3000, random_state=0), theory.split_counts([20, 7, 3])
    assert simulated.rainbow.mean() == pytest.approx(exact.rainbow.average, rel=0.02)
    assert simulated.one_hot.mean() == pytest.approx(exact.one_hot.average, rel=0.02)
    assert np.all(simulated.rainbow <= simulated.one_hot)


@pytest.mark.parametrize("sizes", [[], [5], [2, 0], [2, 1.5]])
def test_bad_sizes(sizes):
    with pytest.raises(ValueError, match="two or more groups"):
        theory.split_counts(sizes)
