"""The expressions that make a block of output columns, and the usual ways to build them.

Arrays indexed by code have one entry more than there are levels: the last is for an unseen level.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from rainbow_search._encoding.expressions import Add, Cells, Compare, Constant, Expression, Lookup, walk

# The first release's pickles name these classes. version_1.py makes mappings of their fields.
OrderMap = RankHotMap = OneHotMap = PairMap = SimpleNamespace


@dataclass(frozen=True, eq=False)
class Indicators(Sequence[Compare]):
    """A comparison per threshold, made on demand: there can be a great many, and they share their operand."""

    operand: Lookup
    test: np.ufunc
    thresholds: np.ndarray

    def __len__(self) -> int:
        return len(self.thresholds)

    def __getitem__(self, place: Any) -> Any:
        return Compare(self.operand, self.test, float(self.thresholds[place]))


@dataclass(frozen=True, eq=False)
class Mapping:
    """An expression per output column, over the categorical ``columns``. ``form`` is the word that names them."""

    columns: tuple[int, ...]
    expressions: Sequence[Expression]
    form: str

    @property
    def width(self) -> int:
        return len(self.expressions)

    @property
    def operand(self) -> Any:
        """The expression that indicators compare, or else the first. For an order it is a look-up."""
        return self.expressions.operand if isinstance(self.expressions, Indicators) else self.expressions[0]

    @cached_property
    def positions(self) -> np.ndarray | None:
        """By level code, for a look-up of one column. The last is that of an unseen level with no known word."""
        if self.form == "one_hot":
            return None
        return self.operand.evaluate(Cells([np.arange(self.operand.sizes[0] + 1)] * (self.columns[0] + 1)))

    def nodes(self) -> Iterator[Expression]:
        """Every node, but for the comparisons of indicators."""
        for root in [self.operand] if isinstance(self.expressions, Indicators) else self.expressions:
            yield from walk(root)

    def order(self) -> np.ndarray:
        """Level codes by rising position, for one column."""
        return self.operand.keys[np.argsort(self.operand.values, kind="stable")].astype(np.intp)

    def first_levels(self) -> np.ndarray:
        """The code of the lowest level that each indicator adds, or -1 if its levels were forgotten."""
        assert isinstance(self.expressions, Indicators)
        starts = np.searchsorted(np.sort(self.operand.values), np.append(self.expressions.thresholds, np.inf))
        return np.where(np.diff(starts) > 0, np.append(self.order(), -1)[starts[:-1]], -1)

    @property
    def has_unnamed_indicators(self) -> bool:
        return isinstance(self.expressions, Indicators) and -1 in self.first_levels()

    def write(self, cells: Cells, out: np.ndarray) -> None:
        if isinstance(self.expressions, Indicators):
            self.expressions.test(self.operand.evaluate(cells), self.expressions.thresholds[:, None], out=out.T)
        else:
            for place, expression in enumerate(self.expressions):
                out[:, place] = expression.evaluate(cells)


def order_mapping(column: int, positions: np.ndarray) -> Mapping:
    return Mapping((column,), (Lookup.by_code(column, positions),), "order")


def rank_hot_mapping(column: int, positions: np.ndarray, thresholds: np.ndarray) -> Mapping:
    """A column per threshold: 1 where the level's position is at least that."""
    indicators = Indicators(Lookup.by_code(column, positions), np.greater_equal, thresholds.astype(np.float32))
    return Mapping((column,), indicators, "rank_hot")


def one_hot_mapping(column: int, codes: np.ndarray, n_levels: int) -> Mapping:
    """A column per level in ``codes``. Any other level is all zeros."""
    places = np.argsort(codes, kind="stable")
    lookup = Lookup((column,), (n_levels,), codes[places], places.astype(np.float32), Constant(-1.0))
    return Mapping((column,), Indicators(lookup, np.equal, np.arange(len(codes), dtype=np.float32)), "one_hot")


def pair_mapping(columns: Sequence[int], keys: np.ndarray, positions: np.ndarray, parts: Sequence[Any]) -> Mapping:
    """A combination that is not among ``keys`` (sorted, from ``joint_keys``) gets the sum of its ``parts``."""
    fallback = Add(tuple(map(Lookup.by_code, columns, parts)))
    lookup = Lookup(tuple(columns), tuple(len(p) - 1 for p in parts), keys, positions.astype(np.float32), fallback)
    return Mapping(lookup.columns, (lookup,), "pair")


def blocks(mappings: Sequence[Mapping], out: np.ndarray) -> list[np.ndarray]:
    """Each mapping's own columns of ``out``, as views."""
    views, start = [], 0
    for mapping in mappings:
        views.append(out[:, start : start + mapping.width])
        start += mapping.width
    return views
