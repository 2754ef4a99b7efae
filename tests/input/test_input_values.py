import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import numbers, quick, rising
from hypothesis import given
from hypothesis import strategies as st

from rainbow_search import RainbowEncoder, RainbowSearch
from rainbow_search._plan.placement import _distinct


def fitted(frame, levels, **params):
    values, y = rising(levels)
    return quick(**params).fit(frame({"c": values}), y)


def as_objects(data):
    return pd.DataFrame({name: pd.Series(values, dtype=object) for name, values in data.items()})


@pytest.mark.parametrize("repeats", [5, 40], ids=["few rows", "many rows"])
def test_every_spelling_of_missing_is_one_level(repeats):
    values = ["a", None, np.nan, pd.NA, pd.NaT, float("nan"), "b"] * repeats
    search = quick().fit(as_objects({"c": values}), [0.0, 1, 1, 1, 1, 1, 2] * repeats)
    assert search.orders_["c"] == ["a", None, "b"]
    assert len(set(search.transform(as_objects({"c": values[1:6]}))["c"])) == 1


def test_missing_is_ordered_like_any_level(frame):
    assert fitted(frame, ["z", None, "a"]).orders_["c"] == ["z", None, "a"]


@pytest.mark.parametrize("rows", [3, 90])
def test_unseen_and_new_missing_share_a_neutral_position(frame, rows):
    search = fitted(frame, list("abcd"))
    assert search.orders_["c"] == list("abcd")
    b, c, new, missing = numbers(search.transform(frame({"c": ["b", "c", "new", None]})), "c")
    assert b < new == missing < c
    assert set(numbers(search.transform(frame({"c": [None] * rows})), "c")) == {new}
    assert set(search.transform(pd.DataFrame({"c": [np.nan] * rows}))["c"]) == {new}


def test_unseen_level_is_named_on_request(frame):
    search = fitted(frame, list("abc"), handle_unknown="error")
    with pytest.raises(ValueError, match=r"'c'.*'new'"):
        search.transform(frame({"c": ["a", "new"]}))


@pytest.mark.parametrize("repeats", [1, 30])
def test_whole_floats_are_the_integer_levels(frame, repeats):
    search = fitted(frame, [3, 1, 2], columns=["c"])
    expected = numbers(search.transform(frame({"c": [1, 2, 99] * repeats})), "c")
    assert np.array_equal(numbers(search.transform(frame({"c": [1.0, 2.0, np.nan] * repeats})), "c"), expected)


@pytest.mark.parametrize(("at_fit", "later"), [([1, 2, 3], ["1", "2"]), (["1", "2", "3"], [1, 2])])
def test_another_type_is_an_error_that_names_both(frame, at_fit, later):
    with pytest.raises(TypeError, match=r"'c'(?=.*text)(?=.*number)"):
        fitted(frame, at_fit, columns=["c"]).transform(frame({"c": later}))


@pytest.mark.parametrize(
    "levels",
    [
        ["a", 1, 2.5, "1"],
        [True, None, False],
        [dt.date(2020, 1, 2), dt.date(2019, 1, 1), None],
        [dt.datetime(2020, 1, 2, 3), pd.Timestamp("2019-01-01 00:00:00.000000001"), dt.datetime(2018, 1, 1)],
        [Decimal("1.10"), b"x", uuid.UUID(int=1), dt.time(3), dt.timedelta(2), (1, "a"), float("inf")],
        [pd.Interval(1, 2), pd.Interval(0.0, 0.5), pd.Period("2020-03", "M")],
    ],
)
def test_any_hashable_scalar_is_a_level_and_survives_saving(levels, tmp_path):
    search = fitted(as_objects, levels, columns=["c"])
    search.encoder_.save(tmp_path / "e.json")
    for encoder in search, RainbowEncoder.load(tmp_path / "e.json"):
        assert encoder.orders_["c"] == levels
        assert [type(level) for level in encoder.orders_["c"]] == [type(level) for level in levels]
        assert np.all(np.diff(encoder.transform(as_objects({"c": levels}))["c"]) > 0)


