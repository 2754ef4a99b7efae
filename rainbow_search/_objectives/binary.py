from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._input.levels import label
from rainbow_search._messages import Argument, Message
from rainbow_search._objectives._base import Classification


class Binary(Classification):
    task = "binary"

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
