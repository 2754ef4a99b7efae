from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import Strategy
from rainbow_search.strategies._effects import Effects, EffectStrategy, Grouping, outcome, trust_settings

_SWEEPS = 4
_BINS = 24
_COMPANY_WEIGHT = 0.3


class _Term(NamedTuple):
    effects: Effects
    company: np.ndarray  # by level, the mean effect of the other categorical columns on its rows


@dataclass(frozen=True)
class Residual(EffectStrategy):
    """Sort by what the level adds to the other columns.

    An additive model of all columns, numeric ones in quantile bins, is backfitted with shrinkage.
    """

    name = "residual"

    def _effects(self, sample: Sample, column: int) -> Effects:
        return _model(sample)[column].effects

    def _outcome(self, sample: Sample, column: int) -> np.ndarray:
        return unexplained(sample) + self._effects(sample, column).values.take(sample.codes(column), axis=1)

    def _rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        return [BlendedResidual(_trusting=trusting) for trusting in trust_settings(sample)]


@dataclass(frozen=True)
class BlendedResidual(Residual):
    """Adds a little of what the level's rows get from the other categorical columns.

    Trees are poor at summing many small terms, and overlapping columns would each hold just a piece.
    """

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        effects, company = _model(sample)[column]
        return self._direction(sample, column) @ (effects.values + _COMPANY_WEIGHT * company)


def unexplained(sample: Sample) -> np.ndarray:
    """The outcome, less the additive model."""

    def compute() -> np.ndarray:
        values = outcome(sample)
        for term, (codes, _) in zip(_model(sample), _coded_columns(sample), strict=True):
            values -= term.effects.values.take(codes, axis=1)
        return values

    return sample.cached("unexplained", compute)


def _model(sample: Sample) -> list[_Term]:
    return sample.cached("additive model", lambda: _backfit(sample))


def _coded_columns(sample: Sample) -> list[tuple[np.ndarray, int]]:
    """The codes and number of levels of the categorical columns, then of the binned numeric ones."""
    dataset = sample._dataset
    binned = dataset.memo.get("bins", lambda: [_binned(column) for column in dataset.numbers])
    categorical = [(sample.codes(column), len(sample.levels(column))) for column in range(sample.n_columns)]
    return categorical + [(sample._pick(bins), _BINS + 1) for bins in binned]


def _binned(numbers: np.ndarray) -> np.ndarray:
    present = np.sort(numbers[~np.isnan(numbers)])
    edges = np.unique(present[np.arange(1, _BINS) * len(present) // _BINS]) if len(present) else present
    if len(edges) and edges[0] == present[0]:  # part the lowest value from the rest, as in a rare 0/1 flag
        edges[0] = np.nextafter(edges[0], np.inf)
    return np.where(np.isnan(numbers), _BINS, np.searchsorted(edges, numbers, side="right")).astype(np.uint8)


def _backfit(sample: Sample) -> list[_Term]:
    residual, weights = outcome(sample), sample.weights
    groupings = [Grouping(codes, size, weights) for codes, size in _coded_columns(sample)]
    fits = [Effects(np.zeros((len(residual), len(grouping.mass))), 0.0, 0.0) for grouping in groupings]
    # Coarse columns go first, so that a fine one is left with only what they can't explain.
    sequence = np.argsort([len(grouping.mass) for grouping in groupings], kind="stable")
    for _ in range(_SWEEPS):
        for term in sequence:
            grouping, old = groupings[term], fits[term].values.astype(float)
            codes = grouping.codes.astype(np.intp)
            means = grouping.means(residual, codes)
            # The term's own effect is added back level by level, which saves a pass over the rows.
            squares = grouping.sum_of_squares(residual) + float((old * (old + 2 * means) * grouping.mass).sum())
            fits[term] = grouping.shrink(means + old, squares)
            residual -= (fits[term].values - old).take(codes, axis=1)
    companies = _companies(groupings[: sample.n_columns], fits)
    return [_Term(fit, company) for fit, company in zip_longest(fits, companies)]


def _companies(groupings: list[Grouping], fits: list[Effects]) -> list[np.ndarray]:
    total = np.zeros((len(fits[0].values), len(groupings[0].codes)))
    for grouping, fit in zip(groupings, fits, strict=False):
        total += fit.values.take(grouping.codes, axis=1)
    squares, companies = groupings[0].sum_of_squares(total), []
    for grouping, (own, *_) in zip(groupings, fits, strict=False):
        means = grouping.means(total)
        without_own = squares + float((own * (own - 2 * means) * grouping.mass).sum())
        companies.append(grouping.shrink(means - own, max(without_own, 0.0)).values)
    return companies