@pytest.mark.parametrize("levels", [[3, 1, 2], [pd.Interval(1, 2), pd.Interval(0, 1)], [dt.date(2020, 1, 2), None]])
def test_a_category_of_any_scalar_is_found_without_being_named(levels):
    assert fitted(lambda data: as_objects(data).astype("category"), levels).orders_["c"] == levels


def test_booleans_with_blanks_are_found(frame):
    assert fitted(frame, [True, None, False]).orders_["c"] == [True, None, False]


def test_large_integers_stay_distinct(frame, tmp_path):
    ids = [2**53 + 2, 2**53, 2**53 + 1]
    fitted(frame, ids, columns=["c"]).encoder_.save(tmp_path / "e.json")
    loaded = RainbowEncoder.load(tmp_path / "e.json")
    assert loaded.orders_["c"] == ids
    assert np.all(np.diff(numbers(loaded.transform(frame({"c": ids})), "c")) > 0)


def test_odd_spellings_are_ordinary_levels(frame):
    levels = ["nan", "None", None, "NA", "", "other", "(missing)", "Zürich", "東京"]
    assert fitted(frame, levels).orders_["c"] == levels


@pytest.mark.parametrize(
    "make",
    [
        lambda v: pd.DataFrame({"c": pd.Categorical(v, categories=["x", "c", "b", "a"])}),
        lambda v: pd.DataFrame({"c": pd.array(v, dtype="string[pyarrow]")}),
        lambda v: pd.DataFrame({"c": pd.array(v, dtype=pd.ArrowDtype(pa.string()))}),
        lambda v: pl.DataFrame({"c": pl.Series(v, dtype=pl.Categorical)}),
        lambda v: pl.DataFrame({"c": pl.Series(v, dtype=pl.Enum(["x", "c", "b", "a"]))}),
        lambda v: pa.table({"c": v}),
        lambda v: pa.table({"c": pa.array(v).dictionary_encode()}),
    ],
)
def test_categories_are_mapped_by_value(make):
    levels = ["b", None, "a", "c"]
    reference, search = fitted(pd.DataFrame, levels), fitted(lambda data: make(data["c"]), levels)
    assert search.orders_["c"] == levels
    for values in levels[::-1], levels[::-1] * 20:
        expected = reference.transform(pd.DataFrame({"c": values}))["c"]
        assert np.array_equal(numbers(reference.transform(make(values)), "c"), expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda v, order: pd.DataFrame({"c": pd.Categorical(v, order, ordered=True)}),
        lambda v, order: pl.DataFrame({"c": pl.Series(v, dtype=pl.Enum(order))}),
        lambda v, order: pa.table({"c": pa.array(pd.Categorical(v, order, ordered=True))}),
    ],
)
def test_ordered_dtype_is_a_candidate(make):
    order = ["low", "mid", "high", "top"]
    values, y = rising(["mid", "low", "top", "high"])
    assert "declared" in RainbowSearch(random_state=0).fit(make(values, order), y).results_["strategy"]
    assert quick(strategies=["declared"]).fit(make(values, order), y).orders_["c"] == order


@pytest.mark.parametrize(("order", "message"), [(["a", "b"], "omits 'c'"), (["a", "b", "c", "a"], "repeats 'a'")])
def test_faulty_declared_order_is_explained(frame, order, message):
    with pytest.raises(ValueError, match=message):
        fitted(frame, list("abc"), orders={"c": order})
    with pytest.raises(ValueError, match=message):
        RainbowEncoder({"c": order}).fit(frame({"c": list("abc")}))


