"""Targets that are quantities: their mean, a quantile, or the means of several columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._objectives._base import Objective, SeveralColumns
from rainbow_search._objectives._tails import tamed
from rainbow_search._rounding import power_of_two


class Regression(Objective):
    task = "regression"
    default_metric = "neg_mean_squared_error"
    squares_errors = True

    def divisors(self, y: np.ndarray) -> np.ndarray:
        return np.array([self.unit(y)])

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
    spread = y.std(axis=0)
    return np.where(spread > 0, spread, 1.0)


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

    def modelled_subject(self, direction: np.ndarray) -> str:
        return f"{self.alpha:g} quantile of the target"


def _quantiles(values: np.ndarray, shares: Any, weights: np.ndarray | None) -> np.ndarray:
    order = np.argsort(values)
    mass = np.cumsum(np.ones(len(values)) if weights is None else weights[order])
    return values[order[np.searchsorted(mass, shares * mass[-1])]]


class Multioutput(SeveralColumns, Regression):
    task = "multioutput"
    default_metric = "r2"  # each column counts alike, whatever its unit

    def divisors(self, y: np.ndarray) -> np.ndarray:
        return np.array([Regression().unit(column) for column in y.T])

    def unit(self, y: np.ndarray) -> float:
        return 1.0

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return ((self.to_booster(predictions, y) - self.to_booster(y, y)) ** 2).mean(axis=1)
