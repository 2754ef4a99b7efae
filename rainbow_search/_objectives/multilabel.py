from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._objectives._base import SeveralColumns
from rainbow_search._tuning import RELIABLE_EVENTS, RELIABLE_ROWS


class Multilabel(SeveralColumns):
    """``y`` has a column of 0 and 1 for each label, and predictions are the labels' probabilities."""

    task = "multilabel"
    default_metric = "neg_log_loss"
    has_classes = True

    def check(self, y: np.ndarray) -> None:
        if not np.ptp(y, axis=0).any():
            raise ValueError(f"No label of the target varies over the {len(y):,} rows. Pass some that do.")

    def working_target(self, y: np.ndarray) -> np.ndarray:
        return self.pooled(y.T)

    def reliable_rows(self, y: np.ndarray) -> float:
        shares = y.mean(axis=0)
        return max(RELIABLE_ROWS, RELIABLE_EVENTS / max(np.minimum(shares, 1 - shares).max(), 1e-9))

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return (np.average(y, axis=0, weights=weights) * len(y) + 0.5) / (len(y) + 1)

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        return {"objective": "binary:logistic", "base_score": float(self.constant(y, weights).mean())}

    def linear_model(self, penalty: float, n_rows: int) -> Any:
        from sklearn.linear_model import LogisticRegression
        from sklearn.multioutput import MultiOutputClassifier

        return MultiOutputClassifier(LogisticRegression(C=1 / penalty, max_iter=1000))

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return -np.log(np.where(y, predictions, 1.0 - predictions).clip(1e-15)).mean(axis=1)
