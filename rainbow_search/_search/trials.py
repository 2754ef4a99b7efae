"""The step for strategies that pick their recipes by trial, such as random and Optuna."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rainbow_search._plan.feature import Features
from rainbow_search._plan.order import Order, first_orders
from rainbow_search._proposals.proposal import LONG_SHOT, Draft, Proposal
from rainbow_search._scoring.judges import BoosterJudge, Judge
from rainbow_search._scoring.scorer import Scorer, fixed
from rainbow_search._search.steps import FIRST_ORDERS, Search
from rainbow_search.strategies import Strategy
from rainbow_search.strategies._effects import columns_by_importance

_TRIALS_BESIDE_RECIPES = 3  # trials have won on no real table
_TRIALS_ALONE = 100  # enough to recover a planted order of a dozen levels
_TUNED_COLUMNS = 3  # on lesser columns, trials fit noise
_BRIEF_ROWS = 2_000


def runs_only_trials(search: Search) -> bool:
    return all(strategy.runs_trials for strategy in search.strategies)


def tuned_orders(search: Search, best: Draft) -> list[Proposal]:
    """Each strategy's best trial. Without a plan to start from, the first strategy alone orders every column."""
    tuners = [strategy for strategy in search.strategies if strategy.runs_trials and _n_trials(search, strategy)]
    if not best:
        return _best_trials(search, (), tuners[:1], search.columns)
    fold = search.scorer.folds[-1].fitter.whole
    plan = search.scorer.plan(best, search.scorer.all_folds[-1])
    orders = first_orders(plan, fold)
    leading = [column for column in columns_by_importance(fold) if column in orders][:_TUNED_COLUMNS]
    return _best_trials(search, plan, tuners[1:] if runs_only_trials(search) else tuners, leading)


def _asked_trials(search: Search, strategy: Strategy) -> int | None:
    of_strategy = getattr(strategy, "n_trials", None)
    return search.n_trials if of_strategy is None else of_strategy


def _n_trials(search: Search, strategy: Strategy) -> int:
    asked = _asked_trials(search, strategy)
    if asked is not None:
        return asked
    return _TRIALS_ALONE if runs_only_trials(search) else _TRIALS_BESIDE_RECIPES


def _best_trials(search: Search, plan: Features, tuners: list[Strategy], columns: Sequence[int]) -> list[Proposal]:
    if not (tuners and columns):
        return []
    is_brief = bool(plan) and all(_asked_trials(search, tuner) is None for tuner in tuners)
    scorers = _trial_scorers(search.scorer, is_cold=not plan, is_brief=is_brief)
    if not scorers and not plan:
        raise ValueError(f"There are too few rows or groups for {tuners[0].name} trials. Use another strategy.")
    proposals = []
    for tuner in tuners:
        if scorers and (not plan or search.scorer.rules.budget.allows_more()):
            recipes = tuner.tune(TrialRows(search, scorers, plan, columns, _n_trials(search, tuner)))
            description = f"{tuner.describe()} for {search.names(list(recipes))}"
            change, slot = partial(search.with_recipes, recipes), "trials" if plan else FIRST_ORDERS
            proposals.append(Proposal(description, change, slot, LONG_SHOT, tuner.name, is_tuned=True))
    return proposals


def _trial_scorers(scorer: Scorer, is_cold: bool, is_brief: bool) -> list[Scorer]:
    """Scorers within the last fold's training rows, so that its held-out rows can judge the result.

    A trial's loss is the mean of theirs. There are none if those rows are too few to split.
    """
    dataset, rules = scorer.folds[-1].train, scorer.rules
    judges: list[Judge] = [rules.judge]
    if is_brief:  # nobody asked for these trials, so ranking them must cost next to nothing
        dataset = dataset.take(np.arange(0, len(dataset), len(dataset) // _BRIEF_ROWS + 1))
        rules, judges = replace(rules, cross_fit=False), [BoosterJudge(depth=3, rate=0.5, most_rounds=5)]
    if is_cold:
        # Free trees make up for almost any order, which leaves a cold search nothing to climb.
        # A small model that may only rise along the order rewards every step toward a good one.
        depth = 1 if dataset.objective.n_scores > 1 else 2
        guide = BoosterJudge(depth, rate=0.5, most_rounds=8, rising_but_last=len(dataset.judged_numbers))
        judges = [guide] if isinstance(rules.judge, BoosterJudge) else [guide, rules.judge]
    train, test = dataset.folds.held_out(3)
    if not (len(train) and len(test)):
        return []
    return [Scorer(dataset, [(train, test)], replace(rules, judge=judge)) for judge in judges]


class TrialRows:
    """The ``Trials`` that a strategy is given."""

    def __init__(
        self, search: Search, scorers: Sequence[Scorer], plan: Features, columns: Sequence[int], n_trials: int
    ) -> None:
        self._search, self._scorers, self._plan = search, scorers, plan
        self.sample = scorers[-1].folds[0].fitter.whole
        self.columns, self.n_trials, self.seed = columns, n_trials, scorers[-1].rules.seed
        self.incumbent = first_orders(plan, self.sample) if plan else None

    def losses(self, trials: Sequence[dict[int, Strategy]]) -> list[float]:
        drafts = [fixed(self._search.with_recipes(trial, self.sample, self._plan)) for trial in trials]
        for scorer in self._scorers:
            scorer.run(drafts, [0])
            drafts = [draft for draft in drafts if scorer.scored_folds(draft)]
        scores = [np.mean([scorer.score(draft, [0]) for scorer in self._scorers]) for draft in drafts]
        return (-np.nan_to_num(scores)).tolist()

    def fingerprint(self) -> str:
        rules, plan = self._scorers[-1].rules, self._search.with_recipes({}, self.sample, self._plan)
        recipes = [(type(each).__name__, each.column, isinstance(each, Order) and each.recipe.name) for each in plan]
        settings = rules.judge, rules.metrics[0].source, rules.cross_fit, self.seed, list(self.columns), recipes
        content = self._scorers[-1].dataset.row_hashes().tobytes() + repr(settings).encode()
        return hashlib.sha256(content).hexdigest()[:16]
