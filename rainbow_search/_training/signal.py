"""Tests, with no model, of whether a column's levels or their names bear on the target."""

from __future__ import annotations

import numpy as np
from scipy import stats

from rainbow_search._input.natural import natural_ranks
from rainbow_search._training.additive import unexplained
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import SURE_SIGNAL

# Two tests. With a prior of 1 row every level counts alike. With 30, many rare levels can't hide a few common ones.
_PRIOR_ROWS = (1, 30)
_NEIGHBOURS = 4
_BINS = 12


def chance_of_effects(sample: Sample, column: int) -> float:
    """The least p-value of a few tests that the levels differ: alone, or beyond what the other columns explain.

    Levels too rare to show an effect of their own may still show one together: by their count, or their sort order.
    """
    codes, counts = sample.codes(column), sample.counts(column)
    net = unexplained(sample) + sample.effects(column, "net").values.take(codes, axis=1)
    tests = [(codes, sample.cached("centred target", sample.working_target)), (codes, net)]
    if np.median(counts[counts > 0]) < _PRIOR_ROWS[-1]:
        by_count = np.log2(counts.clip(min=1)).astype(int)
        by_name = (ranks_by_name(sample, column) * _BINS / len(counts)).astype(int)
        tests += [(by_count[codes], net), (by_name[codes], net)]
    return min(_chance_of_agreement(groups, values, sample.weights) for groups, values in tests)


def _chance_of_agreement(groups: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> float:
    """The p-value of how well different rows of one group agree. Under noise that is a scaled chi-square."""
    weights = np.ones(len(groups)) if weights is None else weights
    values = (values - np.average(values, axis=1, weights=weights)[:, None]) * weights
    covariance = values @ values.T / (weights @ weights)
    squared_weights = np.bincount(groups, weights**2)
    pairs = (squared_weights**2 - np.bincount(groups, weights**4)).clip(min=0)
    if not (pairs.any() and covariance.any()) or np.count_nonzero(squared_weights) < 2:
        return 1.0
    products = sum(np.bincount(groups, row) ** 2 - np.bincount(groups, row**2) for row in values)
    n_dimensions = np.trace(covariance) ** 2 / (covariance**2).sum()
    chances = []
    for prior_rows in _PRIOR_ROWS:
        trust = 1 / (squared_weights + prior_rows)
        spreads = trust * np.sqrt(pairs)
        n_groups = spreads.sum() ** 2 / (spreads @ spreads)
        agreement = trust @ products / np.sqrt(spreads @ spreads * (covariance**2).sum())
        dof = n_groups * n_dimensions
        chances.append(stats.chi2.sf(dof + agreement * np.sqrt(dof), max(n_groups - 1, 1) * n_dimensions))
    return float(min(chances))


def ranks_by_name(sample: Sample, column: int) -> np.ndarray:
    key = "natural", sample.name(column)
    return sample.dataset.about_levels.get(key, lambda: natural_ranks(sample.levels(column)))


def neighbours_act_alike(sample: Sample, column: int) -> bool:
    """Whether levels whose names sort together surely have like effects, as the branches of a chain do."""
    sizes, ranks = sample.sizes(column), ranks_by_name(sample, column)
    seen = np.flatnonzero(sizes.mass)
    seen = seen[np.argsort(ranks[seen])]
    effects = sample.effects(column)
    scores = effects.values[:, seen] * np.sqrt(1 + effects.prior_rows / sizes.rows[seen])  # on one scale
    scores -= scores.mean(axis=1, keepdims=True)
    products = [(scores[:, lag:] * scores[:, :-lag]).sum(axis=0) for lag in range(1, _NEIGHBOURS)]
    agreement = np.concatenate(products)
    return bool(agreement.sum() > SURE_SIGNAL * np.linalg.norm(agreement))
