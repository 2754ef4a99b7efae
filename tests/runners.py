"""Each export, run on a polars frame by the program that it is for."""

import copy
import datetime as dt
import json
import sqlite3
import tempfile
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import onnx
import polars as pl
import pytest

from rainbow_search import RainbowEncoder

TABLE = "my rows"
_POSTGRES_TYPES = {
    pl.Boolean: "boolean",
    pl.Int8: "smallint",
    pl.Int64: "bigint",
    pl.Float32: "real",
    pl.Float64: "float8",
    pl.UInt64: "numeric",
    pl.Decimal: "numeric",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Time: "time",
    pl.Binary: "bytea",
    pl.List: "text[]",
}
_BIGQUERY_TYPES = dict.fromkeys([pl.Int8, pl.Int64, pl.UInt32], "INT64") | {
    pl.Boolean: "BOOL",
    pl.Float64: "FLOAT64",
    pl.Float32: "FLOAT64",
    pl.UInt64: "NUMERIC",
    pl.Decimal: "NUMERIC",
    pl.Date: "DATE",
    pl.Datetime: "DATETIME",
    pl.Time: "TIME",
    pl.Binary: "BYTES",
}


def runner(request, export):
    """A function of an encoder and rows."""
    run = globals()[f"in_{export}"]
    return partial(run, request.getfixturevalue(export)) if export in ("postgres", "spark", "bigquery") else run


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def as_frame(cursor):
    return pl.DataFrame(cursor.fetchall(), [c[0] for c in cursor.description], orient="row", infer_schema_length=None)


def frames(encoder, rows, stored):
    return {TABLE: rows} | (encoder.to_tables(backend="polars") if stored else {})


def in_duckdb(encoder, rows, stored=False):
    with duckdb.connect() as connection:
        for name, frame in frames(encoder, rows, stored).items():
            connection.register(name, frame.to_arrow())
        return connection.sql(encoder.to_sql(TABLE, "duckdb", stored=stored)).pl()


def _for_sqlite(value):
    if isinstance(value, Decimal):
        return int(value) if value % 1 == 0 else float(value)
    return value.isoformat() if isinstance(value, dt.date | dt.time) else value


def in_sqlite(encoder, rows, stored=False):
    with closing(sqlite3.connect(":memory:")) as connection:
        for name, frame in frames(encoder, rows, stored).items():
            values = [list(map(_for_sqlite, row)) for row in frame.rows()]
            connection.execute(f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, frame.columns))})")
            connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * frame.width)})", values)
        return as_frame(connection.execute(encoder.to_sql(TABLE, "sqlite", stored=stored)))


def in_postgres(connection, encoder, rows, stored=False):
    def sql_type(dtype):
        return "timestamptz" if getattr(dtype, "time_zone", None) else _POSTGRES_TYPES.get(dtype.base_type(), "text")

    with connection.transaction(force_rollback=True):
        for name, frame in frames(encoder, rows, stored).items():
            columns = ", ".join(f"{quoted(column)} {sql_type(dtype)}" for column, dtype in frame.schema.items())
            connection.execute(f"CREATE TABLE {quoted(name)} ({columns})")
            with connection.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as loader:
                for row in frame.rows():
                    loader.write_row(row)
        return as_frame(connection.execute(encoder.to_sql(TABLE, "postgres", stored=stored), binary=True))


def in_spark(spark, encoder, rows, stored=False):
    with tempfile.TemporaryDirectory() as folder:
        for place, (name, frame) in enumerate(frames(encoder, rows, stored).items()):
            frame.cast({pl.Null: pl.String, pl.Enum: pl.String}).write_parquet(f"{folder}/{place}")
            spark.read.parquet(f"{folder}/{place}").createOrReplaceTempView(f"`{name}`")
        return pl.from_arrow(spark.sql(encoder.to_sql(TABLE, "spark", stored=stored)).toArrow())


