"""An encoding as plain dicts, and as polars expressions built from them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.mappings import OneHotMap, OrderMap, PairMap, RankHotMap
from rainbow_search._input.levels import Level, Levels


def to_dict(encoding: Encoding) -> dict[Hashable, dict[str, Any]]:
    return {output.name: _entry(encoding, output) for output in encoding.outputs if output.mapping}


def _entry(encoding: Encoding, output: Output) -> dict[str, Any]:
    mapping = output.mapping
    assert mapping is not None
    levels = [encoding.levels[source] for source in mapping.sources]
    if isinstance(mapping, PairMap):
        values = dict(zip(encoding.order_of(mapping), mapping.combinations()[2].tolist(), strict=True))
        parts = [_lookup(*side, np.arange(len(side[0]))) for side in zip(levels, mapping.parts, strict=True)]
        return {"columns": [side.column for side in levels], "values": values, "parts": parts}
    return _lookup(levels[0], _by_code(mapping, output.part, len(levels[0])), mapping.order())


def _by_code(mapping: OrderMap | OneHotMap, part: int, n_levels: int) -> np.ndarray:
    if isinstance(mapping, OneHotMap):
        return (np.arange(n_levels + 1) == mapping.codes[part]).astype(float)
    if isinstance(mapping, RankHotMap):
        return (mapping.positions >= mapping.thresholds[part]).astype(float)
    return mapping.positions


def _lookup(levels: Levels, by_code: np.ndarray, order: np.ndarray) -> dict[str, Any]:
    numbers = by_code.tolist()
    values = {levels.values[code]: numbers[code] for code in order.tolist()}
    return {"columns": [levels.column], "values": values, "unseen": numbers[-1]}


def shown_names(encoding: Encoding) -> dict[Hashable, str]:
    """What a query calls each input column."""
    return {name: str(name) if encoding.has_names else f"x{name}" for name in encoding.names}


def check_one_type(levels: Levels, export: str) -> None:
    if len(levels.kinds) > 1:
        raise TypeError(
            f"Column {levels.column!r} mixes {' and '.join(sorted(levels.kinds))} levels, which a {export} column "
            "can't hold. Convert it to one type and fit again."
        )


def to_polars(encoding: Encoding) -> list[Any]:
    import polars as pl

    names, entries = shown_names(encoding), to_dict(encoding)
    levels_of = {levels.column: levels for levels in encoding.levels}

    def lookup(entry: dict[str, Any]) -> Any:
        column = entry["columns"][0]
        return _polars_lookup(names[column], levels_of[column], entry["values"], entry["unseen"], pl.Float32)

    def pair(entry: dict[str, Any]) -> Any:
        left, right = (levels_of[column] for column in entry["columns"])
        a, b = (_polars_lookup(names[lv.column], lv, lv.code_of, len(lv), pl.Int64) for lv in (left, right))
        stride = len(right) + 1
        keys = [left.code_of[first] * stride + right.code_of[second] for first, second in entry["values"]]
        fallback = lookup(entry["parts"][0]) + lookup(entry["parts"][1])
        joint = a * stride + b
        return joint.replace_strict(keys, list(entry["values"].values()), default=fallback, return_dtype=pl.Float32)

    def expression(output: Output) -> Any:
        if output.mapping is None:
            return _polars_column(names[output.source])
        return (pair if isinstance(output.mapping, PairMap) else lookup)(entries[output.name])

    return [expression(output).alias(str(output.name)) for output in encoding.outputs]


def _polars_column(name: str) -> Any:
    import polars as pl

    # pl.col reads "*" and "^...$" as patterns.
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def _polars_lookup(name: str, levels: Levels, values: dict[Level, Any], unseen: float, dtype: Any) -> Any:
    import polars as pl

    check_one_type(levels, "polars")
    present = {level: value for level, value in values.items() if level is not None}
    column = _polars_column(name)
    # Polars would cast the levels to the column's type, which may not hold them all.
    old = pl.Series(list(present), strict=False)
    if old.dtype == pl.Object:
        raise TypeError(f"Column {levels.column!r} has levels that polars can't match. Convert them to text and refit.")
    missing = column.is_null()
    if levels.kinds == {"number"} and old.dtype != pl.Boolean:
        missing = missing | column.cast(pl.Float64).is_nan()
    typed = column.cast(old.dtype, strict=False)
    found = pl.lit(unseen, dtype)
    if present:
        found = typed.replace_strict(old, pl.Series(list(present.values()), dtype=dtype), default=found)
    if old.dtype.is_integer() or old.dtype == pl.Boolean:  # 1.5 is not the level 1
        found = pl.when(typed.cast(pl.Float64) == column.cast(pl.Float64)).then(found).otherwise(pl.lit(unseen, dtype))
    return pl.when(missing).then(pl.lit(values.get(None, unseen), dtype)).otherwise(found)
