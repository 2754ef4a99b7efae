"""Rank-hot (thermometer) coding of declared or natural orders."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.mappings import Mapping, rank_hot_mapping
from rainbow_search._estimators.declared import DeclaredTransformer, rank_positions
from rainbow_search._input.columns import to_numbers
from rainbow_search._input.levels import Levels, listing
from rainbow_search._input.natural import is_scale
from rainbow_search._input.table import Table
from rainbow_search._limits import MAX_INDICATOR_CELLS
from rainbow_search._messages import Argument, Message, warn


class RankHotEncoder(DeclaredTransformer):
    """Turn K ordered levels into K - 1 columns, each 1 if the row has at least that level.

    Parameters
    ----------
    orders : dict, optional
        For each column to encode, its levels from lowest to highest, or ``"natural"``. By default
        the text, category and boolean columns (all columns if there are none) get their natural order.
        A warning says where that is only the alphabet. Missing is the highest level, unless the order lists ``None``.
    sparse_output : bool, default False
        Return a CSR matrix.
    handle_unknown : {"neutral", "nan", "error"}, default "neutral"
        An unseen level is coded as the middle level (the lower one of two), gives NaN, or is refused.

    Examples
    --------
    >>> RankHotEncoder({0: ["S", "M", "L"]}).fit_transform([["M"], ["S"], ["L"]]).tolist()
    [[1.0, 0.0], [0.0, 0.0], [1.0, 1.0]]
    """

    def __init__(self, orders: Any = None, *, sparse_output: bool = False, handle_unknown: str = "neutral") -> None:
        self.orders = orders
        self.sparse_output = sparse_output
        self.handle_unknown = handle_unknown

    def _mapping(self, column: int, n_levels: int) -> Mapping:
        return rank_hot_mapping(column, rank_positions(n_levels), np.arange(1, n_levels))

    def _natural_order(self, seen: Levels) -> list[Any]:
        order = super()._natural_order(seen)
        if len(set(order) - {None}) > 2 and not is_scale(order):  # two levels give one step in either order
            cause = f"Column {seen.column!r} is on no known scale, so the alphabet orders it: {listing(order)}. "
            warn(Message(cause, "If its levels have an order, list them in ", Argument("orders"), "."))
        return order

    def _encode(self, encoding: Encoding, table: Table, cells: Cells) -> Any:
        if not self.sparse_output:
            return super()._encode(encoding, table, cells)
        parts = {}
        for column, levels in enumerate(encoding.levels):
            mapping = encoding.first_mapping(column)
            ranks, fills = mapping.operand.table.astype(np.int64), np.ones(len(levels) + 1, dtype=np.float32)
            if encoding.handle_unknown == "nan":
                ranks[-1], fills[-1] = mapping.width, np.nan
            ranks, fills = ranks.take(cells.codes[column]), fills.take(cells.codes[column])
            if ranks.sum() > MAX_INDICATOR_CELLS:
                raise ValueError(
                    f"Column {levels.column!r} would store {ranks.sum():,} ones; the limit is "
                    f"{MAX_INDICATOR_CELLS:,}. Pool its levels, or transform fewer rows at a time."
                )
            parts[levels.column] = _thermometers(ranks, fills, mapping.width)
        return sp.hstack([parts[name] if name in parts else _passed(table, name) for name in encoding.names], "csr")


def _thermometers(ranks: np.ndarray, fills: np.ndarray, width: int) -> sp.csr_matrix:
    starts = np.append(0, np.cumsum(ranks))
    indices = np.arange(starts[-1]) - np.repeat(starts[:-1], ranks)
    return sp.csr_matrix((np.repeat(fills, ranks), indices, starts), shape=(len(ranks), width))


def _passed(table: Table, name: Any) -> sp.csr_matrix:
    numbers = to_numbers(table.column(name))
    if numbers is None:
        raise TypeError(
            f"Column {name!r} is not numeric, so a sparse matrix can't hold it. Add it to orders, or drop it."
        )
    return sp.csr_matrix(numbers[:, None])
