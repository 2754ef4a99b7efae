"""The fitted mapping that goes to production."""

import os
from typing import TYPE_CHECKING, Any, Self

from rainbow_search._encoding import storage
from rainbow_search._encoding.declared import DeclaredTransformer, rank_positions
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.mappings import Mapping, order_mapping
from rainbow_search._encoding.update import UpdatableTransformer


class RainbowEncoder(DeclaredTransformer, UpdatableTransformer):
    """Replace each level by its position in an order.

    A search's ``encoder_`` is one of these, already fitted. Used alone, it takes the orders that
    you declare, and the positions are 0, 1, 2 and so on.

    Parameters
    ----------
    orders : dict, optional
        For each column to encode, its levels in order, or ``"natural"``. By default the text,
        category and boolean columns (all columns if there are none) get their natural order.
        Missing is the last level, unless the order lists ``None``.
    handle_unknown : {"neutral", "nan", "error"}, default "neutral"
        An unseen level gets a position of its own in the middle, gives NaN, or is refused.
    """

    def __init__(self, orders: Any = None, *, handle_unknown: str = "neutral") -> None:
        self.orders = orders
        self.handle_unknown = handle_unknown

    def _mapping(self, column: int, n_levels: int) -> Mapping:
        return order_mapping(column, rank_positions(n_levels))

    @classmethod
    def _from_encoding(cls, encoding: Encoding) -> Self:
        encoder = cls(handle_unknown=encoding.handle_unknown)
        encoder._adopt(encoding)
        encoder.orders = encoder.orders_
        return encoder

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the encoder as JSON. The file appears whole or not at all."""
        storage.save(self._fitted(), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what ``save`` wrote. No code in the file is run."""
        return cls._from_encoding(storage.load(path))

    if TYPE_CHECKING:  # each file in _exports adds its method

        def __getattr__(self, name: str) -> Any: ...
