import decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import planted, quick
from lightgbm import LGBMRegressor
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import GammaRegressor, QuantileRegressor, Ridge, TweedieRegressor
from sklearn.pipeline import make_pipeline
from xgboost import XGBRegressor

from rainbow_search import Plan, PlanEncoder
from rainbow_search._objectives import OBJECTIVES
from rainbow_search._search.settings import resolve_task


def loss(function, **settings):
    return metrics.make_scorer(function, greater_is_better=False, **settings)


def policies(task, n_rows=6000, base=0.3):
    """Two columns that go together and whose effects multiply, with the true log effects of the first."""
    rng = np.random.default_rng(0)
    a, effects, years = rng.integers(12, size=n_rows), np.linspace(-1, 1, 12), rng.uniform(0.1, 2, n_rows)
    b = np.where(rng.random(n_rows) < 0.5, a % 4, rng.integers(4, size=n_rows))
    rate = base * np.exp(effects[a] + 0.8 * b)
    claims = rng.poisson(rate * years)
    totals = {"poisson": claims, "gamma": rng.gamma(2 * years, rate), "tweedie": rng.gamma(2.0 * claims, 500)}
    return pd.DataFrame({"a": [f"a{i:02}" for i in a], "b": b.astype(str)}), totals[task] / years, years, effects


def positions(encoder, column, levels, **others):
    return encoder.transform(pd.DataFrame({column: levels, **others}))[column].to_numpy()


@pytest.mark.parametrize("task", ["poisson", "gamma", "tweedie"])
def test_effects_are_on_the_log_scale(task):
    X, y, years, effects = policies(task)
    search = quick(task=task, strategies=["residual"]).fit(X, y, sample_weight=years)
    found = positions(search, "a", sorted(set(X["a"])), b="0")
    assert np.abs(found - found.mean() - effects).max() < 0.15
    assert f"neg_mean_{task}_deviance" in search.results_ and search.report_.gain_over_constant.low > 0.2


def test_a_level_is_shrunk_by_its_expected_events_and_not_its_rows():
    X, y, years, _ = policies("poisson")
    twins = pd.DataFrame({"a": ["long"] * 5 + ["short"] * 5, "b": "0"})
    search = quick(task="poisson").fit(pd.concat([X, twins]), [*y, *[0] * 10], [*years, *[2] * 5, *[0.02] * 5])
    long, short = positions(search, "a", ["long", "short"], b="0")
    assert long < -0.7 < -0.2 < short <= 0


@pytest.mark.parametrize(
    ("estimator", "scoring", "task"),
    [
        (XGBRegressor(objective="count:poisson"), None, ("poisson", None)),
        (XGBRegressor(objective="reg:tweedie", tweedie_variance_power=1.2), "r2", ("tweedie", 1.2)),
        (XGBRegressor(objective="reg:quantileerror", quantile_alpha=np.array([0.9])), None, ("quantile", 0.9)),
        (XGBRegressor(gamma=1), None, ("regression", None)),
        (LGBMRegressor(objective="tweedie"), None, ("tweedie", 1.5)),
        (LGBMRegressor(objective="quantile"), None, ("quantile", 0.9)),
        (make_pipeline(HistGradientBoostingRegressor(loss="quantile", quantile=0.2)), None, ("quantile", 0.2)),
        (GradientBoostingRegressor(loss="quantile", alpha=0.8), None, ("quantile", 0.8)),
        (QuantileRegressor(quantile=0.3, alpha=0.01), None, ("quantile", 0.3)),
        (GammaRegressor(), None, ("gamma", None)),
        (TweedieRegressor(power=1), None, ("poisson", None)),
        (TweedieRegressor(), None, ("regression", None)),
        (Ridge(), "neg_mean_gamma_deviance", ("gamma", None)),
        (None, loss(metrics.mean_tweedie_deviance, power=1.7), ("tweedie", 1.7)),
        (None, loss(partial(metrics.mean_pinball_loss, alpha=0.1)), ("quantile", 0.1)),
        (None, metrics.make_scorer(metrics.d2_tweedie_score, power=2), ("gamma", None)),
        (None, loss(metrics.mean_absolute_error), ("regression", None)),
        (None, metrics.make_scorer(metrics.f1_score, average="macro"), ("classification", None)),
        (None, loss(metrics.mean_squared_error, response_method="predict_proba"), ("classification", None)),
    ],
)
def test_the_judge_or_the_scorer_sets_the_task(estimator, scoring, task):
    assert resolve_task("auto", estimator, {"score": scoring} if scoring else {}) == task


@pytest.mark.parametrize(
    ("task", "parameter", "reference"),
    [
        ("poisson", None, metrics.mean_poisson_deviance),
        ("gamma", None, metrics.mean_gamma_deviance),
        ("tweedie", 1.3, partial(metrics.mean_tweedie_deviance, power=1.3)),
        ("quantile", 0.8, partial(metrics.mean_pinball_loss, alpha=0.8)),
    ],
)
def test_losses_equal_scikit_learns(task, parameter, reference):
    y, predictions = np.random.default_rng(0).exponential(size=(2, 50))
    assert OBJECTIVES[task](parameter=parameter).row_losses(y, predictions).mean() == pytest.approx(
        reference(y, predictions)
    )


@pytest.mark.parametrize(
    "scoring",
    [loss(metrics.mean_tweedie_deviance, power=1.2), metrics.make_scorer(metrics.d2_tweedie_score, power=1.2)],
)
def test_a_plan_keeps_the_power(scoring):
    X, y, years, _ = policies("tweedie", 900)
    search = quick(scoring=scoring)
    encoded, plan = search.fit_transform(X, y, years), Plan.from_json(search.plan_.to_json())
    assert (plan.task, plan.parameter) == ("tweedie", 1.2) and "Task: tweedie (power 1.2)" in str(search.report_)
    assert "tweedie" in search.report_.verdict.lower() and "score" in search.results_
    assert PlanEncoder(plan, random_state=0).fit_transform(X, y, years).equals(encoded)


