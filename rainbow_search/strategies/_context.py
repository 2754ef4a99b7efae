from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import Strategy
from rainbow_search.strategies._effects import Grouping, principal_axes
from rainbow_search.strategies._frequency import Frequency

_MOST_FEATURES = 32


@dataclass(frozen=True)
class Context(Strategy):
    """Put together the levels whose rows look alike in the other columns. It never reads the target.

    Numeric columns count by rank, and categorical ones by how common the row's level is.
    """

    name = "context"
    uses_target = False

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        owners, features = sample.cached("context features", lambda: _features(sample))
        others = [feature for owner, feature in zip(owners, features, strict=True) if owner != column]
        if not others:
            return Frequency().scores(sample, column)
        grouping = Grouping(sample.codes(column).astype(np.intp), len(sample.levels(column)), sample.weights)
        profiles = np.vstack([grouping.means(feature[None]) for feature in others])
        return principal_axes(profiles, grouping.mass)[0] @ profiles


def _features(sample: Sample) -> tuple[list[int], list[np.ndarray]]:
    """Standardised features, and the categorical column behind each (-1 for a numeric one)."""
    numeric = sample._dataset.numbers[: _MOST_FEATURES - min(sample.n_columns, _MOST_FEATURES // 4)]
    columns = range(min(sample.n_columns, _MOST_FEATURES - len(numeric)))
    features = [_standardised(_ranks(sample._pick(numbers)), sample) for numbers in numeric]
    features += [_standardised(Frequency().scores(sample, c).take(sample.codes(c)), sample) for c in columns]
    return [-1] * len(numeric) + list(columns), features


def _ranks(numbers: np.ndarray) -> np.ndarray:
    present = np.sort(numbers[~np.isnan(numbers)])
    grid = present[:: len(present) // 1000 + 1]
    ranks = np.searchsorted(grid, numbers, "left") + np.searchsorted(grid, numbers, "right")
    return np.where(np.isnan(numbers), len(grid), ranks)


def _standardised(values: np.ndarray, sample: Sample) -> np.ndarray:
    centred = values - np.average(values, weights=sample.weights)
    return (centred / (np.sqrt(np.average(centred**2, weights=sample.weights)) + 1e-9)).astype(np.float32)
