"""Checks of the search's arguments, and the objects that they name."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from rainbow_search import strategies as built_in
from rainbow_search._input.sample import Dataset, Sample
from rainbow_search._input.table import suggestion
from rainbow_search._scoring.folds import MOST_SCORED_ROWS
from rainbow_search._scoring.judges import BoosterJudge, EstimatorJudge, Judge, LinearJudge
from rainbow_search._scoring.metrics import implied_task
from rainbow_search.strategies import Strategy
from rainbow_search.strategies._base import Tuner

# In the default order. The first is the one to beat.
_BY_NAME: dict[str, Strategy] = {
    strategy.name: strategy
    for strategy in (
        built_in.Residual(),
        built_in.TargetMean(),
        built_in.Natural(),
        built_in.Frequency(),
        built_in.Context(),
        built_in.Declared(),
        built_in.RandomPermutations(),
        built_in.OptunaSearch(),
    )
}


def check_integer(name: str, value: Any, least: int) -> None:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def resolve_strategies(given: Any) -> list[Strategy]:
    if given is None:
        return list(_BY_NAME.values())
    resolved = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        if isinstance(entry, str) and entry not in _BY_NAME:
            raise ValueError(f"strategies names {entry!r}, which is no strategy. {suggestion(entry, _BY_NAME)}")
        if not isinstance(entry, str | Strategy):
            raise TypeError(f"strategies must hold names or Strategy instances; got {entry!r}.")
        strategy = _BY_NAME[entry] if isinstance(entry, str) else entry
        is_ours = type(strategy).__module__.startswith(built_in.__name__)
        if getattr(strategy, "n_trials", None) is not None and is_ours:
            check_integer(f"{strategy.name}'s n_trials", strategy.n_trials, 1)  # type: ignore[attr-defined]
        resolved.append(strategy if is_ours or isinstance(strategy, Tuner) else _Custom(strategy))
    if not resolved:
        raise ValueError("strategies is empty. Name at least one, or pass None for all.")
    return resolved


class _Custom(Strategy):
    """A user's strategy, made safe to use as a cache key whatever its own equality is."""

    def __init__(self, strategy: Strategy, number: int | None = None) -> None:
        self._strategy, self._number = strategy, number
        self._recipes: list[Strategy] = []
        self.name, self.uses_target = strategy.name, strategy.uses_target

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return self._strategy.scores(sample, column)

    def recipes(self, sample: Sample) -> Sequence[Strategy]:
        if not self._recipes:
            recipes = list(self._strategy.recipes(sample))
            if not recipes:
                raise ValueError(f"Strategy {self.name!r} proposed no recipe. Return at least one from recipes().")
            self._recipes = [_Custom(recipe, n if len(recipes) > 1 else None) for n, recipe in enumerate(recipes, 1)]
        return self._recipes

    @property
    def _label(self) -> str:
        return self.name if self._number is None else f"{self.name} ({self._number})"


def resolve_task(task: str, estimator: Any, scorers: dict[str, Any]) -> str:
    """Let the judge or the metric settle a task that the user left open."""
    if estimator is None:
        return implied_task(next(iter(scorers.values()), None)) if task == "auto" else task
    if (
        isinstance(estimator, type)
        or not hasattr(estimator, "fit")
        or not (is_classifier(estimator) or is_regressor(estimator))
    ):
        raise TypeError(f"estimator must be a scikit-learn classifier or regressor instance; got {estimator!r}.")
    if task == "auto":
        return "regression" if is_regressor(estimator) else "classification"
    if is_regressor(estimator) != (task == "regression"):
        raise ValueError(f"task is {task!r}, which {type(estimator).__name__} can't do. Change one of them.")
    return task


def resolve_judge(estimator: Any, output: str, dataset: Dataset, seed: int) -> Judge:
    if estimator is not None:
        return EstimatorJudge(estimator, seed)
    if output == "rank_hot":
        return LinearJudge(dataset.target.task, seed)
    # With more rows, longer steps overfit less, and cost less time.
    is_large = len(dataset) > MOST_SCORED_ROWS
    return BoosterJudge(rate=0.4, most_rounds=150, patience=6) if is_large else BoosterJudge()
