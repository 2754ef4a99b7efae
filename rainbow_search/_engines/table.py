"""A user's lazy frame, and the queries that are the same in every engine."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any, cast

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._engines.engine import Engine, Frame
from rainbow_search._input.levels import Levels
from rainbow_search._input.lists import ItemCounts, not_lists
from rainbow_search._input.matching import kind_of_dtype
from rainbow_search._input.table import Table

_INDEX = "row_index"
_WIDE_INTEGERS = (nw.Int64, nw.UInt64, nw.Int128, nw.UInt128)
_LAZY_TYPES = {
    "polars": "LazyFrame",
    "duckdb": "DuckDBPyRelation",
    "pyspark.sql": "DataFrame",
    "pyspark.sql.connect.dataframe": "DataFrame",
}


def is_lazy(X: Any) -> bool:
    return any(isinstance(X, getattr(sys.modules.get(module), name, ())) for module, name in _LAZY_TYPES.items())


class LazyTable(Table):
    """Only the names are in memory. ``frame`` has the columns under aliases, which need no quoting."""

    n_rows = -1  # it would take a pass to know

    def __init__(self, X: Any) -> None:
        frame = nw.from_native(X)
        library = frame.implementation.value.removesuffix("[connect]")
        self.engine = cast(Engine, import_module(f"{__package__}.{library}"))
        self.has_names, self.data = True, frame.to_native()
        self._set_names(list(frame.collect_schema().names()))
        self.frame: Frame = nw.from_native(self.engine.renamed(self.data, [*map(self.alias, self.all_names)]))
        self._dtypes = self.frame.collect_schema()

    def alias(self, name: Hashable) -> str:
        return f"c{self._place[name]}"

    def dtype(self, name: Hashable) -> Any:
        return self._dtypes[self.alias(name)]

    @cached_property
    def scalar_names(self) -> list[Hashable]:
        """The columns that could hold levels or numbers. No other is ever collected."""
        dtypes = {name: self.dtype(name) for name in self.all_names}
        return [name for name, dtype in dtypes.items() if not (dtype.is_nested() or dtype in (nw.Unknown, nw.Object))]

    def key(self, name: Hashable) -> nw.Expr:
        """The column in the widest type of its kind, and with NaN as null, so that equal levels are equal."""
        column, dtype = nw.col(self.alias(name)), self.dtype(name)
        if dtype in (nw.String, nw.Categorical, nw.Enum) or name not in self.scalar_names:
            return column.cast(nw.String)
        if dtype.is_float():
            return column.cast(nw.Float64).fill_nan(None)
        unit = getattr(dtype, "time_unit", "us")
        if unit in ("s", "ms") or (unit == "ns" and self.frame.implementation.is_polars()):  # as Python is given them
            return column.cast(nw.Duration("us") if dtype == nw.Duration else nw.Datetime("us", dtype.time_zone))
        return column.cast(nw.Int64) if dtype.is_integer() and dtype.base_type() not in _WIDE_INTEGERS else column

    def list_key(self, name: Hashable) -> nw.Expr:
        """A column of lists, with its items as text."""
        dtype, as_texts = self.dtype(name), nw.List(nw.String)
        if dtype in (nw.List, nw.Array) and not (dtype.inner.is_float() or dtype.inner.is_nested()):
            return nw.col(self.alias(name)).cast(as_texts)
        if self._has_values(nw.col(self.alias(name))):
            raise not_lists(name, f"values of type {dtype}")
        return nw.lit(None).cast(as_texts)

    @staticmethod
    def exploded(frame: Frame, lists: str) -> Frame:
        """With a row for each distinct item of the column ``lists``, which is in "piece"."""
        return frame.with_columns(piece=nw.col(lists).list.unique()).explode("piece").drop_nulls("piece")

    def count_items(self, name: Hashable) -> ItemCounts:
        """It takes two passes."""
        frame = self.frame.select(lists=self.list_key(name))
        by_item = self.collect(self.exploded(frame, "lists").group_by("piece").agg(rows=nw.len()))
        lengths = frame.select(length=nw.col("lists").list.len())
        by_length = dict(self.collect(lengths.group_by("length").agg(rows=nw.len())).rows())
        missing = {None: by_length[None]} if None in by_length else {}
        return ItemCounts(dict(by_item.rows()) | missing, sum(by_length.values()), by_length.get(0, 0))

    def number(self, name: Hashable) -> nw.Expr:
        return nw.col(self.alias(name)).cast(nw.Float64).fill_nan(None)

    def is_duration(self, name: Hashable) -> bool:
        dtype, is_spark = self.dtype(name), self.frame.implementation.is_spark_like()
        return dtype == nw.Duration or (is_spark and dtype == nw.Unknown)  # narwhals doesn't know Spark's intervals

    def with_seconds(self, frame: Frame, alias: str, name: Hashable) -> Frame:
        return nw.from_native(self.engine.with_seconds(frame.to_native(), alias, self.alias(name)))

    def collect(self, frame: Frame) -> nw.DataFrame[Any]:
        return nw.from_native(self.engine.collected(frame.to_native()), eager_only=True)

    @cached_property
    def _no_keys(self) -> nw.DataFrame[Any]:
        """No row is read for it. It tells the keys' types in memory, and the library that holds them there."""
        return self.collect(self.frame.head(0).select(*map(self.key, self.all_names)))

    def new_table(self, columns: Mapping[str, Any]) -> nw.DataFrame[Any]:
        native = {name: c.to_native() if isinstance(c, nw.Series) else c for name, c in columns.items()}
        return nw.from_dict(native, backend=self._no_keys.implementation)

    def keys_of(self, levels: Levels) -> tuple[nw.Series[Any], np.ndarray]:
        """The values of the column's ``key`` that are levels, and the code of each. A level has none, one or two."""
        dtype = self._no_keys.schema[self.alias(levels.column)]
        kind = kind_of_dtype(dtype)
        if levels.kinds and kind not in levels.kinds and self._has_values(self.key(levels.column)):
            raise levels.wrong_type(f"{kind} ({self.dtype(levels.column)})")
        keys = levels.keys_as(dtype)
        codes = np.fromiter(keys.values(), np.int64, len(keys))
        return nw.new_series("", list(keys), dtype, backend=self._no_keys.implementation), codes

    def _has_values(self, column: nw.Expr) -> bool:
        """A column that is all null can have any type."""
        return len(self.collect(self.frame.select(value=column).drop_nulls().head(1))) > 0

    def hashed(self, frame: Frame, name: str, columns: Sequence[str], seed: int) -> Frame:
        return nw.from_native(self.engine.hashed(frame.to_native(), name, columns, seed))

    def joined(self, frame: Frame, *lookups: tuple[Frame | nw.DataFrame[Any], Mapping[str, str]]) -> Frame:
        natives = [(lookup.to_native(), on) for lookup, on in lookups]
        return nw.from_native(self.engine.joined(frame.to_native(), natives)) if natives else frame

    def tally(
        self, frame: Frame, keys: Sequence[Sequence[str]], by: Sequence[str], **aggregates: nw.Expr
    ) -> list[nw.DataFrame[Any]]:
        """Aggregate by each list of ``keys`` and also ``by``, in one pass, and collect a table for each list."""
        schema, used = frame.collect_schema(), {column for columns in keys for column in columns}
        # Columns of one type share a slot, so the stacked table stays narrow and no key is spelt as text.
        slot_of: dict[Hashable, str] = {}
        slots: dict[str, list[str | None]] = defaultdict(lambda: [None] * len(keys))
        for layer, columns in enumerate(keys):
            taken: Counter[Any] = Counter()
            for column in columns:
                dtype = schema[column]
                taken[dtype] += 1
                slot = slot_of.setdefault((dtype, taken[dtype]), f"s{len(slot_of)}")
                slots[slot][layer] = column
        kept = [column for column in schema if column not in used]
        if not slots:
            return [self.collect(frame.group_by(*by).agg(**aggregates))]
        stacked = nw.from_native(self.engine.stacked(frame.to_native(), kept, slots))
        sums = self.collect(stacked.group_by("layer", *slots, *by).agg(**aggregates))
        tables = []
        for layer in range(len(keys)):
            held = [nw.col(slot).alias(str(by_layer[layer])) for slot, by_layer in slots.items() if by_layer[layer]]
            tables.append(sums.filter(nw.col("layer") == layer).select(*by, *aggregates, *held))
        return tables

    def indexed(self, is_shuffled: bool = False) -> Frame:
        """The frame to build an output on, which ``finished`` puts back in order."""
        return nw.from_native(self.engine.indexed(self.frame.to_native(), _INDEX, is_shuffled))

    def numbered(self, frame: Frame, name: str, within: str, order: Sequence[str]) -> Frame:
        """With the rows numbered from 1 among those that agree in ``within``. It takes a shuffle."""
        if _INDEX in frame.collect_schema():
            order = [*order, _INDEX]
        return frame.with_columns(nw.col(within).cum_count().over(within, order_by=order).cast(nw.Int64).alias(name))

    def finished(self, frame: Frame, outputs: Mapping[Hashable, nw.Expr]) -> Any:
        """As a lazy frame of the user's kind."""
        values = {f"o{place}": value for place, value in enumerate(outputs.values())}
        if _INDEX in frame.collect_schema():
            frame = frame.select(_INDEX, **values).sort(_INDEX).drop(_INDEX)
        else:
            frame = frame.select(**values)
        return self.engine.renamed(frame.to_native(), [*map(str, outputs)])
