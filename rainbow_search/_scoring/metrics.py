"""Metrics on held-out predictions, with bootstrap replicates. Higher is always better."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from rainbow_search._input.table import suggestion
from rainbow_search._messages import Argument, Message
from rainbow_search._objectives import OBJECTIVES, Objective
from rainbow_search._scoring.implied import scorers_task, scoring_function
from rainbow_search._scoring.stored import StoredClassifier, StoredLabeller, StoredRegressor

_SLOW_REPLICATES = 60
_AUC_REPLICATES = 200
_RESULT_FIELDS = ("strategy", "plan", "chosen", "folds", "vs_one_hot", "vs_one_hot_se", "width", "fit_time", "splits")


class Predictions(NamedTuple):
    """Predictions beside the truth. ``blocks`` holds each row's unit of resampling."""

    y: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray | None
    blocks: np.ndarray

    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weights is None else self.weights


def _block_sums(rows: Predictions, draws: np.ndarray, values: np.ndarray | float) -> np.ndarray:
    return draws @ np.bincount(rows.blocks, values * rows.row_weights(), draws.shape[1])


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def _mean(rows: Predictions, draws: np.ndarray, values: np.ndarray) -> np.ndarray:
    """With a column for each of the target's."""
    columns = values.reshape(len(values), -1).T
    return np.column_stack([_ratio(_block_sums(rows, draws, each), _block_sums(rows, draws, 1.0)) for each in columns])


def _squared_error(rows: Predictions, draws: np.ndarray) -> np.ndarray:
    return _mean(rows, draws, (rows.y - rows.predictions) ** 2)


def _r2(rows: Predictions, draws: np.ndarray) -> np.ndarray:
    spread = (rows.y - np.average(rows.y, axis=0, weights=rows.weights)) ** 2
    return 1 - _ratio(_squared_error(rows, draws), _mean(rows, draws, spread))[:, spread.any(axis=0).ravel()].mean(1)


def _own_loss(objective: Objective, rows: Predictions, draws: np.ndarray) -> np.ndarray:
    return -_mean(rows, draws, objective.row_losses(rows.y, rows.predictions.astype(float)))[:, 0]


def _f1(rows: Predictions, draws: np.ndarray, positive: int) -> np.ndarray:
    said, truth = rows.predictions.argmax(axis=1) == positive, rows.y == positive
    return _ratio(2 * _block_sums(rows, draws, said & truth), _block_sums(rows, draws, 1.0 * said + truth))


def _macro_f1(rows: Predictions, draws: np.ndarray) -> np.ndarray:
    scores = np.array([_f1(rows, draws, positive) for positive in range(rows.predictions.shape[1])])
    return _ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(axis=0))


def _auc(rows: Predictions, draws: np.ndarray) -> np.ndarray:
    ranks, weights = np.unique(rows.predictions[:, 1], return_inverse=True)[1], rows.row_weights()
    wins, contests = [], []
    for draw in draws[:_AUC_REPLICATES]:
        resampled = weights * draw[rows.blocks]
        positives = np.bincount(ranks, resampled * rows.y)
        negatives = np.bincount(ranks, resampled) - positives
        wins.append(positives @ (np.cumsum(negatives) - negatives / 2))
        contests.append(positives.sum() * negatives.sum())
    return _ratio(np.array(wins), np.array(contests))


Formula = Callable[[Predictions, np.ndarray], np.ndarray]

# scikit-learn's scorers give the same values, but take milliseconds for each replicate.
_REGRESSION: dict[str, Formula] = {
    "neg_mean_squared_error": lambda rows, draws: -_squared_error(rows, draws).mean(axis=1),
    "neg_root_mean_squared_error": lambda rows, draws: -np.sqrt(_squared_error(rows, draws)).mean(axis=1),
    "neg_mean_absolute_error": lambda rows, draws: -_mean(rows, draws, np.abs(rows.y - rows.predictions)).mean(axis=1),
    "r2": _r2,
}
_CLASSIFICATION: dict[str, Formula] = {
    "accuracy": lambda rows, draws: _mean(rows, draws, rows.predictions.argmax(axis=1) == rows.y)[:, 0],
    "f1_macro": _macro_f1,
}


class Metric(NamedTuple):
    """``formula`` gives a value for each draw, a row of counts per block. A slow one takes only the first few."""

    name: str
    formula: Formula
    source: str  # tells one unnamed scorer from another
    is_loss: bool  # negated, so that a gain can be a share of it
    title: str  # its name, or for an unnamed scorer that of its function


def _through_scorer(scorer: Any, model: Any) -> Formula:
    classes = model.classes_ if isinstance(model, StoredClassifier) else None

    def score(rows: Predictions, draw: np.ndarray) -> float:
        resampled = np.repeat(np.arange(len(rows.y)), draw.astype(int)[rows.blocks])
        weights = {} if rows.weights is None else {"sample_weight": rows.weights[resampled]}
        y = rows.y[resampled] if classes is None else classes[rows.y[resampled]]
        if classes is not None and len(np.unique(y)) < len(np.unique(rows.y)):
            return np.nan
        try:
            return scorer(model, rows.predictions[resampled], y, **weights)
        except ValueError:
            if len(np.unique(y)) < (1 if classes is None else len(classes)):
                return np.nan  # undefined without a class that these rows lack
            raise

    return lambda rows, draws: np.array([score(rows, draw) for draw in draws[:_SLOW_REPLICATES]], dtype=float)


