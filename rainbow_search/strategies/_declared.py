from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rainbow_search._input.levels import Level, Levels, checked_order
from rainbow_search._input.matching import kinds_of
from rainbow_search._input.natural import natural_order
from rainbow_search._input.table import Table
from rainbow_search._training.sample import Sample
from rainbow_search.strategies._base import Strategy, built_in
from rainbow_search.strategies._natural import Ranking


@built_in(turn=5)
@dataclass(frozen=True)
class Declared(Strategy):
    """The orders that ordered Categoricals and Enums carry, beside those given in ``orders=``.

    Used alone, it gives a column without a declared order its natural one.

    Examples
    --------
    >>> import pandas as pd
    >>> from rainbow_search import RainbowSearch
    >>> X = pd.DataFrame({"size": pd.Categorical(["L", "S", "M"] * 20, ["S", "M", "L"], ordered=True)})
    >>> RainbowSearch(strategies=[Declared()]).fit(X, [3.5, 1.0, 2.0] * 20).orders_
    {'size': ['S', 'M', 'L']}
    """

    name = "declared"

    def recipes(self, sample: Sample) -> Sequence[Strategy]:
        return []

    def column_recipes(self, sample: Sample, column: int) -> Sequence[Strategy]:
        order = sample.dtype_order(column)
        return [DeclaredOrder.of(Levels(sample.name(column), sample.levels(column)), order)] if order else []


@dataclass(frozen=True)
class DeclaredOrder(Ranking):
    """One order of one column. When a plan is learnt on later rows, the levels that it lacks go to the middle."""

    order: tuple[Level, ...]
    name = "declared"
    n_listed = None  # how many of the levels the user listed; by default all but a closing None

    @classmethod
    def of(cls, known: Levels, order: Any) -> DeclaredOrder:
        if isinstance(order, str) and order == "natural":
            return cls.of(known, natural_order(known.values)).with_settings(n_listed=0)
        order = checked_order(known.column, order)
        known.declared_ranks(order)  # explains any level that the order omits
        if None in order:
            return cls(tuple(order)).with_settings(n_listed=len(order))
        return cls((*order, None))

    @property
    def listed(self) -> tuple[Level, ...]:
        """The levels that keep their place even without a row."""
        if self.n_listed is None and self.order[-1] is None:
            return self.order[:-1]
        return self.order[: self.n_listed]

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        rank_of = Levels(column, list(self.order)).keys
        return np.array([rank_of.get(level, len(self.order) // 2 - 0.5) for level in sample.levels(column)])


def with_levels(known: Levels, more: Iterable[Level]) -> Levels:
    """New levels come last, so that codes stay. One of another type can't occur, and would stop the exports."""
    new = [level for level in more if level not in known.keys]
    new = [level for level in new if not known.kinds or kinds_of([level]) <= known.kinds]
    return Levels(known.column, known.values + new) if new else known


def read_orders(orders: Any, table: Table) -> dict[Hashable, list[Any]]:
    """The ``orders`` argument as a list of orders for each column that it names."""
    if not isinstance(orders, dict | None):
        raise TypeError(f"orders must be a dict from a column to its list of levels, not {type(orders).__name__}.")
    by_name = {}
    for column, given in (orders or {}).items():
        is_several = isinstance(given, list | tuple) and len(given) > 0 and all(map(_is_order, given))
        by_name[table.resolve(column, "orders")] = list(given) if is_several else [given]
    return by_name


def _is_order(item: Any) -> bool:
    return hasattr(item, "__len__") and not isinstance(item, str | bytes)
