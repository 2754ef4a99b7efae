"""What engines do of their own accord must not change the numbers."""

import datetime as dt
import re
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import runners
import sqlglot
from helpers import spelt
from runners import assert_same

from rainbow_search import RainbowEncoder
from rainbow_search._encoding.cuts import Words

CASES = ["a", "A", "á", "a ", "b"]


def declared(**orders):
    return RainbowEncoder(orders).fit(pd.DataFrame({name: levels[:1] for name, levels in orders.items()}))


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


@pytest.fixture
def execute(request, sqlite):
    """Runs a statement on the dialect's engine, and gives its rows."""

    def run(dialect, statement):
        if dialect == "spark":
            return request.getfixturevalue("spark").sql(statement).collect()
        connection = request.getfixturevalue("postgres") if dialect == "postgres" else own[dialect]
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None

    own = {"sqlite": sqlite, "duckdb": duckdb.connect()}
    return run


@pytest.mark.parametrize(
    ("dialect", "collation"),
    [
        ("duckdb", "NOCASE.NOACCENT"),
        ("sqlite", "NOCASE"),
        ("sqlite", "RTRIM"),
        ("postgres", "blind"),
        ("spark", "UNICODE_CI_AI"),
    ],
)
def test_collation_does_not_matter(execute, dialect, collation):
    if dialect == "postgres":
        execute(dialect, "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
    rows = " UNION ALL ".join(f"SELECT {place} AS id, '{text}' AS c" for place, text in enumerate([*CASES, "B"]))
    execute(dialect, f"CREATE TEMPORARY VIEW blind AS SELECT id, c COLLATE {collation} AS c FROM ({rows}) AS given")
    assert execute(dialect, "SELECT COUNT(*) FROM blind WHERE c = 'a'")[0][0] > 1
    for more in [], [f"z{i}" for i in range(40)]:  # short lists are compared, and long ones joined
        found = execute(dialect, declared(c=CASES + more).to_sql("blind", dialect, keep="id"))
        assert sorted(map(tuple, found)) == list(enumerate([0, 1, 2, 3, 4, 2.5 + len(more) / 2]))


RETYPED = {
    "zip": ["007", "01234", "12", None],
    "price": ["1.50", "2", "12345678", "-3e-5"],
    "paid": ["True", "false", None, "True"],
    "day": ["2020-01-02", "2019-12-31", None, "2020-01-02"],
    "id": ["9007199254740993", "9007199254740992", "5", "5"],
}


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_text_that_the_csv_reader_retyped(request, tmp_path, dialect):
    rows = pl.DataFrame(RETYPED)
    encoder = RainbowEncoder().fit(pl.concat([rows, pl.DataFrame(dict.fromkeys(RETYPED, "other"))]))
    rows.write_csv(tmp_path / "t.csv")
    if dialect == "spark":
        spark = request.getfixturevalue("spark")
        spark.read.csv(str(tmp_path / "t.csv"), header=True, inferSchema=True).createOrReplaceTempView("t")
        loaded, found = spark.table("t").toArrow(), spark.sql(encoder.to_sql("t", "spark")).toArrow()
    else:
        t = duckdb.read_csv(tmp_path / "t.csv")
        loaded, found = t.pl(), t.query("t", encoder.to_sql("t")).pl()
    assert pl.DataFrame(loaded).dtypes.count(pl.String) <= 1
    assert_same(pl.DataFrame(found), encoder.transform(rows))


@pytest.mark.parametrize("codes", [["0x1F", "0X2a", "0x0", "0x1_0", "12"], ["0b1", "0B10", "0b0"]])
def test_codes_that_duckdb_loads_as_integers(tmp_path, codes):
    rows = pl.DataFrame({"code": codes})
    rows.write_csv(tmp_path / "t.csv")
    t = duckdb.read_csv(tmp_path / "t.csv", header=True)
    assert t.pl()["code"].dtype.is_integer()
    assert t.query("t", declared(code=codes).to_sql("t")).pl()["code"].to_list() == list(range(len(codes)))
    twins = declared(code=[*codes, "0x00"])
    with pytest.raises(duckdb.Error, match="Load it as text"):
        t.query("t", twins.to_sql("t")).fetchall()
    assert_same(runners.in_duckdb(twins, rows), twins.transform(rows))


@pytest.fixture(params=["TIMESTAMP_LTZ", "TIMESTAMP_NTZ"])
def new_york(request, spark):
    settings = {"spark.sql.session.timeZone": "America/New_York", "spark.sql.timestampType": request.param}
    for name, value in settings.items():
        spark.conf.set(name, value)
    yield spark
    for name in settings:
        spark.conf.unset(name)


SKIPPED_HOUR = dt.datetime(2024, 3, 10, 2, 30, 0, 1)  # New York's clocks never showed it


def test_sparks_settings_change_no_level(new_york):
    plain = [SKIPPED_HOUR + dt.timedelta(hours=hours) for hours in range(3)]
    rows = pl.DataFrame({"plain": plain, "zoned": [moment.replace(tzinfo=dt.UTC) for moment in plain]})
    encoder = RainbowEncoder(rows.to_dict(as_series=False)).fit(rows)
    assert_same(runners.in_spark(new_york, encoder, rows), encoder.transform(rows))
    values = ", ".join(f"(TIMESTAMP_NTZ '{moment}', TIMESTAMP_LTZ '{moment}Z')" for moment in plain)
    in_place = encoder.transform(new_york.sql(f"SELECT * FROM VALUES {values} AS t(plain, zoned)"))
    assert_same(pl.from_arrow(in_place.toArrow()), encoder.transform(rows))


def test_sparks_settings_move_no_time(new_york):
    from rainbow_search._engines.pyspark import with_microseconds

    values = f"TIMESTAMP_NTZ '{SKIPPED_HOUR}', TIMESTAMP_LTZ '{SKIPPED_HOUR}Z', DATE '2024-03-11'"
    frame = new_york.sql(f"SELECT * FROM VALUES ({values}) AS t(plain, zoned, day)")
    for column in frame.columns:
        frame = with_microseconds(frame, f"{column}_us", column)
    moments = np.array([SKIPPED_HOUR, SKIPPED_HOUR, "2024-03-11"], "datetime64[us]")
    assert list(frame.select("plain_us", "zoned_us", "day_us").first()) == moments.astype(float).tolist()


def test_text_in_a_postgres_column_of_another_type(postgres):
    rows = pl.DataFrame(RETYPED)
    typed = rows.cast({"zip": pl.Int64, "price": pl.Float64, "id": pl.Int64})
    typed, encoder = (
        typed.with_columns(paid=pl.col("paid") == "True", day=pl.col("day").str.to_date()),
        RainbowEncoder().fit(rows),
    )
    assert_same(runners.in_postgres(postgres, encoder, typed), encoder.transform(rows))


def test_text_in_a_sqlite_column_of_numeric_affinity(sqlite):
    rows = pl.DataFrame(RETYPED)
    sqlite.execute(f"CREATE TABLE t ({' STRING, '.join(RETYPED)} STRING)")
    sqlite.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows.rows())
    encoder = RainbowEncoder().fit(rows)
    assert_same(runners.as_frame(sqlite.execute(encoder.to_sql("t", "sqlite"))), encoder.transform(rows))


