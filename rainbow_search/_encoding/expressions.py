"""The nodes that every mapping is made of, and their values on rows in memory.

Columns are indexes into the encoder's categorical columns. Values are float32. Whoever builds a sum
puts its terms on one binary grid, so that it is exact in any order and precision, in every export.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rainbow_search._input.levels import Factorized


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows to encode: each column's level codes, and its own ``values``, which tell unseen levels apart.

    An unseen level's code is the column's number of levels. Rows without one need no ``values``.
    """

    codes: Sequence[np.ndarray]
    values: Sequence[Factorized | None] | None = None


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

    @cached_property
    def table(self) -> np.ndarray:
        """A value for every possible key: NaN where it takes evaluating the fallback."""
        default = self.fallback.value if isinstance(self.fallback, Constant) else np.nan
        table = np.full(math.prod(size + 1 for size in self.sizes), default, dtype=np.float32)
        table[self.keys] = self.values
        return table

    def rising(self) -> tuple[list[list[int]], list[float]]:
        """Each column's codes, and the values, by rising value."""
        order = np.argsort(self.values, kind="stable")
        codes = np.unravel_index(self.keys[order], [size + 1 for size in self.sizes])
        return [own.tolist() for own in codes], self.values[order].tolist()

    def evaluate(self, cells: Cells) -> np.ndarray:
        if len(self.columns) == 1:
            found = self.table.take(cells.codes[self.columns[0]])
            if isinstance(self.fallback, Constant) or not (absent := np.isnan(found)).any():
                return found
            return np.where(absent, self.fallback.evaluate(cells), found)
        keys = joint_keys([cells.codes[column] for column in self.columns], self.sizes)
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[place] == keys, self.values[place], self.fallback.evaluate(cells))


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

    operand: Expression
    test: np.ufunc
    threshold: float

    def evaluate(self, cells: Cells) -> np.ndarray:
        return self.test(self.operand.evaluate(cells), np.float32(self.threshold)).astype(np.float32)


Expression = Constant | Lookup | Add | Compare


def joint_keys(codes: Sequence[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
    """One number per combination of codes, with room for each column's unseen code."""
    keys = codes[0].astype(np.int64)
    for column, size in zip(codes[1:], sizes[1:], strict=True):
        keys = keys * (size + 1) + column
    return keys
