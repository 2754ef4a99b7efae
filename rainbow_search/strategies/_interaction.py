from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from rainbow_search._training.additive import coded_columns, unexplained
from rainbow_search._training.sample import Sample
from rainbow_search._training.sums import Effects
from rainbow_search._tuning import (
    FEWEST_RELIABLE_ROWS,
    INTERACTION_SHARE,
    SCANNED_COLUMNS,
    STRONGEST_PRIOR,
    SURE_SIGNAL,
)
from rainbow_search.strategies._base import Precision, Strategy, built_in, once_per_sample
from rainbow_search.strategies._effects import columns_by_importance, precision_of

_POWER_STEPS = 20
_RIDGE_ROUNDS = 5
_MOST_SURVEYED_ROWS = 20_000
_MOST_DENSE_CELLS = 100_000


class Synergy(NamedTuple):
    """What two columns explain only together: a ``share`` of the unexplained variance, and its standard errors."""

    share: float
    z_score: float


@built_in(turn=6)
@dataclass(frozen=True)
class Interaction(Strategy):
    """Sort by how the level changes the effect of another column, categorical or numeric.

    Where two columns matter only together, each one's own effect is noise.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> X = {"drug": list("aabbcc") * 50, "sex": list("fm") * 150}
    >>> y = [1.5, -1.5, -1.0, 1.0, -0.5, 0.5] * 50  # every drug's own mean is 0
    >>> RainbowSearch(strategies=[Interaction()], random_state=0).fit(X, y).orders_["drug"][1]
    'c'
    """

    name = "interaction"
    is_long_shot = True

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        in_fold, whole = _slopes(sample, column).values[0], _slopes(sample.whole, column).values[0]
        return in_fold if in_fold * sample.counts(column) @ whole >= 0 else -in_fold  # an axis has no sign of its own

    def unseen_score(self, scores: np.ndarray, counts: np.ndarray) -> float:
        return 0.0

    def score_precision(self, sample: Sample, column: int) -> Precision:
        return precision_of(_slopes(sample, column), FEWEST_RELIABLE_ROWS, sample.reliable_rows)

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        return []

    further_recipes = rival_recipes

    def column_recipes(self, sample: Sample, column: int) -> Sequence[Strategy]:
        """Only where an interaction is large, and larger than the column's own effect."""
        together, counts = _strongest(sample, column)[1], sample.counts(column)
        alone = (sample.effects(column).values ** 2).sum(axis=0) @ counts / counts.sum()
        left = sample.cached("unexplained variance", lambda: unexplained(sample).var(axis=1).sum())
        return [self] if len(counts) > 2 and together > max(alone / (left or 1.0), INTERACTION_SHARE) else []


@once_per_sample
def synergies(sample: Sample) -> dict[tuple[int, int], Synergy]:
    """For pairs that surely interact. Numeric columns are numbered after the categorical ones."""
    survey, coded = PairSurvey(sample, unexplained(sample)), coded_columns(sample)
    leading = columns_by_importance(sample)[:SCANNED_COLUMNS]
    numeric = range(sample.n_columns, len(coded))[:SCANNED_COLUMNS]
    pairs = [(a, b) for place, a in enumerate(leading) for b in [*leading[place + 1 :], *numeric]]
    found = {(a, b): survey.synergy(*coded[a], *coded[b]) for a, b in pairs}
    return {pair: synergy for pair, synergy in found.items() if synergy.z_score}


class PairSurvey:
    """Two columns interact if different rows that share both levels agree in their ``residuals``."""

    def __init__(self, sample: Sample, residuals: np.ndarray) -> None:
        self._rows = rows = slice(None, None, len(sample.y) // _MOST_SURVEYED_ROWS + 1)
        self._weights = np.ones(len(sample.y))[rows] if sample.weights is None else sample.weights[rows]
        self._residuals = residuals[:, rows] * self._weights
        self._squares = (self._residuals**2).sum(axis=0)
        self._variance = self._squares.sum() / (self._weights @ self._weights)

    def synergy(self, codes_a: np.ndarray, size_a: int, codes_b: np.ndarray, size_b: int) -> Synergy:
        """Zeros unless it is sure."""
        cells = codes_a[self._rows].astype(np.intp) * size_b + codes_b[self._rows]
        if size_a * size_b > _MOST_DENSE_CELLS:
            cells = np.unique(cells, return_inverse=True)[1]
        agreement = sum(_products_within(cells, dimension) for dimension in self._residuals)
        by_chance = np.sqrt(2 * max(_products_within(cells, self._squares), 0.0) / len(self._residuals))
        if not (by_chance > 0 and agreement > SURE_SIGNAL * by_chance):
            return Synergy(0.0, 0.0)
        n_pairs = max(_products_within(cells, self._weights), 1e-9)
        return Synergy(agreement / n_pairs / self._variance, agreement / by_chance)


def _products_within(cells: np.ndarray, values: np.ndarray) -> float:
    """The sum of the products of every two different rows of a cell."""
    sums = np.bincount(cells, values)
    return float(sums @ sums - values @ values)


def _strongest(sample: Sample, column: int) -> tuple[int | None, float]:
    """The column's surest partner, and the share of their interaction."""
    by_partner = {sum(pair) - column: synergy for pair, synergy in synergies(sample).items() if column in pair}
    partner = max(by_partner, key=lambda other: by_partner[other].z_score, default=None)
    return partner, 0.0 if partner is None else by_partner[partner].share


@once_per_sample
def _slopes(sample: Sample, column: int) -> Effects:
    """Fit the additive model's residuals as slope[level] * pattern[partner's level], and give the shrunk slopes.

    Power iteration finds a start, and alternating ridge regressions refine it. A column without a partner gets its
    levels' own effects.
    """
    partner = _strongest(sample.whole, column)[0]
    if partner is None:
        return sample.effects(column)
    residual, coded = unexplained(sample), coded_columns(sample)
    weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
    cells, shape = (coded[column][0], coded[partner][0]), (coded[column][1], coded[partner][1])
    sums = sp.hstack([sp.csr_matrix((weights * each, cells), shape) for each in residual], format="csr")
    mass = sp.hstack([sp.csr_matrix((weights, cells), shape)] * len(residual), format="csr")
    rows, partner_rows = mass @ np.ones(mass.shape[1]), mass.T @ np.ones(mass.shape[0])
    pattern = np.random.default_rng(0).normal(size=mass.shape[1])
    for _ in range(_POWER_STEPS):
        slopes = sums @ pattern / (rows + FEWEST_RELIABLE_ROWS)
        pattern = _unit(sums.T @ slopes / (partner_rows + FEWEST_RELIABLE_ROWS), partner_rows)
    total, noise, prior = (weights * residual**2).sum(), float(residual.var()), float(FEWEST_RELIABLE_ROWS)
    for _ in range(_RIDGE_ROUNDS):
        slopes = sums @ pattern / (mass @ pattern**2 + prior)
        pattern = _unit(sums.T @ slopes / (mass.T @ slopes**2 + noise + 1e-300), partner_rows)
        explained = slopes @ (sums @ pattern)
        noise = max(total - explained, 1e-6 * total) / rows.sum()
        prior = min(noise * rows.sum() / max(explained, 1e-300), STRONGEST_PRIOR) + 1e-9
    slopes = sums @ pattern / (mass @ pattern**2 + prior)
    return Effects(slopes[None], prior / len(residual), float(np.sqrt(noise)))


def _unit(pattern: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return pattern / (np.sqrt(np.average(pattern**2, weights=rows)) or 1.0)