@pytest.mark.parametrize("alpha", [0.1, 0.9])
def test_a_quantile_orders_levels_that_differ_only_in_spread(alpha):
    X, ranks, order = planted(6, 3000, noise=0)
    y = np.random.default_rng(1).normal(size=3000) * (1 + ranks)
    search = quick(scoring=loss(metrics.mean_pinball_loss, alpha=alpha)).fit(X, y)
    assert search.orders_["c"] == (order if alpha > 0.5 else order[::-1]) and search.report_.gain_over_constant.low > 0


@pytest.mark.parametrize("task", ["poisson", "quantile"])
def test_rank_hot_has_a_linear_judge_for_the_task(task):
    X, y, years, _ = policies("poisson", 400, base=3)
    assert quick(task=task, output="rank_hot").fit(X, y, years).report_.gain_over_constant.low > 0


def test_the_linear_judge_ignores_the_targets_unit():
    X, y, years, _ = policies("tweedie", 400, base=3)
    small, large = (quick(task="tweedie", output="rank_hot").fit(X, y * unit, years).report_ for unit in (1e-6, 1))
    assert small.gain_over_constant.estimate == pytest.approx(large.gain_over_constant.estimate, abs=0.03)


@pytest.mark.parametrize(("task", "first", "advice"), [("poisson", -1, "regression"), ("gamma", 0, "tweedie")])
def test_a_target_outside_the_tasks_range(task, first, advice):
    with pytest.raises(ValueError, match=f"negative in 1 row.*{advice}"):
        quick(task=task).fit(planted(n_rows=30)[0], [first, *range(1, 30)])


@pytest.mark.parametrize(
    ("counts", "task"),
    [
        ([737, 147, 15, 1], "regression"), ([1810, 181, 9], "regression"), ([6323, 433, 27, 2, 1], "regression"),
        ([546, 273, 68, 11, 2], "regression"), ([720, 135, 45], "multiclass"), ([810, 63, 27], "multiclass"),
        ([630, 180, 60, 30], "multiclass"), ([850, 10, 40], "multiclass"), ([10, 10, 10], "multiclass"),
    ],
)  # fmt: skip
def test_rare_counts_are_numbers_and_imbalanced_labels_are_classes(counts, task):
    y = np.repeat(np.arange(len(counts)), counts)
    assert PlanEncoder().fit(planted(n_rows=len(y))[0], y).plan_.task == task


def test_grades_held_as_categories_are_numbers_to_a_regression_metric():
    X, y, _ = planted(4, 90, noise=0)
    search = quick(scoring=loss(metrics.mean_absolute_error)).fit(X, pd.Series(y.astype(int), dtype="category"))
    assert search.report_.task == "regression"


def test_a_target_may_be_a_dict_of_columns():
    X, y, _ = planted(4, 90)
    assert PlanEncoder().fit(X, {"u": list(y), "v": -y}).plan_.task == "multioutput"


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_decimals_are_numbers(series):
    X, y, _ = planted(4, 90, noise=0)
    assert PlanEncoder().fit(X, series([decimal.Decimal(int(each)) for each in y])).plan_.task == "regression"


@pytest.mark.parametrize("make", [np.column_stack, lambda columns: pl.DataFrame(dict(zip("uv", columns, strict=True)))])
@pytest.mark.parametrize(
    ("task", "scoring"),
    [("multioutput", None), ("multilabel", None), ("multilabel", ["neg_log_loss", "f1_macro", "roc_auc"])],
)
def test_each_column_of_the_target_orders_its_own_input(make, task, scoring):
    (first, u, u_order), (second, v, v_order) = (planted(5, 900, noise=1, seed=seed) for seed in (0, 1))
    y = make([u, 1e6 * v] if task == "multioutput" else [u > 2, v > 2])
    search = quick(scoring=scoring).fit(first.assign(d=second["c"]), y)
    assert search.report_.task == task and search.report_.gain_over_constant.low > 0.2
    assert search.orders_ == {"c": u_order, "d": v_order}


def test_columns_of_many_classes_are_explained():
    X, y, _ = planted(n_rows=30)
    with pytest.raises(ValueError, match="Column 2 of the target has 10 classes"):
        quick().fit(X, pd.DataFrame({"u": y > 3, "v": X["c"]}))


def spoilt(kind, y, rng):
    if kind == "heavy tail":
        return y + 0.5 * rng.standard_cauchy(len(y))
    return np.append(y[:-1], {"wild": -1e9, "total": y.sum()}[kind])


@pytest.mark.parametrize("kind", ["wild", "total", "heavy tail"])
def test_wild_values_leave_the_order_and_its_detail(kind):
    X, y, order = planted(40, 2400)
    X.iloc[-1, 0] = "Total" if kind == "total" else order[0]
    search = quick(strategies=["residual"])
    encoded = search.fit_transform(X, spoilt(kind, y, np.random.default_rng(0)))["c"]
    assert spearmanr(positions(search, "c", order), range(40))[0] > 0.97
    assert np.corrcoef(encoded[:-1], y[:-1])[0, 1] > 0.97 and "far from the rest" in str(search.report_)


def test_a_tail_that_levels_explain_is_kept():
    X, y, _ = planted(n_rows=3000)
    X.iloc[:30], y[:30] = np.repeat(["yacht", "jet"], 15)[:, None], np.repeat([1e3, 3e3], 15)
    yacht, jet = positions(quick().fit(X, y), "c", ["yacht", "jet"])
    assert jet / yacht == pytest.approx(3, rel=0.1)