@pytest.mark.parametrize(
    "levels",
    [
        ["-10", "-2", "1.25", "1.5", "2", "10", None],
        ["0-16", "17-25", "26-65", "66+", "100+"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["Under $5,000", "$5,000 - $9,999", "$10,000 - $24,999", "over $25,000"],
        ["a-1", "A-2", "a-10", "b"],
        ["jan", "Feb", "Sept", "dec", "Unknown"],
        ["(-inf, 0]", "(0, 5]", "(5, inf]"],
        ["-$5", "1e-3", ".25", "0.5", "$10"],
    ],
)
def test_natural_order(frame, levels):
    assert fitted(frame, levels[::-1], strategies=["natural"]).orders_["c"] == levels


def test_degenerate_columns_work_and_are_named(frame):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    X = frame({"one": ["a"] * 300, "none": [None] * 300, "id": [f"r{i}" for i in range(300)], "x": x})
    search = RainbowSearch(["one", "none", "id"], strategies=["residual"], random_state=0)
    assert len(set(numbers(search.fit_transform(X, x + rng.normal(size=300)), "id"))) == 1
    for phrase in "'one' has one level", "'none' is all missing", "'id' looks like an ID":
        assert phrase in str(search.report_)


@pytest.mark.parametrize("n_levels", [256, 300, 100_000])
def test_many_levels_get_distinct_positions(n_levels):
    levels = [f"l{i}" for i in range(n_levels)]
    search = quick().fit(pd.DataFrame({"c": levels * 2}), np.random.default_rng(0).integers(2, size=2 * n_levels))
    positions = search.encoder_.transform(pd.DataFrame({"c": [*search.orders_["c"], "new"]}))["c"].to_numpy()
    assert np.all(np.diff(positions[:-1]) > 0)
    assert positions[0] < positions[-1] < positions[-2] and positions[-1] not in positions[:-1]


def test_mostly_missing_column(frame):
    search = quick().fit(frame({"c": [None] * 990 + ["a", "b"] * 5}), [0.0] * 990 + [-9, 9] * 5)
    assert search.orders_["c"] == ["a", None, "b"]


def test_dates_and_lists_pass_through_with_a_notice(frame):
    values, y = rising(list("abc"))
    X = frame({"when": [dt.datetime(2020, 1, 1)] * 90, "c": values, "tags": [["x"]] * 90, "inf": [np.inf] * 90})
    search = quick()
    out = search.fit_transform(X, y)
    for name in "when", "tags", "inf":
        assert out[name].to_list() == X[name].to_list() and out[name].dtype == X[name].dtype
    assert "left out of scoring since they are not numbers: 'when', 'tags'" in str(search.report_)
    with pytest.raises(TypeError, match=r"'tags'.*no order of its own"):
        quick(columns=["tags"], orders={"tags": ["x"]}).fit(X, y)


@given(st.lists(st.sampled_from([0.0, -0.0, 1.0, -1.0, 1e-9]) | st.floats(-1e6, 1e6), min_size=1, max_size=40))
def test_positions_are_distinct_and_keep_order_and_scale(scores):
    scores = np.array(scores)
    with_unseen = np.append(scores, 2e6)
    positions = _distinct(with_unseen.astype(np.float32), with_unseen, np.ones(len(scores)))[:-1]
    assert np.all(np.diff(positions[np.argsort(scores, kind="stable")]) > 0)
    assert np.allclose(positions, scores, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(
    ("at_fit", "later"),
    [
        ([1, 2, "x"], ["1", "2"]),
        (np.float32([1 / 3, 2 / 3]).tolist(), [1 / 3, 2 / 3]),
        ([dt.datetime(2020, 1, 1)], [dt.datetime(2020, 1, 1, tzinfo=dt.UTC)]),
    ],
)
def test_a_change_of_representation_is_never_silently_all_unseen(at_fit, later):
    with pytest.raises(TypeError, match=r"'c' .* so no level would match"):
        RainbowEncoder({"c": at_fit}).fit(as_objects({"c": at_fit})).transform(as_objects({"c": later}))
