"""The nodes that every mapping is made of, and their values on rows in memory.

Columns are indexes into the encoder's categorical columns. Values are float32. Whoever builds a sum
puts its terms on one binary grid, so that it is exact in any order and precision, in every export.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from rainbow_search._encoding.cuts import Cut, CutTexts
from rainbow_search._input.lists import MultiHot

# A table of all possible keys is many times faster than a search. It is kept if small, and else built for a
# batch that is large enough to repay it.
_MOST_KEPT_KEYS = 2**16
_MOST_KEYS_PER_ROW = 16


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows to encode: each column's level codes, and its own ``values``, which tell unseen levels apart.

    An unseen level's code is the column's number of levels. Without ``values`` no row has any text.
    """

    codes: Sequence[np.ndarray]
    values: Sequence[Any] | None = None  # Factorized, or MultiHot for lists; None where they are not needed
    # The latest cutting of each column, since a wide encoder has many sums over the same words.
    cut_texts: dict[tuple[int, Cut], CutTexts] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> Cells:
        values = self.values and [found and found.take(rows) for found in self.values]
        return Cells([codes.take(rows) for codes in self.codes], values, self.cut_texts)


@dataclass(frozen=True, eq=False)
class Constant:
    value: float

    def evaluate(self, cells: Cells) -> np.ndarray:
        return np.full(len(cells.codes[0]), self.value, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Lookup:
    """The value stored for the row's levels in ``columns``, or else that of ``fallback``.

    ``sizes`` has each column's number of levels, and ``keys`` the sorted ``joint_keys`` of the stored values.
    """

    columns: tuple[int, ...]
    sizes: tuple[int, ...]
    keys: np.ndarray
    values: np.ndarray
    fallback: Expression

    @classmethod
    def by_code(cls, column: int, values: np.ndarray, fallback: Expression | None = None) -> Lookup:
        """From a value per level, followed by that of an unseen level unless there is a ``fallback``."""
        values = values.astype(np.float32, copy=False)
        if fallback is None:
            values, fallback = values[:-1], Constant(float(values[-1]))
        return cls((column,), (len(values),), np.arange(len(values), dtype=np.int32), values, fallback)

    @property
    def is_complete(self) -> bool:
        """Whether it has every level of a single column, so that only unseen ones reach the fallback."""
        return self.sizes == (len(self.keys),)

    @property
    def codes(self) -> tuple[np.ndarray, ...]:
        """For each column, the code that goes with each value."""
        return np.unravel_index(self.keys.astype(np.intp), [size + 1 for size in self.sizes])

    def rising(self) -> tuple[list[list[int]], list[float]]:
        """Each column's codes, and the values, by rising value."""
        order = np.argsort(self.values, kind="stable")
        return [codes[order].tolist() for codes in self.codes], self.values[order].tolist()

    @cached_property
    def table(self) -> np.ndarray:
        return self._new_table()

    def _new_table(self) -> np.ndarray:
        """A value for every possible key, with ``default`` for those not stored."""
        table = np.full(self._n_possible, self.default, dtype=np.float32)
        table[self.keys] = self.values
        return table

    @property
    def _n_possible(self) -> int:
        return math.prod(size + 1 for size in self.sizes)

    @property
    def default(self) -> float:
        """The fallback if it is a constant, and else NaN."""
        return self.fallback.value if isinstance(self.fallback, Constant) else np.nan

    def evaluate(self, cells: Cells) -> np.ndarray:
        if len(self.columns) == 1:
            found = self.table.take(cells.codes[self.columns[0]])
        else:
            found = self._find(joint_keys([cells.codes[column] for column in self.columns], self.sizes))
        if not isinstance(self.fallback, Constant) and (absent := np.flatnonzero(np.isnan(found))).size:
            found[absent] = self.fallback.evaluate(cells.take(absent))
        return found

    def _find(self, keys: np.ndarray) -> np.ndarray:
        if self._n_possible <= _MOST_KEPT_KEYS:
            return self.table.take(keys)
        if self._n_possible <= _MOST_KEYS_PER_ROW * len(keys):
            return self._new_table().take(keys)
        found = np.full(len(keys), self.default, dtype=np.float32)
        if len(self.keys):
            place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            np.copyto(found, self.values.take(place), where=self.keys.take(place) == keys)
        return found


@dataclass(frozen=True, eq=False)
class WordSum:
    """The sum of ``values`` over the pieces of the row's own text, repeats counted. Anything but text has none."""

    column: int
    cut: Any  # a Cut
    values: dict[Any, float]

    @cached_property
    def pieces(self) -> dict[str, float]:
        """The values that can count: a piece is never empty."""
        return {piece: float(value) for piece, value in self.values.items() if piece}

    def values_of(self, pieces: Iterable[str]) -> list[float]:
        return list(map(self.pieces.get, pieces, repeat(0.0)))

    def evaluate(self, cells: Cells) -> np.ndarray:
        found = cells.values[self.column] if cells.values else None
        if found is None:
            return Constant(0.0).evaluate(cells)
        texts, cut = found.used_values(), cells.cut_texts.get((self.column, self.cut))
        if cut is None or cut.texts != texts:
            cut = cells.cut_texts[self.column, self.cut] = CutTexts.of(texts, self.cut)
        values = np.array(self.values_of(cut.pieces), dtype=float)
        sums = np.zeros(len(found.values), dtype=np.float32)
        sums[found.used()] = np.bincount(cut.owners, values[cut.places], len(texts))
        return sums.take(found.index)


@dataclass(frozen=True, eq=False)
class ItemSum(WordSum):
    """The same over the distinct items of the row's list, which needs no ``cut``. None stands for a missing list.

    Training rows come as codes alone, so during a fit ``training`` has the items by code.
    """

    training: MultiHot | None = None

    @cached_property
    def pieces(self) -> dict[str, float]:
        return {item: float(value) for item, value in self.values.items() if item is not None and value}

    @property
    def missing(self) -> float:
        return float(self.values.get(None, 0.0))

    def evaluate(self, cells: Cells) -> np.ndarray:
        found = cells.values[self.column] if cells.values else None
        if found is None:
            assert self.training
            found = self.training.take(cells.codes[self.column])
        return found.sums(self.values)


@dataclass(frozen=True, eq=False)
class Add:
    terms: tuple[Expression, ...]

    def evaluate(self, cells: Cells) -> np.ndarray:
        total = np.zeros(len(cells.codes[0]), dtype=np.float32)
        for term in self.terms:
            total += term.evaluate(cells)
        return total


@dataclass(frozen=True, eq=False)
class Compare:
    """1 where ``test(operand, threshold)`` holds, else 0. The test is ``np.greater_equal`` or ``np.equal``."""

    operand: Lookup
    test: np.ufunc
    threshold: float

    def evaluate(self, cells: Cells) -> np.ndarray:
        return self.test(self.operand.evaluate(cells), np.float32(self.threshold)).astype(np.float32)


Expression = Constant | Lookup | WordSum | Add | Compare


def walk(node: Expression) -> Iterator[Expression]:
    """The node and all that are inside it."""
    yield node
    match node:
        case Lookup(fallback=inner) | Compare(operand=inner):
            yield from walk(inner)
        case Add():
            for term in node.terms:
                yield from walk(term)


def all_pieces(sums: Iterable[WordSum]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(node.pieces for node in sums)))


def joint_keys(codes: Sequence[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
    """One number per combination of codes, with room for each column's unseen code."""
    keys = codes[0].astype(np.int64)
    for column, size in zip(codes[1:], sizes[1:], strict=True):
        keys *= size + 1
        keys += column
    return keys
