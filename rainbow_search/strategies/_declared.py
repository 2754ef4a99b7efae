from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rainbow_search._input.columns import declared_order
from rainbow_search._input.levels import Levels
from rainbow_search._input.natural import natural_order
from rainbow_search._input.sample import Sample
from rainbow_search._input.table import Table
from rainbow_search.strategies._base import Strategy
from rainbow_search.strategies._natural import Natural


@dataclass(frozen=True)
class Declared(Natural):
    """The orders given in ``orders=``, and those that ordered Categoricals and Enums carry.

    Used alone, it gives a column without a declared order its natural one.
    """

    name = "declared"

    def recipes(self, sample: Sample) -> Sequence[Strategy]:
        return []  # they differ by column, so the search gets them from declared_recipes


class DeclaredOrder(Declared):
    """One declared order of one column."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, ranks: np.ndarray, number: int) -> None:
        self._ranks, self._number = ranks, number

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return self._ranks

    @property
    def _label(self) -> str:
        return "declared" if self._number == 1 else f"declared ({self._number})"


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


def declared_recipes(
    given: dict[Hashable, list[Any]], table: Table, levels: Sequence[Levels], strategies: Sequence[Strategy]
) -> dict[int, list[DeclaredOrder]]:
    recipes, takes_dtypes = {}, Declared() in strategies
    for column, known in enumerate(levels):
        carried = declared_order(table.column(known.column)) if takes_dtypes else None
        orders = [*given.get(known.column, []), *([carried] if carried else [])]
        orders = [natural_order(known.values) if isinstance(o, str) and o == "natural" else o for o in orders]
        if orders:
            recipes[column] = [DeclaredOrder(known.declared_ranks(order), n) for n, order in enumerate(orders, 1)]
    return recipes
