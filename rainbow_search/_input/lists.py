"""Columns of lists. A list is the set of its items, and an item is a text. A missing list has the one item None."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from rainbow_search import _limits
from rainbow_search._input.columns import as_arrow, factorize, numbered, to_objects
from rainbow_search._input.levels import Factorized, Level, Levels, as_level

LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)
LIST_DTYPES = ("list", "large_list", "fixed_size_list", "array")


class ItemCounts(NamedTuple):
    """How many of a batch's ``rows`` hold each item that occurs."""

    rows: dict[Level, int]
    n_rows: int
    n_empty: int


@dataclass(frozen=True, eq=False)
class MultiHot:
    """``matrix`` has a row for each list, and a column of 0 and 1 for each item in ``values``."""

    values: list[Level]
    matrix: sp.csr_matrix

    def take(self, rows: Any) -> MultiHot:
        return MultiHot(self.values, self.matrix[rows])

    def counts(self) -> ItemCounts:
        rows = zip(self.values, self.matrix.getnnz(axis=0).tolist(), strict=True)
        lengths = np.diff(self.matrix.indptr)
        return ItemCounts({item: n for item, n in rows if n}, len(lengths), int((lengths == 0).sum()))

    def used_values(self) -> list[Level]:
        return list(self.counts().rows)

    def sums(self, by_item: dict[Level, float]) -> np.ndarray:
        """For each list, the total of its items' values."""
        values = np.fromiter(map(by_item.get, self.values, repeat(0.0)), np.float32, len(self.values))
        if len(by_item) == 1:  # an indicator, of which an encoder may have a hundred
            places = np.flatnonzero(values)
            return self._by_column[:, places] @ values[places]
        return self.matrix @ values

    @cached_property
    def _by_column(self) -> sp.csc_matrix:
        return self.matrix.tocsc()

    def as_levels(self) -> Factorized:
        """Each list as one level: its sorted items."""
        items = [self.values[place] for place in self.matrix.indices.tolist()]
        lists = (tuple(sorted(items[start:stop])) for start, stop in pairwise(self.matrix.indptr.tolist()))
        found = numbered(lists)
        return Factorized([None if level == (None,) else level for level in found.values], found.index)


class Lists(Levels):
    """The levels of a column of lists while it is learnt: the distinct lists."""

    @cached_property
    def multi_hot(self) -> MultiHot:
        """By level, with the items sorted and None last."""
        found = read_lists(self.column, np.fromiter(self.values, object, len(self)))
        occurrences = Factorized(found.values, found.matrix.indices)
        items = Levels.learn(self.column, occurrences)
        cells = found.matrix.data, items.codes(occurrences), found.matrix.indptr
        return MultiHot(items.values, sp.csr_matrix(cells, (len(self), len(items))))

    def item_rows(self, level_rows: np.ndarray) -> np.ndarray:
        """How many rows hold each item, from how many have each list."""
        return (self.multi_hot.matrix.T @ level_rows.astype(float)).astype(np.int64)


class Items(Levels):
    """The levels of a column of lists in a fitted encoder: the items. The counts of training rows are for ``drift``."""

    def __init__(self, column: Hashable, values: list[Level], n_rows: int, n_empty: int) -> None:
        super().__init__(column, values)
        self.n_rows, self.n_empty = n_rows, n_empty

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.column, self.values, self.n_rows, self.n_empty)

    def item_codes(self, items: list[Level]) -> np.ndarray:
        return self.lookup(Factorized(items, np.arange(len(items))), check_types=False)

    def codes(self, found: Any) -> np.ndarray:
        """No output reads a list's code. It only serves to recognise a table, and is never that of an unseen level."""
        return -1 - found.matrix @ self.item_codes(found.values).astype(np.float32)


def read_lists(name: Hashable, column: Any) -> MultiHot:
    lengths, items = _flattened(name, column)
    if lengths.max(initial=0) > _limits.MAX_ITEMS:
        raise ValueError(
            f"Column {name!r} has a list of {lengths.max():,} items; the limit is {_limits.MAX_ITEMS:,}. "
            "Keep each list's most important items."
        )
    try:
        found = numbered(items) if isinstance(items, chain) else factorize(items)
    except TypeError as error:
        raise _wrong_item(name, f"a nested value ({error})") from error
    texts = numbered([None, *(_as_text(name, item) for item in found.values)])
    places = texts.index[1:].take(found.index)

    # A null within a list is no item, and a missing list gets None as its only one.
    is_missing, starts = lengths < 0, np.append(0, np.cumsum(lengths.clip(min=0)))
    shape = len(lengths), len(texts.values)
    matrix = sp.csr_matrix((places > 0, places, starts), shape)
    if is_missing.any():
        matrix = matrix + sp.csr_matrix((is_missing, np.zeros(shape[0], int), np.arange(shape[0] + 1)), shape)
    matrix.sum_duplicates()  # of booleans, so a repeated item counts once
    matrix.eliminate_zeros()
    return MultiHot(texts.values, matrix.astype(np.float32))


def _flattened(name: Hashable, column: Any) -> tuple[np.ndarray, Any]:
    """Each list's length, or -1 if it is missing, and the items of them all."""
    arrow = as_arrow(column)
    if arrow is not None and str(arrow.type).startswith(LIST_DTYPES):
        compute = sys.modules["pyarrow.compute"]
        items = nw.from_native(compute.list_flatten(arrow), series_only=True)
        return compute.list_value_length(arrow).fill_null(-1).to_numpy(), items
    if isinstance(column, nw.Series) and column.dtype == nw.List:
        sizes = column.list.len().cast(nw.Int64).fill_null(-1)
        items = nw.from_native(column.filter(sizes > 0).to_native().explode(), series_only=True)
        return sizes.to_numpy(), items
    cells = to_objects(column).tolist()
    is_list = np.fromiter(map(isinstance, cells, repeat(LIST_TYPES)), bool, len(cells))
    for row in np.flatnonzero(~is_list).tolist():
        if as_level(cells[row]) is not None:
            raise not_lists(name, f"the {type(cells[row]).__name__} {cells[row]!r:.60}")
        cells[row] = ()
    lengths = np.where(is_list, np.fromiter(map(len, cells), np.int64, len(cells)), -1)
    if set(map(type, cells)) <= {np.ndarray, tuple}:  # an array is slow to iterate over
        cells = (cell.tolist() if type(cell) is np.ndarray else cell for cell in cells)
    return lengths, chain.from_iterable(cells)


def _as_text(name: Hashable, item: Any) -> str | None:
    """As every engine casts it. pandas makes floats of the integers in a list that holds a null."""
    item = as_level(item)
    if item is None or isinstance(item, str):
        return item
    if type(item) is int or (isinstance(item, float) and item.is_integer()):
        return str(int(item))
    raise _wrong_item(name, f"the {type(item).__name__} {item!r:.60}")


def _wrong_item(name: Hashable, what: str) -> TypeError:
    return TypeError(f"Column {name!r} has {what} in a list. Items must be text or whole numbers, so convert them.")


def not_lists(name: Hashable, what: str) -> TypeError:
    return TypeError(f"Column {name!r} is one of lists, but holds {what}. Give each row a list of text or integers.")
