from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._objectives.regression import Regression


class Quantile(Regression):
    """Effects start as means, and then move by how often a level's rows exceed the quantile."""

    task = "quantile"
    default_metric = "neg_mean_pinball_loss"
    refinements = 1  # further steps swing to and fro on levels of little spread
    squares_errors = False

    @property
    def alpha(self) -> float:
        return self.parameter or 0.5

    def detail(self) -> str:
        return f"{self.alpha:g}"

    def left_over(
        self, target: np.ndarray, fit: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        errors, window = target - fit, min(self.alpha, 1 - self.alpha) / 2
        low, middle, high = _quantiles(errors[0], self.alpha + window * np.array([-1, 0, 1]), weights)
        above = errors > middle
        return (above - np.average(above[0], weights=weights)) * (high - low) / (2 * window), weights

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array(_quantiles(y, self.alpha, weights))

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        return {"objective": "reg:quantileerror", "quantile_alpha": self.alpha, "min_child_weight": 10}

    def linear_model(self, penalty: float, n_rows: int) -> Any:
        from sklearn.linear_model import QuantileRegressor

        return QuantileRegressor(quantile=self.alpha, alpha=penalty / n_rows)

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (y - predictions) * (self.alpha - (y < predictions))


def _quantiles(values: np.ndarray, shares: Any, weights: np.ndarray | None) -> np.ndarray:
    order = np.argsort(values)
    mass = np.cumsum(np.ones(len(values)) if weights is None else weights[order])
    return values[order[np.searchsorted(mass, shares * mass[-1])]]
