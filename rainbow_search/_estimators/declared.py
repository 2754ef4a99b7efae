"""What the encoders share that take their orders from the user."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from rainbow_search._encoding.encoding import HANDLE_UNKNOWN, Encoding
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._estimators.base import LevelTransformer
from rainbow_search._estimators.fitted import check_choice, training_table
from rainbow_search._input.columns import declared_order
from rainbow_search._input.levels import Levels, checked_order
from rainbow_search._input.natural import natural_order
from rainbow_search._input.table import Table


class DeclaredTransformer(LevelTransformer):
    orders: Any

    def _mapping(self, column: int, n_levels: int) -> Mapping:
        raise NotImplementedError

    def _natural_order(self, seen: Levels) -> list[Any]:
        return natural_order(seen.values)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the orders against the table.

        Parameters
        ----------
        X : table
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> from rainbow_search import RainbowEncoder
        >>> RainbowEncoder().fit([["Mar"], ["Jan"], ["Feb"]]).orders_
        {0: ['Jan', 'Feb', 'Mar']}
        """
        self._reset()
        check_choice("handle_unknown", self.handle_unknown, HANDLE_UNKNOWN)
        table = training_table(X)
        levels, level_rows = [], []
        for name, order in _orders_by_name(table, self.orders).items():
            found = table.factorize(name)
            seen = Levels.learn(name, found)
            if isinstance(order, str) and order == "natural":
                order = declared_order(table.column(name)) or self._natural_order(seen)
            levels.append(_levels_in_order(seen, order))
            level_rows.append(np.bincount(levels[-1].codes(found), minlength=len(levels[-1])))
        mappings = [self._mapping(column, len(each)) for column, each in enumerate(levels)]
        blank = table.blank_names([each.column for each in levels]) if self.orders is None else ()
        head = table.names, table.has_names
        self._adopt(Encoding(*head, levels, mappings, self.handle_unknown, level_rows=level_rows, blank_columns=blank))
        return self


def _orders_by_name(table: Table, orders: Any) -> dict[Hashable, Any]:
    """The columns to encode, in table order."""
    if orders is None:
        orders = dict.fromkeys(table.categorical_names() or table.names, "natural")
    if not isinstance(orders, dict):
        raise TypeError(f"orders must be a dict from a column to its list of levels, not {type(orders).__name__}.")
    by_name = {table.resolve(column, "orders"): order for column, order in orders.items()}
    table.warn_of_lists(by_name)
    return {name: by_name[name] for name in table.names if name in by_name}


def _levels_in_order(seen: Levels, order: Any) -> Levels:
    values = checked_order(seen.column, order)
    seen.declared_ranks(values)  # explains any level that the order omits
    if None in seen.code_of and None not in values:
        values.append(None)
    return Levels(seen.column, values)


def rank_positions(n_levels: int) -> np.ndarray:
    """Ranks from 0, and for an unseen level the half rank at or just above the middle."""
    return np.append(np.arange(n_levels), (n_levels - 1) // 2 + 0.5).astype(np.float32)
