from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import Strategy


@dataclass(frozen=True)
class Frequency(Strategy):
    """Sort from the rarest level to the commonest."""

    name = "frequency"
    uses_target = False

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return np.log1p(np.bincount(sample.codes(column), sample.weights, len(sample.levels(column))))

    def _neutral(self, scores: np.ndarray, counts: np.ndarray) -> float:
        """That of the median level, not the median row: in a long tail, a new level is a rare one."""
        return float(np.median(scores))
