"""The models that judge an encoding."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from rainbow_search._objectives import Objective
from rainbow_search._training.sample import Dataset
from rainbow_search._tuning import LINEAR_PENALTIES, MOST_SCORED_ROWS

_THREAD_SETTINGS = ("n_jobs", "nthread", "num_threads", "thread_count")


class Rows(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    objective: Objective

    @classmethod
    def of(cls, dataset: Dataset, X: Any) -> Rows:
        return cls(X, dataset.y, dataset.weights, dataset.objective)


class Verdict(NamedTuple):
    """Predictions are numbers for regression, and otherwise a probability (or a score) per class."""

    predictions: np.ndarray
    splits: int | None


@dataclass(frozen=True)
class BoosterJudge:
    """A quick XGBoost model.

    The held-out rows come in two halves, and each is predicted with the number of rounds that was
    best for the other: early stopping that costs no training rows, and flatters no score.
    """

    depth: int = 6
    rate: float = 0.2
    most_rounds: int = 300
    patience: int = 10
    rising_but_last: int | None = None  # if set, the prediction may only rise with all but this many last columns

    name = "XGBoost"
    is_linear = False
    takes_nan = True
    standardises = False
    has_probabilities = True

    def takes_sparse(self, has_nan: bool) -> bool:
        return True

    def booster(self, train: Rows, cache: list[Any]) -> tuple[Any, Any]:
        import xgboost

        params: dict[str, Any] = {"eta": self.rate, "max_depth": self.depth, "nthread": 1, "verbosity": 0}
        params |= train.objective.booster_settings(train.y, train.weights)
        if self.rising_but_last is not None and train.objective.n_scores == 1:
            signs = [1] * (train.X.shape[1] - self.rising_but_last) + [0] * self.rising_but_last
            params["monotone_constraints"] = f"({','.join(map(str, signs))})"
        matrix = xgboost.DMatrix(train.X, train.objective.to_booster(train.y, train.y), weight=train.weights, nthread=1)
        return xgboost.Booster(params, [matrix, *cache]), matrix

    def judge(self, train: Rows, test: Rows, half: np.ndarray) -> Verdict:
        import xgboost

        labels = train.objective.to_booster(test.y, train.y)
        sides = [rows for rows in (np.flatnonzero(half), np.flatnonzero(~half)) if len(rows)]
        held_out = [
            xgboost.DMatrix(
                test.X[rows], labels[rows], weight=None if test.weights is None else test.weights[rows], nthread=1
            )
            for rows in sides
        ]
        booster, matrix = self.booster(train, held_out)
        rounds = self._boost(booster, matrix, held_out)
        parts = [
            booster.predict(side, iteration_range=(0, n)) for side, n in zip(held_out, reversed(rounds), strict=True)
        ]
        predictions = np.concatenate(parts)[np.argsort(np.concatenate(sides))]
        splits = booster[: round(np.mean(rounds))].get_score(importance_type="weight")
        return Verdict(train.objective.from_booster(predictions, train.y), int(sum(splits.values())))

    def _boost(self, booster: Any, matrix: Any, held_out: list[Any]) -> list[int]:
        """Train, and return each half's best number of rounds."""
        if len(held_out) < 2:
            for done in range(fixed := min(20, self.most_rounds)):
                booster.update(matrix, done)
            return [fixed]
        best, rounds = [np.inf, np.inf], [1, 1]
        for done in range(self.most_rounds):
            active = [side for side in (0, 1) if done - rounds[side] < self.patience]
            if not active:
                break
            booster.update(matrix, done)
            losses = re.findall(r":(\S+)", booster.eval_set([(held_out[side], "half") for side in active], done))
            for side, loss in zip(active, map(float, losses), strict=True):
                if loss < best[side]:
                    best[side], rounds[side] = loss, done + 1
        return rounds


