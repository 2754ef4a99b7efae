"""The steps for strategies that pick their recipes by trial, such as random and Optuna."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rainbow_search._scoring.scorer import Scorer
from rainbow_search._search.race import beats
from rainbow_search._search.standing import Candidate, Search, Standing
from rainbow_search._search.trial_rows import TrialRows, trial_scorers
from rainbow_search._tuning import CLEARLY, SINGLY_TUNED_COLUMNS, TRIALS_ALONE, TRIALS_BESIDE_RECIPES
from rainbow_search.strategies import Strategy


def tuners(search: Search) -> list[tuple[Strategy, int]]:
    """The strategies that have trials to run, with how many."""
    default = TRIALS_ALONE if all(s.runs_trials for s in search.strategies) else TRIALS_BESIDE_RECIPES
    wishes = [(s, [getattr(s, "n_trials", None), search.n_trials, default]) for s in search.strategies if s.runs_trials]
    counts = [(strategy, next(n for n in wished if n is not None)) for strategy, wished in wishes]
    return [(strategy, count) for strategy, count in counts if count]


def start_cold(search: Search, standing: Standing) -> Standing:
    """With no recipe to start from, the first tuner's trials order every column."""
    tuner, scorers = tuners(search)[0], trial_scorers(search.scorer, is_cold=True)
    if not scorers:
        raise ValueError(f"There are too few rows or groups for {tuner[0].name} trials. Use another strategy.")
    winner = _best_trial(search, standing, tuner, scorers, search.columns)
    return replace(standing.entering([winner]), best=winner.plan, clean_folds=search.scorer.all_folds[-1:])


def tune(search: Search, standing: Standing) -> Standing:
    """A trial's winner must win again, and clearly, on rows that no trial saw."""
    scorer, last = search.scorer, search.scorer.all_folds[-1:]
    waiting = tuners(search)[all(strategy.runs_trials for strategy in search.strategies) :]
    columns = search.by_importance(search.orders(standing.best))[:SINGLY_TUNED_COLUMNS]
    is_brief = search.n_trials is None and all(getattr(strategy, "n_trials", None) is None for strategy, _ in waiting)
    scorers = trial_scorers(scorer, is_brief=is_brief) if waiting and columns else []
    for tuner in waiting:
        if scorers and scorer.rules.budget.allows_more():
            winner = _best_trial(search, standing, tuner, scorers, columns)
            standing, finished = standing.entering([winner]), scorer.run([standing.best, winner.plan], last)
            if len(finished) == 2 and beats(scorer, winner.plan, standing.best, last, CLEARLY):
                standing = replace(standing, best=winner.plan, clean_folds=last)
    return standing


def _best_trial(
    search: Search, standing: Standing, tuner: tuple[Strategy, int], scorers: list[Scorer], columns: Sequence[int]
) -> Candidate:
    (strategy, n_trials), plan_for = tuner, partial(search.with_recipes, standing.best)
    recipes = strategy.tune(TrialRows(scorers, standing.best, plan_for, columns, n_trials))
    return Candidate(plan_for(recipes), strategy.name, f"{strategy.describe()} for {search.names(list(recipes))}")
