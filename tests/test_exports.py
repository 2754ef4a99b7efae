import datetime as dt
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import quick, rising
from test_saving import VERSION_1

from rainbow_search import RainbowEncoder

TABLE = 'my "odd\\ table'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_duckdb(encoder, rows):
    with duckdb.connect() as connection:
        connection.register(TABLE, rows.to_arrow())
        return connection.sql(encoder.to_sql(TABLE, dialect="duckdb")).pl()


def in_sqlite(encoder, rows):
    values = [[str(v) if isinstance(v, dt.date) else v for v in row] for row in rows.rows()]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE {quoted(TABLE)} ({', '.join(map(quoted, rows.columns))})")
        connection.executemany(f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join('?' * rows.width)})", values)
        cursor = connection.execute(encoder.to_sql(TABLE, dialect="sqlite"))
        return pl.DataFrame(cursor.fetchall(), [column[0] for column in cursor.description], orient="row")


def in_polars(encoder, rows):
    return rows.lazy().select(encoder.to_polars()).collect()


def in_python(encoder, rows):
    def value(entry, row):
        key = tuple(row[column] for column in entry["columns"])
        if "parts" in entry:
            return entry["values"].get(key, sum(value(part, row) for part in entry["parts"]))
        return entry["values"].get(None if key[0] != key[0] else key[0], entry["unseen"])

    new = {name: [value(entry, row) for row in rows.rows(named=True)] for name, entry in encoder.to_dict().items()}
    return pl.DataFrame({name: new[name] if name in new else rows[name] for name in encoder.get_feature_names_out()})


@pytest.fixture(params=[in_duckdb, in_sqlite, in_polars, in_python])
def assert_exports(request):
    def check(encoder, rows):
        expected, found = encoder.transform(rows), request.param(encoder, rows)
        assert found.columns == expected.columns
        assert np.array_equal(found.to_numpy().astype(np.float32), expected.to_numpy().astype(np.float32))

    return check


def test_searched_orders_and_pairs(assert_exports, wide_search, new_shops):
    assert_exports(wide_search.encoder_, pl.from_pandas(new_shops))


def test_every_kind_of_mapping(assert_exports):
    rows = {"city": ["Oslo", None, "?"], "x": [1, 2, 3], "zip": [2**53, 2**53 + 1, None], "size": ["S", None, "L"]}
    assert_exports(RainbowEncoder.load(VERSION_1), pl.DataFrame(rows | {"paid": [True, None, False]}))


@pytest.mark.parametrize("name", ["a \"b\" \\ 'c'; --", "^a.*$", "*"])
def test_quotes_and_backslashes_stay_text(assert_exports, name):
    levels = ["it's", "\\", "\\'; DROP TABLE t; --", '"', "", "NULL", "東京", "a\nb", "a\0b", "%", "A", "a", None]
    rows = pl.DataFrame({name: [*levels, "new"], "ab": 1.0})
    assert_exports(RainbowEncoder({name: levels}).fit(rows.head(13)), rows)


def test_5000_levels(assert_exports):
    values, y = rising([f"lé{i}" for i in range(5000)], 2)
    encoder = quick().fit(pl.DataFrame({"c": values}), y // 1000).encoder_
    assert_exports(encoder, pl.DataFrame({"c": [*values[:5000], None, "a", "lé25x", "z"]}))


@pytest.mark.parametrize(
    ("levels", "later"),
    [
        ([3, 1, None], [1.0, 1.5, float("nan"), None]),
        ([0.1, -2.5, 1e300, None], [0.1, 1e300, -2.5, 7.0, float("nan")]),
        ([300, 1], pl.Series([1, 44], dtype=pl.Int8)),
        (["b", "a"], pl.Series(["a", "z", None], dtype=pl.Enum(["z", "a"]))),
        (["b", "a"], pl.Series([None, None])),
        ([None], ["a", None]),
        ([True, False], [0, 1, 2]),
        ([dt.date(2020, 1, 2), dt.date(2019, 1, 1)], [dt.date(2019, 1, 1), dt.date(2000, 1, 1), None]),
        ([dt.datetime(2020, 1, 2, 3), dt.datetime(2019, 1, 1)], [dt.datetime(2020, 1, 2, 3), None]),
    ],
)
def test_typed_levels(assert_exports, levels, later):
    assert_exports(RainbowEncoder({"c": levels}).fit(pl.DataFrame({"c": levels})), pl.DataFrame({"c": later}))


def test_yes_and_no_match_a_column_that_duckdb_loaded_as_boolean():
    encoder = RainbowEncoder({"c": ["Yes", "no"]}).fit(pl.DataFrame({"c": ["no"]}))
    for values in ["no", "Yes", None], [False, True, None]:
        assert in_duckdb(encoder, pl.DataFrame({"c": values}))["c"].to_list() == [1, 0, 0.5]


def test_what_cannot_be_exported_is_explained():
    encoder = RainbowEncoder().fit(pd.DataFrame({"c": ["a", 1]}))
    for export in encoder.to_polars, lambda: encoder.to_sql("t"):
        with pytest.raises(TypeError, match="'c' mixes number and text"):
            export()
    with pytest.raises(ValueError, match="dialect must be one of"):
        encoder.to_sql("t", dialect="oracle")
