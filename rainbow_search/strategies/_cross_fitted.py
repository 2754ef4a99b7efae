from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rainbow_search._training.sample import Sample
from rainbow_search.strategies._base import Precision, Strategy, by_value
from rainbow_search.strategies._target_mean import TargetMean


@dataclass(frozen=True)
class CrossFitted(Strategy):
    """A recipe that is cross-fitted on the very levels that the recipe ``like`` is.

    If only one of a column's orders had seen a row, their difference would give the row's target
    away. An order that never reads the target gains too: a row whose level the other folds lack
    gets the unseen position, so the model learns what to do with it.

    Parameters
    ----------
    recipe : Strategy
    like : Strategy, optional
        By default the target mean, with less cross-fitting.

    Examples
    --------
    >>> from rainbow_search.strategies import Natural
    >>> CrossFitted(Natural()).describe()
    'natural order'
    """

    recipe: Strategy
    like: Strategy | None = None

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.recipe.name

    @property
    def is_long_shot(self) -> bool:  # type: ignore[override]
        return self.recipe.is_long_shot

    def describe(self) -> str:
        return self.recipe.describe()

    def for_column(self, sample: Sample, column: int) -> Strategy:
        return self.with_settings(recipe=self.recipe.for_column(sample, column))

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        if self.recipe.uses_target or self.recipe.counts_rows:
            return self.recipe.scores(sample, column)
        whole = sample.whole
        return whole.cached((by_value(self.recipe), column), lambda: self.recipe.scores(whole, column))

    def score_precision(self, sample: Sample, column: int) -> Precision:
        leader = self.like if self.like and self.like.uses_target else TargetMean(less_cross_fitting=True)
        precision = self.recipe.score_precision(sample, column)
        return Precision(leader.score_precision(sample, column).reliable_rows, precision.step)

    def unseen_score(self, scores: np.ndarray, counts: np.ndarray) -> float:
        """Beside a first order, a count can say what is true of an unseen level: it had no rows."""
        return 0.0 if self.recipe.counts_rows else self.recipe.unseen_score(scores, counts)
