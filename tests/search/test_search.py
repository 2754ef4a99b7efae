import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from distributed import Client, LocalCluster
from helpers import planted, quick
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rainbow_search import RainbowSearch
from rainbow_search._scoring import budget
from rainbow_search._training import sample


def test_default_search_beats_one_hot_on_many_levels():
    X, y, _ = planted(n_levels=400, n_rows=3000, noise=60)
    search = RainbowSearch(random_state=0).fit(X, y)
    results = pd.DataFrame(search.results_)
    assert results["chosen"].tolist() == [True] + [False] * (len(results) - 1)
    assert search.report_.verdict.startswith("Better than one-hot")
    assert 0 < search.report_.gain.low < search.report_.gain.estimate < search.report_.gain.high
    one_hot = results.set_index("plan").loc["one-hot"]
    assert results["vs_one_hot"][0] == pytest.approx(
        results["neg_mean_squared_error"][0] - one_hot["neg_mean_squared_error"]
    )
    assert results["width"][0] == 1 and one_hot["width"] > 390


def test_stated_gain_is_below_the_winners_own_score_among_equals():
    discounts = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.integers(40, size=(400, 2)).astype(str)).assign(x=rng.normal(size=400))
        search = RainbowSearch(n_trials=0, max_orders=2, random_state=0).fit(X, X["x"] + rng.normal(size=400))
        results = pd.DataFrame(search.results_).set_index("plan")
        own = results["vs_one_hot"].iloc[0] / -results["neg_mean_squared_error"]["one-hot"]
        discounts.append(own - search.report_.gain.estimate)
    assert min(discounts) > -1e-9 and max(discounts) > 1e-3


@pytest.mark.parametrize(
    ("judge", "is_dense"),
    [
        (DecisionTreeClassifier(max_depth=4, class_weight={"hi": 2}), True),
        (RandomForestClassifier(5, min_samples_leaf=5), True),
        (HistGradientBoostingClassifier(max_iter=5), True),
        (GradientBoostingClassifier(n_estimators=5), False),
        (xgboost.XGBClassifier(n_estimators=5, n_jobs=1), False),
        (lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1), False),
    ],
)
def test_any_tree_model_judges_with_several_metrics(shops, judge, is_dense):
    X, y = shops[0].assign(size=shops[0]["size"].where(lambda s: s > -1)), np.where(shops[1] > 0, "hi", "lo")
    X["till"] = (np.arange(len(X)) % 300).astype(str)
    scoring = {"roc_auc": "roc_auc", "f1": "f1", "f2": make_scorer(fbeta_score, beta=2, pos_label="hi")}
    search = quick(estimator=judge, scoring=scoring).fit(X, y, sample_weight=np.linspace(1, 2, len(y)))
    results = pd.DataFrame(search.results_)
    assert (results[["f1", "f2", "roc_auc"]].iloc[0] > 0.3).all() and (results["splits"] > 0).all()
    assert results["vs_one_hot"][0] == pytest.approx(results["roc_auc"][0] - results["roc_auc"][1])
    assert results["vs_one_hot_se"][0] > 0
    assert ("baseline is dense, capped at the 256" in str(search.report_)) == is_dense
    assert not hasattr(judge, "n_features_in_")


def test_one_hot_is_emitted_where_it_is_clearly_better():
    rng = np.random.default_rng(0)
    level, x = rng.integers(5, size=3000), rng.integers(2, size=3000)
    # Level 2 alone has a slope, and its mean lies mid-order: a tree of depth 2 can't fence it off.
    y = 0.2 * level + (level == 2) * (6 * x - 3) + 0.1 * rng.normal(size=3000)
    X, judge = pd.DataFrame({"c": level.astype(str), "x": x}), DecisionTreeRegressor(max_depth=2)
    params = {"strategies": ["target_mean", "natural"], "estimator": judge, "random_state": 0}
    search = RainbowSearch(**params)
    out = search.fit_transform(X, y)
    assert list(out.columns) == [f"c__is__{i}" for i in range(5)] + ["x"]
    assert np.array_equal(out["c__is__2"], level == 2) and "the output is one-hot itself" in str(search.report_)
    assert list(RainbowSearch(**params, output="order").fit_transform(X, y).columns) == ["c", "x"]


def test_pair_is_found(wide_search, default_search):
    assert wide_search.report_.gain.estimate > default_search.report_.gain.estimate
    assert len(wide_search.all_orders_["day__x__colour"]) == 63


