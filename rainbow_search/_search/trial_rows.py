"""The rows on which random and Optuna trials are scored."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rainbow_search._plan.feature import Features, first_features
from rainbow_search._plan.order import Order
from rainbow_search._scoring.judges import BoosterJudge, Judge
from rainbow_search._scoring.scorer import Scorer
from rainbow_search._tuning import BRIEF_TRIAL_ROWS
from rainbow_search.strategies import Strategy


def trial_scorers(scorer: Scorer, is_cold: bool = False, is_brief: bool = False) -> list[Scorer]:
    """Scorers within the last fold's training rows, so that its held-out rows can judge the result.

    A trial's loss is the mean of theirs. There are none if those rows are too few to split.
    """
    dataset, rules = scorer.folds[-1].train, scorer.rules
    if is_brief:  # nobody asked for these trials, so ranking them must cost next to nothing
        dataset = dataset.take(np.arange(0, len(dataset), len(dataset) // BRIEF_TRIAL_ROWS + 1))
        rules = replace(rules, judge=BoosterJudge(depth=3, rate=0.5, most_rounds=5), cross_fit=False)
    splits = [dataset.folds.held_out(3)]
    if not all(map(len, splits[0])):
        return []
    if not is_cold:
        return [Scorer(dataset, splits, rules)]
    # Free trees make up for almost any order, which leaves a cold search nothing to climb.
    # A small model that may only rise along the order rewards every step toward a good one.
    guide = BoosterJudge(depth=1 if dataset.objective.n_scores > 1 else 2, rate=0.5, most_rounds=8)
    judges: list[Judge] = [replace(guide, rising_but_last=len(dataset.numbers))]
    judges += [] if isinstance(rules.judge, BoosterJudge) else [rules.judge]
    return [Scorer(dataset, splits, replace(rules, judge=judge)) for judge in judges]


class TrialRows:
    def __init__(
        self,
        scorers: Sequence[Scorer],
        incumbent: Features,
        plan_for: Callable[[dict[int, Strategy]], Features],
        columns: Sequence[int],
        n_trials: int,
    ) -> None:
        self._scorers, self._plan_for, scorer = scorers, plan_for, scorers[-1]
        self.sample = scorer.folds[0].fitter.whole
        self.columns, self.n_trials, self.seed = columns, n_trials, scorer.rules.seed
        self.incumbent: dict[int, Strategy] | None = None
        if incumbent:
            self.incumbent = {c: f.recipe for c, f in first_features(incumbent).items() if isinstance(f, Order)}
        self._losses: dict[Features, float] = {}

    def losses(self, trials: Sequence[dict[int, Strategy]]) -> list[float]:
        plans = [self._plan_for(trial) for trial in trials]
        new = [plan for plan in plans if plan not in self._losses]
        for scorer in self._scorers:
            new = scorer.run(new, [0])
        for plan in new:
            self._losses[plan] = -float(np.nan_to_num(np.mean([scorer.score(plan, [0]) for scorer in self._scorers])))
            for scorer in self._scorers:
                del scorer.outcomes[plan]  # hundreds of trials need not keep their predictions
        return [self._losses[plan] for plan in plans if plan in self._losses]

    def fingerprint(self) -> str:
        rules = self._scorers[-1].rules
        recipes = [
            (type(f).__name__, f.column, isinstance(f, Order) and f.recipe.describe()) for f in self._plan_for({})
        ]
        settings = rules.judge, rules.metrics[0].source, rules.cross_fit, self.seed, list(self.columns), recipes
        content = self._scorers[-1].dataset.row_hashes().tobytes() + repr(settings).encode()
        return hashlib.sha256(content).hexdigest()[:16]
