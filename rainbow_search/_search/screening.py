"""Cheap guesses, from one fold's training rows, at which columns and pairs matter."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from rainbow_search._plan.feature import Features
from rainbow_search._plan.order import Order
from rainbow_search._plan.pair import Pair, combinations_in
from rainbow_search._scoring.judges import BoosterJudge, Rows
from rainbow_search._scoring.validation import ValidationFold
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import MOST_SCREENED_PAIRS, PAIRED_COLUMNS, SCANNED_COLUMNS
from rainbow_search.strategies._effects import Grouping, mean_effects
from rainbow_search.strategies._residual import unexplained

_ROUNDS = 25


def columns_by_importance(sample: Sample) -> list[int]:
    """By how much of the target their shrunk level means explain."""
    explained = [(mean_effects(sample, c).values ** 2 * sample.counts(c)).sum() for c in range(sample.n_columns)]
    return np.argsort(np.negative(explained), kind="stable").tolist()


def promising_pairs(fold: ValidationFold, plan: Features, count: int) -> list[Pair]:
    """The pairs that one tree model gains most from, when it is offered all candidates beside the plan's orders."""
    pairs = _candidate_pairs(fold.fitter.whole, max(MOST_SCREENED_PAIRS, count))
    if not pairs:
        return []
    train, _ = fold.matrices((*pairs, *(feature for feature in plan if type(feature) is Order)))
    booster, matrix = BoosterJudge(depth=4, rate=0.3).booster(Rows.of(fold.train, train), [])
    # Sampling columns lets a pair show its worth even where a similar one is slightly better.
    booster.set_param({"colsample_bynode": 0.5, "min_child_weight": 5})
    for done in range(_ROUNDS):
        booster.update(matrix, done)
    by_name = booster.get_score(importance_type="total_gain")
    gains = {pair: by_name.get(f"f{place}", 0.0) for place, pair in enumerate(pairs)}
    return sorted((pair for pair in pairs if gains[pair] > 0), key=lambda pair: -gains[pair])[:count]


def _candidate_pairs(sample: Sample, most: int) -> list[Pair]:
    """Pairs of the leading columns, then those that best explain what an additive model leaves over."""
    ranked = [c for c in columns_by_importance(sample) if np.count_nonzero(sample.counts(c)) > 1][:SCANNED_COLUMNS]
    priority = {}
    for (_, a), (place, b) in combinations(enumerate(ranked), 2):
        keys, codes = combinations_in(sample, (a, b))
        if len(keys) > max(np.count_nonzero(sample.counts(c)) for c in (a, b)):  # or one is nested in the other
            grouping = Grouping(codes, len(keys), sample.weights)
            explained = (grouping.effects(unexplained(sample)).values ** 2 * grouping.mass).sum()
            priority[Pair((min(a, b), max(a, b)))] = (place < PAIRED_COLUMNS, explained)
    return sorted(priority, key=priority.__getitem__, reverse=True)[:most]