def test_numbers_that_sqlite_imported_as_text(sqlite):
    sqlite.execute("CREATE TABLE t (n TEXT, paid TEXT)")
    sqlite.executemany("INSERT INTO t VALUES (?, ?)", [("1.50", "True"), ("", ""), ("abc", "false"), ("0", "abc")])
    query = declared(n=[0, 1.5, None], paid=[False, True, None]).to_sql("t", "sqlite")
    assert sqlite.execute(query).fetchall() == [(1, 1), (2, 2), (1.5, 0), (0, 1.5)]


def test_sqlite_keeps_mixed_levels_apart(sqlite):
    sqlite.execute("CREATE TABLE t AS SELECT column1 AS c FROM (VALUES (1), ('1'), ('a'), (2))")
    assert sqlite.execute(declared(c=["1", 1, "a"]).to_sql("t", "sqlite")).fetchall() == [(1,), (0,), (2,), (1.5,)]


@pytest.mark.parametrize(
    ("dialect", "levels", "value"),
    [(dialect, ["007", "7"], "7") for dialect in ("duckdb", "sqlite", "postgres", "spark")]
    + [
        ("duckdb", ["Yes", "yes"], "TRUE"),
        ("duckdb", ["01/02/2020"], "DATE '2020-02-01'"),
        ("duckdb", ["2020-01-02"], "TIMESTAMP '2020-01-02'"),
        ("duckdb", ["10:30"], "TIME '10:30'"),
        ("duckdb", [2**64, 2**64 + 1], "18446744073709551617e0"),
    ],
)
def test_query_fails_where_retyping_lost_the_level(execute, dialect, levels, value):
    execute(dialect, f"CREATE TEMPORARY VIEW lost AS SELECT {value} AS c")
    with pytest.raises(Exception, match="Load it as text"):
        execute(dialect, declared(c=levels).to_sql("lost", dialect))


