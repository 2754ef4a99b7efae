"""The final models. Each returns a loss per test row: squared error, or log loss."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import xgboost
from encoders import number_parts, text_parts
from sklearn import ensemble
from tables import Problem

MOST_DENSE_COLUMNS = 300


def _row_losses(problem: Problem, predictions: np.ndarray) -> np.ndarray:
    if problem.task == "regression":
        return (problem.test.y - predictions) ** 2
    return -np.log(predictions[np.arange(len(predictions)), problem.test.y].clip(1e-7))


def _losses(problem: Problem, model: Any, X: Any) -> np.ndarray:
    return _row_losses(problem, model.predict(X) if problem.task == "regression" else model.predict_proba(X))


def _kind(problem: Problem) -> str:
    return "Regressor" if problem.task == "regression" else "Classifier"


def _dense(matrices: list[Any]) -> list[Any]:
    """Of a sparse one-hot table, the numbers and the commonest levels."""
    if not sp.issparse(matrices[0]):
        return matrices
    kept = np.sort(np.argsort(-matrices[0].getnnz(axis=0), kind="stable")[:MOST_DENSE_COLUMNS])
    return [matrix[:, kept].toarray() for matrix in matrices]


def boosted(problem: Problem, matrices: list[Any], most_rounds: int = 1000, **settings: Any) -> tuple[Any, Any]:
    """The model and the test rows, through the native interface, which is far quicker on a wide sparse table."""
    params: dict[str, Any] = {"eta": 0.1, "max_depth": 6, "nthread": 1, **settings}
    if problem.task == "multiclass":
        params |= {"objective": "multi:softprob", "num_class": int(problem.train.y.max()) + 1}
    elif problem.task == "binary":
        params["objective"] = "binary:logistic"
    pairs = zip(matrices, problem.parts, strict=True)
    train, stop, test = (xgboost.DMatrix(X, part.y, enable_categorical=True) for X, part in pairs)
    evals = [(stop, "stop")]
    return xgboost.train(params, train, most_rounds, evals=evals, early_stopping_rounds=30, verbose_eval=False), test


def _booster_losses(problem: Problem, model: Any, test: Any, n_rounds: int | None = None) -> np.ndarray:
    predictions = model.predict(test, iteration_range=(0, n_rounds or model.best_iteration + 1))
    return _row_losses(
        problem, np.column_stack([1 - predictions, predictions]) if problem.task == "binary" else predictions
    )


def xgb(problem: Problem, matrices: list[Any]) -> np.ndarray:
    return _booster_losses(problem, *boosted(problem, matrices))


def tuned_xgb(problem: Problem, matrices: list[Any]) -> np.ndarray:
    """The best of six settings, by the stopping rows."""
    grid = [{"max_depth": depth, "colsample_bytree": share} for depth in (3, 6, 10) for share in (0.5, 1.0)]
    fits = (boosted(problem, matrices, 3000, **settings) for settings in grid)
    return _booster_losses(problem, *min(fits, key=lambda fit: fit[0].best_score))


def splits_to_reach(problem: Problem, fits: list[tuple[Any, Any]]) -> list[int]:
    """For each model, its splits until the test loss is within 1% of the best loss that all of them reach."""
    goal = 1.01 * max(_booster_losses(problem, *fit).mean() for fit in fits)

    def splits(model: Any, test: Any) -> int:
        rounds = range(1, model.best_iteration + 2)
        needed = 1 + bisect_left(rounds, True, key=lambda n: _booster_losses(problem, model, test, n).mean() <= goal)
        return int(sum(model[:needed].get_score().values()))

    return [splits(*fit) for fit in fits]


def lgbm(problem: Problem, matrices: list[Any]) -> np.ndarray:
    import lightgbm

    model = getattr(lightgbm, f"LGBM{_kind(problem)}")(n_estimators=1000, n_jobs=1, verbose=-1)
    stopping = lightgbm.early_stopping(30, verbose=False)
    model.fit(matrices[0], problem.train.y, eval_X=(matrices[1],), eval_y=(problem.stop.y,), callbacks=[stopping])
    return _losses(problem, model, matrices[2])


def hist(problem: Problem, matrices: list[Any]) -> np.ndarray:
    train, stop, test = _dense(matrices)
    model = getattr(ensemble, f"HistGradientBoosting{_kind(problem)}")(
        max_iter=1000, early_stopping=True, random_state=0
    )
    return _losses(problem, model.fit(train, problem.train.y, X_val=stop, y_val=problem.stop.y), test)


def forest(problem: Problem, matrices: list[Any]) -> np.ndarray:
    train, _, test = _dense(matrices)
    model = getattr(ensemble, f"RandomForest{_kind(problem)}")(
        50, min_samples_leaf=5, max_features=0.33, random_state=0
    )
    return _losses(problem, model.fit(train, problem.train.y), test)


def _cat_boosted(problem: Problem, frames: list[Any], categories: list[str]) -> np.ndarray:
    import catboost

    model = getattr(catboost, f"CatBoost{_kind(problem)}")(
        learning_rate=0.1, cat_features=categories, thread_count=1, verbose=False, allow_writing_files=False
    )
    model.fit(frames[0], problem.train.y, eval_set=(frames[1], problem.stop.y), early_stopping_rounds=30)
    return _losses(problem, model, frames[2])


def catboost_itself(problem: Problem) -> np.ndarray:
    """CatBoost on the raw columns, with its own encoding of the categories."""
    pieces = zip(text_parts(problem), number_parts(problem), strict=True)
    frames = [pd.concat([text, pd.DataFrame(numbers).add_prefix("number ")], axis=1) for text, numbers in pieces]
    return _cat_boosted(problem, frames, problem.categories)


def catboost_on_numbers(problem: Problem, matrices: list[Any]) -> np.ndarray:
    return _cat_boosted(problem, matrices, [])


MODELS: dict[str, Callable[[Problem, list[Any]], np.ndarray]] = {
    "xgboost": xgb,
    "lightgbm": lgbm,
    "hist_gradient_boosting": hist,
    "random_forest": forest,
}
