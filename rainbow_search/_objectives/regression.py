from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._objectives._base import Objective
from rainbow_search._rounding import power_of_two


class Regression(Objective):
    task = "regression"
    default_metric = "neg_mean_squared_error"

    def check(self, y: np.ndarray) -> None:
        if y.min() == y.max():
            raise ValueError(f"The target is {y[0]:g} in all {len(y):,} rows. Pass one that varies.")

    def working_target(self, y: np.ndarray) -> np.ndarray:
        return y[None] / self.unit(y)

    def unit(self, y: np.ndarray) -> float:
        """It keeps positions near 1, whatever is being predicted."""
        return power_of_two(np.abs(y - y.mean()).mean())

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array(np.average(y, weights=weights))

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        return {}

    def to_booster(self, y: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        """XGBoost's labels are float32, so they are centred and scaled."""
        return (y - train_y.mean()) / (train_y.std() or 1.0)

    def from_booster(self, predictions: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        return predictions.astype(float) * (train_y.std() or 1.0) + train_y.mean()

    def linear_model(self, penalty: float) -> Any:
        from sklearn.linear_model import Ridge

        return Ridge(penalty)

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (predictions - y) ** 2

    def subject(self, direction: np.ndarray) -> str:
        return "mean target"
