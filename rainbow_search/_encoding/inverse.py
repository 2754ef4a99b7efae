"""From encoded columns back to levels."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy.sparse as sp

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._input.columns import to_numbers
from rainbow_search._input.table import Table


def invert(encoding: Encoding, X: Any, owner: str) -> Any:
    if encoding.list_columns:
        name = encoding.levels[encoding.list_columns[0]].column
        raise TypeError(f"Column {name!r} holds lists, and a sum over items can't be inverted. Keep the input table.")
    table = Table(X.toarray() if sp.issparse(X) else X)
    names = [output.name for output in encoding.outputs]
    table.align(names, encoding.has_names and table.has_names, owner, warn=False)
    restored = {output.source: table.column(output.name) for output in encoding.outputs if not output.mapping}
    for column, levels in enumerate(encoding.levels):
        mapping = encoding.first_mapping(column)
        parts = [to_numbers(table.column(output.name)) for output in encoding.outputs if output.mapping is mapping]
        if any(part is None for part in parts):
            raise TypeError(f"The output for column {levels.column!r} is not numeric. Pass what transform returned.")
        numbers = np.array(parts, dtype=np.float32).reshape(len(parts), table.n_rows)
        values = np.fromiter([*levels.values, None], dtype=object)
        codes, known = np.full(table.n_rows, -1), ~np.isnan(numbers).any(axis=0)
        codes[known] = _codes(mapping, numbers[:, known], levels.column)
        restored[levels.column] = values[codes]
    return table.rebuild(
        [(name, restored[name]) for name in encoding.names], np.empty((table.n_rows, 0)), keep_types=True
    )


def _codes(mapping: Mapping, numbers: np.ndarray, column: Hashable) -> np.ndarray:
    """Level codes, with -1 or the last code for unseen. Pooled rank-hot levels give the first of their pool."""
    positions = mapping.positions
    if positions is None:
        return np.where(numbers.any(axis=0), mapping.first_levels()[numbers.argmax(axis=0)], -1)
    if mapping.form == "rank_hot":
        return np.append(mapping.order()[0], mapping.first_levels())[(numbers > 0.5).sum(axis=0)]
    order = np.argsort(positions)
    codes = order[np.searchsorted(positions[order], numbers[0]).clip(max=len(order) - 1)]
    if strays := np.count_nonzero(positions[codes] != numbers[0]):
        raise ValueError(
            f"Column {column!r} has {strays:,} values that are no level's position. Pass the output of "
            "transform; that of fit_transform is cross-fitted and can't be inverted."
        )
    return codes