def test_rows_keep_their_order_on_several_threads():
    rows = pl.DataFrame({"c": np.random.default_rng(0).integers(3000, size=400_000)})
    encoder, connection = RainbowEncoder().fit(rows[:2000]), duckdb.connect(config={"threads": 3})
    connection.execute("CREATE TABLE t AS FROM rows")
    assert_same(connection.sql(encoder.to_sql("t")).pl(), encoder.transform(rows))


def test_more_columns_than_sqlite_joins_at_once():
    rows = pl.DataFrame(np.random.default_rng(0).integers(99, size=(60, 130)))
    encoder = RainbowEncoder().fit(rows[:40])
    assert_same(runners.in_sqlite(encoder, rows), encoder.transform(rows))


def test_sqlite_indexes_a_list_of_values_that_it_miscounts(sqlite):
    sqlite.execute("CREATE TABLE t (c)")
    query = declared(c=list(range(33_000))).to_sql("t", "sqlite")
    assert "USING AUTOMATIC" in str(sqlite.execute(f"EXPLAIN QUERY PLAN {query}").fetchall())


def test_stored_tables_keep_the_levels_out_of_the_query(sqlite):
    encoder = declared(**{"Home town": ["Oslo", "Rome", None]})
    [(name, frame)] = encoder.to_tables("v2").items()
    assert name == "v2_1_home_town" and frame.to_dict("list") == {"level": ["Oslo", "Rome"], "value_1": [0, 1]}
    frame.to_sql(name, sqlite)
    pd.DataFrame({"id": [7, 8], "Home town": ["Rome", None]}).to_sql("t", sqlite)
    query = encoder.to_sql("t", "sqlite", keep=["id"], stored=("main", "v2"))
    assert "Oslo" not in query and sqlite.execute(query).fetchall() == [(7, 1), (8, 2)]


@pytest.mark.parametrize(
    ("orders", "dialect", "message"),
    [
        ({"c": ["a"]}, "oracle", "dialect must be one of"),
        ({"c": ["a"], "C": ["a"]}, "duckdb", "'c', 'C' have one name to duckdb"),
        ({"c" * 64: ["a"]}, "postgres", "would be changed by postgres"),
        ({"${c}": ["a"]}, "spark", "would be changed by spark"),
        ({"c": [(1, 2)]}, "sqlite", r"'c' has the level \(1, 2\)"),
        ({"c": [pd.Timestamp(1)]}, "duckdb", "'c' has the level Timestamp"),
    ],
)
def test_what_sql_cannot_hold_is_explained(orders, dialect, message):
    with pytest.raises((TypeError, ValueError), match=message):
        declared(**orders).to_sql("t", dialect)


