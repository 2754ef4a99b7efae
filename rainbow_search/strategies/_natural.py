from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rainbow_search._input.natural import natural_ranks
from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import Strategy


@dataclass(frozen=True)
class Natural(Strategy):
    """Sort as a person would: numbers and ranges by value, months and weekdays by the calendar, text by alphabet."""

    name = "natural"
    uses_target = False

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return sample._dataset.memo.get(("natural", column), lambda: natural_ranks(sample.levels(column)))

    def _neutral(self, scores: np.ndarray, counts: np.ndarray) -> float:
        return float(np.floor(np.median(scores)) + 0.5)
