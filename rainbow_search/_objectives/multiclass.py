from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._input.levels import label
from rainbow_search._objectives._base import Classification
from rainbow_search._tuning import MOST_CLASS_DIMENSIONS, RARE_CLASS_SHARE


class Multiclass(Classification):
    task = "multiclass"

    @property
    def n_scores(self) -> int:
        return len(self.classes)

    def working_target(self, y: np.ndarray) -> np.ndarray:
        slots = np.arange(len(self.classes))
        if len(slots) > MOST_CLASS_DIMENSIONS:
            slots = np.argsort(np.argsort(-np.bincount(y, minlength=len(slots)), kind="stable")) % MOST_CLASS_DIMENSIONS
        indicators = slots[y] == np.arange(slots.max() + 1)[:, None]
        return indicators * class_scales(indicators.mean(axis=1))[:, None]

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        return {"objective": "multi:softprob", "num_class": len(self.classes)}

    def subject(self, direction: np.ndarray) -> str:
        if len(direction) < len(self.classes):
            return "class mix"
        low, high = (label(self.classes[i]) for i in (direction.argmin(), direction.argmax()))
        return f"class mix (from {low} toward {high})"


def class_scales(shares: np.ndarray) -> np.ndarray:
    """A shift in a class's share is worth, in log loss, its square over that share. Rounded, so no row moves them."""
    octaves = np.round(np.log2(shares + RARE_CLASS_SHARE))
    return (2.0 ** ((octaves.min() - octaves) / 2)).astype(np.float16)
