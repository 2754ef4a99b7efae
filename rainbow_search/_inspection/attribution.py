"""Credits a model's contributions, which are by output column, to the input columns. See docs/explain.md."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_pandas_series, is_polars_dataframe, is_pyarrow_table

from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.expressions import Add, Cells, Compare, Expression, Lookup, WordSum
from rainbow_search._input.levels import listing
from rainbow_search._input.table import Table

# A sum that is this share of its terms' root sum of squares is split half by the terms, and half by their sizes.
_CANCELLING = 0.1
_ROUNDING = 1e-4  # of the largest value; boosters compute in 32 bits
_BIAS_WORDS = "bias|intercept|base|baseline|expected|const|constant"
_QUALIFIERS = r"shap|model|contrib|contribution|term|values?|score|margin|[\W_]"
# The whole name must fit, or a model's input such as "base_price" would pass for the bias.
_BIAS_NAME = re.compile(rf"({_QUALIFIERS})*({_BIAS_WORDS})({_QUALIFIERS})*|\d+", re.IGNORECASE)


class Contributions(NamedTuple):
    """``values`` run by class, row and output. One more column than there are ``outputs`` is the bias."""

    values: np.ndarray
    outputs: Sequence[Output]
    is_by_class: bool


def read_contributions(given: Any, encoding: Encoding, table: Table, targets: Sequence[Hashable]) -> Contributions:
    """From any library's layout: by name if there are names, and else by the one reading that fits the shape."""
    if isinstance(given, list | tuple) and len(given) > 0 and len(np.shape(given[0])) == 2:
        classes = [read_contributions(each, encoding, table, targets) for each in given]
        if len({(each.values.shape, *(output.name for output in each.outputs)) for each in classes}) > 1:
            raise ValueError("The tables in contributions differ in their columns. Pass one for each class.")
        return Contributions(np.concatenate([each.values for each in classes]), classes[0].outputs, is_by_class=True)

    if table.is_pandas and is_pandas_dataframe(given):
        _check_row_order(given.index, table.data.index)
    values, names, base_values = _unpacked(given)
    shape = values.shape
    if table.n_rows == 1 and (values.ndim == 1 or shape[:1] != (1,)):
        values = values[None]
    if _are_interactions(values):
        raise ValueError("contributions holds interaction values. Sum them over the last axis, or pass SHAP values.")

    if (named := _by_name(names, encoding, table)) is not None:
        values, choices = values[:, list(named)], [[output for output in named.values() if output]]
    else:
        choices = _model_inputs(encoding, table, targets)
    readings = [
        Contributions(layout, outputs, is_by_class=values.ndim == 3 or len(layout) > 1)
        for outputs in choices
        for layout in _layouts(values, len(outputs), is_explanation=base_values is not None)
        if layout.shape[1] == table.n_rows and layout.shape[2] - len(outputs) in (0, 1)
    ]
    if not readings:
        raise ValueError(
            f"contributions has shape {shape}, but X has {table.n_rows:,} rows and transform gives "
            f"{len(encoding.outputs):,} columns. Pass the model's contributions for transform(X), one for each row "
            "and output column, and no interaction values."
        )
    if len(readings) > 1:
        fix = "a list with a table for each class"
        if len({tuple(output.name for output in each.outputs) for each in readings}) > 1:
            fix = f"a frame with the model's column names, or drop from X those of {listing(table.aside)} that it lacks"
        raise ValueError(f"contributions of shape {shape} can be read in two ways. Pass a shap.Explanation, or {fix}.")
    return readings[0] if base_values is None else _with_bias(readings[0], base_values)


def _check_row_order(index: Any, index_of_x: Any) -> None:
    """Rows are matched by position. An index of 0, 1, 2 and so on is pandas' default, and says nothing."""
    is_default = np.array_equal(index, np.arange(len(index)))
    if not is_default and not index.equals(index_of_x) and set(index) == set(index_of_x):
        raise ValueError("By its index, contributions has the rows of X in another order. Reindex it by X.index.")


def _unpacked(given: Any) -> tuple[np.ndarray, list[str], Any]:
    """The values, their columns' names, and the base values of a ``shap.Explanation``."""
    names = base_values = None
    if is_pandas_dataframe(given) or is_polars_dataframe(given):
        names = given.columns
    elif is_pyarrow_table(given):
        names = given.column_names
    elif is_pandas_series(given):  # one row
        names = given.index
    elif hasattr(given, "base_values"):
        given, names, base_values = given.values, getattr(given, "feature_names", None), given.base_values
    try:
        values = np.asarray(given.toarray() if sp.issparse(given) else given, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"contributions must be an array or a table of numbers: {error}.") from error
    return values, [] if names is None else list(map(str, names)), base_values


def _are_interactions(values: np.ndarray) -> bool:
    """They have three dimensions, as classes do, but each row's matrix is symmetric."""
    if values.ndim != 3 or not 1 < values.shape[1] == values.shape[2] or not values.any():
        return False
    return np.allclose(values, values.swapaxes(1, 2), atol=_ROUNDING * np.abs(values).max())