class EstimatorJudge:
    """Any scikit-learn classifier or regressor."""

    standardises = False

    def __init__(self, estimator: Any, seed: int) -> None:
        self._estimator = clone(estimator)
        params = self._estimator.get_params()
        unseeded = [name for name in params if name.split("__")[-1] == "random_state" and params[name] is None]
        self._estimator.set_params(**dict.fromkeys(unseeded, seed))
        self._estimator.set_params(**{name: 1 for name in params if name.split("__")[-1] in _THREAD_SETTINGS})
        steps = [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
        final, tags = steps[-1], [get_tags(step).input_tags for step in steps if hasattr(step, "fit")]
        self.name = type(final).__name__
        self.is_linear = (
            any(".linear_model" in base.__module__ for base in type(final).__mro__) or self.name == "LinearSVR"
        )
        self.has_probabilities = hasattr(estimator, "predict_proba")
        self.takes_nan = all(tag.allow_nan for tag in tags)
        self._is_booster = type(final).__module__.startswith(("xgboost", "lightgbm"))
        self._takes_sparse = self._is_booster or all(tag.sparse for tag in tags)
        self._prefix = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
        self.takes_weights = has_fit_parameter(final, "sample_weight")

    def __repr__(self) -> str:
        return repr(sorted((name, repr(value)) for name, value in self._estimator.get_params().items()))

    def takes_sparse(self, has_nan: bool) -> bool:
        return self._takes_sparse and (self._is_booster or not (has_nan and self.takes_nan))

    def judge(self, train: Rows, test: Rows, half: np.ndarray) -> Verdict:
        with threadpool_limits(1, "openmp"):  # again, since this limit is each thread's own
            return self._judge(train, test, half)

    def _judge(self, train: Rows, test: Rows, half: np.ndarray) -> Verdict:
        model, y = clone(self._estimator), train.y
        if self.is_linear:  # its solvers warn of ill conditioning in float32
            train, test = (side._replace(X=side.X.astype(float)) for side in (train, test))
        if is_classifier(model):
            # Numbered without gaps, as XGBClassifier demands, even if the fold lacks a class.
            present, y = np.unique(y, return_inverse=True)
            if len(present) == 1:
                return Verdict(np.eye(len(test.objective.classes))[np.repeat(present, len(half))], 0)
            self._renumber_class_weights(model, [train.objective.classes[code] for code in present])
        model.fit(train.X, y, **({} if train.weights is None else self._weight_argument(train.weights)))
        splits = _count_splits(model[-1] if isinstance(model, Pipeline) else model)
        if not is_classifier(model):
            return Verdict(np.ravel(model.predict(test.X)), splits)
        predictions = np.full((len(half), len(test.objective.classes)), 0.0 if self.has_probabilities else -1e30)
        predictions[:, present] = _class_scores(model, test.X, len(present))
        return Verdict(predictions, splits)

    def _weight_argument(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        if not self.takes_weights:
            raise TypeError(f"{self.name}.fit takes no sample_weight. Choose another estimator, or drop the weights.")
        is_routed = get_config()["enable_metadata_routing"]
        return {("" if is_routed else self._prefix) + "sample_weight": weights}

    def _renumber_class_weights(self, model: Any, classes: list[Any]) -> None:
        name = self._prefix + "class_weight"
        if isinstance(weights := model.get_params().get(name), dict):
            model.set_params(**{name: {code: weights.get(label, 1.0) for code, label in enumerate(classes)}})


def _class_scores(model: Any, X: Any, n_classes: int) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return np.eye(n_classes)[model.predict(X)]


def _count_splits(model: Any) -> int | None:
    if hasattr(model, "tree_"):
        return int(model.tree_.node_count // 2)
    if hasattr(model, "get_booster"):
        return int(sum(model.get_booster().get_score(importance_type="weight").values()))
    if hasattr(model, "booster_"):
        return int(model.booster_.feature_importance("split").sum())
    if hasattr(model, "_predictors"):  # HistGradientBoosting has no public way to its trees
        return sum(len(tree.nodes) // 2 for trees in model._predictors for tree in trees)
    members = [
        m for entry in getattr(model, "estimators_", []) for m in (entry if isinstance(entry, np.ndarray) else [entry])
    ]
    counts = [_count_splits(member) for member in members]
    return sum(filter(None, counts)) if counts and None not in counts else None


class LinearJudge(EstimatorJudge):
    """Ridge or logistic regression. One penalty would favour one coding, so each half picks it for the other."""

    standardises = True

    def __init__(self, dataset: Dataset, seed: int) -> None:
        models = [
            dataset.objective.linear_model(penalty, min(len(dataset), MOST_SCORED_ROWS)) for penalty in LINEAR_PENALTIES
        ]
        super().__init__(models[0], seed)
        self._judges = [EstimatorJudge(model, seed) for model in models]

    def judge(self, train: Rows, test: Rows, half: np.ndarray) -> Verdict:
        predictions = np.array([judge.judge(train, test, half).predictions for judge in self._judges])
        losses = np.array([test.objective.row_losses(test.y, each) for each in predictions])
        weights = np.ones(len(half)) if test.weights is None else test.weights
        best = [np.argmin(losses @ (weights * side)) for side in (half, ~half)]
        return Verdict(predictions[np.where(half, best[1], best[0]), np.arange(len(half))], None)


Judge = BoosterJudge | EstimatorJudge
