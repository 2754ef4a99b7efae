"""Rows that are copies of one another, as oversampling or a join that fans out leaves them.

Rows that merely repeat, since the table has few columns, are not: new rows will repeat them too. Two things tell
copies apart. They always share their target, and they agree far more often than their columns would by chance.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, compress

import numpy as np

from rainbow_search._training.sample import Dataset, hashed
from rainbow_search._tuning import COPY_DISAGREEMENT, FEWEST_ORIGINALS, LEAST_COPIED_SHARE

_GLANCE = 5_000  # rows, to tell which columns have the most values
_SCREENED_ROWS = 10_000
_ANCHORS = 6  # a join may bring columns of its own that are more varied than any that it repeats
_BEYOND_CHANCE = 5
_MOST_COLUMNS = 20


def find_copies(dataset: Dataset) -> np.ndarray | None:
    """A number for each row that its copies share, or None if the table has no copies to speak of."""
    columns, target = [*dataset.codes, *dataset.numbers], hashed(np.atleast_2d(dataset.y.T))
    if len(columns) < 2 or len(dataset) < FEWEST_ORIGINALS:
        return None
    chance = 1 - _collisions(target)
    for shared in dict.fromkeys(_suspects(columns, target, chance)):
        key = hashed(own := list(compress(columns, shared)))
        if _followers(key, target, chance) is None:
            continue
        firsts = np.unique(key, return_index=True)[1]
        # A single column that settles the target is no join: it is a good column.
        levels = [len(levels) for levels in compress(dataset.levels, shared)] if not all(shared) else []
        if len(firsts) < max(FEWEST_ORIGINALS, 1.2 * max(levels, default=0)):
            continue
        if _collisions(key) > _BEYOND_CHANCE * _chance_collisions([column[firsts] for column in own]):
            return np.unique(hashed([key, target]), return_inverse=True)[1]
    return None


def _suspects(columns: Sequence[np.ndarray], target: np.ndarray, chance: float) -> Iterator[tuple[bool, ...]]:
    """The columns that copies may share: those that follow the most varied ones, as after a join, and else all."""
    varied = sorted(columns, key=lambda column: -len(np.unique(column[:: len(column) // _GLANCE + 1])))
    singles = [[column] for column in varied[:_ANCHORS]]
    for anchor in map(hashed, [*[[target]] * (chance > 0.99), *singles, *combinations(varied[:_ANCHORS], 2)]):
        # Of a large table, only some of the anchor's values, each with all of its rows.
        some = np.flatnonzero(anchor <= np.uint64((2**64 - 1) * min(_SCREENED_ROWS, len(anchor)) // len(anchor)))
        if len(some) and (pairs := _followers(anchor[some], target[some], chance)) is not None:
            bits = (column[some].view(f"u{column.itemsize}") for column in columns)
            shared = tuple(bool(np.mean(each[pairs[0]] != each[pairs[1]]) <= COPY_DISAGREEMENT) for each in bits)
            if sum(shared) > 1:
                yield shared
    yield (True,) * len(columns)


def _followers(key: np.ndarray, target: np.ndarray, chance: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Each row that repeats a key, and the first with that key, if they are many and nearly all share the target."""
    ordered = np.sort(key)
    n_repeats = np.count_nonzero(ordered[1:] == ordered[:-1])
    if n_repeats < LEAST_COPIED_SHARE * len(key) or n_repeats * chance < 10:
        return None
    _, firsts, places, sizes = np.unique(key, return_index=True, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(firsts[places] != np.arange(len(key)))
    firsts = firsts[places[rows]]
    mixed = np.unique(firsts[target[rows] != target[firsts]])
    if (sizes[places[mixed]] - 1).sum() > len(rows) / 4:  # as where one key, such as 0, holds most rows
        return None
    return (rows, firsts) if len(mixed) <= COPY_DISAGREEMENT * (1 - (1 - chance) ** (sizes - 1)).sum() else None


def _chance_collisions(columns: list[np.ndarray]) -> float:
    """If the columns were independent, but for those that another settles, as a town does its region."""
    sizes = [len(np.unique(column)) for column in columns]
    free: list[int] = []
    for column in np.argsort(sizes)[::-1][:_MOST_COLUMNS]:
        coarse = (other for other in free if 2 * sizes[other] < len(columns[other]))
        if all(len(np.unique(hashed([columns[other], columns[column]]))) > sizes[other] for other in coarse):
            free.append(column)
    return float(np.prod([_collisions(columns[column], with_replacement=True) for column in free]))


def _collisions(values: np.ndarray, with_replacement: bool = False) -> float:
    """The chance that two rows have the same value."""
    counts, own = np.unique(values, return_counts=True)[1].astype(float), not with_replacement
    return float(counts @ (counts - own) / (len(values) * (len(values) - own)))