def _by_name(names: list[str], encoding: Encoding, table: Table) -> dict[int, Output | None] | None:
    """The output that each of the named columns stands for, in the order of ``transform``. The bias is None, and last.

    Returns None if the names are mere numbers, so that the columns must be matched by position.
    """
    place_of = {name: place for place, name in reversed(list(enumerate(names)))}  # of two "bias", the input is first
    found: dict[int, Output | None] = {}
    absent = []
    for output in encoding.layout(table):
        name = str(output.name)
        place = place_of.get(name, place_of.get(name.replace(" ", "_")))  # as LightGBM spells it
        if place is not None and place not in found:
            found[place] = output
        elif output.source not in table.aside:
            absent.append(name)
    others = [place for place in range(len(names)) if place not in found]
    bias = [place for place in others if _BIAS_NAME.fullmatch(names[place])][-1:]
    unknown = [names[place] for place in others if place not in bias]
    if not absent and not unknown:
        return found | dict.fromkeys(bias)
    are_numbered = all(name.endswith(str(place)) or [place] == bias for place, name in enumerate(names))
    if are_numbered and all(names[place].isdigit() for place in found):  # such as 0, 1 or "Feature 0", "Feature 1"
        return None
    raise ValueError(
        f"The names in contributions are not those of transform(X). Absent: {listing(absent) or 'none'}. Unknown: "
        f"{listing(unknown) or 'none'}. Use those names and 'bias', or pass an array in the order of transform(X)."
    )


def _model_inputs(encoding: Encoding, table: Table, targets: Sequence[Hashable]) -> list[list[Output]]:
    """Each set of columns that a model may have read: the outputs, and any of the time, weights and groups in X."""
    targets = [*targets, *(encoding.learning.roles["y"] if encoding.learning else ())]
    optional = [name for name in table.aside if name not in targets]
    layout = [output for output in encoding.layout(table) if output.source not in targets]
    left_out = (names for size in range(len(optional) + 1) for names in combinations(optional, size))
    return [[output for output in layout if output.source not in names] for names in left_out]


def _layouts(values: np.ndarray, n_outputs: int, is_explanation: bool) -> Iterator[np.ndarray]:
    """Each way to read the values by class, row and output."""
    if is_explanation and values.shape[1:2] != (n_outputs,):
        return
    if values.ndim == 3:
        if values.shape[1] == n_outputs:  # SHAP
            yield values.transpose(2, 0, 1)
        if values.shape[1:] != (n_outputs, n_outputs) and not is_explanation:  # XGBoost and CatBoost
            yield values.transpose(1, 0, 2)
    elif values.ndim == 2:
        n_classes, spare = divmod(values.shape[1], n_outputs + 1)
        if n_classes > 1 and not spare:  # LightGBM has them side by side
            yield values.reshape(len(values), n_classes, n_outputs + 1).transpose(1, 0, 2)
        else:
            yield values[None]


def _with_bias(contributions: Contributions, base_values: Any) -> Contributions:
    """SHAP has one base value in all, or one for each class, or one for each row and class."""
    n_classes, n_rows, _ = contributions.values.shape
    by_row = np.reshape(base_values, (-1, min(n_classes, np.size(base_values))))
    bias = np.broadcast_to(by_row, (n_rows, n_classes)).T
    return contributions._replace(values=np.dstack([contributions.values, bias]))


def by_input(encoding: Encoding, cells: Cells, contributions: Contributions) -> dict[Hashable, np.ndarray]:
    """For each input column, its contributions by class and row. The bias comes last."""
    values, outputs, _ = contributions
    names = dict.fromkeys([*encoding.names, *(output.source for output in outputs)])
    totals = {name: np.zeros(values.shape[:2]) for name in names}
    bias = "bias"
    while bias in totals:
        bias += "_"
    if values.shape[2] > len(outputs):
        totals[bias] = values[..., -1].copy()

    # In time order an output may carry the overall level, which is no encoded column's own.
    readouts = encoding.learning.readouts if encoding.learning else {}
    trends = {encoding.mappings[place]: readout.trend for place, readout in readouts.items()}
    trend_to = [name for name in (*encoding.learning.roles["time"], bias) if name in totals][:1] if trends else []
    for place, output in enumerate(outputs):
        trend = trends.get(output.mapping, 0.0)
        if output.is_joint or (trend and trend_to):
            for name, share in _shares(encoding, output, cells, trend, trend_to).items():
                totals[name] += share * values[..., place]
        else:
            totals[output.source] += values[..., place]
    return totals


def _shares(
    encoding: Encoding, output: Output, cells: Cells, trend: float, trend_to: list[Hashable]
) -> dict[Hashable, np.ndarray]:
    """Each input's share of an output in each row. They add up to 1.

    A share is the input's term over the sum of all terms, so one that pulls the other way gets the other sign. Where
    the terms cancel that would explode, so it gives way gradually to a split by the terms' sizes. The trend is a term
    of the column in ``trend_to``. If that is empty, the trend too is split by the terms' sizes.
    """
    assert output.mapping and output.expression
    n_rows = len(cells.codes[0])
    terms = {encoding.levels[column].column: np.zeros(n_rows) for column in output.mapping.columns}
    for column, term in _terms(encoding, output.expression, cells):
        terms[encoding.levels[column].column] += np.nan_to_num(term)  # handle_unknown="nan" adds 0 or NaN
    total = sum(terms.values()) + trend
    for name in trend_to:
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
