"""Counts, rates and amounts, whose effects multiply."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import xlogy

from rainbow_search._messages import Argument, Message
from rainbow_search._objectives._base import Objective
from rainbow_search._tuning import RELIABLE_EVENTS, RELIABLE_ROWS


class LogLink(Objective):
    """Effects multiply, a row's variance is its mean to the ``power`` over its weight, and weights are exposures."""

    refinements = 3
    weighs_exposure = True

    @property
    def power(self) -> float:
        raise NotImplementedError

    def check(self, y: np.ndarray) -> None:
        super().check(y)
        n_bad = np.count_nonzero(y <= 0 if self.power >= 2 else y < 0)
        if n_bad:
            fault = "zero or negative" if self.power >= 2 else "negative"
            rows = "1 row" if n_bad == 1 else f"{n_bad:,} rows"
            cause = f"The task is {self.task}, but the target is {fault} in {rows}."
            fix = Argument("task", "regression" if y.min() < 0 else "tweedie")
            raise ValueError(Message(f"{cause} Drop those rows, or use ", fix, "."))

    def divisors(self, y: np.ndarray) -> np.ndarray:
        return np.array([y.mean() or 1.0])

    def left_over(
        self, target: np.ndarray, fit: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Observed over expected, less 1. A row weighs as much as the events that it is expected to have."""
        expected = np.exp(fit[0].clip(-20, 20))
        information = expected ** (2 - self.power) * (1.0 if weights is None else weights)
        ratios = target / expected
        overall = np.average(ratios[0], weights=information)
        return (ratios / overall - 1 if overall else ratios), information / information.mean()

    def step(self, means: np.ndarray) -> np.ndarray:
        return np.minimum(means, np.log1p(np.abs(means)))  # a plain step upward would overshoot

    def reliable_rows(self, y: np.ndarray) -> float:
        return max(RELIABLE_ROWS, RELIABLE_EVENTS / max(np.count_nonzero(y) / len(y), 1e-9))

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y > 0

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array(np.average(y, weights=weights) or 0.5 / len(y))

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        settings: dict[str, Any] = {"base_score": float(self.to_booster(self.constant(y, weights), y))}
        if 1 < self.power < 2:
            return settings | {"objective": "reg:tweedie", "tweedie_variance_power": self.power}
        return settings | {"objective": "count:poisson" if self.power == 1 else "reg:gamma"}

    def to_booster(self, y: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        return y / _typical_event(train_y)

    def from_booster(self, predictions: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        return predictions.astype(float) * _typical_event(train_y)

    def linear_model(self, penalty: float, n_rows: int) -> Any:
        from sklearn.linear_model import TweedieRegressor

        return TweedieRegressor(power=self.power, link="log", alpha=penalty / n_rows, max_iter=1000)

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """The deviance. A judge without a log link may predict 0 or less, where it is undefined."""
        p, mean = self.power, np.where(predictions > 0, predictions, 1e-3 * (y.mean() or 1.0))
        if p == 1:
            return 2 * (xlogy(y, y / mean) - y + mean)
        if p == 2:
            return 2 * (np.log(mean / y) + y / mean - 1)
        return 2 * (y ** (2 - p) / ((1 - p) * (2 - p)) - y * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p))

    def subject(self, direction: np.ndarray) -> str:
        return "relative mean target (0.1 is about 10% higher)"


def _typical_event(y: np.ndarray) -> float:
    """As the booster's unit, it makes a leaf's weight its number of events, whatever the target is measured in."""
    return float(np.median(y[y > 0])) if y.any() else 1.0


class Poisson(LogLink):
    task = "poisson"
    default_metric = "neg_mean_poisson_deviance"
    power = 1.0


class Gamma(LogLink):
    task = "gamma"
    default_metric = "neg_mean_gamma_deviance"
    power = 2.0


class Tweedie(LogLink):
    task = "tweedie"
    default_metric = "neg_mean_tweedie_deviance"

    @property
    def power(self) -> float:
        return self.parameter or 1.5

    def detail(self) -> str:
        return f"power {self.power:g}"
