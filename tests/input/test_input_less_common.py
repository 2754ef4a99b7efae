"""Records, dicts, Arrow's own types, and values that libraries tend to merge."""

import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import numbers, quick, rising
from sklearn import config_context
from sklearn.model_selection import KFold

from rainbow_search import PlanEncoder, RainbowEncoder

VALUES, Y = rising(["b", None, "a"])
FRAME = pd.DataFrame({"x": np.arange(90.0), "c": VALUES})
PLAIN = {
    "records": lambda frame: frame.to_dict("records"),
    "lists": lambda frame: frame.to_dict("list"),
    "series": lambda frame: frame.to_dict("series"),
    "dicts": lambda frame: frame.to_dict(),
    "arrays": lambda frame: {name: frame[name].to_numpy() for name in frame},
    "arrow arrays": lambda frame: {name: pa.array(frame[name]) for name in frame},
    "structured": lambda frame: frame.to_records(index=False),
}
ARROW_FRAMES = {"arrow": lambda table: table, "pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)}


@pytest.mark.parametrize("make", PLAIN.values(), ids=PLAIN)
def test_records_and_dicts_are_tables_matched_by_name(make):
    search, reference, X = quick(cv=KFold(3)), quick(cv=KFold(3)), make(FRAME)
    before = repr(X)
    assert np.array_equal(search.fit_transform(X, Y), reference.fit_transform(FRAME, Y)) and repr(X) == before
    assert search.orders_ == {"c": ["b", None, "a"]} and list(search.feature_names_in_) == ["x", "c"]
    expected = reference.transform(FRAME.head(5))
    assert np.array_equal(reference.transform(make(FRAME.head(5)[["c", "x"]])), expected)
    assert search.transform(FRAME.head(5)).equals(expected) and search.transform(make(FRAME.head(0))).shape == (0, 2)
    assert list(search.set_output(transform="pandas").transform(make(FRAME.head(5)))) == ["x", "c"]
    with pytest.raises(ValueError, match=r"Absent: 'c'\. Added: 'C'"):
        search.transform(make(FRAME.rename(columns={"c": "C"})))


def test_one_record_sparse_records_and_uneven_columns():
    encoder = RainbowEncoder({"c": ["b", None, "a"]}).fit(FRAME)
    assert encoder.transform({"c": "a", "x": 7}).tolist() == [[7, 2]]
    assert encoder.transform([{"x": 1}, {"c": "b", "x": [2]}]).tolist() == [[1, 1], [[2], 0]]
    with pytest.raises(ValueError, match="'c' has 1 values and column 'x' has 2"):
        encoder.transform({"x": [1, 2], "c": ["a"]})


@pytest.mark.parametrize("wrap", ARROW_FRAMES.values(), ids=ARROW_FRAMES)
@pytest.mark.parametrize("rows", [30, 90])
def test_arrow_types_act_as_their_pandas_equivalents(wrap, rows):
    money, y = [Decimal(row) / 10 for row in range(rows)], Y[:rows]
    views = pa.array(VALUES[:rows], pa.string_view())
    table = pa.table({"c": views, "d": views.dictionary_encode(), "x": money, "s": [{"k": 1}] * rows})
    search, reference = quick(), quick()
    out = search.fit_transform(wrap(table), pa.array([Decimal(int(v)) / 2 for v in y]))
    expected = reference.fit_transform(pd.DataFrame(table.to_pydict()), y / 2)
    assert search.orders_ == reference.orders_ and search.report_.task == "regression"
    assert np.array_equal(numbers(out, "c"), expected["c"]) and "not numbers: 's'." in str(search.report_)
    assert pa.table(out).select(["x", "s"]).equals(table.select(["x", "s"]))
    assert RainbowEncoder({"x": "natural"}).fit(wrap(table)).orders_["x"] == money


@pytest.mark.parametrize("wrap", ARROW_FRAMES.values(), ids=ARROW_FRAMES)
def test_an_ordered_dictionary_declares_its_order(wrap):
    column = pa.array(pd.Categorical(list("abc") * 30, list("cab"), ordered=True))
    table = pa.table({"c": pa.chunked_array([column[:40], column[40:]])})
    assert RainbowEncoder().fit(wrap(table)).orders_ == {"c": list("cab")}


def test_chunks_with_dictionaries_of_their_own():
    kind = pa.dictionary(pa.int8(), pa.string())
    chunks = [pa.array([f"{part}{n}" for n in range(100)]).cast(kind) for part in "ab"]
    out = RainbowEncoder().fit_transform(pa.table({"c": pa.chunked_array(chunks)}))
    assert out["c"].to_pylist() == list(range(200))


@pytest.mark.parametrize("make", [pa.table, pl.from_pandas])
@pytest.mark.parametrize("encoder", [quick, PlanEncoder, RainbowEncoder])
def test_set_output_keeps_the_types_of_other_frames(make, encoder):
    X = make(FRAME.assign(n=1, day=pd.Timestamp("2024-01-01")))
    fitted = encoder().set_output(transform="pandas")
    with config_context(transform_output="pandas"):
        outputs = [encoder().fit_transform(X, Y)]
    for out in *outputs, fitted.fit_transform(X, Y), fitted.transform(X[:5]):
        assert list(out) == ["x", "c", "n", "day"] and [dtype.kind for dtype in out.dtypes] == list("ffiM")
    assert encoder().set_output(transform="polars").fit_transform(X, Y).schema["n"] == pl.Int64


PARIS = ZoneInfo("Europe/Paris")
HOURS = [dt.datetime(2023, 10, 29, hour, 30, tzinfo=dt.UTC).astimezone(PARIS) for hour in (1, 0, 2)]
OBJECTS = [lambda v: pd.DataFrame({"c": pd.Series(v, dtype=object)}), lambda v: {"c": v}]
TYPED = [lambda v: pd.DataFrame({"c": v}), lambda v: pl.DataFrame({"c": v}), lambda v: pa.table({"c": v})]


@pytest.mark.parametrize(
    ("levels", "make"),
    [
        *((levels, make) for levels in (["a\0c", "a", "a\0b", "a\0"], HOURS) for make in OBJECTS + TYPED),
        ([2**64 - 1, 2**64 - 3, 2**64 - 2], lambda v: pa.table({"c": pa.array(v, pa.uint64())})),
        ([2**64 - 1, None, 2**64 - 2], lambda v: pl.DataFrame({"c": pl.Series(v, dtype=pl.UInt64)})),
        ([2**63 - 1, None, 2**63 - 2], lambda v: pa.table({"c": v})),
        ([10**20 - 1, None, 10**20 - 2], lambda v: pl.DataFrame({"c": pl.Series(v, dtype=pl.Int128)})),
        ([10**20 - 1, None, 10**20 - 2], lambda v: pa.table({"c": pa.array(v, pa.decimal128(20))})),
    ],
)
def test_close_values_stay_distinct_also_when_saved(levels, make, tmp_path):
    if "a\0" in levels and pd.Series(levels, dtype=object).nunique() < len(levels):
        pytest.skip("this pandas takes a NUL for the end of the text")
    values, y = rising(levels)
    quick(columns=["c"]).fit(make(values), y).encoder_.save(tmp_path / "e.json")
    encoder = RainbowEncoder.load(tmp_path / "e.json")
    for rows in levels, values:
        assert np.all(np.diff(np.asarray(encoder.transform(make(rows)), dtype=float).ravel()[: len(levels)]) > 0)
        assert encoder.unseen_share(make(rows)) == {"c": 0}


@pytest.mark.parametrize("ids", [pa.array([2**64 - 1] * 90, pa.uint64()), pa.array([2**63 - 1] * 90)])
def test_long_ids_pass_through(ids):
    for X in (table := pa.table({"c": VALUES, "id": ids})), pl.from_arrow(table).cast({"id": pl.Int128}):
        assert list(quick().fit_transform(X, Y)["id"]) == list(X["id"])
