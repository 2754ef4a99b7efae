"""What a judge is given and gives back, and the default one."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rainbow_search._objectives import Objective
from rainbow_search._scoring.layout import Layout
from rainbow_search._training.folds import Split
from rainbow_search._training.sample import Dataset


class Rows(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    objective: Objective
    layout: Layout | None = None
    stopping: Split | None = None  # for a model that stops early: the rows to learn from, and to stop on
    n_coded: int = 0  # the first columns hold level codes, which stand for their one-hot columns

    @classmethod
    def of(cls, dataset: Dataset, X: Any) -> Rows:
        return cls(X, dataset.y, dataset.weights, dataset.objective)


class Curve(NamedTuple):
    """A booster's trees, and after each round the lowest held-out loss so far."""

    trees: Any
    losses: np.ndarray

    def splits_to_reach(self, loss: float) -> int:
        return _count_splits(self.trees, 1 + int(np.argmax(self.losses <= loss)))


class Outcome(NamedTuple):
    """Predictions are numbers for regression, and otherwise a probability (or a score) per class."""

    predictions: np.ndarray
    splits: int | None
    is_hurried: bool = False  # whether the deadline came before the model had learnt all it could
    curve: Curve | None = None
    width: int = 0  # how many columns the model read
    seconds: float = 0.0  # the judge's, without the encoding


class Judge:
    """A model that is trained on a plan's columns, to score the plan."""

    name: str
    is_linear = False
    takes_nan = True
    standardises = False
    has_probabilities = True
    points_at_columns = False  # by constraints, say, which hold for the user only while each column stays one
    category_setting: str | None = None  # the setting by which the user told it that some columns are categories

    def takes_sparse(self, has_nan: bool) -> bool:
        return True

    def judge(self, train: Rows, test: Rows, half: np.ndarray) -> Outcome:
        """Learn from ``train`` and predict ``test``. The mask ``half`` parts the held-out rows in two."""
        raise NotImplementedError


@dataclass(frozen=True)
class BoosterJudge(Judge):
    """A quick XGBoost model.

    The held-out rows come in two halves, and each is predicted with the number of rounds that was
    best for the other: early stopping that costs no training rows, and flatters no score.
    """

    depth: int = 6
    rate: float = 0.25
    most_rounds: int = 240
    patience: int = 7
    rising_but_last: int | None = None  # if set, the prediction may only rise with all but this many last columns
    deadline: float = field(default=np.inf, repr=False)

    name = "XGBoost"

    def booster(self, train: Rows, cache: list[Any]) -> tuple[Any, Any]:
        import xgboost

        params: dict[str, Any] = {"eta": self.rate, "max_depth": self.depth, "nthread": 1}
        params |= train.objective.booster_settings(train.y, train.weights)
        if self.rising_but_last is not None and train.objective.n_scores == 1:
            signs = [1] * (train.X.shape[1] - self.rising_but_last) + [0] * self.rising_but_last
            params["monotone_constraints"] = f"({','.join(map(str, signs))})"
        if train.n_coded:  # it grows the same trees as on the one-hot columns, in less time
            params["max_cat_to_onehot"] = len(train.y) + 1
        matrix = _matrix(train, train.objective.to_booster(train.y, train.y), slice(None))
        booster = xgboost.Booster(params, [matrix, *cache])
        # It would compare the columns' names in every round, for a tenth of the time. Ours have none.
        vars(booster)["_assign_dmatrix_features"] = lambda matrix: None
        return booster, matrix

    def judge(self, train: Rows, test: Rows, half: np.ndarray) -> Outcome:
        labels = train.objective.to_booster(test.y, train.y)
        sides = [rows for rows in (np.flatnonzero(half), np.flatnonzero(~half)) if len(rows)]
        held_out = [_matrix(test, labels, rows) for rows in sides]
        booster, matrix = self.booster(train, held_out)
        rounds, losses = self._boost(booster, matrix, held_out)
        is_hurried = time.time() > self.deadline
        parts = [
            booster.predict(side, iteration_range=(0, n)) for side, n in zip(held_out, reversed(rounds), strict=True)
        ]
        predictions = np.concatenate(parts)[np.argsort(np.concatenate(sides))]
        curve = Curve(booster[: max(rounds)], np.array(losses)) if losses else None  # a slice holds no training rows
        predictions = train.objective.from_booster(predictions, train.y)
        return Outcome(predictions, _count_splits(booster, round(np.mean(rounds))), is_hurried, curve)

    def _boost(self, booster: Any, matrix: Any, held_out: list[Any]) -> tuple[list[int], list[float]]:
        """Train. Returns each half's best number of rounds, and after each round the halves' mean lowest loss."""
        if len(held_out) < 2:
            fixed = min(20, self.most_rounds)
            for done in range(fixed):
                booster.update(matrix, done)
            return [fixed], []
        best, rounds, lowest = [np.inf, np.inf], [1, 1], []
        for done in range(self.most_rounds):
            active = [side for side in (0, 1) if done - rounds[side] < self.patience]
            if not active or (done and time.time() > self.deadline):
                break
            booster.update(matrix, done)
            losses = re.findall(r":(\S+)", booster.eval_set([(held_out[side], "half") for side in active], done))
            for side, loss in zip(active, map(float, losses), strict=True):
                if loss < best[side]:
                    best[side], rounds[side] = loss, done + 1
            lowest.append(sum(best) / 2)
        return rounds, lowest


def _count_splits(booster: Any, n_rounds: int) -> int:
    return int(sum(booster[:n_rounds].get_score(importance_type="weight").values()))


def _matrix(side: Rows, labels: np.ndarray, rows: Any) -> Any:
    import xgboost

    weights = None if side.weights is None else side.weights[rows]
    types = ["c"] * side.n_coded + ["q"] * (side.X.shape[1] - side.n_coded) if side.n_coded else None
    return xgboost.DMatrix(side.X[rows], labels[rows], weight=weights, feature_types=types, nthread=1)
