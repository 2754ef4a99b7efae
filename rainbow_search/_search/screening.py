"""Cheap guesses, from one fold's training rows, at which columns and pairs matter."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from rainbow_search._encoding.expressions import joint_keys
from rainbow_search._input.sample import Sample
from rainbow_search._scoring.fold import Fold
from rainbow_search._scoring.judges import BoosterJudge, Rows
from rainbow_search._scoring.plans import Order, Pair, Plan
from rainbow_search.strategies import TargetMean
from rainbow_search.strategies._effects import Grouping
from rainbow_search.strategies._residual import unexplained

_LEADING_COLUMNS = 7
_SCANNED_COLUMNS = 40
_MOST_PAIRS = 36
_ROUNDS = 25


def columns_by_importance(sample: Sample) -> list[int]:
    """By how much of the target their shrunk level means explain."""
    recipe = TargetMean()
    explained = [(recipe._effects(sample, c).values ** 2 * sample.counts(c)).sum() for c in range(sample.n_columns)]
    return np.argsort(np.negative(explained), kind="stable").tolist()


def promising_pairs(fold: Fold, plan: Plan, count: int) -> list[Pair]:
    """The pairs that one tree model gains most from, when it is offered all candidates beside the plan's orders."""
    pairs = _candidate_pairs(fold.learner.whole, max(_MOST_PAIRS, count))
    if not pairs:
        return []
    train, _ = fold.matrices((*pairs, *(feature for feature in plan if type(feature) is Order)))
    booster, matrix = BoosterJudge(depth=4, rate=0.3).booster(Rows(train, fold.train.target, fold.train.weights), [])
    # Sampling columns lets a pair show its worth even where a similar one is slightly better.
    booster.set_param({"colsample_bynode": 0.5, "min_child_weight": 5})
    for done in range(_ROUNDS):
        booster.update(matrix, done)
    by_name = booster.get_score(importance_type="total_gain")
    gains = {pair: by_name.get(f"f{place}", 0.0) for place, pair in enumerate(pairs)}
    return sorted((pair for pair in pairs if gains[pair] > 0), key=lambda pair: -gains[pair])[:count]


def _candidate_pairs(sample: Sample, most: int) -> list[Pair]:
    """Pairs of the leading columns, then those that best explain what an additive model leaves over."""
    ranked = [c for c in columns_by_importance(sample) if np.count_nonzero(sample.counts(c)) > 1][:_SCANNED_COLUMNS]
    priority = {}
    for (_, a), (place, b) in combinations(enumerate(ranked), 2):
        keys, codes = np.unique(
            joint_keys([sample.codes(a), sample.codes(b)], [0, len(sample.levels(b))]), return_inverse=True
        )
        if len(keys) > max(np.count_nonzero(sample.counts(c)) for c in (a, b)):  # or one is nested in the other
            grouping = Grouping(codes, len(keys), sample.weights)
            explained = (grouping.effects(unexplained(sample)).values ** 2 * grouping.mass).sum()
            priority[Pair(min(a, b), max(a, b))] = (place < _LEADING_COLUMNS, explained)
    return sorted(priority, key=priority.__getitem__, reverse=True)[:most]
