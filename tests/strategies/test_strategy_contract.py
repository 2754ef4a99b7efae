"""What every strategy must do. A new built-in one is tested here by being registered."""

import numpy as np
import pandas as pd
import pytest
from helpers import planted, quick

from rainbow_search import Plan, PlanEncoder, RainbowSearch
from rainbow_search.strategies import CrossFitted, Precision, Strategy
from rainbow_search.strategies._base import BUILT_IN


class Medians(Strategy):
    """A user's strategy that uses the optional members."""

    name = "medians"

    def __init__(self, power=1):
        self.power = power

    def scores(self, sample, column):
        values = pd.Series(sample.working_target()[0] ** self.power).groupby(sample.codes(column)).median()
        return values.reindex(range(len(sample.levels(column)))) + sample.counts(column) * 1e-6

    def score_precision(self, sample, column):
        return Precision(reliable_rows=20)

    def rival_recipes(self, sample):
        return [self, CrossFitted(self.with_settings(power=3))]


class BestOfTwo(Strategy):
    name = "best of two"
    runs_trials = True

    def tune(self, trials):
        tried = [dict.fromkeys(trials.columns, Medians(power)) for power in (2, 1)]
        return tried[int(np.argmin(trials.losses(tried)))]


STRATEGIES = BUILT_IN | {s.name: s for s in (Medians(), BestOfTwo())}


@pytest.fixture(params=STRATEGIES)
def strategy(request):
    return STRATEGIES[request.param]


@pytest.fixture
def small(shops):
    return shops[0].head(300), shops[1][:300]


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_alone_it_orders_every_level_once_and_its_plan_can_be_stored(small, strategy, n_classes):
    X, y = small[0], pd.qcut(small[1], n_classes, labels=False) if n_classes else small[1]
    search = quick(strategies=[strategy], n_trials=3)
    encoded = search.fit_transform(X, y)
    assert search.results_["strategy"] == [strategy.name, "one_hot"]
    for column, order in search.orders_.items():
        assert len(order) == len(set(order)) == X[column].nunique(dropna=False)
        rows = X.head(1).iloc[[0] * (len(order) + 1)].assign(**{column: [*order, "new"]})
        *positions, unseen = search.transform(rows)[column]
        assert np.all(np.diff(positions) > 0) and np.isfinite(unseen) and unseen not in positions
    assert PlanEncoder(Plan.from_json(search.plan_.to_json()), random_state=0).fit_transform(X, y).equals(encoded)


@pytest.mark.parametrize("rivals", [[], [type("Rival", (Medians,), {"name": "rival"})()]])
def test_an_empty_subclass_gives_its_parents_output(small, strategy, rivals):
    child = type("Child", (type(strategy),), {})()
    X = small[0].astype({"day": pd.CategoricalDtype([f"d{d}" for d in (3, 1, 2, 0, 6, 5, 4)], ordered=True)})
    searches = [quick(strategies=[each, *rivals], n_trials=2, max_orders=2) for each in (strategy, child)]
    parents, childs = (search.fit_transform(X, small[1]) for search in searches)
    assert childs.equals(parents) and searches[0].results_["plan"] == searches[1].results_["plan"]


def test_it_works_without_trials(small, strategy):
    search = quick(strategies=[strategy], n_trials=0).fit(*small)
    assert len(search.orders_["day"]) == 7
    assert ("no order was proposed" in search.results_["plan"][0]) == (
        strategy.runs_trials or strategy.name == "declared"
    )


def test_it_does_not_leak_the_target(strategy):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"id": (np.arange(1200) // 3).astype(str)}), rng.normal(size=1200)
    leaks = [
        np.corrcoef(encoded + 1e-9 * rng.random(1200), y)[0, 1]
        for c in (True, False)
        for encoded in [quick(strategies=[strategy], n_trials=2, cross_fit=c).fit_transform(X, y)["id"]]
    ]
    assert leaks[0] < 0.15
    if strategy.name in ("residual", "target_mean", "medians"):
        assert leaks[1] > 0.3


def test_a_users_rivals_and_trials_are_run():
    X, y, order = planted()
    assert {"medians (1)", "medians (2)"} < set(
        RainbowSearch(strategies=["natural", Medians()]).fit(X, y).results_["plan"]
    )
    assert quick(strategies=[BestOfTwo()]).fit(X, y).orders_["c"] == order
