"""Wild values: so far out that a few rows would decide every sum of squares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rainbow_search._tuning import FENCE_REACH, PEER_REACH, STRAY_GAP, WILD_REACH, WILD_SHARE


class Fence(NamedTuple):
    """Values within ``reach`` of ``centre`` are never wild."""

    centre: float
    reach: float

    @classmethod
    def around(cls, values: np.ndarray) -> Fence | None:
        """None unless the far tail adds much to the variance."""
        centre = float(np.median(values))
        distances = np.abs(values - centre)
        distances = distances[distances > 0]
        if len(distances) < 2:
            return None
        usual = float(np.quantile(distances, 0.9, method="lower"))
        distances = (distances / usual).clip(max=1e100)
        is_wild = (distances**2).sum() > (1 + WILD_SHARE) * (distances.clip(max=WILD_REACH) ** 2).sum()
        return cls(centre, FENCE_REACH * usual) if is_wild else None

    def tamed(self, values: np.ndarray, codes: Sequence[np.ndarray] = ()) -> np.ndarray:
        """Pull values in to the fence, or less far if the other rows of one of their levels are far out too."""
        distances = np.abs(values - self.centre) / self.reach
        far, sizes = np.flatnonzero(distances > 1), np.log((PEER_REACH * distances).clip(1))
        allowed = np.zeros(len(far))
        for column in codes:
            of_other_rows = np.bincount(column, sizes)[column[far]] - sizes[far]
            allowed = np.maximum(allowed, of_other_rows / np.bincount(column)[column[far]])
        values, reach = values.copy(), self.reach * np.exp(allowed)
        values[far] = values[far].clip(self.centre - reach, self.centre + reach)
        return values


def tamed(values: np.ndarray, codes: Sequence[np.ndarray] = ()) -> np.ndarray:
    """Within their own fence, column by column."""
    if values.ndim > 1:
        return np.column_stack([tamed(column, codes) for column in values.T])
    fence = Fence.around(values)
    return fence.tamed(values, codes) if fence else values


def strays(values: np.ndarray, codes: Sequence[np.ndarray], beyond: np.ndarray) -> list[float]:
    """The wild values that a wide gap parts from values that have no wild tail of their own.

    ``beyond`` has further values, of rows whose levels are not known.
    """
    if len(beyond):
        values = np.append(values, beyond)
        codes = [np.append(column, int(column.max()) + 1 + np.arange(len(beyond))) for column in codes]
    within = tamed(values, codes)
    far = np.flatnonzero(values != within)
    if not far.size:
        return []
    centre = np.median(values)
    far = far[np.argsort(-np.abs(values[far] - centre))]
    distances = np.abs(np.append(values[far], within[far[-1]]) - centre)
    gaps = np.flatnonzero(distances[:-1] > STRAY_GAP * distances[1:])
    far = far[: gaps.max(initial=-1) + 1]
    return [] if Fence.around(np.delete(values, far)) else values[far].tolist()