def test_unseen_combination_falls_back_on_its_parts():
    rng = np.random.default_rng(0)
    a, b = rng.integers(40, size=(2, 8000))
    y = a / 8 + 2 * rng.normal(size=(40, 40))[a, b] + rng.normal(size=8000)
    search = quick(max_pairs=1).fit(pd.DataFrame({"a": a.astype(str), "b": b.astype(str)}), y)
    low, neutral, high = search.transform(pd.DataFrame({"a": ["0", "new", "39"], "b": "new"}))["a__x__b"]
    assert low < neutral == 0 < high


def test_pair_without_main_effects_is_found_among_many_columns():
    rng = np.random.default_rng(0)
    codes = rng.integers(12, size=(2500, 16))
    y = (codes[:, 13] + codes[:, 15]) % 2 + 0.05 * codes[:, :9].sum(axis=1)
    assert "x13__x__x15" in quick(max_pairs=1).fit(codes.astype(str), y).all_orders_


def test_useless_pairs_are_turned_down():
    X, y, _ = planted()
    X["other"] = (np.arange(len(X)) % 17).astype(str)
    assert list(quick(max_pairs=3).fit_transform(X, y).columns) == ["c", "other"]


def test_second_order_carries_what_the_first_cannot():
    rng = np.random.default_rng(0)
    level, angles = rng.integers(200, size=4000), rng.uniform(0, 2 * np.pi, 200)
    y = ((angles[level] + 0.3 * rng.normal(size=4000)) // (np.pi / 2) % 4).astype(int)  # classes on a circle
    search = quick(max_orders=2)
    out = search.fit_transform(pd.DataFrame({"c": level.astype(str), "x": 0.0}), y)
    assert list(out.columns) == ["c", "c__2", "x"] and list(search.all_orders_) == ["c", "c__2"]
    assert sorted(search.all_orders_["c__2"]) == sorted(search.orders_["c"]) and abs(out["c"].corr(out["c__2"])) < 0.2


def test_large_table_is_scored_on_a_sample_and_learnt_from_all_rows(monkeypatch):
    monkeypatch.setattr(sample, "MOST_SCORED_ROWS", 300)
    monkeypatch.setattr(sample, "FEWEST_SCORED_ROWS", 300)
    X, y, order = planted(n_levels=200, n_rows=20_000, noise=0.1)
    search = quick().fit(X, y)
    assert search.orders_["c"] == order and "sample of 300 rows" in str(search.report_)


def test_time_limit_gives_the_best_so_far(shops, default_search):
    search = RainbowSearch(max_seconds=0, n_trials=10_000, max_pairs=2, random_state=0).fit(*shops)
    assert search.results_["folds"] == [1, 1] and set(search.orders_) == set(default_search.orders_)
    assert "time limit" in str(search.report_) and "time limit" not in str(default_search.report_)


@pytest.mark.parametrize("strategies", [None, ["optuna"], ["random"]])
@pytest.mark.parametrize("allowed", [1, 4, 11, 17, 23, 31, 44, 60])
def test_time_may_run_out_at_any_point(monkeypatch, shops, strategies, allowed):
    answers = iter([True] * allowed)
    monkeypatch.setattr(budget.Budget, "allows_more", lambda self: next(answers, False))
    search = RainbowSearch(strategies=strategies, max_orders=2, max_pairs=1, n_trials=4, random_state=0)
    search.fit(shops[0].head(150), shops[1][:150])
    assert search.results_["chosen"][0] and np.isfinite(search.report_.gain.low)


def test_progress_bar_appears_only_on_long_fits(capsys, monkeypatch):
    X, y, _ = planted(n_rows=100)
    monkeypatch.setattr(budget, "_QUIET_SECONDS", 1e9)
    quick(verbose=None).fit(X, y)
    monkeypatch.setattr(budget, "_QUIET_SECONDS", 0)
    quick(verbose=0).fit(X, y)
    assert capsys.readouterr() == ("", "")
    quick(verbose=None).fit(X, y)
    assert "100%" in capsys.readouterr().err


def assert_same_result(search, other):
    assert search.all_orders_ == other.all_orders_
    assert search.results_["vs_one_hot"] == other.results_["vs_one_hot"]


def test_one_result_for_any_n_jobs(shops, wide_search):
    assert_same_result(RainbowSearch(max_orders=3, max_pairs=2, random_state=0, n_jobs=2).fit(*shops), wide_search)


def test_dask_cluster_gives_the_same_result(shops, default_search):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        search = RainbowSearch(random_state=0, n_jobs=-1).fit(*shops)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 10
    assert_same_result(search, default_search)
