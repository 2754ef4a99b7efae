"""Rows that are copies of one another, as oversampling or a join that fans out leaves them.

Rows that repeat by nature are no copies: new rows will repeat them too. Copies always share their target, and they
agree far more often than their columns would by chance. But so do the rows of a product that decides its label. So rows
are taken for copies only if no such catalogue of recurring things would explain them.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, compress
from typing import Literal, NamedTuple

import numpy as np

from rainbow_search._input.levels import listing
from rainbow_search._messages import Argument, Message
from rainbow_search._training.sample import Dataset, hashed

_LEAST_SHARE = 0.02  # of the rows; fewer copies can't fake a gain
_FEWEST_ORIGINALS = 50  # fewer distinct rows are all that the table can hold
_DISAGREEMENT = 0.1  # of what chance gives; rows that repeat naturally differ in their target far more often
_BEYOND_CHANCE = 5
_BALANCED = 0.9  # the smallest class over the largest; a later split leaves them a little uneven
_RECURRING_ROWS = 8  # a thing with this many rows is likely to come again
_COUNTED_ROWS = 5_000  # rows, to tell which columns have the most values
_SCREENED_ROWS = 10_000
_ANCHORS = 6  # a join may bring columns of its own that are more varied than any that it repeats
_MOST_COLUMNS = 20


class Copies(NamedTuple):
    originals: np.ndarray  # a number for each row, which its copies share
    columns: list[Hashable]  # those in which copies agree
    are_sure: bool

    def notice(self) -> str:
        n_rows = len(self.originals)
        rows = f"{n_rows - self.originals.max() - 1:,} of {n_rows:,} rows"
        if self.are_sure:
            return (
                f"{rows} are copies of others, as after oversampling or a join that repeats rows. Copies share a fold, "
                "so that no row is scored or encoded by its duplicate. Split your own test rows off before copying. "
                "If new rows will repeat them, pass the rows' numbers as groups."
            )
        cause = (
            f"{rows} repeat others in the target and in {listing(self.columns)}. They were taken for ordinary rows, as "
            "when a product decides its label. If they are copies, which new rows won't repeat, they leak: then pass "
        )
        return Message(cause, Argument("groups"), ". No gain is claimed without that.")


def find_copies(dataset: Dataset) -> Copies | None:
    share = dataset.share  # a lazy table's sample holds only this share of a row's copies
    columns, target = [*dataset.codes, *dataset.numbers], hashed(np.atleast_2d(dataset.y.T))
    if not columns or len(dataset) < _FEWEST_ORIGINALS:
        return None
    names = [*(levels.column for levels in dataset.levels), *dataset.header.numeric]
    chance = 1 - _collisions(target)  # that two rows have different targets
    doubtful = _balancing_rows(dataset, [*columns, target], names)
    if len(columns) < 2:
        return doubtful
    for shared in dict.fromkeys(_candidate_columns(columns, target, chance, share)):
        agreeing = list(compress(columns, shared))
        key = hashed(agreeing)
        if _repeats_with_one_target(key, target, chance, share) is None:
            continue
        _, firsts, originals = np.unique(key, return_index=True, return_inverse=True)
        by_chance = _chance_collisions([column[firsts] for column in agreeing])
        if len(firsts) < _FEWEST_ORIGINALS or _collisions(key) <= _BEYOND_CHANCE * by_chance:
            continue
        explanation = _explanation(dataset, shared, originals)
        copies = Copies(originals, list(compress(names, shared)), are_sure=explanation == "copies")
        if copies.are_sure:
            return copies
        if explanation == "either":
            doubtful = copies
    return doubtful


def _balancing_rows(dataset: Dataset, columns: Sequence[np.ndarray], names: list[Hashable]) -> Copies | None:
    """Classes of one size, of which one has far fewer distinct rows. In few columns, copies leave no other sign."""
    sizes = np.bincount(dataset.y) if dataset.objective.classes else None
    if sizes is None or sizes.min() < _BALANCED * sizes.max():
        return None
    _, firsts, originals = np.unique(hashed(columns), return_index=True, return_inverse=True)
    distinct = np.bincount(dataset.y[firsts])
    is_suspect = _FEWEST_ORIGINALS <= distinct.min() < distinct.max() / 2
    return Copies(originals, names, are_sure=False) if is_suspect else None


def _explanation(
    dataset: Dataset, shared: Sequence[bool], things: np.ndarray
) -> Literal["copies", "catalogue", "either"]:
    """The signs of a catalogue are that an encoded column names what repeats, and that each thing comes many times."""
    sizes = np.bincount(things)
    n_repeats = sizes[things] - 1
    is_recurring = 1 + n_repeats.mean() / (1.0 if all(shared) else dataset.share) >= _RECURRING_ROWS
    # A sample holds few of the rare things, and so those seldom share a value.
    nearly_all = len(sizes) * (1 - (1.0 if is_recurring else dataset.share) / 6)
    is_named = any(len(levels) > nearly_all for levels in compress(dataset.levels, shared))
    numbers = compress(dataset.numbers, shared[len(dataset.levels) :])
    is_measured = any(len(np.unique(column)) > nearly_all for column in numbers)  # as an order is, by its amount
    is_plain_catalogue = is_named and is_recurring and not is_measured
    if _only_rarer_classes_repeat(dataset, n_repeats):
        return "either" if is_plain_catalogue else "copies"
    if is_plain_catalogue and np.ptp(sizes) > 1:  # things that recur by chance don't all come equally often
        return "catalogue"
    return "either" if is_named or is_recurring else "copies"


def _only_rarer_classes_repeat(dataset: Dataset, n_repeats: np.ndarray) -> bool:
    """As after the classes were balanced."""
    if not dataset.objective.classes:
        return False
    commonest = np.bincount(dataset.y, 1 / (n_repeats + 1)).argmax()
    return bool(np.mean(n_repeats[dataset.y == commonest] > 0) < 0.1 * np.mean(n_repeats > 0))


def _candidate_columns(
    columns: Sequence[np.ndarray], target: np.ndarray, chance: float, share: float
) -> Iterator[tuple[bool, ...]]:
    """The columns that copies may share: those that follow the most varied ones, as after a join, and else all."""
    n_rows = len(target)
    varied = sorted(columns, key=lambda column: -len(np.unique(column[:: n_rows // _COUNTED_ROWS + 1])))[:_ANCHORS]
    anchors = [*combinations(varied, 1), *combinations(varied, 2)]
    if chance > 0.99:
        anchors.insert(0, (target,))
    # Of a large table, only some of the anchor's values are screened, each with all of its rows.
    highest = np.uint64((2**64 - 1) * min(round(_SCREENED_ROWS / share), n_rows) // n_rows)
    for anchor in map(hashed, anchors):
        some = np.flatnonzero(anchor <= highest)
        pairs = _repeats_with_one_target(anchor[some], target[some], chance, share)
        if pairs is None:
            continue
        rows, firsts = some[pairs[0]], some[pairs[1]]
        bits = [column.view(f"u{column.itemsize}") for column in columns]  # so that NaN equals NaN
        shared = tuple(bool(np.mean(column_bits[rows] != column_bits[firsts]) <= _DISAGREEMENT) for column_bits in bits)
        if sum(shared) > 1:
            yield shared
    yield (True,) * len(columns)


def _repeats_with_one_target(
    key: np.ndarray, target: np.ndarray, chance: float, share: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each row that repeats a key, and the first with that key, if they are many and nearly all share the target.

    ``chance`` is that of two rows having different targets.
    """
    n_repeats = np.count_nonzero(np.diff(np.sort(key)) == 0)
    if n_repeats < _LEAST_SHARE * share * len(key) or n_repeats * chance < 10:
        return None
    _, first_of_key, places, sizes = np.unique(key, return_index=True, return_inverse=True, return_counts=True)
    firsts = first_of_key[places]
    mixed = np.unique(places[target != target[firsts]])
    if (sizes[mixed] - 1).sum() > n_repeats / 4:  # as where one key, such as 0, holds most rows
        return None
    mixed_by_chance = (1 - (1 - chance) ** (sizes - 1)).sum()
    rows = np.flatnonzero(firsts != np.arange(len(key)))
    return (rows, firsts[rows]) if len(mixed) <= _DISAGREEMENT * mixed_by_chance else None


def _chance_collisions(columns: list[np.ndarray]) -> float:
    """If the columns were independent. One that another determines, as a town does its region, is left out."""
    sizes = [len(np.unique(column)) for column in columns]
    free: list[int] = []
    for column in np.argsort(sizes)[::-1][:_MOST_COLUMNS]:
        coarse = (other for other in free if 2 * sizes[other] < len(columns[other]))
        if all(len(np.unique(hashed([columns[other], columns[column]]))) > sizes[other] for other in coarse):
            free.append(column)
    return float(np.prod([_collisions(columns[column], with_replacement=True) for column in free]))


def _collisions(values: np.ndarray, with_replacement: bool = False) -> float:
    """The chance that two rows have the same value."""
    counts = np.unique(values, return_counts=True)[1].astype(float)
    n_taken = 0 if with_replacement else 1
    return float(counts @ (counts - n_taken) / (len(values) * (len(values) - n_taken)))
