"""From a recipe's scores to positions, such that training rows and new rows fall on the same side of every split."""

from __future__ import annotations

import numpy as np

from rainbow_search._rounding import power_of_two, rounded, untied
from rainbow_search._training.sample import Sample

# Boosters keep up to 255 distinct values apart. With more, HistGradientBoosting cuts right at a value.
_MOST_KNOTS = 250
_KNOTS_FROM = 128  # distinct positions; the folds add values between them


class Placement:
    """``scores`` has one per level and then the unseen one. ``steps`` has each level's rounding, or 0 for none.

    Rounding makes ties. Training rows get the tied value itself, and ``positions`` move each tied level up
    by a hair to keep them distinct. Up, because XGBoost tests ``x < threshold`` at a value that it saw.
    """

    def __init__(
        self, scores: np.ndarray, steps: np.ndarray, rows: np.ndarray, sample: Sample, zero_level: int | None = None
    ) -> None:
        # Sums differ in their last bits with the order of the rows, and that must not break ties.
        scores = rounded(scores, power_of_two(np.abs(scores).max()) * 2.0**-36)
        self._steps, self._knots = np.append(steps, 0), None
        self._origin = 0.0 if zero_level is None else scores[zero_level]
        values = self.values(scores)
        # Knots come from all rows, which a row in time order must not see.
        if steps.any() and not sample.dataset.folds.in_time_order and len(np.unique(values)) > _KNOTS_FROM:
            kept = [values[-1], *[0.0] * (zero_level is not None)]
            self._knots = np.union1d(_spread_over_rows(values[:-1], rows), np.array(kept, dtype=np.float32))
            values = self.values(scores)
        self.positions = _distinct(values, scores, rows)
        self.for_training = values if steps.any() else self.positions

    def values(self, scores: np.ndarray) -> np.ndarray:
        """What training rows get for these scores, such as a fold's."""
        values = (rounded(scores, self._steps) - self._origin).astype(np.float32)
        if self._knots is None:
            return values
        return self._knots[np.searchsorted(self._knots[:-1] / 2 + self._knots[1:] / 2, values)]


def dominant_level(counts: np.ndarray) -> int | None:
    """The level to put at 0, if one holds most rows: or LightGBM's feature bundling can garble the column."""
    return int(counts.argmax()) if counts.max() > counts.sum() / 2 else None


def _spread_over_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """As many of the values as a booster keeps apart: half at even shares of the rows, half of the distinct values."""
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) <= _MOST_KNOTS:
        return distinct
    shares = np.cumsum(np.bincount(place, rows) / rows.sum() + 1 / len(distinct))
    return distinct[np.searchsorted(shares, np.linspace(0, shares[-1], _MOST_KNOTS))]


def _distinct(values: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Distinct positions for the levels with rows, ties in the order of their scores, and one for all unseen."""
    placed = np.flatnonzero(np.append(rows, 1))
    # Among ties the unseen level goes to the middle, so that it is never an extreme.
    ties = placed.astype(float)
    tied = placed[:-1][scores[placed[:-1]] == scores[-1]]
    if len(tied):
        ties[-1] = tied[(len(tied) - 1) // 2] + 0.5
    order = placed[np.lexsort((ties, scores[placed], values[placed]))]
    positions = np.zeros(len(scores), dtype=np.float32)
    positions[order] = untied(values[order])
    return np.where(np.append(rows, 1) > 0, positions, positions[-1])
