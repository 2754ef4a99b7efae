"""What the strategies share that order levels by a shrunk effect on the target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rainbow_search._rounding import power_of_two
from rainbow_search._training.sample import Sample
from rainbow_search._training.sums import Effects
from rainbow_search._tuning import FEWEST_RELIABLE_ROWS, RELIABLE_ROWS, ROUNDING_STEP
from rainbow_search.strategies._base import Precision, Strategy


def columns_by_importance(sample: Sample) -> list[int]:
    """By how much of the target their shrunk level means explain. Columns of lists have no order, and are left out."""
    columns = np.delete(np.arange(sample.n_columns), list(sample.dataset.lists))
    explained = [(sample.effects(c).values ** 2 * sample.counts(c)).sum() for c in columns.tolist()]
    return columns[np.argsort(np.negative(explained), kind="stable")].tolist()


def principal_axes(profiles: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """As rows, the strongest first, each with a fixed sign."""
    axes = np.linalg.eigh((profiles * mass) @ profiles.T)[1].T[::-1]
    leading = np.abs(axes).round(9).argmax(axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), leading])[:, None]


def precision_of(effects: Effects, fewest_rows: float, most_rows: float) -> Precision:
    """A level is reliable once shrinkage leaves three quarters of its effect, within these bounds on its rows."""
    step = power_of_two(ROUNDING_STEP * effects.noise) if effects.noise > 1e-12 else 0.0
    return Precision(float(np.clip(3 * effects.prior_rows, fewest_rows, most_rows)), step)


@dataclass(frozen=True)
class EffectStrategy(Strategy):
    """Orders levels by a shrunk effect on the target. ``TargetMean`` describes the settings."""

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
        fewest = FEWEST_RELIABLE_ROWS if self.less_cross_fitting else RELIABLE_ROWS
        return precision_of(self.effects(sample, column), fewest, sample.reliable_rows)

    def describe(self) -> str:
        words = super().describe()
        if self.axis:
            words += f", on contrast {self.axis + 1} between classes"
        return words if self.less_cross_fitting else f"{words}, cautious with small levels"

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        """With less cross-fitting first, if any level is of a size at which that makes a difference."""
        counts = np.concatenate([sample.counts(column) for column in range(sample.n_columns)])
        matters = np.any((counts >= FEWEST_RELIABLE_ROWS) & (counts < RELIABLE_ROWS))
        settings = [True, False] if matters and not self.less_cross_fitting else [self.less_cross_fitting]
        return [recipe.with_settings(less_cross_fitting=less) for less in settings for recipe in self.recipes(sample)]

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        return None if self.axis == 0 and all(first.name == self.name for first in firsts) else 5
