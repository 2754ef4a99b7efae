"""Shrunk level effects: the arithmetic that the target-based strategies share.

The working target has a row per dimension and a column per sample row. Effects have the same rows, and a
column per level.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from rainbow_search._rounding import power_of_two
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import FEWEST_RELIABLE_ROWS, RELIABLE_ROWS, ROUNDING_STEP, STRONGEST_PRIOR
from rainbow_search.strategies._base import Precision, Strategy


class Effects(NamedTuple):
    values: np.ndarray
    prior_rows: float  # a level with this many rows is shrunk halfway
    noise: float  # the working target's standard deviation within a level


class Grouping:
    """Rows grouped by level, ready to average any values."""

    def __init__(self, codes: np.ndarray, size: int, weights: np.ndarray | None) -> None:
        self.codes, self._weights = codes, weights
        mass = np.bincount(codes, weights, size).astype(float)
        self._weigh(mass, mass if weights is None else np.bincount(codes, weights**2, size))

    def _weigh(self, mass: np.ndarray, squares: np.ndarray) -> None:
        """From each level's sum of weights, and of their squares."""
        self.mass, self._divisor = mass, np.where(mass > 0, mass, 1.0)
        # How many unweighted rows would give a mean as precise.
        self.rows = self.mass**2 / np.where(squares > 0, squares, 1.0)
        total = max(self.mass.sum(), 1e-300)
        levels = (squares / self._divisor).sum()
        self._within_dof = total - levels
        self._between_dof = levels - squares.sum() / total
        self._signal_dof = total - (self.mass**2).sum() / total
        self._total = total

    def means(self, values: np.ndarray, codes: np.ndarray | None = None) -> np.ndarray:
        codes = self.codes if codes is None else codes
        weighted = values if self._weights is None else values * self._weights
        return np.array([np.bincount(codes, row, len(self.mass)) for row in weighted]) / self._divisor

    def sum_of_squares(self, values: np.ndarray) -> float:
        if self._weights is None:
            return float(np.einsum("ij,ij->", values, values))
        return float(np.einsum("ij,ij,j->", values, values, self._weights))

    def shrink(self, means: np.ndarray, sum_of_squares: float) -> Effects:
        """Empirical Bayes, with the variances between and within levels estimated by moments."""
        explained = float((means**2 * self.mass).sum())
        between = explained - float(((means * self.mass).sum(axis=1) ** 2).sum()) / self._total
        within, prior_rows = sum_of_squares / self._total, STRONGEST_PRIOR
        if self._within_dof > 1e-6 * self._total and self._signal_dof > 0:
            within = max((sum_of_squares - explained) / self._within_dof, 1e-9 * within, 1e-300)
            signal = (between - self._between_dof * within) / self._signal_dof
            prior_rows = within / max(signal, within / STRONGEST_PRIOR)
        values = (means * (self.rows / (self.rows + prior_rows))).astype(np.float32)  # every fold keeps its own
        return Effects(values, prior_rows, np.sqrt(within / len(means)))

    def effects(self, values: np.ndarray) -> Effects:
        return self.shrink(self.means(values), self.sum_of_squares(values))

    def explained(self, values: np.ndarray) -> float:
        """The sum of squares that the shrunk effects account for."""
        return float((self.effects(values).values ** 2 * self.mass).sum())


@singledispatch
def level_grouping(sample: Sample, column: int) -> Grouping:
    return Grouping(sample.codes(column), len(sample.levels(column)), sample.weights)


@singledispatch
def mean_effects(sample: Sample, column: int) -> Effects:
    """Shrunk level means. Those of all columns are computed together, since they share the working target."""

    def compute() -> list[Effects]:
        values = sample.working_target()
        groupings = (level_grouping(sample, each) for each in range(sample.n_columns))
        return [refined(sample, [grouping], [grouping.effects(values)])[0] for grouping in groupings]

    return sample.cached("mean effects", compute)[column]


class _ExposureGrouping(Grouping):
    """A row of twice the weight is twice as precise, so a level is shrunk by its total weight."""

    def __init__(self, codes: np.ndarray, size: int, weights: np.ndarray | None) -> None:
        super().__init__(codes, size, weights)
        levels = np.count_nonzero(self.mass)
        self.rows, self._within_dof, self._between_dof = self.mass, len(codes) - levels, levels - 1


