"""Targets of classes: two, many, or two in each of several columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._input.levels import label
from rainbow_search._messages import Argument, Message
from rainbow_search._objectives._base import Objective, SeveralColumns
from rainbow_search._tuning import MOST_CLASS_DIMENSIONS, RARE_CLASS_SHARE, RELIABLE_EVENTS, RELIABLE_ROWS


class Classification(Objective):
    default_metric = "neg_log_loss"
    has_classes = True

    def reliable_rows(self, y: np.ndarray) -> float:
        return max(RELIABLE_ROWS, RELIABLE_EVENTS / max(1 - np.bincount(y).max() / len(y), 1e-9))

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        shares = np.bincount(y, weights, len(self.classes)) + 0.5
        return shares / shares.sum()

    def linear_model(self, penalty: float, n_rows: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=1 / penalty, max_iter=1000)

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return -np.log(predictions[np.arange(len(y)), y].clip(1e-15))


class Binary(Classification):
    task = "binary"

    def working_target(self, y: np.ndarray) -> np.ndarray:
        return y[None]

    def check(self, y: np.ndarray) -> None:
        if len(self.classes) > 2:
            cause = f"The task is binary, but the target has {len(self.classes)} classes."
            raise ValueError(Message(f"{cause} Use ", Argument("task", "multiclass"), "."))

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        share = np.clip(np.average(y, weights=weights), 1e-4, 1 - 1e-4)
        return {"objective": "binary:logistic", "base_score": float(share)}

    def from_booster(self, predictions: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - predictions, predictions])

    def subject(self, direction: np.ndarray) -> str:
        return f"share of class {label(self.classes[1])}"


class Multiclass(Classification):
    task = "multiclass"

    @property
    def n_scores(self) -> int:
        return len(self.classes)

    def working_target(self, y: np.ndarray) -> np.ndarray:
        slots = np.arange(len(self.classes))
        if len(slots) > MOST_CLASS_DIMENSIONS:
            commonest_first = np.argsort(-np.bincount(y, minlength=len(slots)), kind="stable")
            slots = np.argsort(commonest_first) % MOST_CLASS_DIMENSIONS
        indicators = slots[y] == np.arange(slots.max() + 1)[:, None]
        return indicators * _class_scales(indicators.mean(axis=1))[:, None]

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        return {"objective": "multi:softprob", "num_class": len(self.classes)}

    def subject(self, direction: np.ndarray) -> str:
        if len(direction) < len(self.classes):
            return "class mix"
        low, high = (label(self.classes[i]) for i in (direction.argmin(), direction.argmax()))
        return f"class mix (from {low} toward {high})"


def _class_scales(shares: np.ndarray) -> np.ndarray:
    """A shift in a class's share is worth, in log loss, its square over that share. Rounded, so no row moves them."""
    octaves = np.round(np.log2(shares + RARE_CLASS_SHARE))
    return (2.0 ** ((octaves.min() - octaves) / 2)).astype(np.float16)


class Multilabel(SeveralColumns):
    """``y`` has a column of 0 and 1 for each label, and predictions are the labels' probabilities."""

    task = "multilabel"
    default_metric = "neg_log_loss"
    has_classes = True

    def check(self, y: np.ndarray) -> None:
        if not np.ptp(y, axis=0).any():
            raise ValueError(f"No label of the target varies over the {len(y):,} rows. Pass some that do.")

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
