"""What a fit may do to the user's process."""

import pickle
import threading

import joblib
import numpy as np
import optuna
import pandas as pd
import pytest
import sklearn
import xgboost
from helpers import planted, quick
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info, threadpool_limits

from rainbow_search import PlanEncoder
from rainbow_search._scoring import budget
from rainbow_search.strategies import OptunaSearch


@pytest.mark.parametrize("make", [quick, PlanEncoder, lambda: make_pipeline(quick(), "passthrough")])
def test_warnings_point_at_the_users_line(make):
    X, y, _ = planted(n_levels=200, n_rows=300)
    with pytest.warns(UserWarning) as caught:
        make().fit_transform(pd.DataFrame({"x": y}), y)
        fitted = make().fit(X, y)
        fitted.transform(X)
        fitted.transform(X + " new")
        fitted.transform(X.to_numpy()[:5])
    assert [warning.filename for warning in caught] == [__file__] * 4


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_no_more_threads_work_than_n_jobs_allows(n_jobs):
    running, at_once, pools = set(), [], set()

    class Judge(RandomForestRegressor):
        def fit(self, X, y):
            running.add(threading.get_ident())
            pools.update([self.n_jobs], (pool["num_threads"] for pool in threadpool_info()))
            at_once.append(len(running))
            super().fit(X, y)
            running.remove(threading.get_ident())

    with threadpool_limits(2):
        before = threadpool_info()
        quick(strategies=["natural", "residual"], estimator=Judge(3, n_jobs=-1), n_jobs=n_jobs).fit(*planted()[:2])
        assert threadpool_info()[: len(before)] == before
    assert max(at_once) <= n_jobs and pools == {1}


@pytest.mark.parametrize(
    ("scoring", "is_relative"),
    [
        ({"mse": "neg_mean_squared_error"}, True),
        (make_scorer(mean_squared_error, greater_is_better=False), True),
        ({"neg_looking": "r2"}, False),
    ],
)
def test_the_metric_and_not_its_name_makes_a_gain_relative(scoring, is_relative):
    gain = quick(scoring=scoring).fit(*planted(n_rows=300)[:2]).report_.gain_over_constant
    assert gain.is_relative == is_relative and np.isclose(gain.estimate, 0.98, atol=0.03)


@pytest.mark.parametrize("judge", [None, xgboost.XGBRegressor(n_estimators=2, verbosity=0)])
def test_global_settings_stay(judge):
    def settings():
        return xgboost.get_config(), sklearn.get_config(), optuna.logging.get_verbosity(), np.random.get_state()[2]

    with xgboost.config_context(verbosity=1):
        before = settings()
        quick(strategies=["residual", "optuna"], estimator=judge).fit(*planted(n_rows=300)[:2])
        assert settings() == before


def test_processes_give_the_same_result():
    X, y, _ = planted(n_rows=300)
    with joblib.parallel_config(backend="multiprocessing"):
        apart = quick(n_jobs=2).fit(X, y)
    assert apart.results_["vs_one_hot"] == quick().fit(X, y).results_["vs_one_hot"]


def test_a_study_resumes_with_new_functions_and_leaves_the_sampler_alone():
    sampler, storage = optuna.samplers.RandomSampler(0), optuna.storages.InMemoryStorage()
    before, kept = pickle.dumps(sampler), []
    for n_trials in (2, 3):
        kept.append(lambda values: values)  # alive, so that each has an address of its own
        judge = make_pipeline(FunctionTransformer(kept[-1]), RandomForestRegressor(2))
        trials = OptunaSearch(n_trials, sampler, storage, "mine")
        quick(strategies=["residual", trials], estimator=judge).fit(*planted(n_rows=300)[:2])
    assert len(optuna.load_study(study_name="mine", storage=storage).trials) == 3 and pickle.dumps(sampler) == before


def test_a_judge_that_the_time_limit_stopped_gives_no_verdict(monkeypatch):
    monkeypatch.setattr(budget, "_LEAST_SECONDS", -1)
    X, y, order = planted()
    search = quick(max_seconds=0).fit(X, y)
    assert search.orders_["c"] == order and search.results_["splits"][0] < 64  # a single tree
    assert search.report_.outcome == "unknown" and "past the time limit" in str(search.report_)
