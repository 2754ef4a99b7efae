"""Checks of the search's arguments, and the objects that they name."""

from __future__ import annotations

import numbers
from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier, is_regressor

from rainbow_search._input.table import suggestion
from rainbow_search._messages import Argument, Message
from rainbow_search._objectives import Task
from rainbow_search._scoring.estimator_judge import EstimatorJudge, LinearJudge
from rainbow_search._scoring.implied import refuse_survival_and_ranking, regressors_task, scorers_task
from rainbow_search._scoring.judges import BoosterJudge, Judge
from rainbow_search._training.sample import Dataset
from rainbow_search._training.target import is_numeric_task
from rainbow_search._tuning import MOST_SCORED_ROWS
from rainbow_search.strategies._base import BUILT_IN, Strategy, default_strategies


def check_integer(name: str, value: Any, least: int) -> None:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def resolve_strategies(given: Any) -> list[Strategy]:
    if given is None:
        return default_strategies()
    resolved = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        if isinstance(entry, str) and entry not in BUILT_IN:
            cause = f" names {entry!r}, which is no strategy. {suggestion(entry, BUILT_IN)}"
            raise ValueError(Message(Argument("strategies"), cause))
        strategy = BUILT_IN[entry] if isinstance(entry, str) else entry
        if not isinstance(strategy, Strategy):
            raise TypeError(f"strategies must hold names or Strategy instances; got {entry!r}.")
        if strategy.runs_trials and (n_trials := getattr(strategy, "n_trials", None)) is not None:
            check_integer(f"{strategy.name}'s n_trials", n_trials, 0)
        resolved.append(strategy)
    if not resolved:
        raise ValueError("strategies is empty. Name at least one, or pass None for all.")
    return resolved


def resolve_task(task: str, estimator: Any, scorers: dict[str, Any]) -> Task:
    """Let the judge, or else the deciding metric, settle what the user left open."""
    hints = [scorers_task(scorer) for scorer in scorers.values()]
    if estimator is not None:
        refuse_survival_and_ranking(estimator)
        is_model = hasattr(estimator, "fit") and not isinstance(estimator, type)
        if not (is_model and (is_regressor(estimator) or is_classifier(estimator))):
            raise TypeError(f"estimator must be a scikit-learn classifier or regressor instance; got {estimator!r}.")
        of_model = regressors_task(estimator) if is_regressor(estimator) else Task("classification")
        if task != "auto" and is_numeric_task(of_model.name) != is_numeric_task(task):
            raise ValueError(f"task is {task!r}, which {type(estimator).__name__} can't do. Change one of them.")
        defers = of_model.name == "regression" and hints and is_numeric_task(hints[0].name)
        hints = hints if defers else [of_model, *hints]
    if task == "auto":
        return hints[0] if hints else Task(task)
    return next((hint for hint in hints if hint.name == task), Task(task))


def resolve_judge(estimator: Any, output: str, dataset: Dataset, seed: int, deadline: float) -> Judge:
    if estimator is not None:
        return EstimatorJudge(estimator, seed)
    if output == "rank_hot":
        return LinearJudge(dataset, seed)
    # With more rows, longer steps overfit less, and cost less time.
    is_large = len(dataset) > MOST_SCORED_ROWS
    judge = BoosterJudge(rate=0.4, most_rounds=150, patience=6) if is_large else BoosterJudge()
    return replace(judge, deadline=deadline)
