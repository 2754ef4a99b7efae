"""Moves test tables into each engine and back."""

import duckdb
import narwhals.stable.v2 as nw
import polars as pl
import pyarrow as pa
import pytest

from rainbow_search import _tuning


class Engine:
    def __init__(self, name, spark=None):
        self.name, self._spark, self._duckdb = name, spark, duckdb.connect(config={"threads": 2})

    def __call__(self, table):
        table = pa.table(table).replace_schema_metadata()
        table = table.select([name for name in table.column_names if name != "__index_level_0__"])
        if self.name == "spark":
            return self._spark.createDataFrame(table)
        return pl.from_arrow(table).lazy() if self.name == "polars" else self._duckdb.from_arrow(table)


def collect(lazy):
    return nw.from_native(lazy).collect().to_pandas()


@pytest.fixture(params=["duckdb", "polars"])
def engine(request):
    return Engine(request.param)


@pytest.fixture(params=["duckdb", "polars", "spark", "duckdb collected", "polars collected"])
def any_engine(request):
    """Spark takes seconds for a fit, so few tests use this. Tables are summed unless they are to be collected."""
    name, _, is_collected = request.param.partition(" ")
    if not is_collected:
        request.getfixturevalue("small_sample")
    return Engine(name, request.getfixturevalue("spark") if name == "spark" else None)


@pytest.fixture
def small_sample(monkeypatch):
    """So that a table of a few thousand rows is summed in the engine."""
    monkeypatch.setattr(_tuning, "MOST_SAMPLED_ROWS", 600)


@pytest.fixture(params=["collected", "summed"])
def either_size(request):
    if request.param == "summed":
        request.getfixturevalue("small_sample")
