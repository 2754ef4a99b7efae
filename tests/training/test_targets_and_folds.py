import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import planted, quick, rising
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

from rainbow_search import RainbowSearch

VALUES, RANKS = rising(list("abc"))
X = pd.DataFrame({"c": VALUES})
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["no", "yes", "yes"] * 30, "binary"),
        (pl.Series([True, False, True] * 30), "binary"),
        (np.array([0.0, 1, 1] * 30), "binary"),
        (pd.Categorical([1.5, 2.5, 3.5] * 30), "multiclass"),
        (np.array([1, 3, 7] * 30), "multiclass"),
        (pd.DataFrame({"y": VALUES}), "multiclass"),
        (pl.DataFrame({"y": RANKS}), "regression"),
        (pd.Series(RANKS + 0.5, dtype=object), "regression"),
        (RNG.integers(100, 90_000, 900), "regression"),
        (RNG.poisson(2, 900), "regression"),
        (RNG.poisson(30, 900), "regression"),
        (RNG.integers(26, size=900), "multiclass"),
    ],
)
def test_task_is_inferred_and_stated(y, task):
    report = quick().fit(pd.concat([X] * (len(y) // 90)), y).report_
    assert report.task == task and f"Task: {task}" in str(report)


@pytest.mark.parametrize("params", [{"task": "regression"}, {"estimator": DecisionTreeRegressor()}, {"scoring": "r2"}])
def test_task_can_be_overridden(params):
    assert quick(**params).fit(X, RANKS.astype(int)).report_.task == "regression"


@pytest.mark.parametrize("scoring", [None, "f1_macro", get_scorer("neg_log_loss")])
@pytest.mark.parametrize("y", [["x", "y", "x"] * 29 + ["x", "y", "rare"], ["x"] * 89 + ["rare"]])
def test_rare_class_works_with_a_warning(y, scoring):
    search = RainbowSearch(scoring=scoring, random_state=0)
    with pytest.warns(UserWarning, match="class 'rare'"):
        assert np.isfinite(search.fit_transform(X, y).to_numpy()).all()
    assert np.isfinite(search.results_["vs_one_hot"]).all()


def test_half_a_percent_of_positives():
    table, score, order = planted(n_rows=4000)
    search = quick(scoring="roc_auc").fit(table, score > np.quantile(score, 0.995))
    assert search.orders_["c"][-1] == order[-1] and search.results_["roc_auc"][0] > 0.9


@pytest.mark.parametrize(
    ("rows", "y", "message"),
    [
        (90, [np.nan, np.inf, *RANKS[2:]], "infinite in 2 rows. Drop"),
        (90, [None, *VALUES[1:]], "missing in 1 row. Drop"),
        (90, [np.nan, *VALUES[1:]], "missing in 1 row. Drop"),
        (90, ["a"] * 90, "one class only: 'a' in all 90 rows"),
        (2, [0.5, 1.5], "2 rows.*fewer than the 3 folds"),
        (90, RANKS[:80], "90 rows and y has 80"),
    ],
)
def test_bad_targets(rows, y, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(X.head(rows), y)


@pytest.mark.parametrize("scale", [1e-12, 1e40])
def test_target_scale_does_not_matter(scale):
    table, y, order = planted()
    search = quick().fit(table, (y + 1e6) * scale)
    assert search.orders_["c"] == order and search.report_.gain_over_constant.estimate > 0.9


def test_weights_shape_the_order():
    table, y = pd.DataFrame({"c": list("aabc") * 50}), np.tile([0.0, 10, 4, 6], 50)
    assert quick().fit(table, y, sample_weight=np.tile([9, 1, 5, 5], 50)).orders_["c"] == list("abc")
    assert quick().fit(table, y, sample_weight=np.tile([1, 9, 5, 5], 50)).orders_["c"] == list("bca")


@pytest.mark.parametrize("cv", [3, KFold(3)])
def test_zero_weight_rows_change_nothing(shops, cv):
    table, y, weights = shops[0].head(400), shops[1][:400], np.linspace(1, 3, 400)
    plain, padded = (RainbowSearch(cv=cv, random_state=0) for _ in range(2))
    expected = plain.fit_transform(table, y, sample_weight=weights)
    junk = table.head(50).assign(shop="only here")
    out = padded.fit_transform(pd.concat([junk, table]), [*[1e9] * 50, *y], sample_weight=[*[0] * 50, *weights])
    assert out.iloc[50:].equals(expected) and padded.orders_ == plain.orders_
    assert padded.results_["vs_one_hot"] == plain.results_["vs_one_hot"]


@pytest.mark.parametrize("weights", [[-1] * 90, [np.nan] * 90, [0] * 90, [1] * 5])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="weight"):
        quick().fit(X, RANKS, sample_weight=weights)


@pytest.mark.parametrize(
    "cv", [ShuffleSplit(2, random_state=0), TimeSeriesSplit(4), LeaveOneOut(), list(KFold(5).split(range(30)))]
)
def test_any_splitter(cv):
    assert RainbowSearch(cv=cv, random_state=0).fit(X.head(30), RANKS[:30]).report_.gain_over_constant.low > 0


def test_group_mistakes_are_explained():
    with pytest.raises(ValueError, match="2 groups, too few for 3 folds"):
        quick().fit(X, RANKS, groups=np.arange(90) % 2)
    with pytest.warns(UserWarning, match="groups parameter is ignored"), pytest.raises(ValueError, match="GroupKFold"):
        quick(cv=KFold(3)).fit(X, RANKS, groups=np.arange(90) % 7)
    assert quick(cv=GroupKFold(3)).fit(X, RANKS, groups=[f"g{i % 7}" for i in range(90)]).orders_["c"] == list("abc")


@pytest.mark.parametrize(
    "params",
    [
        {"cv": 1}, {"cv": "3"}, {"max_orders": 0}, {"max_pairs": -1}, {"output": "x"}, {"task": "x"}, {"n_trials": 1.5},
        {"handle_unknown": "x"}, {"strategies": []}, {"strategies": ["mean"]}, {"scoring": "auc"}, {"max_seconds": -1},
        {"estimator": "xgboost"}, {"orders": ["a"]}, {"cross_fit": "no"}, {"scoring": {"width": "r2"}},
        {"scoring": lambda model, X, y: np.nan},
    ],
)  # fmt: skip
def test_bad_arguments_are_named(params):
    with pytest.raises((ValueError, TypeError), match=next(iter(params))):
        quick(**params).fit(X, RANKS)


def test_deviance_copes_with_predictions_at_zero():
    assert quick(scoring="neg_mean_poisson_deviance").fit(X, RANKS**4).report_.gain_over_constant.estimate > 0.9


def test_scoring_function_without_weights_is_explained():
    with pytest.raises(TypeError, match="takes no sample_weight"):
        quick(scoring=lambda model, X, y: 0.0).fit(X, RANKS, sample_weight=RANKS + 1)
