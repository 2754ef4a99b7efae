"""An encoding as polars expressions."""

from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import polars.selectors as cs

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, ItemSum, Lookup, WordSum
from rainbow_search._exports.cuttings import cuttings
from rainbow_search._input.levels import Levels

_TEXT = cs.by_dtype(pl.String, pl.Categorical, pl.Enum)
_WITHIN_INT64 = cs.by_dtype(pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
# For each kind of level, the columns that can hold it, and the type in which they are compared. The first fit counts.
_COMPARED_AS: dict[str, list[tuple[Any, Any]]] = {
    "text": [(_TEXT, nw.String())],
    "number": [(cs.float(), nw.Float64()), (_WITHIN_INT64, nw.Int64()), (cs.numeric(), Decimal)],
    "bytes": [(cs.binary(), nw.Binary())],
    "date": [(cs.date(), nw.Date())],
    "time": [(cs.time(), nw.Time())],
    "timedelta": [(cs.duration(), nw.Duration("us"))],
    "datetime": [(cs.datetime(time_zone=None), nw.Datetime("us"))],
    "zoned datetime": [(cs.datetime(time_zone="*"), nw.Datetime("us", "UTC"))],
}
_TRAILING_ZEROS = r"(\.\d*[1-9])0+$|\.0+$"


def expressions(encoding: Encoding) -> list[pl.Expr]:
    encoding.check_one_type("polars")
    inputs = {name: _selector(text) for name, text in encoding.text_names.items()}
    codes = [_codes(inputs[levels.column], levels) for levels in encoding.levels]
    cutting_of = cuttings(encoding)

    def render(node: Expression) -> pl.Expr:
        match node:
            case Constant():
                return pl.lit(node.value, pl.Float32)
            case Add():
                return pl.sum_horizontal(pl.lit(0, pl.Float32), *map(render, node.terms))
            case Compare():
                test = pl.Expr.eq if node.test is np.equal else pl.Expr.ge
                return test(render(node.operand), pl.lit(node.threshold, pl.Float32)).cast(pl.Float32)
            case ItemSum():
                items = inputs[encoding.levels[node.column].column].cast(pl.List(pl.String)).list.unique()
                return _sum_over(items, node).fill_null(node.missing)
            case WordSum() if node.pieces:
                levels = encoding.levels[node.column]
                text = pl.coalesce((inputs[levels.column] & _TEXT).cast(pl.String), pl.lit(""))
                if cutting_of[node].known:
                    text = pl.when(codes[node.column] == len(levels)).then(text)
                return _word_sum(node, text)
            case Lookup():
                key = codes[node.columns[0]]
                for column, size in zip(node.columns[1:], node.sizes[1:], strict=True):
                    key = key * (size + 1) + codes[column]
                fallback = render(node.fallback)
                return key.replace_strict(node.keys, node.values, default=fallback, return_dtype=pl.Float32)
        return render(Constant(0))

    return [(render(o.expression) if o.expression else inputs[o.source]).alias(str(o.name)) for o in encoding.outputs]


def _selector(name: str) -> Any:
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return cs.matches(f"^{pl.escape_regex(name)}$") if is_pattern else cs.by_name(name)


def _word_sum(node: WordSum, text: pl.Expr) -> pl.Expr:
    pieces = pl.concat_list(text.str.slice(start).str.extract_all(pattern) for start, pattern in node.cut.patterns())
    return _sum_over(pieces, node).fill_null(0)


def _sum_over(pieces: pl.Expr, node: WordSum) -> pl.Expr:
    value = pl.element().replace_strict(node.pieces or {"": 0.0}, default=0, return_dtype=pl.Float32)
    return pieces.list.eval(value).list.sum()


def _codes(column: Any, levels: Levels) -> pl.Expr:
    """An expression can't ask for its column's type. So each type has a branch, and polars drops all but one."""
    if not levels.kinds <= set(_COMPARED_AS):
        raise TypeError(f"Column {levels.column!r} has levels that polars can't match. Convert them to text and refit.")
    unseen, branches = len(levels), []
    for kind in levels.kinds:
        for types, dtype in _COMPARED_AS[kind]:
            values, known, codes = _comparable(column & types, levels, dtype)
            branches.append(values.replace_strict(known, codes, default=unseen, return_dtype=pl.Int64))
            column = column - types
    # A column of any other type must be blank. The failed cast of a text is the one error that an expression can raise.
    outcomes = {True: str(levels.code_of.get(None, unseen)), False: str(unseen)}
    if levels.kinds:
        outcomes[False] = f"{levels.column!r} must be {' '.join(levels.kinds)}, as at fit"
    for values in (column & cs.float()).fill_nan(None), column - cs.float():
        branches.append(values.is_null().replace_strict(outcomes).cast(pl.Int64))
    return pl.coalesce(branches)


def _comparable(column: Any, levels: Levels, dtype: Any) -> tuple[pl.Expr, pl.Series, list[int]]:
    """The column, the levels in the same type, and their codes."""
    if dtype is Decimal:  # by their digits, since a cast to another scale would round
        keys = [None if key is None else format(Decimal(key), "f") for key in levels.keys]
        column, known = column.cast(pl.String), pl.Series(keys, dtype=pl.String)
        column, known = (each.str.replace(_TRAILING_ZEROS, "${1}") for each in (column, known))
        return column, known, list(levels.keys.values())
    held = levels.keys_as(dtype)
    known = nw.new_series("", list(held), dtype, backend="polars").to_native()
    column = column.cast(known.dtype)
    return column.fill_nan(None) if dtype.is_float() else column, known, list(held.values())
