"""Spark's part of the ``Engine`` protocol."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

_MOST_BROADCAST_BYTES = 2**25  # as Arrow; the JVM needs several times that, and its default heap is 1 GB


def _without_constraints(frame: Any) -> Any:
    """The same rows, through the one cheap step after which Spark's optimiser forgets what it knows of them.

    It doubles a fact about many columns, such as a hash or ``dropna()``, for each alias of one of them (2**20 times
    for 20 columns), until the driver runs out of memory.
    """
    spare = "rainbow_search_variable", "rainbow_search_value"
    return frame.unpivot([F.col("*")], [F.lit(0).alias("zero")], *spare).drop(*spare)


def renamed(frame: Any, names: Sequence[str]) -> Any:
    return _without_constraints(frame).toDF(*names)


def hashed(frame: Any, name: str, columns: Sequence[str], seed: int) -> Any:
    # Spark refuses to hash a map or a variant. It also skips nulls, so it can't tell (a, null) from (null, a).
    as_text = {column for column, dtype in frame.dtypes if "map<" in dtype or "variant" in dtype}
    values = ", ".join(f"{f'string({c})' if c in as_text else c}, isnull({c})" for c in columns)
    frame = frame.withColumn(name, F.expr(f"shiftrightunsigned(xxhash64({seed}, {values}), 1)"))
    return _without_constraints(frame)


def with_seconds(frame: Any, name: str, column: str) -> Any:
    return frame.withColumn(name, F.col(column).cast("interval day to second").cast("decimal(30, 6)").cast("double"))


def indexed(frame: Any, name: str, is_shuffled: bool) -> Any:
    return frame.withColumn(name, F.monotonically_increasing_id()) if is_shuffled else frame


def joined(frame: Any, lookups: Sequence[tuple[Any, Mapping[str, str]]]) -> Any:
    for lookup, on in lookups:
        other = lookup if isinstance(lookup, DataFrame) else frame.sparkSession.createDataFrame(lookup)
        if isinstance(lookup, DataFrame) or lookup.nbytes <= _MOST_BROADCAST_BYTES:
            other = F.broadcast(other)
        frame = frame.join(other, F.expr(" AND ".join(f"{a} <=> {b}" for a, b in on.items())), "left")
    return frame


def stacked(frame: Any, kept: Sequence[str], slots: Mapping[str, Sequence[str | None]]) -> Any:
    layers = list(enumerate(zip(*slots.values(), strict=True)))
    cells = ", ".join(cell or "NULL" for layer, columns in layers for cell in (str(layer), *columns))
    return frame.selectExpr(*kept, f"stack({len(layers)}, {cells}) AS (layer, {', '.join(slots)})")


def matches(frame: Any, kept: str, patterns: Mapping[str, str]) -> Any:
    lists = (F.regexp_extract_all(column, F.lit(pattern), 0) for column, pattern in patterns.items())
    return frame.select(kept, F.explode(F.concat(*lists)).alias("piece"))


def collected(frame: Any) -> Any:
    return nw.from_native(frame).collect().to_native()
