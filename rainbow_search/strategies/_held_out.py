from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import Precision, Strategy
from rainbow_search.strategies._frequency import Frequency
from rainbow_search.strategies._target_mean import TargetMean


@dataclass(frozen=True)
class HeldOut(Strategy):
    """A recipe that is cross-fitted on the very levels that the column's ``first`` order is.

    If only one of a column's orders had seen a row, their difference would give the row's target
    away. An order that never reads the target gains too: a row whose level the other folds lack
    gets the unseen position, so the model learns what to do with it.
    """

    recipe: Strategy
    first: Strategy | None = None

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.recipe.name

    @property
    def _label(self) -> str:
        return self.recipe._label

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        if self.recipe.uses_target or isinstance(self.recipe, Frequency):
            return self.recipe.scores(sample, column)
        whole = sample._whole or sample
        return whole.cached(("fixed", self.recipe, column), lambda: self.recipe.scores(whole, column))

    def _precision(self, sample: Sample, column: int) -> Precision:
        leader = self.first if self.first and self.first.uses_target else TargetMean(_trusting=True)
        return Precision(leader._precision(sample, column).settled_rows, self.recipe._precision(sample, column).step)

    def _neutral(self, scores: np.ndarray, counts: np.ndarray) -> float:
        """Beside a first order, frequency can say what is true of an unseen level: it had no rows."""
        return 0.0 if isinstance(self.recipe, Frequency) else self.recipe._neutral(scores, counts)
