"""Credits a model's contributions, which are by output column, to the input columns. See docs/explain.md."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_polars_dataframe

from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.expressions import Add, Cells, Compare, Expression, Lookup, WordSum
from rainbow_search._input.table import Table

# A sum that is this share of its terms' root sum of squares is split half by the terms, and half by their sizes.
_CANCELLING = 0.1


class Contributions(NamedTuple):
    """``values`` run by class, row and output. One more column than there are ``outputs`` is the bias."""

    values: np.ndarray
    outputs: Sequence[Output]
    is_by_class: bool

    @property
    def has_bias(self) -> bool:
        return self.values.shape[2] > len(self.outputs)


def read_contributions(given: Any, encoding: Encoding, table: Table) -> Contributions:
    """From any library's layout. The model may also have read the columns that the fit had named, such as weights."""
    choices = [encoding.outputs, encoding.layout(table)] if table.aside else [encoding.outputs]
    is_listed = isinstance(given, list | tuple) and len(given) > 0 and np.ndim(given[0]) == 2
    values = np.stack([_array(each, choices) for each in given]) if is_listed else _array(given, choices)
    readings = [
        Contributions(layout, outputs, is_by_class=values.ndim == 3 or len(layout) > 1)
        for outputs in choices
        for layout in ([values] if is_listed else _layouts(values, len(outputs)))
        if layout.shape[1] == table.n_rows and layout.shape[2] - len(outputs) in (0, 1)
    ]
    if not readings:
        raise ValueError(
            f"contributions has shape {values.shape}, but X has {table.n_rows:,} rows and transform gives "
            f"{len(encoding.outputs):,} columns. Pass the model's contributions for transform(X), one for each row "
            "and output column."
        )
    if len(readings) > 1 and table.n_rows == 1:
        raise ValueError(
            f"Can't tell from one row whether contributions of shape {values.shape} end in a bias. Pass more rows, "
            "or a list with a table for each class, and leave out of X any column that the model didn't read."
        )
    # Where the shape fits twice, a bias shows by being the same in every row.
    with_bias = [each for each in readings if each.has_bias and (each.values[..., -1] == each.values[:, :1, -1]).all()]
    return (with_bias or sorted(readings, key=lambda each: each.has_bias))[0]


def _array(given: Any, choices: Sequence[Sequence[Output]]) -> np.ndarray:
    """A frame with the outputs' names may have them in any order."""
    given_names = set(given.columns) if is_pandas_dataframe(given) or is_polars_dataframe(given) else None
    for outputs in choices:
        names = [output.name for output in outputs]
        if given_names == set(names):
            given = given[names]
    if hasattr(given, "base_values"):  # a shap.Explanation
        given = given.values
    try:
        return np.asarray(given.toarray() if sp.issparse(given) else given, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"contributions must be an array or a table of numbers: {error}.") from error


def _layouts(values: np.ndarray, n_outputs: int) -> Iterator[np.ndarray]:
    """Each way to read the values by class, row and output."""
    if values.ndim == 3:
        if values.shape[1] == n_outputs:  # SHAP
            yield values.transpose(2, 0, 1)
        if values.shape[1:] != (n_outputs, n_outputs):  # XGBoost and CatBoost
            yield values.transpose(1, 0, 2)
    elif values.ndim == 2:
        n_classes, spare = divmod(values.shape[1], n_outputs + 1)
        if n_classes > 1 and not spare:  # LightGBM has them side by side
            yield values.reshape(len(values), n_classes, n_outputs + 1).transpose(1, 0, 2)
        else:
            yield values[None]


def by_input(encoding: Encoding, cells: Cells, contributions: Contributions) -> dict[Hashable, np.ndarray]:
    """For each input column, its contributions by class and row. The bias comes last."""
    values, outputs, _ = contributions
    names = dict.fromkeys([*encoding.names, *(output.source for output in outputs)])
    totals = {name: np.zeros(values.shape[:2]) for name in names}
    bias = "bias"
    while bias in totals:
        bias += "_"
    if contributions.has_bias:
        totals[bias] = values[..., -1].copy()

    # In time order an output may carry the overall level, which is no encoded column's own.
    readouts = encoding.learning.readouts if encoding.learning else {}
    trends = {encoding.mappings[place]: readout.trend for place, readout in readouts.items()}
    trend_takers = [name for name in (*encoding.learning.roles["time"], bias) if name in totals] if trends else []
    for place, output in enumerate(outputs):
        trend = trends.get(output.mapping, 0.0)
        if output.is_joint or (trend and trend_takers):
            for name, share in _shares(encoding, output, cells, trend, trend_takers[:1]).items():
                totals[name] += share * values[..., place]
        else:
            totals[output.source] += values[..., place]
    return totals


def _shares(
    encoding: Encoding, output: Output, cells: Cells, trend: float, trend_takers: list[Hashable]
) -> dict[Hashable, np.ndarray]:
    """Each input's share of an output in each row. They add up to 1.

    A share is the input's term over the sum of all terms, so one that pulls the other way gets the other sign. Where
    the terms cancel that would explode, so it gives way gradually to a split by the terms' sizes. So does a trend
    that nothing takes.
    """
    assert output.mapping and output.expression
    n_rows = len(cells.codes[0])
    terms = {encoding.levels[column].column: np.zeros(n_rows) for column in output.mapping.columns}
    for column, term in _terms(encoding, output.expression, cells):
        terms[encoding.levels[column].column] += np.nan_to_num(term)  # handle_unknown="nan" adds 0 or NaN
    total = sum(terms.values()) + trend
    for name in trend_takers:
        terms[name] = terms.get(name, 0.0) + np.full(n_rows, trend)
    stacked = np.array(list(terms.values()))
    stacked[:, ~stacked.any(axis=0)] = 1
    squares = (stacked**2).sum(axis=0)
    by_terms = stacked * total / (total**2 + _CANCELLING**2 * squares)
    shares = by_terms + (1 - by_terms.sum(axis=0)) * stacked**2 / squares
    return dict(zip(terms, shares, strict=True))


def _terms(encoding: Encoding, node: Expression, cells: Cells) -> Iterator[tuple[int, np.ndarray]]:
    """Columns and their parts of the node's value, less its mean. A contribution too is a step from the mean."""
    match node:
        case Add():
            for term in node.terms:
                yield from _terms(encoding, term, cells)
        case Compare():
            yield from _terms(encoding, node.operand, cells)
        case WordSum():
            yield node.column, node.evaluate(cells)
        case Lookup():
            yield from _lookup_terms(encoding, node, cells)


def _lookup_terms(encoding: Encoding, node: Lookup, cells: Cells) -> Iterator[tuple[int, np.ndarray]]:
    """Each column gets what its level says alone, and an equal part of what they say only together."""
    weights = np.ones(len(node.keys))
    if encoding.level_rows:
        for column, codes in zip(node.columns, node.codes, strict=True):
            weights *= encoding.level_rows[column][codes]
    mean = weights @ node.values / (weights.sum() or 1)
    together = node.evaluate(cells) - mean
    if len(node.columns) > 1:
        for column, codes, size in zip(node.columns, node.codes, node.sizes, strict=True):
            sums = np.bincount(codes, weights * (node.values - mean), size + 1)
            by_level = sums / np.bincount(codes, weights, size + 1).clip(min=1)
            alone = by_level.take(cells.codes[column])
            together = together - alone
            yield column, alone
    for column in node.columns:
        yield column, together / len(node.columns)
