from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rainbow_search._training.additive import numbers_by_importance
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import MOST_CONTEXT_FEATURES
from rainbow_search.strategies._base import Strategy, built_in, once_per_sample
from rainbow_search.strategies._cross_fitted import CrossFitted
from rainbow_search.strategies._effects import principal_axes
from rainbow_search.strategies._frequency import Frequency


@built_in()
@dataclass(frozen=True)
class Context(Strategy):
    """Put together the levels whose rows look alike in the other columns. It never reads the target.

    Numeric columns count by rank, and categorical ones by how common the row's level is.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> X, y = {"shop": ["a", "b", "c"] * 20, "floor_space": [50, 900, 20] * 20}, [3.5, 1.0, 2.0] * 20
    >>> RainbowSearch(strategies=[Context()], random_state=0).fit(X, y).orders_
    {'shop': ['c', 'a', 'b']}
    """

    name = "context"
    uses_target = False
    is_long_shot = True

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        owners, features = _features(sample)
        others = [feature for owner, feature in zip(owners, features, strict=True) if owner != column]
        if not others:
            return Frequency().scores(sample, column)
        grouping = sample.grouping(column)
        profiles = np.vstack([grouping.means(feature[None]) for feature in others])
        return principal_axes(profiles, grouping.mass)[0] @ profiles

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        return [CrossFitted(recipe) for recipe in self.recipes(sample)]


@dataclass(frozen=True)
class NumberMean(Strategy):
    """Sort by the level's mean rank in one numeric column: the ``place``-th most important, from 0."""

    place: int
    name = "context"
    uses_target = False

    def describe(self) -> str:
        return "order by the mean of a numeric column"

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        if self.place >= len(leading := numbers_by_importance(sample.whole)):
            return np.zeros(len(sample.levels(column)))
        ranks = _standardised(_ranks(sample.pick(sample.whole.numbers[leading[self.place]])), sample)
        return sample.grouping(column).effects(ranks[None]).values[0]


@once_per_sample
def _features(sample: Sample) -> tuple[list[int], list[np.ndarray]]:
    """Standardised features, and the categorical column behind each (-1 for a numeric one)."""
    numeric = sample.whole.numbers[: MOST_CONTEXT_FEATURES - min(sample.n_columns, MOST_CONTEXT_FEATURES // 4)]
    columns = range(min(sample.n_columns, MOST_CONTEXT_FEATURES - len(numeric)))
    features = [_standardised(_ranks(sample.pick(numbers)), sample) for numbers in numeric]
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
