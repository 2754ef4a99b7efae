"""A declared order holds for every level in it, with or without training rows."""

import pickle
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone

from rainbow_search import Plan, PlanEncoder, RainbowEncoder, RainbowSearch

ORDER = ["pea", "egg", "cat", "dog", "cow", "bus", "ark"]
ALL = pd.DataFrame({"c": ORDER})


def rows(present=(1, 2, 4, 5), n=240):
    codes = np.resize(present, n)
    y = codes + np.random.default_rng(0).normal(0, 0.3, n)
    return pd.DataFrame({"c": np.array(ORDER)[codes], "y": y})


def rises(values):
    return bool((np.diff(np.ravel(values)) > 0).all())


@pytest.mark.parametrize("present", [(1, 2, 4, 5), (2, 4), (3,), (1, 4, 4, 4, 5)])
def test_levels_without_rows_keep_their_place(present):
    encoder = PlanEncoder(orders={"c": ORDER}, handle_unknown="error")
    X = rows(present)
    training = encoder.fit_transform(X, "y")
    assert encoder.orders_ == {"c": ORDER} and rises(encoder.transform(ALL))
    assert training.equals(encoder.transform(X))
    assert encoder.inverse_transform(encoder.transform(ALL))["c"].tolist() == ORDER


@pytest.mark.parametrize("seed", range(6))
def test_the_natural_order_does_not_displace_a_declared_one(seed):
    rng, scale = np.random.default_rng(seed), ["poor", "fair", "good", "very good", "excellent"]
    codes = rng.integers(4, size=(300, 3))
    X = pd.DataFrame(np.array(scale)[codes], columns=["c", "d", "e"])
    search = RainbowSearch(orders={"c": scale}, random_state=seed).fit(X, codes.sum(axis=1) + rng.normal(size=300))
    assert search.orders_["c"] == scale


def test_without_the_order_they_are_unseen():
    assert PlanEncoder().fit(rows(), "y").transform(ALL)["c"].nunique() == 5


@pytest.mark.parametrize(
    "typed",
    [
        lambda X: X.astype({"c": pd.CategoricalDtype(ORDER, ordered=True)}),
        lambda X: pl.from_pandas(X).cast({"c": pl.Enum(ORDER)}),
        lambda X: pa.table(X.astype({"c": pd.CategoricalDtype(ORDER, ordered=True)})),
    ],
    ids=["pandas", "polars", "arrow"],
)
def test_a_type_declares_its_order(typed):
    search = RainbowSearch(strategies=["declared"], random_state=0).fit(typed(rows()), "y")
    assert search.orders_ == PlanEncoder(orders={"c": "natural"}).fit(typed(rows()), "y").orders_ == {"c": ORDER}
    assert "4 levels" in str(search.report_) and search.report_.to_html()


def test_the_order_survives_files_plans_and_exports(tmp_path):
    fitted = PlanEncoder(orders={"c": ORDER}).fit(rows(), "y")
    expected = fitted.transform(ALL)["c"].tolist()
    fitted.encoder_.save(tmp_path / "encoder.json")
    encoder = RainbowEncoder.load(tmp_path / "encoder.json")
    again = [PlanEncoder(Plan.from_json(fitted.plan_.to_json())), clone(fitted)]
    for each in encoder, pickle.loads(pickle.dumps(fitted)), *(each.fit(rows(), "y") for each in again):
        assert each.transform(ALL)["c"].tolist() == expected
    assert list(encoder.to_dict()["c"]["values"].values()) == expected
    assert pl.from_pandas(ALL).select(encoder.to_polars())["c"].to_list() == expected
    with closing(sqlite3.connect(":memory:")) as database:
        ALL.to_sql("t", database, index=False)
        assert [value for (value,) in database.execute(encoder.to_sql("t", "sqlite"))] == expected


def test_rank_hot_has_a_step_for_every_level():
    search = RainbowSearch(orders={"c": ORDER}, strategies=["declared"], output="rank_hot").fit(rows(), "y")
    assert search.transform(ALL).sum(axis=1).tolist() == list(range(7))


def test_missing_has_a_place_only_if_it_is_listed():
    for order in [None, *ORDER], [*ORDER, None], ORDER:
        plan = Plan.from_json(PlanEncoder(orders={"c": order}).fit(rows(), "y").plan_.to_json())
        assert PlanEncoder(plan).fit(rows(), "y").orders_ == {"c": order}


def test_numbers_are_matched_in_any_precision_and_other_types_are_left_out():
    X = pd.DataFrame({"c": np.float32([0.1, 0.3] * 10)})
    encoder = PlanEncoder(orders={"c": [0.3, 0.2, "n/a", 0.1]}).fit(X, np.arange(20.0))
    assert encoder.orders_["c"] == pytest.approx([0.3, 0.2, 0.1])
    assert rises(encoder.transform(pd.DataFrame({"c": np.float32([0.3, 0.2, 0.1])})))


def test_held_out_levels_are_scored_in_their_place():
    """Each level is in one fold alone. New rows would not find a "natural" order's levels, so it gets no such help."""
    codes = np.arange(240) % 60
    X, y, order = pd.DataFrame({"c": [f"k{code}" for code in codes]}), codes / 10, [f"k{code}" for code in range(60)]

    def gain(order):
        search = RainbowSearch(orders={"c": order}, random_state=0, n_trials=0).fit(X, y, groups=codes)
        return search.report_.gain.estimate

    assert gain(order) > 0.5 and gain("natural") < 0.1


def test_the_order_holds_beside_added_columns_and_after_an_update():
    X = rows().assign(day=np.arange(240) // 12, shop=[f"s{n % 5}" for n in range(240)])
    encoder = PlanEncoder(orders={"c": ORDER}, wide=True, refresh=1).fit(X, "y", time="day")
    encoder.update(rows((0, 6), 10).assign(day=20, shop="s1"))
    assert rises(encoder.transform(ALL.assign(day=21, shop="s1"))["c"])


@pytest.mark.parametrize("wide", [False, True])
def test_the_order_holds_on_a_lazy_table(either_size, wide):
    X = rows(n=6000).assign(shop=[f"s{n % 7}" for n in range(6000)])
    encoder = PlanEncoder(orders={"c": ORDER}, wide=wide, random_state=0)
    training = encoder.fit_transform(duckdb.from_df(X), "y").df()
    positions = encoder.transform(ALL.assign(shop="s1"))["c"]
    assert rises(positions) and set(training["c"]) == set(positions[[1, 2, 4, 5]])


@pytest.mark.parametrize(
    ("orders", "message"), [([ORDER, ORDER[::-1]], "'c' has several orders"), (ORDER[2:], "omits 'egg'")]
)
def test_an_order_that_cannot_be_used_is_refused(orders, message):
    with pytest.raises(ValueError, match=message):
        PlanEncoder(orders={"c": orders}).fit(rows(), "y")
