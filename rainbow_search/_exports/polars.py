"""An encoder as polars expressions."""

from typing import Any

import numpy as np

from rainbow_search._encoding.cuts import Cut, Grams, Prefixes, Words
from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, Lookup, WordSum
from rainbow_search._exports._spelling import cuttings
from rainbow_search._input.levels import Levels


def to_polars(encoder: RainbowEncoder) -> list[Any]:
    """One polars expression per output column, for ``select`` on a DataFrame or LazyFrame."""
    import polars as pl

    encoding = encoder._fitted()
    encoding.check_one_type("polars")
    # Escaped, since pl.col reads "*" and "^...$" as patterns.
    inputs = {
        name: pl.col(f"^{pl.escape_regex(text)}$" if text == "*" or text[:1] + text[-1:] == "^$" else text)
        for name, text in encoding.text_names.items()
    }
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
            case WordSum():
                levels = encoding.levels[node.column]
                text = inputs[levels.column].cast(pl.String)
                if node not in cutting_of or cutting_of[node].known:
                    text = pl.when(codes[node.column] == len(levels)).then(text)
                known, values = pl.Series(list(node.pieces), dtype=pl.String), list(node.pieces.values())
                value = pl.element().replace_strict(known, values, default=0, return_dtype=pl.Float32)
                return _pieces(text, node.cut).list.eval(value).list.sum().fill_null(0)
            case Lookup():
                key = codes[node.columns[0]]
                for column, size in zip(node.columns[1:], node.sizes[1:], strict=True):
                    key = key * (size + 1) + codes[column]
                return key.replace_strict(
                    node.keys, node.values, default=render(node.fallback), return_dtype=pl.Float32
                )

    return [(render(o.expression) if o.expression else inputs[o.source]).alias(str(o.name)) for o in encoding.outputs]


def _pieces(text: Any, cut: Cut) -> Any:
    import polars as pl

    match cut:
        case Words():
            return text.str.extract_all("[^" + "".join(rf"\x{{{ord(each):x}}}" for each in cut.separators) + "]+")
        case Prefixes():
            return pl.concat_list(text.str.extract(f"(?s)^.{{{end + 1}}}", 0) for end in range(cut.longest))
        case Grams():  # matches never overlap, so each start takes a pass
            runs = f"(?s).{{{cut.length}}}"
            return pl.concat_list(text.str.slice(start).str.extract_all(runs) for start in range(cut.length))


def _codes(column: Any, levels: Levels) -> Any:
    import polars as pl

    present = {level: code for level, code in levels.code_of.items() if level is not None}
    # Polars would cast the levels to the column's type, which may not hold them all.
    known = pl.Series(list(present), strict=False)
    if known.dtype == pl.Object:
        raise TypeError(f"Column {levels.column!r} has levels that polars can't match. Convert them to text and refit.")
    missing, typed = column.is_null(), column.cast(known.dtype, strict=False)
    if levels.kinds == {"number"} and known.dtype != pl.Boolean:
        missing = missing | column.cast(pl.Float64).is_nan()
    found = unseen = pl.lit(len(levels), pl.Int64)
    if present:
        found = typed.replace_strict(known, list(present.values()), default=unseen)
    if known.dtype.is_integer() or known.dtype == pl.Boolean:  # 1.5 is not the level 1
        found = pl.when(typed.cast(pl.Float64) == column.cast(pl.Float64)).then(found).otherwise(unseen)
    return pl.when(missing).then(levels.code_of.get(None, len(levels))).otherwise(found)