def in_bigquery(execute, encoder, rows, stored=False):
    def cell(value, dtype):
        if isinstance(value, bytes):
            return f"FROM_HEX('{value.hex()}')"
        name = "TIMESTAMP" if getattr(dtype, "time_zone", None) else _BIGQUERY_TYPES.get(dtype.base_type(), "STRING")
        return f"CAST({'NULL' if value is None else json.dumps(str(value), ensure_ascii=False)} AS {name})"

    tables = []
    for name, frame in frames(encoder, rows.with_row_index("place"), stored).items():
        fields = ", ".join(f"{cell(None, dtype)} AS `{column}`" for column, dtype in frame.schema.items())
        listed = ", ".join(f"({', '.join(map(cell, row, frame.dtypes))})" for row in frame.rows())
        source = f"UNNEST([STRUCT({fields}), {listed}]) WITH OFFSET AS nth"  # the first only names the columns
        tables.append(f"`{name}` AS (SELECT * FROM {source} WHERE nth > 0)")
    query = encoder.to_sql(TABLE, "bigquery", keep="place", stored=stored)
    found = execute(f"WITH {', '.join(tables)} {query.replace('WITH', ',', 1)}").sort("place").drop("place")
    return found.rename(dict(zip(found.columns, encoder.get_feature_names_out(), strict=True)))


def in_polars(encoder, rows):
    return rows.lazy().select(encoder.to_polars()).collect()


def in_python(encoder, rows):
    def value(entry, row):
        if "items" in entry:
            items = row[entry["columns"][0]]
            return sum(entry["items"].get(item, 0.0) for item in ([None] if items is None else set(items) - {None}))
        key = tuple(None if row[column] != row[column] else row[column] for column in entry["columns"])
        if (key := key[0] if len(key) == 1 else key) in entry["values"]:
            return entry["values"][key]
        if "pieces" in entry:
            return sum(entry["pieces"].get(piece, 0.0) for piece in cut(key or "", **entry["cut"]))
        return sum((value(part, row) for part in entry["parts"]), 0.0) if "parts" in entry else entry["unseen"]

    def cut(text, words=None, prefixes=None, grams=None):
        if words:
            return text.translate(dict.fromkeys(map(ord, words), words[0])).split(words[0])
        if prefixes:
            return {text[: end + 1] for end in range(prefixes)}
        return map("".join, zip(*(text[start:] for start in range(grams)), strict=False))

    new = {name: [value(entry, row) for row in rows.rows(named=True)] for name, entry in encoder.to_dict().items()}
    names = encoder.get_feature_names_out()
    return pl.DataFrame({name: new[name] if name in new else rows[name] for name in names}, strict=False)


def run_onnx(model, rows, missing=""):
    """Feeds each input as the manual says."""
    onnxruntime = pytest.importorskip("onnxruntime")
    onnx.checker.check_model(model, full_check=True)
    session, feed = onnxruntime.InferenceSession(model.SerializeToString()), {}
    for given in session.get_inputs():
        column = rows[given.name]
        if given.type == "tensor(string)":
            values = np.array([missing if v is None or v != v else str(v) for v in column], dtype=object)
        elif given.type == "tensor(int64)":
            values = np.array([-(2**63) if v is None or v % 1 else int(v) for v in column], dtype=np.int64)
        else:
            values = column.cast(pl.Float32 if given.type == "tensor(float)" else pl.Float64).to_numpy()
        feed[given.name] = values.reshape(-1, 1)
    return session.run(None, feed)


def in_onnx(encoder, rows):
    [numbers] = run_onnx(encoder.to_onnx(missing="a gap"), rows, missing="a gap")
    assert numbers.dtype == np.float32
    return pl.DataFrame(numbers, list(encoder.get_feature_names_out()), orient="row")


def in_file(encoder, rows):
    with tempfile.TemporaryDirectory() as folder:
        encoder.save(Path(folder, "encoder.json"))
        return RainbowEncoder.load(Path(folder, "encoder.json")).transform(rows)


def in_pickle(encoder, rows):
    return copy.deepcopy(encoder).transform(rows)


def assert_same(found, expected):
    assert list(found.columns) == list(expected.columns)
    found, expected = (pl.DataFrame(each).cast(pl.Float32) for each in (found, expected))
    for name in expected.columns:
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)