def named_scorers(scoring: Any) -> dict[str, Any]:
    """The ``scoring`` argument as scorers, or their scikit-learn names, by the name to show."""
    if scoring is None or isinstance(scoring, dict):
        scorers = dict(scoring or {})
    else:
        several = scoring if isinstance(scoring, list | tuple) else [scoring]
        scorers = {s if isinstance(s, str) else "score" + f"_{i + 1}" * (i > 0): s for i, s in enumerate(several)}
    for scorer in scorers.values():
        if not callable(scorer) and (not isinstance(scorer, str) or scorer not in get_scorer_names()):
            cause = f" names {scorer!r}, which is no scorer. {suggestion(scorer, get_scorer_names())}"
            raise ValueError(Message(Argument("scoring"), cause))
    return scorers


def make_metrics(
    scorers: dict[str, Any], objective: Objective, has_probabilities: bool, has_weights: bool = False
) -> list[Metric]:
    classes = list(objective.classes)
    default = "accuracy" if objective.has_classes and not has_probabilities else objective.default_metric
    metrics = []
    for name, scorer in (scorers or {default: default}).items():
        task = scorers_task(scorer).name
        # A function may be meant for the other kind, as the absolute error is for classes that are grades.
        is_firm = isinstance(scorer, str) or task not in ("auto", "classification", "regression")
        if is_firm and (task == "classification") != objective.has_classes:
            cause = f"The metric {scorer!r} does not fit a {objective.task} task. Change "
            raise ValueError(Message(cause, Argument("scoring"), ", or set ", Argument("task"), "."))
        if scorer in ("neg_log_loss", "neg_brier_score") and not has_probabilities:
            raise ValueError(f"The metric {scorer!r} needs an estimator with predict_proba. Change either one.")
        if len(classes) > 2 and scorer in ("f1", "roc_auc", "precision", "recall"):
            other = "roc_auc_ovr" if scorer == "roc_auc" else f"{scorer}_macro"
            raise ValueError(f"The metric {scorer!r} is for two classes, and there are {len(classes)}. Use {other!r}.")
        if name in _RESULT_FIELDS:
            raise ValueError(f"scoring calls a metric {name!r}, which is a field of results_. Give it another name.")
        if has_weights and callable(scorer) and not _takes_weights(scorer):
            raise TypeError(f"The scoring function {name!r} takes no sample_weight. Add that argument to it.")
        if task in OBJECTIVES and task != "regression" and objective.n_columns > 1:
            raise ValueError(f"The metric {name!r} is for a target of one column. Pass one at a time.")
        formula = _formula(scorer, objective, has_probabilities)
        source = re.sub(" at 0x\\w+", "", repr(scorer))
        metrics.append(Metric(name, formula, source, _is_loss(scorer), _title(name, scorer)))
    return metrics


def _title(name: str, scorer: Any) -> str:
    function = scoring_function(scorer)[0]
    is_unnamed = re.fullmatch(r"score(_\d+)?", name) and function.isidentifier()
    return "neg_" * _is_loss(scorer) + function if is_unnamed else name


def _is_loss(scorer: Any) -> bool:
    """As ``make_scorer(greater_is_better=False)`` marks one."""
    return scorer.startswith("neg_") if isinstance(scorer, str) else getattr(scorer, "_sign", 1) < 0


def _takes_weights(scorer: Any) -> bool:
    return any(
        p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in inspect.signature(scorer).parameters.values()
    )


def _formula(scorer: Any, objective: Objective, has_probabilities: bool) -> Formula:
    classes, task = list(objective.classes), scorers_task(scorer)
    if scorer == objective.default_metric and scorer not in _REGRESSION:
        return partial(_own_loss, objective)
    function, is_loss = scoring_function(get_scorer(scorer))[0], _is_loss(scorer)
    if is_loss and task.name != "regression" and re.fullmatch(r"mean_\w+_deviance|mean_pinball_loss", function):
        return partial(_own_loss, OBJECTIVES[task.name](parameter=task.parameter))
    if not objective.has_classes:
        if isinstance(scorer, str) and scorer in _REGRESSION:
            return _REGRESSION[scorer]
        needs_positive = task.name in ("poisson", "gamma", "tweedie") or function.endswith("log_error")
        return _through_scorer(get_scorer(scorer), StoredRegressor(needs_positive))
    if not classes:
        return _through_scorer(get_scorer(scorer), StoredLabeller(objective.n_columns))
    if not isinstance(scorer, str):
        return _through_scorer(scorer, StoredClassifier(np.array(classes), has_probabilities))
    # As in scikit-learn, the positive class is the label 1; failing that, the last.
    positive = classes.index(1) if 1 in classes else len(classes) - 1
    if scorer == "f1":
        return lambda rows, draws: _f1(rows, draws, positive)
    if scorer == "roc_auc":
        return _auc
    numbered = np.arange(len(classes)) + (len(classes) == 2 and positive == 0)
    model = StoredClassifier(numbered, has_probabilities)
    return _CLASSIFICATION.get(scorer) or _through_scorer(get_scorer(scorer), model)
