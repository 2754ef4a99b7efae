import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import noise as noise_of
from helpers import planted, predictiveness, quick
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

from rainbow_search import Plan, PlanEncoder, RainbowSearch
from rainbow_search.strategies import Strategy

SEARCHES = {
    "further orders and pairs": {"max_orders": 3, "max_pairs": 2, "n_trials": 0},
    "rank-hot": {"strategies": ["residual"], "output": "rank_hot"},
    "in time": {"strategies": ["residual"], "cv": TimeSeriesSplit(2)},
    "declared": {"strategies": ["declared"], "orders": {"day": [f"d{d}" for d in (3, 1, 2, 0, 6, 5, 4)]}},
    "optuna": {"strategies": ["optuna"], "n_trials": 2},
}


@pytest.mark.parametrize("params", SEARCHES.values(), ids=SEARCHES)
def test_a_stored_plan_gives_the_searchs_numbers(shops, new_shops, params):
    search, weights = RainbowSearch(random_state=3, **params), np.resize([1, 2, 0, 3], len(shops[1]))
    expected = search.fit_transform(*shops, sample_weight=weights)
    plan = Plan.from_json(search.plan_.to_json())
    assert plan == search.plan_ == pickle.loads(pickle.dumps(plan)) and hash(plan) == hash(search.plan_)
    encoder = clone(PlanEncoder(plan, random_state=3))
    assert encoder.fit_transform(*shops, sample_weight=weights).equals(expected)
    assert encoder.encoder_.transform(new_shops).equals(search.transform(new_shops))


def test_plan_prints_a_line_per_feature_and_compares_by_value(wide_search, default_search):
    lines = str(wide_search.plan_).splitlines()
    assert lines[0] == "Plan for a regression target:" and lines[1].split()[0] == "city"
    assert any(line.split()[:3] == ["day", "x", "colour"] for line in lines)
    assert wide_search.plan_ != default_search.plan_ and default_search.plan_.columns == list(default_search.orders_)


@pytest.mark.parametrize("strategy", ["declared", "random", "optuna"])
def test_fixed_orders_follow_their_levels_onto_other_rows(strategy):
    X, y, order = planted()
    search = quick(strategies=[strategy], n_trials=2, orders={"c": order} if strategy == "declared" else None).fit(X, y)
    later = pd.DataFrame({"x": 1.0, "c": X["c"].replace("level 0", "a new level")})
    found = PlanEncoder(search.plan_).fit(later, y).orders_["c"]
    gone = [] if strategy == "declared" else ["level 0"]  # a declared level needs no rows
    assert [v for v in found if v != "a new level"] == [v for v in search.orders_["c"] if v not in gone]


def test_plan_keeps_its_task_and_finds_columns_by_name(shops):
    X, y = shops[0], np.digitize(shops[1], [-1, 1])
    plan = quick(task="regression", max_pairs=1).fit(X, y).plan_
    same, turned = (PlanEncoder(plan, random_state=0).fit(table, y) for table in (X, X.iloc[:, ::-1]))
    assert turned.plan_.task == "regression" and turned.orders_ == same.orders_
    with pytest.raises(ValueError, match="The plan names 'shop', which is not in the table"):
        PlanEncoder(plan).fit(X.drop(columns="shop"), y)


def test_default_plan_is_cross_fitted_and_needs_no_model_library():
    X, y, order = planted()
    assert PlanEncoder().fit(X, y).orders_["c"] == order
    ids, noise = noise_of(700)
    leaks = [predictiveness(PlanEncoder(cross_fit=c).fit_transform(ids, noise), noise) for c in (True, False)]
    assert leaks[0] < 0.15 and leaks[1] > 0.5
    script = (
        "import sys, rainbow_search; rainbow_search.PlanEncoder().fit([['a'], ['b'], ['c']] * 9, [1.5, 2, 3] * 9);"
        "print({'xgboost', 'optuna'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


class Scaled(Strategy):
    def __init__(self, factors):
        self._factors = factors

    def scores(self, sample, column):
        return sample.counts(column) * self._factors["all"][0]


def test_a_users_strategy_is_stored_by_its_attributes():
    X, y, _ = planted(n_rows=200)
    plan, same, other = (quick(strategies=[Scaled({"all": [n]})]).fit(X, y).plan_ for n in (2, 2, -2))
    assert Plan.from_json(plan.to_json()) == same != other
    with pytest.raises(ValueError, match=r"test_plan\.Unknown, which is not defined"):
        Plan.from_json(plan.to_json().replace("Scaled", "Unknown"))
    with pytest.raises(TypeError, match="Scaled has a setting that can't be saved"):
        quick(strategies=[Scaled({"all": [1], "how": len})]).fit(X, y).plan_.to_json()


@pytest.mark.parametrize("text", ["", "[]", '{"format": "other"}', '{"format": "rainbow-search-plan", "version": 9}'])
def test_other_text_is_no_plan(text):
    with pytest.raises(ValueError, match="Can't read this text as a plan"):
        Plan.from_json(text)


def test_wrong_arguments_are_explained(default_search, shops):
    with pytest.raises(TypeError, match=r"Plan\.from_json"):
        PlanEncoder(default_search.plan_.to_json()).fit(*shops)
    with pytest.raises(ValueError, match="its own columns, width and task"):
        PlanEncoder(default_search.plan_, columns=["city"]).fit(*shops)
