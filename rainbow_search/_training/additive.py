"""Effects from rows in memory: each column's alone, and those of an additive model of all columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rainbow_search._training.sums import Effects, Grouping, Sums
from rainbow_search._tuning import BACKFIT_SWEEPS, NUMBER_BINS

if TYPE_CHECKING:
    from rainbow_search._training.sample import Sample


def mean_effects(sample: Sample) -> list[Effects]:
    """Shrunk level means. Those of all columns are computed together, since they share the working target."""
    values = sample.working_target()
    groupings = map(sample.grouping, range(sample.n_columns))
    return [_refined(sample, [grouping], [grouping.effects(values)])[0] for grouping in groupings]


def additive_model(sample: Sample) -> tuple[list[Effects], list[Effects]]:
    """The effects of all ``coded_columns``, and by level of each categorical one, the mean effect of the others."""

    def compute() -> tuple[list[Effects], list[Effects]]:
        groupings = [Grouping(codes, size, sample.weights) for codes, size in coded_columns(sample)]
        fits = _refined(sample, groupings, _backfitted(sample.working_target(), groupings))
        return fits, _effects_of_others(groupings[: sample.n_columns], fits)

    return sample.cached("additive model", compute)


def unexplained(sample: Sample) -> np.ndarray:
    """The working target, less the additive model."""

    def compute() -> np.ndarray:
        values, objective = sample.working_target(), sample.dataset.objective
        for effects, (codes, _) in zip(additive_model(sample)[0], coded_columns(sample), strict=True):
            values -= effects.values.take(codes, axis=1)
        if not objective.refinements:
            return values
        fit = sample.working_target() - values
        steps, weights = objective.left_over(sample.uncentred_target(), fit, sample.weights)
        return steps if weights is None else steps * weights / (1.0 if sample.weights is None else sample.weights)

    return sample.cached("unexplained", compute)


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


def bin_edges(numbers: np.ndarray) -> np.ndarray:
    """The lowest number of each quantile bin but the first. Missing numbers have the last bin."""
    present = np.sort(numbers[~np.isnan(numbers)])
    if not len(present):
        return present
    edges = np.unique(present[np.arange(1, NUMBER_BINS) * len(present) // NUMBER_BINS])
    if edges[0] == present[0]:  # part the lowest value from the rest, as in a rare 0/1 flag
        edges[0] = np.nextafter(edges[0], np.inf)
    return edges


def _binned(numbers: np.ndarray) -> np.ndarray:
    bins = np.searchsorted(bin_edges(numbers), numbers, side="right")
    return np.where(np.isnan(numbers), NUMBER_BINS, bins).astype(np.uint8)


def _sweeps(groupings: Sequence[Grouping], count: int) -> np.ndarray:
    """Coarse columns go first, so that a fine one is left with only what they can't explain."""
    return np.tile(np.argsort([len(grouping.mass) for grouping in groupings], kind="stable"), count)


def _backfitted(residual: np.ndarray, groupings: Sequence[Grouping]) -> list[Effects]:
    fits = [Effects(np.zeros((len(residual), len(grouping.mass))), 0.0, 0.0) for grouping in groupings]
    for term in _sweeps(groupings, BACKFIT_SWEEPS):
        codes, old = groupings[term].codes.astype(np.intp), fits[term].values.astype(float)
        sums = groupings[term].sums(residual, codes)
        # The term's own effect is added back level by level, which saves a pass over the rows.
        fits[term] = sums.moved_to(sums.means + old).shrunk()
        residual -= (fits[term].values - old).take(codes, axis=1)
    return fits


def _refined(sample: Sample, groupings: Sequence[Grouping], fits: list[Effects]) -> list[Effects]:
    """From least-squares effects that add up, to those of the objective's own loss, by shrunk Newton steps."""
    objective = sample.dataset.objective
    if not objective.refinements:
        return fits
    target, weights = sample.uncentred_target(), sample.weights
    fits = [fit._replace(values=objective.step(fit.values)) for fit in fits]
    total = _added_up(groupings, fits)
    for term in _sweeps(groupings, objective.refinements):
        codes, old = groupings[term].codes, fits[term].values.astype(float)
        steps, information = objective.left_over(target, total, weights)
        sums = Grouping(codes, old.shape[1], information, objective.weighs_exposure).sums(steps)
        moved = old + objective.step(sums.means)
        # A level's effect is shrunk toward that of all rows, wherever earlier steps left it.
        trust = sums.sizes.rows / (sums.sizes.rows + fits[term].prior_rows)
        moved -= np.average(moved, axis=1, weights=trust)[:, None]
        fits[term] = sums.moved_to(moved).shrunk()
        total += (fits[term].values - old).take(codes, axis=1)
    return fits


def _added_up(groupings: Sequence[Grouping], fits: Sequence[Effects]) -> np.ndarray:
    total = np.zeros((len(fits[0].values), len(groupings[0].codes)))
    for grouping, fit in zip(groupings, fits, strict=False):
        total += fit.values.take(grouping.codes, axis=1)
    return total


def _effects_of_others(groupings: Sequence[Grouping], fits: Sequence[Effects]) -> list[Effects]:
    total = _added_up(groupings, fits)
    squares, others = groupings[0].sum_of_squares(total), []
    for grouping, fit in zip(groupings, fits, strict=False):
        sums = Sums(grouping, grouping.means(total), squares)
        others.append(sums.moved_to(sums.means - fit.values).shrunk())
    return others