def refined(sample: Sample, groupings: Sequence[Grouping], fits: list[Effects]) -> list[Effects]:
    """From least-squares effects that add up, to those of the objective's own loss, by shrunk Newton steps."""
    objective = sample.dataset.objective
    if not objective.refinements:
        return fits
    target, weights = sample.uncentred_target(), sample.weights
    fits = [fit._replace(values=objective.step(fit.values)) for fit in fits]
    total = np.sum([fit.values.take(each.codes, axis=1) for fit, each in zip(fits, groupings, strict=True)], 0, float)
    regroup = _ExposureGrouping if objective.weighs_exposure else Grouping
    for term in np.tile(np.argsort([len(each.mass) for each in groupings], kind="stable"), objective.refinements):
        codes, old = groupings[term].codes, fits[term].values.astype(float)
        steps, information = objective.left_over(target, total, weights)
        grouping = regroup(codes, old.shape[1], information)
        means = grouping.means(steps)
        moved = old + objective.step(means)
        # A level's effect is shrunk toward that of all rows, wherever earlier steps left it.
        moved -= np.average(moved, axis=1, weights=grouping.rows / (grouping.rows + fits[term].prior_rows))[:, None]
        fits[term] = grouping.shrink(
            moved, grouping.sum_of_squares(steps) + ((moved**2 - means**2) * grouping.mass).sum()
        )
        total += (fits[term].values - old).take(codes, axis=1)
    return fits


@singledispatch
def class_spread(sample: Sample) -> np.ndarray:
    """The standard deviation of each class's indicator."""
    return sample.working_target().std(axis=1)


def columns_by_importance(sample: Sample) -> list[int]:
    """By how much of the target their shrunk level means explain."""
    explained = [(mean_effects(sample, c).values ** 2 * sample.counts(c)).sum() for c in range(sample.n_columns)]
    return np.argsort(np.negative(explained), kind="stable").tolist()


def principal_axes(profiles: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """As rows, the strongest first, each with a fixed sign."""
    axes = np.linalg.eigh((profiles * mass) @ profiles.T)[1].T[::-1]
    leading = np.abs(axes).round(9).argmax(axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), leading])[:, None]


@dataclass(frozen=True)
class EffectStrategy(Strategy):
    """Orders levels by a shrunk effect on the target.

    ``axis`` picks a principal axis of the class profiles. ``less_cross_fitting`` stops cross-fitting a
    level as soon as its effect is mostly signal, so that a tree can tell it from its neighbours.
    """

    axis: int = 0
    less_cross_fitting: bool = False

    def effects(self, sample: Sample, column: int) -> Effects:
        raise NotImplementedError

    def direction(self, sample: Sample, column: int) -> np.ndarray:
        """Cross-fitting folds take the axis of the sample they split, or their scales would differ."""
        if sample.n_scores == 1:
            return np.ones(1)
        whole = sample.whole
        axes = whole.cached(
            ("axes", id(type(self)), column),
            lambda: principal_axes(self.effects(whole, column).values, whole.counts(column)),
        )
        return axes[min(self.axis, len(axes) - 1)]

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return self.direction(sample, column) @ self.effects(sample, column).values

    def unseen_score(self, scores: np.ndarray, counts: np.ndarray) -> float:
        return 0.0

    def score_precision(self, sample: Sample, column: int) -> Precision:
        effects = self.effects(sample, column)
        fewest = FEWEST_RELIABLE_ROWS if self.less_cross_fitting else RELIABLE_ROWS
        step = power_of_two(ROUNDING_STEP * effects.noise) if effects.noise > 1e-12 else 0.0
        return Precision(float(np.clip(3 * effects.prior_rows, fewest, sample.reliable_rows)), step)

    def describe(self) -> str:
        notes = [f"axis {self.axis + 1}"] * (self.axis > 0) + ["trusting smaller levels"] * self.less_cross_fitting
        return super().describe() + f" ({', '.join(notes)})" * bool(notes)

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        """With less cross-fitting first, if any level is of a size at which that makes a difference."""
        counts = np.concatenate([sample.counts(column) for column in range(sample.n_columns)])
        matters = np.any((counts >= FEWEST_RELIABLE_ROWS) & (counts < RELIABLE_ROWS))
        settings = [True, False] if matters and not self.less_cross_fitting else [self.less_cross_fitting]
        return [recipe.with_settings(less_cross_fitting=less) for less in settings for recipe in self.recipes(sample)]

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        return None if self.axis == 0 and all(first.name == self.name for first in firsts) else 5
