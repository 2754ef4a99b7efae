from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._objectives._base import Objective
from rainbow_search._objectives._tails import tamed
from rainbow_search._rounding import power_of_two


class Regression(Objective):
    task = "regression"
    default_metric = "neg_mean_squared_error"
    squares_errors = True

    def working_target(self, y: np.ndarray) -> np.ndarray:
        return y[None] / self.unit(y)

    def unit(self, y: np.ndarray) -> float:
        """It keeps positions near 1, whatever is being predicted."""
        y = tamed(y)
        return power_of_two(np.abs(y - y.mean()).mean())

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array(np.average(y, axis=0, weights=weights))

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        return {}

    def to_booster(self, y: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        """XGBoost's labels are float32, so they are centred and scaled."""
        return (y - train_y.mean(axis=0)) / _spread(train_y)

    def from_booster(self, predictions: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        return predictions.astype(float) * _spread(train_y) + train_y.mean(axis=0)

    def linear_model(self, penalty: float, n_rows: int) -> Any:
        from sklearn.linear_model import Ridge

        return Ridge(penalty)

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (predictions - y) ** 2

    def subject(self, direction: np.ndarray) -> str:
        return "mean target"


def _spread(y: np.ndarray) -> np.ndarray:
    return np.where((spread := y.std(axis=0)) > 0, spread, 1.0)
