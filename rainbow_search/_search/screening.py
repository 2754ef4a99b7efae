"""Cheap guesses, from one fold's training rows, at which columns and pairs matter."""

from __future__ import annotations

from functools import partial
from itertools import combinations

import numpy as np

from rainbow_search._plan.feature import Features, combinations_in
from rainbow_search._plan.order import Order
from rainbow_search._plan.pair import Pair
from rainbow_search._plan.spelling import Spelling
from rainbow_search._scoring.judges import BoosterJudge, Rows
from rainbow_search._scoring.validation import ValidationFold
from rainbow_search._training.additive import unexplained
from rainbow_search._training.sample import Sample
from rainbow_search._training.sums import Grouping
from rainbow_search._tuning import (
    FEWEST_SPELT_LEVELS,
    MOST_SCREENED_PAIRS,
    MOST_SPELT_COLUMNS,
    PAIRED_COLUMNS,
    SCANNED_COLUMNS,
    SURE_SIGNAL,
    SURVEYED_LEVELS,
)
from rainbow_search.strategies._effects import columns_by_importance
from rainbow_search.strategies._interaction import Synergy, synergies

_ROUNDS = 25
_SHUFFLES = 40


def joint_columns(sample: Sample, least_share: float = 0.0) -> list[tuple[int, ...]]:
    """The pairs that surely act together, the surest first, if that holds this share of the unexplained variance."""
    found: dict[tuple[int, ...], Synergy] = {
        pair: each for pair, each in synergies(sample).items() if max(pair) < sample.n_columns
    }
    return sorted((pair for pair in found if found[pair].share > least_share), key=lambda pair: -found[pair].sureness)


def spelt_columns(sample: Sample) -> list[int]:
    """The columns in which levels that are spelt alike surely act alike, the surest first."""
    many = [c for c in columns_by_importance(sample) if np.count_nonzero(sample.counts(c)) > FEWEST_SPELT_LEVELS]
    sureness = {c: sample.cached(("spelt", c), partial(_spelling_sureness, sample, c)) for c in many[:SCANNED_COLUMNS]}
    return sorted((c for c in sureness if sureness[c] > SURE_SIGNAL), key=lambda c: -sureness[c])[:MOST_SPELT_COLUMNS]


def _spelling_sureness(sample: Sample, column: int) -> float:
    """How far the effects of levels that share pieces agree, in standard errors of the same under shuffled names."""
    grouping, levels = sample.grouping(column), sample.levels(column)
    codes = np.argsort(-grouping.mass, kind="stable")[: min(np.count_nonzero(grouping.mass), SURVEYED_LEVELS)]
    spelling = Spelling([levels[code] for code in codes])
    pieces = spelling.counts[:, spelling.shared(np.ones(len(codes), bool))].sign()
    prior_rows = sample.effects(column).prior_rows
    effects = grouping.means(sample.working_target()) * np.sqrt(grouping.rows / (grouping.rows + prior_rows))
    effects = (effects[:, codes] - effects[:, codes].mean(axis=1, keepdims=True)).T
    rng, rarity = np.random.default_rng(0), pieces.getnnz(axis=0) ** -1.0
    agreement = [
        rarity @ ((pieces.T @ each) ** 2 - pieces.T @ each**2).sum(axis=1)
        for each in (effects, *(rng.permutation(effects) for _ in range(_SHUFFLES)))
    ]
    return float((agreement[0] - np.mean(agreement[1:])) / (np.std(agreement[1:]) + 1e-300))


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
            explained = Grouping(codes, len(keys), sample.weights).explained(unexplained(sample))
            priority[Pair((min(a, b), max(a, b)))] = (place < PAIRED_COLUMNS, explained)
    return sorted(priority, key=priority.__getitem__, reverse=True)[:most]
