"""Durations, dates, survival times and relevance."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import if_catboost, planted, quick
from lightgbm import LGBMRanker, LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRanker, XGBRegressor

from rainbow_search import PlanEncoder

X, RANKS, ORDER = planted(5, 300, noise=0)
WAITS = (RANKS * 1500).astype("timedelta64[ms]")
CONTAINERS = [
    np.asarray,
    pd.Series,
    pl.Series,
    pa.array,
    lambda waits: waits.tolist(),
    lambda waits: pd.Series(waits).astype(object),
    lambda waits: pd.Series(waits, dtype=pd.ArrowDtype(pa.duration("ms"))),
]


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_duration_is_its_seconds(container):
    found, expected = (PlanEncoder(random_state=0).fit_transform(X, y) for y in (container(WAITS), RANKS * 1.5))
    assert found.equals(expected)
    with pytest.raises(ValueError, match=r"missing .* in 1 row"):
        PlanEncoder().fit(X, container(np.append(WAITS[1:], np.timedelta64("NaT", "ms"))))


def test_several_durations_are_several_quantities():
    fitted = PlanEncoder().fit(X.assign(wait=WAITS, stay=2 * WAITS), ["wait", "stay"])
    assert fitted.plan_.task == "multioutput" and fitted.orders_["c"] == ORDER


def test_dates_are_classes_only_on_request():
    days = np.datetime64("2024-01-01") + RANKS.astype(int)
    with pytest.raises(ValueError, match="holds dates"):
        PlanEncoder().fit(X, days)
    assert PlanEncoder(task="classification").fit(X, days).plan_.task == "multiclass"


class CoxFitter:
    def fit(self, table): ...


@pytest.mark.parametrize(
    ("kind", "judge"),
    [
        ("survival", XGBRegressor(objective="survival:cox")),
        ("survival", make_pipeline(StandardScaler(), XGBRegressor(objective="survival:aft"))),
        ("survival", CoxFitter()),
        ("ranking", XGBRanker()),
        ("ranking", make_pipeline(LGBMRanker())),
        ("ranking", GridSearchCV(XGBRegressor(objective="rank:pairwise"), {})),
        ("ranking", LGBMRegressor(objective="lambdarank")),
        *if_catboost(
            lambda catboost: [
                ("survival", TransformedTargetRegressor(catboost.CatBoostRegressor(loss_function="Cox"))),
                (
                    "survival",
                    VotingRegressor(
                        [("a", Ridge()), ("b", catboost.CatBoostRegressor(objective="SurvivalAft:dist=Normal"))]
                    ),
                ),
                ("ranking", catboost.CatBoostRanker()),
                ("ranking", catboost.CatBoostRegressor(loss_function="QueryRMSE")),
            ]
        ),
    ],
)
def test_survival_and_ranking_judges_are_refused_with_the_way_out(kind, judge):
    with pytest.raises(ValueError, match=f"estimator is a {kind} model.*on its output"):
        quick(estimator=judge).fit(X, RANKS)


@pytest.mark.parametrize("name", ["BoxCoxRegressor", "ReducedRankRegressor"])
def test_a_regressor_with_a_like_name_is_a_judge(name):
    assert quick(estimator=type(name, (Ridge,), {})(), output="order").fit(X, RANKS).orders_["c"] == ORDER


def test_survival_times_are_pointed_out(recwarn):
    time, event = RANKS + 1, np.arange(300) % 3 > 0
    for y in np.rec.fromarrays([event, time]), np.column_stack([time, np.where(event, time, np.inf)]):
        with pytest.raises(ValueError, match=r"survival.*sample_weight=time"):
            PlanEncoder().fit(X, y)
    y = pd.DataFrame({"time": time, "event": event})
    PlanEncoder(task="multioutput").fit(X, y)
    assert not recwarn
    with pytest.warns(UserWarning, match="survival times"):
        PlanEncoder().fit(X, y)
