"""polars' part of the ``Engine`` protocol."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl


def renamed(frame: Any, names: Sequence[str]) -> Any:
    return frame.select(pl.nth(place).alias(name) for place, name in enumerate(names))


def hashed(frame: Any, name: str, columns: Sequence[str], seed: int) -> Any:
    # A category's code depends on which rows came first.
    schema = frame.collect_schema()
    values = [
        pl.col(c).cast(pl.String) if schema[c] == pl.Categorical else c for c in columns if schema[c] != pl.Object
    ]
    return frame.with_columns((pl.struct(values).hash(seed).hash(seed) // 2).cast(pl.Int64).alias(name))


def with_microseconds(frame: Any, name: str, column: str, zone: str | None = None) -> Any:
    moment = pl.col(column).dt.convert_time_zone(zone).dt.replace_time_zone(None) if zone else pl.col(column)
    return frame.with_columns(moment.dt.epoch("us").cast(pl.Float64).alias(name))


def with_seconds(frame: Any, name: str, column: str) -> Any:
    return frame.with_columns((pl.col(column) / pl.duration(seconds=1)).alias(name))


def indexed(frame: Any, name: str, is_shuffled: bool) -> Any:
    return frame.with_row_index(name) if is_shuffled else frame


def joined(frame: Any, lookups: Sequence[tuple[Any, Mapping[str, str]]]) -> Any:
    for lookup, on in lookups:
        keys = {"left_on": list(on), "right_on": list(on.values())}
        frame = frame.join(lookup.lazy(), how="left", **keys, nulls_equal=True, maintain_order="left")
    return frame


def stacked(frame: Any, kept: Sequence[str], slots: Mapping[str, Sequence[str | None]]) -> Any:
    schema, lists = frame.collect_schema(), {"layer": pl.lit(list(range(max(map(len, slots.values())))))}
    for name, columns in slots.items():
        null = pl.lit(None, schema[next(filter(None, columns))])
        lists[name] = pl.concat_list(pl.col(column) if column else null for column in columns)
    return frame.select(*kept, **lists).explode(*lists)


def matches(frame: Any, kept: str, patterns: Mapping[str, str]) -> Any:
    lists = (pl.col(column).str.extract_all(pattern) for column, pattern in patterns.items())
    return frame.select(kept, piece=pl.concat_list(lists)).explode("piece")


def collected(frame: Any) -> Any:
    return frame.collect(engine="streaming")
