"""How many splits a tree needs to separate groups of levels.

A column's levels fall into groups that act alike. A Rainbow needs a split between every two
neighbours from different groups. One-hot peels off a level at a time until the rest are one group.
"""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

import numpy as np

__all__ = ["ByEncoding", "Extremes", "simulate", "split_counts", "splits_for_order"]

T = TypeVar("T")


class Extremes(NamedTuple):
    """Split counts over all orders of the levels.

    Parameters
    ----------
    best, average, worst : number

    Examples
    --------
    >>> split_counts([2, 2]).rainbow
    Extremes(best=1, average=2.0, worst=3)
    """

    best: int
    average: float
    worst: int


class ByEncoding(NamedTuple, Generic[T]):
    """A result for each of the two encodings.

    Parameters
    ----------
    rainbow, one_hot : a count, an array of counts, or Extremes

    Examples
    --------
    >>> splits_for_order("aabb").one_hot
    2
    """

    rainbow: T
    one_hot: T


def _checked(sizes: Iterable[int]) -> list[int]:
    sizes = list(sizes)
    if len(sizes) < 2 or not all(isinstance(size, numbers.Integral) and size >= 1 for size in sizes):
        raise ValueError(f"sizes must give two or more groups a whole, positive number of levels each; got {sizes}.")
    return [int(size) for size in sizes]


def split_counts(sizes: Iterable[int]) -> ByEncoding[Extremes]:
    """The best, average and worst split counts over all orders.

    Parameters
    ----------
    sizes : list of int
        The number of levels in each group.

    Returns
    -------
    ByEncoding of Extremes

    Examples
    --------
    >>> counts = split_counts([10, 10])
    >>> counts.rainbow.best, counts.one_hot.best
    (1, 10)
    """
    sizes = _checked(sizes)
    levels, largest = sum(sizes), max(sizes)
    changes = levels - 1 - sum(size * (size - 1) for size in sizes) / levels
    # The last run's expected length. C(G, j) / C(K, j) sums over j >= 1 to G / (K - G + 1).
    last_run = sum(count * size / (levels - size + 1) for size, count in Counter(sizes).items())
    return ByEncoding(
        Extremes(len(sizes) - 1, changes, min(levels - 1, 2 * (levels - largest))),
        Extremes(levels - largest, levels - last_run, levels - 1),
    )


def splits_for_order(groups: Iterable[Hashable]) -> ByEncoding[int]:
    """The split counts for one order. One-hot peels the levels off in that order.

    Parameters
    ----------
    groups : list
        Each level's group, in the order of the levels.

    Returns
    -------
    ByEncoding of int

    Examples
    --------
    >>> splits_for_order([1, 1, 2, 2, 3, 3, 2, 2, 2])
    ByEncoding(rainbow=3, one_hot=6)
    """
    runs = [sum(1 for _ in run) for _, run in groupby(groups)]
    if not runs:
        raise ValueError("groups is empty. Give each level's group, in the order of the levels.")
    return ByEncoding(len(runs) - 1, sum(runs) - runs[-1])


def simulate(sizes: Iterable[int], n_orders: int = 1000, random_state: int | None = None) -> ByEncoding[np.ndarray]:
    """The split counts of random orders.

    Parameters
    ----------
    sizes : list of int
        The number of levels in each group.
    n_orders : int, default 1000
    random_state : int, optional

    Returns
    -------
    ByEncoding of arrays

    Examples
    --------
    >>> round(simulate([10, 10], random_state=0).rainbow.mean())
    10
    """
    sizes = _checked(sizes)
    if n_orders < 1:
        raise ValueError(f"n_orders must be at least 1; got {n_orders}.")
    rng, groups = np.random.default_rng(random_state), np.repeat(np.arange(len(sizes)), sizes)
    counts = np.array([splits_for_order(rng.permutation(groups).tolist()) for _ in range(n_orders)])
    return ByEncoding(counts[:, 0], counts[:, 1])
