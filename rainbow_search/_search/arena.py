"""The rows on which random and Optuna trials are scored."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rainbow_search._scoring.folds import Split, deal_rows, row_hashes
from rainbow_search._scoring.judges import BoosterJudge
from rainbow_search._scoring.plans import Order, Plan, first_features
from rainbow_search._scoring.scorer import Scorer
from rainbow_search.strategies import Strategy

# Deep trees make up for any order of a few levels, which leaves a cold search nothing to climb.
_STUMPS = BoosterJudge(depth=1, rate=0.7, most_rounds=8)


def trial_scorer(scorer: Scorer, is_cold: bool) -> Scorer | None:
    """A scorer within the last fold's training rows, so that its held-out rows can judge the result.

    None if those rows are too few to split.
    """
    dataset, rules = scorer.folds[-1].train, scorer.rules
    if dataset.time is not None and np.ptp(dataset.time):
        held_out = dataset.time > np.quantile(dataset.time, 2 / 3, method="lower")
    else:
        held_out = deal_rows(dataset, 3, np.random.default_rng([rules.seed, 4])) == 1
    if held_out.all() or not held_out.any():
        return None
    if is_cold and isinstance(rules.judge, BoosterJudge):
        rules = replace(rules, judge=_STUMPS)
    split: Split = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    return Scorer(dataset, [split], rules)


class TrialArena:
    def __init__(
        self,
        scorer: Scorer,
        incumbent: Plan | None,
        plan_for: Callable[[dict[int, Strategy]], Plan],
        columns: Sequence[int],
        n_trials: int,
    ) -> None:
        self._scorer, self._plan_for = scorer, plan_for
        self.sample = scorer.folds[0].learner.whole
        self.columns, self.n_trials, self.seed = columns, n_trials, scorer.rules.seed
        self.incumbent: dict[int, Strategy] | None = None
        if incumbent is not None:
            self.incumbent = {c: f.recipe for c, f in first_features(incumbent).items() if isinstance(f, Order)}
        self._losses: dict[Plan, float] = {}

    def losses(self, trials: Sequence[dict[int, Strategy]]) -> list[float]:
        plans = [self._plan_for(trial) for trial in trials]
        for plan in self._scorer.run([plan for plan in plans if plan not in self._losses], [0]):
            self._losses[plan] = float(np.nan_to_num(-self._scorer.score(plan, [0])))
            del self._scorer.outcomes[plan]  # hundreds of trials need not keep their predictions
        return [self._losses[plan] for plan in plans if plan in self._losses]

    def fingerprint(self) -> str:
        rules = self._scorer.rules
        recipes = {column: recipe._label for column, recipe in (self.incumbent or {}).items()}
        settings = rules.judge, rules.metrics[0].name, rules.cross_fit, self.seed, list(self.columns), recipes
        return hashlib.sha256(row_hashes(self._scorer.dataset).tobytes() + repr(settings).encode()).hexdigest()[:16]
