"""DuckDB's part of the ``Engine`` protocol."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import narwhals.stable.v2 as nw
import pyarrow as pa


def renamed(frame: Any, names: Sequence[str]) -> Any:
    """Also without collations: under one that ignores case, a row would join two levels and be repeated."""
    columns = []
    for place, (dtype, name) in enumerate(zip(frame.types, names, strict=True), 1):
        collation = ' COLLATE "binary"' if str(dtype).partition(" ")[0] == "VARCHAR" else ""
        quoted = name.replace('"', '""')
        columns.append(f'#{place}{collation} AS "{quoted}"')
    return frame.project(", ".join(columns))


def hashed(frame: Any, name: str, columns: Sequence[str], seed: int) -> Any:
    return frame.project(f"*, (hash(xor(hash({', '.join(columns)}), {seed}::UBIGINT)) >> 1)::BIGINT AS {name}")


def with_microseconds(frame: Any, name: str, column: str, zone: str | None = None) -> Any:
    moment = f"timezone({duckdb.ConstantExpression(zone)}, {column})" if zone else column
    return frame.project(f"*, epoch_us({moment})::DOUBLE AS {name}")


def with_seconds(frame: Any, name: str, column: str) -> Any:
    return frame.project(f"*, epoch({column})::DOUBLE AS {name}")


def _is_on(frame: Any, setting: str) -> bool:
    [(is_on,)] = frame.limit(0).aggregate(f"count(*) = 0 AND current_setting('{setting}')").fetchall()
    return bool(is_on)


def indexed(frame: Any, name: str, is_shuffled: bool) -> Any:
    return frame.project(f"*, row_number() OVER () AS {name}") if _is_on(frame, "preserve_insertion_order") else frame


def joined(frame: Any, lookups: Sequence[tuple[Any, Mapping[str, str]]]) -> Any:
    """Tables are joined in one query, since DuckDB binds the whole relation again at every step."""
    name = f"rainbow_search_{secrets.token_hex(6)}"
    # A relation hides its connection, so nothing can be registered. DuckDB finds tables among its caller's variables.
    finds_variables = _is_on(frame, "python_enable_replacements")
    query, tables, relations = f"SELECT * FROM {name}", {}, []
    for place, (lookup, on) in enumerate(lookups):
        alias = f"{name}_{place}"
        condition = " AND ".join(f"{left} IS NOT DISTINCT FROM {right}" for left, right in on.items())
        if isinstance(lookup, pa.Table):
            tables[alias] = lookup
            query += f" LEFT JOIN {alias if finds_variables else _written_out(lookup)} ON {condition}"
        else:
            relations.append((lookup.set_alias(alias), condition))
    frame = eval("frame.query(name, query)", {"frame": frame, "name": name, "query": query, **tables})
    for relation, condition in relations:
        frame = frame.join(relation, condition, how="left")
    return frame


def _written_out(table: pa.Table) -> str:
    """As a subquery that holds each column as one constant. It is in hexadecimal, so no value needs quoting."""
    with duckdb.connect(config={"threads": 1}) as scratch:
        rows = scratch.from_arrow(table)
        [texts] = rows.aggregate("hex(coalesce(list(COLUMNS(*)), [])::VARCHAR)").fetchall()
        columns = zip(texts, rows.types, rows.columns, strict=True)
        lists = [f"unnest(decode(unhex('{text}'))::{dtype}[]) AS {name}" for text, dtype, name in columns]
    return f"(SELECT {', '.join(lists)})"


def stacked(frame: Any, kept: Sequence[str], slots: Mapping[str, Sequence[str | None]]) -> Any:
    lists = {name: [column or "NULL" for column in columns] for name, columns in slots.items()}
    lists["layer"] = [str(layer) for layer in range(max(map(len, slots.values())))]
    unnested = [f"unnest([{', '.join(items)}]) AS {name}" for name, items in lists.items()]
    return frame.project(", ".join([*kept, *unnested]))


def matches(frame: Any, kept: str, patterns: Mapping[str, str]) -> Any:
    lists = (f"regexp_extract_all({column}, '{pattern}')" for column, pattern in patterns.items())
    return frame.project(f"{kept}, unnest(flatten([{', '.join(lists)}])) AS piece")


def collected(frame: Any) -> Any:
    """An ENUM is ordered, which DuckDB doesn't tell Arrow."""
    table = nw.from_native(frame).collect().to_native()
    for place, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            ordered = pa.dictionary(field.type.index_type, field.type.value_type, ordered=True)
            table = table.set_column(place, field.name, table[place].cast(ordered))
    return table
