"""Models as people have them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import if_catboost, quick
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

RNG = np.random.default_rng(0)
SHOP, SIZE = RNG.integers(6, size=450), RNG.normal(size=450)
X = pd.DataFrame({"size": SIZE, "day": pd.Timestamp("2024-01-01"), "shop": SHOP.astype(str), "age": RNG.random(450)})
Y = 0.3 * SHOP + SIZE + RNG.normal(0, 0.1, 450)
GRADES = np.array(["low", "mid", "high", "top"])[np.digitize(Y, [0, 1, 2])]
SMALL = {"n_estimators": 15, "learning_rate": 0.4}


@pytest.mark.parametrize(
    ("judge", "y"),
    [
        (XGBRegressor(early_stopping_rounds=2, **SMALL), Y),
        (make_pipeline(StandardScaler(), XGBClassifier(early_stopping_rounds=2, **SMALL)), GRADES),
        (LGBMClassifier(early_stopping_rounds=2, class_weight={"top": 2}, **SMALL), GRADES),
        (TransformedTargetRegressor(XGBRegressor(early_stopping_rounds=2, **SMALL)), Y),
        (TransformedTargetRegressor(make_pipeline(StandardScaler(), Ridge())), Y),
        (make_pipeline(make_column_transformer((StandardScaler(), ["size", "shop"])), Ridge()), Y),
        (GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2), Y),
        (make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo")), GRADES),
        (RandomForestClassifier(10, min_samples_leaf=10), np.c_[Y > 0, Y > 1]),
        (XGBRegressor(**SMALL), np.c_[Y, SIZE]),
        (MultiOutputRegressor(PoissonRegressor(alpha=0.1)), np.exp(np.c_[Y, SIZE])),
        (LGBMRegressor(n_iter_no_change=2, feature_contri=[1, 1, 1, 0.5], **SMALL), Y),
        (LGBMClassifier(class_weight={1.0: 1, 3.0: 2}, **SMALL), np.where(Y > 1, 3.0, 1.0)),
        (VotingRegressor([("a", XGBRegressor(early_stopping_rounds=2, **SMALL)), ("b", Ridge())]), Y),
        *if_catboost(
            lambda catboost: [
                (catboost.CatBoostRegressor(early_stopping_rounds=2, verbose=5, thread_count=4, **SMALL), Y),
                (catboost.CatBoostRegressor(loss_function="Tweedie:variance_power=1.3", **SMALL), np.exp(Y)),
                (catboost.CatBoostClassifier(class_weights={"low": 1, "mid": 1, "high": 1, "top": 2}, **SMALL), GRADES),
            ]
        ),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_judge_learns_quietly_and_is_left_as_it_was(judge, y, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    before = repr(judge.get_params())
    report = quick(estimator=judge, output="order").fit(X, y, sample_weight=np.linspace(1, 2, 450)).report_
    assert report.gain_over_constant.low > 0.2 and repr(judge.get_params()) == before
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "judge",
    [
        XGBRegressor(monotone_constraints=(0, 0, 0, -1), **SMALL),
        XGBRegressor(monotone_constraints={"size": -1}, interaction_constraints=[["size"], ["shop", "age"]], **SMALL),
        make_pipeline(StandardScaler(), XGBRegressor(monotone_constraints="(0,0,0,-1)", **SMALL)),
        LGBMRegressor(monotone_constraints=[0, 0, 0, -1], interaction_constraints=[[3], [1, 2]], **SMALL),
        HistGradientBoostingRegressor(max_iter=15, monotonic_cst={"size": -1}, interaction_cst="pairwise"),
        VotingRegressor([("a", DecisionTreeRegressor(max_depth=4, monotonic_cst=[0, 0, 0, -1]))]),
        *if_catboost(
            lambda catboost: [
                catboost.CatBoostRegressor(monotone_constraints="size:-1", **SMALL),
                catboost.CatBoostRegressor(ignored_features=[3], **SMALL),
            ]
        ),
    ],
    ids=lambda each: type(each).__name__,
)
def test_constraints_follow_their_column_under_every_plan(judge):
    """The target rises with size, so a model that may only fall with it explains little."""
    search = quick(estimator=judge, scoring="r2").fit(X[["day", "shop", "age", "size"]], Y)
    assert max(search.results_["r2"]) < 0.4


def test_a_constraint_on_an_absent_column_is_explained():
    with pytest.raises(ValueError, match="refers to column 'sise'"):
        quick(estimator=XGBRegressor(monotone_constraints={"sise": 1})).fit(X, Y)


@pytest.mark.parametrize(
    "judge",
    [
        make_pipeline(make_pipeline(LogisticRegression(class_weight={"no": 1e-4, "yes": 1}))),
        GridSearchCV(DecisionTreeClassifier(class_weight={"no": 0, "yes": 1}), {"max_depth": [2]}, cv=2),
        HistGradientBoostingClassifier(max_iter=2, class_weight={"no": 1e-4, "yes": 1}),
        VotingClassifier([("a", LogisticRegression(class_weight={"no": 1e-4, "yes": 1}))]),
    ],
)
def test_class_weights_go_by_label_at_any_depth(judge):
    search = quick(estimator=judge, scoring="accuracy", output="order").fit(X, np.where(Y > 1, "yes", "no"))
    assert search.results_["accuracy"][0] == pytest.approx(np.mean(Y > 1), abs=0.02)


@pytest.mark.parametrize(
    "judge",
    [
        HistGradientBoostingRegressor(max_iter=5, learning_rate=0.4, categorical_features=[False, False, True, False]),
        *if_catboost(lambda catboost: [catboost.CatBoostRegressor(cat_features=["shop"], **SMALL)]),
    ],
    ids=lambda each: type(each).__name__,
)
def test_an_encoded_column_is_no_category_to_the_judge(judge):
    report = quick(estimator=judge).fit(X, Y).report_
    assert report.gain_over_constant.low > 0.5 and "Take them out of its cat" in str(report)


@pytest.mark.parametrize("judge", [LinearSVC(), LogisticRegression()])
def test_a_scorer_of_decision_values(judge):
    margin = make_scorer(lambda y, scores: np.mean((scores > 0) == y), response_method="decision_function")
    results = quick(estimator=judge, scoring={"margin": margin, "accuracy": "accuracy"}).fit(X, Y > 1).results_
    assert results["margin"] == pytest.approx(results["accuracy"])


def test_the_judges_own_error_says_whose_it_is():
    with pytest.raises(ValueError, match="Raised by the estimator, SVC"):
        quick(estimator=SVC(C=-1)).fit(X, GRADES)


def test_a_calibrated_judge():
    assert quick(estimator=CalibratedClassifierCV(SVC(), cv=2)).fit(X, GRADES).report_.gain_over_constant.low > 0


@pytest.mark.parametrize("library", [pd, pl])
def test_the_judge_sees_the_columns_that_transform_gives(library, shops):
    seen = []

    class Spy(DecisionTreeRegressor):
        def fit(self, X, y):
            seen.append(list(X.columns))
            return super().fit(X, y)

    table = library.DataFrame(shops[0][["day", "size", "colour"]].to_dict("list"))
    encoded = quick(estimator=Spy(min_samples_leaf=20), max_pairs=1).fit_transform(table, shops[1])
    assert (
        encoded.shape[1] == 4 and list(encoded.columns) in seen and max(seen, key=len)[6:8] == ["day__is__d6", "size"]
    )
