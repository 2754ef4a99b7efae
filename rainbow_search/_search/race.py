"""Racing: candidates that fall behind on the first folds are not scored on the rest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rainbow_search._plan.feature import Features
from rainbow_search._scoring.scorer import Scorer
from rainbow_search._tuning import HOPELESS, SURVIVORS


def stages(scorer: Scorer) -> list[list[int]]:
    """The folds in up to three batches. The last fold leads: in a time series it is the largest."""
    return [batch.tolist() for batch in np.array_split(np.array(scorer.all_folds[::-1]), 3) if len(batch)]


def beats(scorer: Scorer, plan: Features, other: Features, folds: Sequence[int], margin: float) -> bool:
    """Whether ``plan`` is better by more than ``margin`` standard errors."""
    gap = scorer.difference(plan, other, folds)
    return gap.mean > margin * gap.error


def race(scorer: Scorer, incumbent: Features, challengers: Sequence[Features], margin: float) -> Features:
    """The best challenger that beats the incumbent by ``margin`` standard errors, or else the incumbent."""
    alive = [plan for plan in dict.fromkeys(challengers) if plan != incumbent]
    winner, folds = incumbent, list[int]()
    for stage, survivors in zip(stages(scorer), (*SURVIVORS, 0), strict=False):
        finished = scorer.run([incumbent, *alive], [*folds, *stage])
        if incumbent not in finished or (folds and len(finished) <= len(alive)):
            break  # out of time: the earlier stages' result stands
        folds += stage
        leader, *_ = ranking = sorted(finished, key=lambda plan: -scorer.replicates(plan, folds)[0])
        ranking.remove(incumbent)
        alive = [plan for plan in ranking if not beats(scorer, leader, plan, folds, HOPELESS)]
        winner = next((plan for plan in alive if beats(scorer, plan, incumbent, folds, margin)), incumbent)
        alive = alive[:survivors]
        if not alive:
            break
    return winner
