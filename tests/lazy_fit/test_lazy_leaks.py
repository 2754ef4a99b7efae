"""The leak tests, in each engine. Each has a control that turns the protection off."""

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pytest
from engines import collect
from helpers import noise, predictiveness, quick

from rainbow_search import LeakWarning, Plan, PlanEncoder
from rainbow_search._engines.table import LazyTable
from rainbow_search._plan.order import Order
from rainbow_search._plan.pair import Pair
from rainbow_search._training import problem
from rainbow_search.strategies import Strategy, TargetMean


class Mean(Strategy):
    """It reads rows, so it is learnt on the sample."""

    def scores(self, sample, column):
        return np.bincount(sample.codes(column), sample.y, len(sample.levels(column))) / sample.counts(column).clip(1)


def encoded(engine, table, *features, groups=None, **params):
    plan = Plan("regression", features) if features else None
    return collect(PlanEncoder(plan, random_state=0, **params).fit_transform(engine(table), "y", groups=groups))


def test_noise_stays_unpredictable(any_engine):
    X, y = noise(700)
    table = X.assign(twin=X["id"], size=np.arange(2000) % 3, y=y)
    outs = [encoded(any_engine, table, cross_fit=cross_fit) for cross_fit in (True, False)]
    protected, control = (predictiveness(out[["id", "twin"]], y) for out in outs)
    assert protected < 0.1 and control > 0.5


def test_a_search_claims_nothing_on_noise(engine, either_size):
    X, y = noise(700)
    search = quick()
    assert predictiveness(collect(search.fit_transform(engine(X.assign(y=y)), "y"))[["id"]], y) < 0.1
    assert search.report_.gain_over_constant.estimate < 0.01
    assert predictiveness(collect(quick(cross_fit=False).fit_transform(engine(X.assign(y=y)), "y"))[["id"]], y) > 0.5


def test_a_recipe_that_is_learnt_on_the_sample_is_cross_fitted(engine, small_sample):
    X, y = noise(300, n=900)
    outs = [encoded(engine, X.assign(y=y), Order(("id",), Mean()), cross_fit=c) for c in (True, False)]
    assert predictiveness(outs[0][["id"]], y) < 0.1 and predictiveness(outs[1][["id"]], y) > 0.35


def test_pairs_are_cross_fitted(any_engine):
    rng = np.random.default_rng(0)
    a, b, own = rng.integers(25, size=3000), rng.integers(25, size=3000), rng.normal(size=3000)
    table = pd.DataFrame({"a": a.astype(str), "b": b.astype(str), "y": 3 * rng.normal(size=(25, 25))[a, b] + own})
    features = Order(("a",), TargetMean()), Order(("b",), TargetMean()), Pair(("a", "b"))
    outs = [encoded(any_engine, table, *features, cross_fit=cross_fit) for cross_fit in (True, False)]
    protected, control = (predictiveness(out["a__x__b"] - (table["y"] - own) / 2, own) for out in outs)
    assert protected < 0.06 and control > 0.2


def test_groups_stay_in_one_fold(any_engine):
    groups = np.repeat(np.arange(30), 120)
    table = pd.DataFrame(
        {"patient": groups.astype(str), "g": groups, "y": np.random.default_rng(0).normal(size=30)[groups]}
    )
    assert encoded(any_engine, table, groups="g")["patient"].nunique() == 1
    assert predictiveness(encoded(any_engine, table.drop(columns="g"))[["patient"]], table["y"]) > 0.9


def test_a_rows_own_target_does_not_move_its_position(engine, small_sample):
    X, y = noise(100)
    y += X["id"].astype(int).to_numpy() % 3
    tables = [X.assign(row=range(2000), y=target) for target in (y, np.append(y[0] + 8, y[1:]))]
    shifts = [
        np.ptp([encoded(engine, table, Order(("id",), TargetMean()), cross_fit=c)["id"][0] for table in tables])
        for c in (True, False)
    ]
    assert shifts[0] == 0 and shifts[1] > 0.1


@pytest.mark.parametrize("is_numbered", [True, False])
def test_rows_that_repeat_by_nature_are_spread_over_the_folds(engine, small_sample, monkeypatch, is_numbered):
    """In one fold, a level's rows would learn nothing from each other."""
    if not is_numbered:
        monkeypatch.setattr(LazyTable, "numbered", lambda self, frame, *_: frame.with_columns(copy=nw.lit(1)))
    rng = np.random.default_rng(0)
    level, rate = rng.integers(400, size=6000), rng.random(400)
    table = pd.DataFrame({"id": level.astype(str), "y": 1 * (rng.random(6000) < rate[level])})
    position = encoded(engine, table, Order(("id",), TargetMean()))["id"]
    if is_numbered:
        assert np.corrcoef(position, rate[level])[0, 1] > 0.8
        assert abs(np.corrcoef(position, table["y"] - rate[level])[0, 1]) < 0.05
    else:
        assert position.nunique() == 1


def test_transforming_the_fitted_frame_warns(engine, either_size, recwarn):
    X, y = noise(700)
    table = engine(X.assign(y=y))
    fitted = PlanEncoder().fit(table, "y")
    fitted.transform(engine(X))
    assert not recwarn
    with pytest.warns(LeakWarning, match="'id'.*fit_transform"):
        fitted.transform(table)


def test_oversampled_rows_share_a_fold(engine, either_size, monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": rng.integers(900, size=900).astype(str), "size": rng.random(900), "y": rng.random(900)})
    table, feature = pd.concat([rows] * 3, ignore_index=True), Order(("id",), TargetMean())
    with pytest.warns(UserWarning, match="copies"):
        assert predictiveness(encoded(engine, table, feature)[["id"]], table["y"]) < 0.1
    monkeypatch.setattr(problem, "find_copies", lambda dataset: None)
    assert predictiveness(encoded(engine, table, feature)[["id"]], table["y"]) > 0.5
