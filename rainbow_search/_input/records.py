"""Tables without a frame library: a list of records, a dict of columns, one record, or a structured array."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from rainbow_search._input.columns import as_column


@dataclass(frozen=True)
class NamedColumns:
    columns: list[Hashable]
    values: list[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values[0]) if self.values else 0, len(self.columns)

    @staticmethod
    def can_read(X: Any) -> bool:
        if isinstance(X, list | tuple):
            return all(isinstance(row, Mapping) for row in X)
        return isinstance(X, Mapping) or (isinstance(X, np.ndarray) and X.dtype.names is not None)

    @classmethod
    def read(cls, X: Any) -> NamedColumns:
        """A key that only some records have is missing in the others."""
        if isinstance(X, np.ndarray):
            X = {name: X[name] for name in X.dtype.names or ()}
        elif not isinstance(X, Mapping):
            X = _transposed(X)
        elif X and all(isinstance(column, Mapping) for column in X.values()):  # each from row label to value
            labels = dict.fromkeys(chain.from_iterable(X.values()))
            X = {name: [column.get(label) for label in labels] for name, column in X.items()}
        elif any(isinstance(value, str | bytes) or not isinstance(value, Iterable) for value in X.values()):
            X = _transposed([X])
        table = cls(list(X), [_column(name, values) for name, values in X.items()])
        for name, column in zip(table.columns, table.values, strict=True):
            if len(column) != table.shape[0]:
                raise ValueError(
                    f"Column {name!r} has {len(column):,} values and column {table.columns[0]!r} has "
                    f"{table.shape[0]:,}. Give every column one value per row."
                )
        return table


def _transposed(records: Any) -> dict[Hashable, list[Any]]:
    return {name: [record.get(name) for record in records] for name in dict.fromkeys(chain.from_iterable(records))}


def _column(name: Hashable, values: Any) -> Any:
    """A list keeps its objects: NumPy would make floats of large integers, and a matrix of lists."""
    if isinstance(values, list | tuple | range):
        return np.fromiter(values, object, len(values))
    return as_column(values, f"Column {name!r}")
