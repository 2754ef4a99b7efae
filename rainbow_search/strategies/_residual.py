from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from rainbow_search._training.sample import Sample
from rainbow_search._tuning import BACKFIT_SWEEPS, NUMBER_BINS, OTHERS_SHARE
from rainbow_search.strategies._base import Strategy, built_in
from rainbow_search.strategies._effects import Effects, EffectStrategy, Grouping, refined


class Term(NamedTuple):
    effects: Effects
    others: np.ndarray  # by level, the mean effect of the other categorical columns on its rows


@built_in(turn=0)
@dataclass(frozen=True)
class Residual(EffectStrategy):
    """Sort by what the level adds to the other columns.

    An additive model of all columns, numeric ones in quantile bins, is backfitted with shrinkage.
    ``others_share`` adds that much of what the level's rows get from the other categorical columns.
    """

    others_share: float = 0.0
    name = "residual"

    def effects(self, sample: Sample, column: int) -> Effects:
        return additive_model(sample)[column].effects

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        effects, others = additive_model(sample)[column]
        return self.direction(sample, column) @ (effects.values + self.others_share * others)

    def adjusted_target(self, sample: Sample, column: int) -> np.ndarray:
        return unexplained(sample) + self.effects(sample, column).values.take(sample.codes(column), axis=1)

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        share = self.others_share or OTHERS_SHARE
        return [recipe.with_settings(others_share=share) for recipe in super().rival_recipes(sample)]

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        if sample.n_scores == 1 and all(first.name == "target_mean" for first in firsts):
            return 0
        return super().further_priority(sample, firsts)


def unexplained(sample: Sample) -> np.ndarray:
    """The working target, less the additive model."""

    def compute() -> np.ndarray:
        values, objective = sample.working_target(), sample.dataset.objective
        for term, (codes, _) in zip(additive_model(sample), coded_columns(sample), strict=True):
            values -= term.effects.values.take(codes, axis=1)
        if not objective.refinements:
            return values
        steps, weights = objective.left_over(
            sample.uncentred_target(), sample.working_target() - values, sample.weights
        )
        return steps if weights is None else steps * weights / (1.0 if sample.weights is None else sample.weights)

    return sample.cached("unexplained", compute)


@singledispatch
def additive_model(sample: Sample) -> list[Term]:
    return sample.cached("additive model", lambda: _backfit(sample))


def coded_columns(sample: Sample) -> list[tuple[np.ndarray, int]]:
    """The codes and number of levels of the categorical columns, then of the binned numeric ones."""
    categorical = [(sample.codes(column), len(sample.levels(column))) for column in range(sample.n_columns)]
    return categorical + binned_numbers(sample)


def binned_numbers(sample: Sample) -> list[tuple[np.ndarray, int]]:
    binned = sample.whole.cached("bins", lambda: [_binned(column) for column in sample.whole.numbers])
    return [(sample.pick(bins), NUMBER_BINS + 1) for bins in binned]


def numbers_by_importance(sample: Sample) -> list[int]:
    def compute() -> list[int]:
        values = sample.working_target()
        explained = [Grouping(*binned, sample.weights).explained(values) for binned in binned_numbers(sample)]
        return np.argsort(np.negative(explained), kind="stable").tolist()

    return sample.cached("numbers by importance", compute)


def _binned(numbers: np.ndarray) -> np.ndarray:
    present = np.sort(numbers[~np.isnan(numbers)])
    edges = np.unique(present[np.arange(1, NUMBER_BINS) * len(present) // NUMBER_BINS]) if len(present) else present
    if len(edges) and edges[0] == present[0]:  # part the lowest value from the rest, as in a rare 0/1 flag
        edges[0] = np.nextafter(edges[0], np.inf)
    return np.where(np.isnan(numbers), NUMBER_BINS, np.searchsorted(edges, numbers, side="right")).astype(np.uint8)


def _backfit(sample: Sample) -> list[Term]:
    residual, weights = sample.working_target(), sample.weights
    groupings = [Grouping(codes, size, weights) for codes, size in coded_columns(sample)]
    fits = [Effects(np.zeros((len(residual), len(grouping.mass))), 0.0, 0.0) for grouping in groupings]
    # Coarse columns go first, so that a fine one is left with only what they can't explain.
    sequence = np.argsort([len(grouping.mass) for grouping in groupings], kind="stable")
    for _ in range(BACKFIT_SWEEPS):
        for term in sequence:
            grouping, old = groupings[term], fits[term].values.astype(float)
            codes = grouping.codes.astype(np.intp)
            means = grouping.means(residual, codes)
            # The term's own effect is added back level by level, which saves a pass over the rows.
            squares = grouping.sum_of_squares(residual) + float((old * (old + 2 * means) * grouping.mass).sum())
            fits[term] = grouping.shrink(means + old, squares)
            residual -= (fits[term].values - old).take(codes, axis=1)
    fits = refined(sample, groupings, fits)
    return [Term(*term) for term in zip_longest(fits, _effects_of_others(groupings[: sample.n_columns], fits))]


def _effects_of_others(groupings: list[Grouping], fits: list[Effects]) -> list[np.ndarray]:
    total = np.zeros((len(fits[0].values), len(groupings[0].codes)))
    for grouping, fit in zip(groupings, fits, strict=False):
        total += fit.values.take(grouping.codes, axis=1)
    squares, others = groupings[0].sum_of_squares(total), []
    for grouping, (own, *_) in zip(groupings, fits, strict=False):
        means = grouping.means(total)
        without_own = squares + float((own * (own - 2 * means) * grouping.mass).sum())
        others.append(grouping.shrink(means - own, max(without_own, 0.0)).values)
    return others
