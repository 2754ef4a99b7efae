"""Each test has a control that turns the protection off, to show that it can fail."""

import numpy as np
import pandas as pd
import pytest
from helpers import noise, predictiveness, quick
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from rainbow_search import LeakWarning, RainbowSearch


@pytest.mark.parametrize("n_levels", [2000, 700])
@pytest.mark.parametrize("params", [{}, {"strategies": ["residual"]}, {"output": "rank_hot"}])
def test_noise_stays_unpredictable(n_levels, params):
    X, y = noise(n_levels)
    assert predictiveness(quick(**params).fit_transform(X, y), y) < 0.15
    assert predictiveness(quick(**params, cross_fit=False).fit_transform(X, y), y) > 0.5


def test_noise_stays_unpredictable_for_many_classes():
    X, y = noise(700)
    classes = np.digitize(y, [-0.5, 0.5])
    leaks = [
        max(
            predictiveness(quick(cross_fit=cross_fit).fit_transform(X, classes), 1.0 * (classes == c)) for c in range(3)
        )
        for cross_fit in (True, False)
    ]
    assert leaks[0] < 0.1 and leaks[1] > 0.4


@pytest.mark.parametrize("params", [{}, {"max_orders": 3, "max_pairs": 2, "n_trials": 15}])
def test_report_claims_nothing_on_noise(params):
    X, y = noise(1500)
    X["few"] = (np.arange(2000) % 12).astype(str)
    search = RainbowSearch(random_state=0, **params)
    assert predictiveness(search.fit_transform(X, y), y) < 0.15
    assert search.report_.verdict.startswith("No gain over a constant")
    assert search.report_.gain_over_constant.estimate < 0.005
    assert search.fit(X, y + np.arange(2000) % 12).report_.gain_over_constant.low > 0.5


def test_a_rows_own_target_does_not_move_its_position():
    X, y = noise(100)
    y += X["id"].astype(int).to_numpy() % 3
    changed = np.append(y[0] + 8, y[1:])
    shifts = [
        abs(search.fit_transform(X, changed)["id"][0] - search.fit_transform(X, y)["id"][0])
        for search in (quick(), quick(cross_fit=False))
    ]
    assert shifts[0] == 0 and shifts[1] > 0.1


def test_pairs_are_cross_fitted():
    rng = np.random.default_rng(0)
    a, b, own = rng.integers(25, size=3000), rng.integers(25, size=3000), rng.normal(size=3000)
    X, y = pd.DataFrame({"a": a.astype(str), "b": b.astype(str)}), 3 * rng.normal(size=(25, 25))[a, b] + own
    leaks = [
        predictiveness(quick(max_pairs=1, cross_fit=c).fit_transform(X, y)["a__x__b"] - (y - own) / 2, own)
        for c in (True, False)
    ]
    assert leaks[0] < 0.05 and leaks[1] > 0.2


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_are_respected_by_scoring_and_cross_fitting(cv):
    groups = np.repeat(np.arange(30), 120)
    X, y = pd.DataFrame({"patient": groups.astype(str)}), np.random.default_rng(0).normal(size=30)[groups]
    search, control = quick(cv=cv), quick()
    assert search.fit_transform(X, y, groups=groups)["patient"].nunique() == 1
    assert search.report_.verdict.startswith("No gain")
    assert predictiveness(control.fit_transform(X, y), y) > 0.9 and control.report_.gain_over_constant.low > 0.9


@pytest.mark.parametrize("strategy", ["target_mean", "residual"])
def test_time_ordered_rows_see_only_earlier_ones(strategy):
    X, y = noise(8)
    y += X["id"].astype(int).to_numpy() / 4
    other_future = np.append(y[:1000], y[1000:][::-1])

    def past(cv, target):
        return quick(strategies=[strategy], cv=cv).fit_transform(X, target)["id"][:1000]

    assert past(TimeSeriesSplit(3), y).equals(past(TimeSeriesSplit(3), other_future))
    assert not past(3, y).equals(past(3, other_future))


def test_transforming_the_training_table_warns_where_it_matters(recwarn):
    X, y = noise(700)
    quick().fit(*noise(4)).transform(noise(4)[0])
    quick(strategies=["natural"]).fit(X, y).transform(X)
    quick().fit(X, y).transform(X[::-1])
    assert not recwarn
    with pytest.warns(LeakWarning, match="'id'.*fit_transform"):
        quick().fit(X, y).transform(X.copy())


def test_rare_events_need_larger_levels():
    X, y = noise(60, n=6000)
    events = 1.0 * (y > np.quantile(y, 0.995))
    scores = [roc_auc_score(events, quick(cross_fit=c).fit_transform(X, events)["id"]) for c in (True, False)]
    assert scores[0] < 0.6 and scores[1] > 0.7


def test_heavy_rows_do_not_settle_a_level():
    X, y = noise(20, n=2400)
    weights = np.random.default_rng(1).lognormal(0, 2.5, 2400)
    spreads = [
        np.cov(
            quick(cross_fit=c).fit_transform(X, y, sample_weight=weights)["id"] + 1e-9 * X.index, y, aweights=weights
        )
        for c in (True, False)
    ]
    protected, control = (s[0, 1] / np.sqrt(s[0, 0] * s[1, 1]) for s in spreads)
    assert protected < 0.15 and control > 0.25


def test_groups_that_recur_over_time_leave_time_to_decide():
    X, y = noise(8)
    y += X["id"].astype(int).to_numpy()
    with pytest.warns(UserWarning, match="groups recur"):
        out = quick(cv=TimeSeriesSplit(3)).fit_transform(X, y, groups=np.arange(2000) % 5)
    assert out.equals(quick(cv=TimeSeriesSplit(3)).fit_transform(X, y))