def test_postgres_tells_names_apart_by_case(postgres):
    encoder, rows = declared(c=["a", "b"], C=["b", "a"]), pl.DataFrame({"c": ["a"], "C": ["a"]})
    assert_same(runners.in_postgres(postgres, encoder, rows), encoder.transform(rows))


@pytest.mark.parametrize("more", [0, 40], ids=["compared", "joined"])
def test_postgres_types_that_a_driver_and_a_cast_read_differently(postgres, more):
    with postgres.transaction(force_rollback=True):
        postgres.execute("CREATE TABLE t (code char(4), digits char(3), rate real)")
        postgres.execute(
            "INSERT INTO t VALUES ('a', '07', 0.1), ('abcd', '7', 0.7), ('', '', 654321.1), (NULL, NULL, 2)"
        )
        postgres.execute(f"INSERT INTO t SELECT 'z' || n, n + 10, n / 3.0 FROM generate_series(1, {more}) AS n")
        padded, widened = (runners.as_frame(postgres.execute("TABLE t", binary=binary)) for binary in (False, True))
        trimmed = padded.with_columns(pl.col("code", "digits").str.strip_chars())
        for rows in padded, widened, trimmed:
            encoder = RainbowEncoder(dict.fromkeys(rows.columns, "natural")).fit(rows)
            assert_same(runners.as_frame(postgres.execute(encoder.to_sql("t", "postgres"))), encoder.transform(rows))


def test_snowflake_finds_names_that_were_created_without_quotes():
    def names(**options):
        query = declared(city=["a"], Shop=["a"]).to_sql(("sales", "t"), "snowflake", stored=True, **options)
        parsed = sqlglot.parse_one(query, read="snowflake")
        assert parsed.named_selects == ["city", "Shop"]
        return {name.name for cte in parsed.ctes for name in cte.find_all(sqlglot.exp.Identifier) if name.quoted}

    assert names() == {"SALES", "T", "CITY", "Shop", "RAINBOW_1_CITY", "RAINBOW_2_SHOP", "LEVEL", "VALUE_1"}
    assert names(exact_names=True) >= {"sales", "t", "city", "Shop", "level"}


def test_bigquery_gets_names_without_punctuation(bigquery):
    query = declared(**{"Sepal.Kind": ["a", "b"]}).to_sql("t", "bigquery")
    assert bigquery(f"WITH t AS (SELECT 'b' AS Sepal_Kind) ({query})").to_dicts() == [{"Sepal_Kind": 1}]
    with pytest.raises(ValueError, match="have one name to bigquery"):
        declared(**{"a.b": ["a"], "a_b": ["a"]}).to_sql("t", "bigquery")


def test_a_query_too_long_for_bigquery_is_refused_with_the_way_out():
    encoder = declared(c=[f"{level:a>1000}" for level in range(1100)])
    with pytest.raises(ValueError, match=r"bigquery takes 1,024,000.*stored=True"):
        encoder.to_sql("t", "bigquery")
    assert len(encoder.to_sql("t", "bigquery", stored=True)) < 2000


def test_spark_is_told_to_broadcast_our_tables_but_not_the_sums_over_its_rows():
    query = sqlglot.parse_one(spelt(Words(" "), {"a": 1}).to_sql("t", "spark", stored=True), read="spark")
    steps = {step.alias: step.sql("spark") for step in query.ctes}
    hinted = [
        name for name in steps for hint in query.find_all(sqlglot.exp.Hint) if re.search(rf"{name}\b", hint.sql())
    ]
    assert hinted and all("rainbow_" in steps[name] for name in hinted) and query.args["order"]
