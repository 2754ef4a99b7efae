"""Spark's part of the ``Engine`` protocol."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import pyspark
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

_MOST_BROADCAST_BYTES = 2**25  # as Arrow; the JVM needs several times that, and its default heap is 1 GB


def _without_constraints(frame: Any) -> Any:
    """The same rows, through the one cheap step after which Spark's optimiser forgets what it knows of them.

    It doubles a fact about many columns, such as a hash or ``dropna()``, for each alias of one of them (2**20 times
    for 20 columns), until the driver runs out of memory.
    """
    spare = "rainbow_search_variable", "rainbow_search_value"
    return frame.unpivot([F.col("*")], [F.lit(0).alias("zero")], *spare).drop(*spare)


def renamed(frame: Any, names: Sequence[str]) -> Any:
    for version in pyspark.__version__, frame.sparkSession.version:
        if int(version.partition(".")[0]) < 4:  # it can't exchange Arrow tables
            raise TypeError(
                f"Spark {version} is too old: a DataFrame is read in place from Spark 4.0 on. Fit on toPandas() of a "
                "sample, or on the table's files with DuckDB, and apply encoder_.to_sql(..., dialect='spark')."
            )
    return _without_constraints(frame).toDF(*names)


def hashed(frame: Any, name: str, columns: Sequence[str], seed: int) -> Any:
    # Spark refuses to hash a map or a variant. It also skips nulls, so it can't tell (a, null) from (null, a).
    as_text = {c: f"string({c})" for c, dtype in frame.dtypes if "map<" in dtype or "variant" in dtype}
    values = ", ".join(f"{as_text.get(c, c)}, isnull({c})" for c in columns)
    frame = frame.withColumn(name, F.expr(f"shiftrightunsigned(xxhash64({seed}, {values}), 1)"))
    return _without_constraints(frame)


def with_microseconds(frame: Any, name: str, column: str, zone: str | None = None) -> Any:
    if zone:
        return frame.withColumn(name, F.unix_micros(F.from_utc_timestamp(column, zone)).cast("double"))
    moment = f"unix_micros({column})"
    if dict(frame.dtypes)[column] != "timestamp":  # a plain cast or timestampdiff would apply the session's zone
        moment = f"CAST(CAST({column} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01' AS DECIMAL(24, 6)) * 1000000"
    return frame.withColumn(name, F.expr(moment).cast("double"))


def with_seconds(frame: Any, name: str, column: str) -> Any:
    return frame.withColumn(name, F.col(column).cast("interval day to second").cast("decimal(30, 6)").cast("double"))


def indexed(frame: Any, name: str, is_shuffled: bool) -> Any:
    return frame.withColumn(name, F.monotonically_increasing_id()) if is_shuffled else frame


def joined(frame: Any, lookups: Sequence[tuple[Any, Mapping[str, str]]]) -> Any:
    """Spark obeys a hint to broadcast whatever the size, so only tables that are known to be small get one."""
    has_queries = any(isinstance(lookup, DataFrame) for lookup, _ in lookups)
    frame = indexed(frame, "place", is_shuffled=has_queries)
    for lookup, on in lookups:
        if not isinstance(lookup, DataFrame):
            is_small = lookup.nbytes <= _MOST_BROADCAST_BYTES
            schema = from_arrow_schema(lookup.schema, prefer_timestamp_ntz=True)  # or it would get the session's zone
            lookup = frame.sparkSession.createDataFrame(lookup, schema)
            lookup = F.broadcast(lookup) if is_small else lookup
        frame = frame.join(lookup, F.expr(" AND ".join(f"{a} <=> {b}" for a, b in on.items())), "left")
    return frame.sort("place").drop("place") if has_queries else frame


def stacked(frame: Any, kept: Sequence[str], slots: Mapping[str, Sequence[str | None]]) -> Any:
    layers = list(enumerate(zip(*slots.values(), strict=True)))
    cells = ", ".join(cell or "NULL" for layer, columns in layers for cell in (str(layer), *columns))
    return frame.selectExpr(*kept, f"stack({len(layers)}, {cells}) AS (layer, {', '.join(slots)})")


def matches(frame: Any, kept: str, patterns: Mapping[str, str]) -> Any:
    lists = (F.regexp_extract_all(column, F.lit(pattern), 0) for column, pattern in patterns.items())
    return frame.select(kept, F.explode(F.concat(*lists)).alias("piece"))


def collected(frame: Any) -> Any:
    return nw.from_native(frame).collect().to_native()
