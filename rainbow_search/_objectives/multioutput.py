from __future__ import annotations

import numpy as np

from rainbow_search._objectives._base import SeveralColumns
from rainbow_search._objectives.regression import Regression


class Multioutput(SeveralColumns, Regression):
    task = "multioutput"
    default_metric = "r2"  # each column counts alike, whatever its unit

    def working_target(self, y: np.ndarray) -> np.ndarray:
        return self.pooled((y / [Regression().unit(column) for column in y.T]).T)

    def unit(self, y: np.ndarray) -> float:
        return 1.0

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return ((self.to_booster(predictions, y) - self.to_booster(y, y)) ** 2).mean(axis=1)
