"""Inputs on which a careless search would claim a gain that new rows won't see, or do harm."""

import numpy as np
import pandas as pd
import pytest
from helpers import planted, quick
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit

from rainbow_search import PlanEncoder
from rainbow_search._training import problem


def noise(n_rows, seed=0, **sizes):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.integers(size, size=n_rows).astype(str) for name, size in sizes.items()}), rng


def oversampled():
    X, rng = noise(900, agent=200, town=80)
    y = rng.random(900) < 0.08
    rows = np.r_[np.flatnonzero(~y), rng.choice(np.flatnonzero(y), 800)]
    return X.iloc[rows], y[rows]


def joined(is_binary):
    """Each order's row is repeated for its lines, which bring a column of their own."""
    X, rng = noise(400, agent=200, town=80)
    rows, y = np.repeat(np.arange(400), rng.integers(1, 8, 400)), rng.normal(size=400)
    lines = {name: rng.random(len(rows)) for name in ("price", "weight", "volume")}
    return X.iloc[rows].assign(**lines), (y > 0 if is_binary else y)[rows]


@pytest.mark.parametrize("make", [oversampled, lambda: joined(False), lambda: joined(True)])
def test_copies_do_not_encode_each_other(make, monkeypatch):
    X, y = make()
    with pytest.warns(UserWarning, match="copies of others"):
        assert np.corrcoef(PlanEncoder(random_state=0).fit_transform(X, y)["agent"], y)[0, 1] < 0.2
    monkeypatch.setattr(problem, "find_copies", lambda dataset: None)
    assert np.corrcoef(PlanEncoder(random_state=0).fit_transform(X, y)["agent"], y)[0, 1] > 0.5


@pytest.mark.parametrize("cv", [3, StratifiedKFold(3, shuffle=True, random_state=0)])
def test_copies_share_a_scoring_fold(cv):
    with pytest.warns(UserWarning, match="copies of others"):
        report = quick(cv=cv).fit(*oversampled()).report_
    assert report.outcome != "better" and report.gain_over_constant.low < 0 and "copies" in str(report)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["noisy", "rare", "settled by both", "settled by one"])
def test_rows_that_repeat_naturally_are_no_copies(kind):
    X, rng = noise(3000, a=100, b=10)
    a, b = X["a"].astype(int), X["b"].astype(int)
    y = {"noisy": rng.random(3000) < a / 100, "rare": rng.random(3000) < 0.01, "settled by both": (a + b) % 2}
    X["a's region"] = (a // 10).astype(str)
    X = X if kind != "settled by both" else X[["a", "b"]]
    X = X.assign(x=rng.random(3000)) if kind == "settled by one" else X
    assert len(PlanEncoder().fit(X, y.get(kind, a % 2)).orders_["a"]) == 100


@pytest.mark.filterwarnings("error")
def test_sparse_amounts_that_settle_the_target_are_no_copies():
    X, rng = noise(3000, a=100)
    gain, loss = (np.where(rng.random(3000) < 0.05, rng.integers(1, 60, 3000), 0) for _ in range(2))
    y = np.where(gain + loss > 0, np.maximum(gain, loss) % 2, rng.random(3000) < 0.2)
    assert len(PlanEncoder().fit(X.assign(gain=gain, loss=loss), y).orders_["a"]) == 100


def test_a_wandering_target_gives_no_gain_but_hides_none():
    outcomes = []
    for seed in range(4):
        X, rng = noise(1500, seed, a=300, b=20)
        y = rng.normal(size=1500).cumsum()
        outcomes.append(quick(cv=TimeSeriesSplit(3)).fit(X, y).report_.outcome)
    assert "better" not in outcomes
    X, rng = noise(3000, a=300, b=20)
    y = 0.01 * rng.normal(size=3000).cumsum() + rng.normal(size=300)[X["a"].astype(int)] + rng.normal(0, 0.5, 3000)
    assert quick(cv=TimeSeriesSplit(3), estimator=LGBMRegressor()).fit(X, y).report_.outcome == "better"


@pytest.mark.parametrize("n_levels", [8, 400])
def test_one_hot_tells_missing_from_zero(n_levels):
    X, rng = noise(1200, c=n_levels)
    X["x"] = rng.choice([np.nan, 0, 1], 1200)
    report = quick(estimator=LGBMRegressor(n_estimators=30)).fit(X, X["x"].isna() + rng.normal(0, 0.3, 1200)).report_
    assert report.outcome != "better"


def test_a_capped_baseline_proves_nothing():
    X, y, _ = planted(500, 3000)
    report = quick(estimator=HistGradientBoostingRegressor(max_iter=10)).fit(X, y).report_
    assert report.gain.low > 0 and report.outcome == "unknown" and report.verdict.startswith("No fair test")


def test_a_gain_that_leaves_a_stray_value_out_is_not_claimed():
    X, y, _ = planted(200, 1200)
    assert quick(output="order").fit(X, y).report_.outcome == "better"
    y[7] = 123456
    with pytest.warns(UserWarning, match="stray values.*123456"):
        report = quick(output="order").fit(X, y).report_
    assert report.outcome == "unknown" and "1 row with a stray target (123456" in str(report)
