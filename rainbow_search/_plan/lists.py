"""The features of a column of lists. Each output is a sum of values over a list's items."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from rainbow_search._encoding.expressions import ItemSum
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._plan.combined import Combined, effect_grid, item_sum
from rainbow_search._plan.feature import Feature, Features, Learnt
from rainbow_search._plan.members import commonest, member_names, member_rows
from rainbow_search._plan.spelling import Spelling, leading_axes
from rainbow_search._rounding import power_of_two, rounded
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import SPELLING_AXES
from rainbow_search.strategies._effects import principal_axes

_COMMON_ITEMS = 96  # with 32, the loss was about half a percent higher
_FEWEST_ROWS = 20  # LightGBM makes no smaller leaf


@dataclass(frozen=True)
class ItemEffects(Feature):
    """The sum of the items' effects, learnt together, so that items which occur together share theirs.

    Items that are spelt alike borrow from each other. With several classes or targets, ``axis`` picks a principal one.
    """

    axis: int = 0

    def describe(self) -> str:
        return "sum of the effects of its items"

    def effects(self, sample: Sample, source: Sample) -> tuple[np.ndarray, np.ndarray, float]:
        """The items' effects on the rows of ``source``. Then the axis and the noise, which are the whole sample's."""
        ridge = Combined(self.columns, spelt=(0,))
        whole, noise = ridge.item_effects(sample, sample)
        axes = principal_axes(whole.T, member_rows(sample, self.column))
        direction = axes[min(self.axis, len(axes) - 1)]
        grid = effect_grid(whole, noise)
        return rounded(ridge.item_effects(sample, source)[0] @ direction, grid), direction, noise

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        def mapping(source: Sample) -> Mapping:
            effects = self.effects(sample, source)[0]
            return Mapping(self.columns, (item_sum(sample, self.column, effects),), "items")

        return Learnt(mapping(sample), mapping if cross_fit else None, len(sample.y) * cross_fit)


@dataclass(frozen=True)
class CommonItems(Feature):
    """A column of 0 and 1 for each of the commonest items."""

    most: int | None = _COMMON_ITEMS
    fewest_rows: int = _FEWEST_ROWS

    def describe(self) -> str:
        return "its commonest items as 0/1"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        rows = member_rows(sample, self.column)
        codes = sorted(code for code in commonest(rows, self.most) if rows[code] >= self.fewest_rows)
        lists = sample.dataset.lists[self.column].multi_hot
        sums = tuple(ItemSum(self.column, None, {lists.values[code]: 1.0}, lists) for code in codes)
        return Learnt(Mapping(self.columns, sums, "multi_hot"))


class Length(Feature):
    """A new row's unseen items don't count, so neither does an item that only one training row holds."""

    def describe(self) -> str:
        return "number of items"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        is_item = np.array([item is not None for item in member_names(sample, self.column)], bool)
        rows = member_rows(sample, self.column)
        known, recurring = (
            Mapping(self.columns, (item_sum(sample, self.column, 1.0 * (is_item & (rows >= fewest))),), "length")
            for fewest in (1, 2)
        )
        return Learnt(known, (lambda fold: recurring) if cross_fit else None)


@dataclass(frozen=True)
class ItemAxis(Feature):
    """A principal axis of the lists, on which items lie close if they occur together. It needs no target."""

    axis: int
    with_words: bool = False  # whether items that share words lie close too

    def describe(self) -> str:
        return "likeness of lists"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        matrix, seen = sample.dataset.lists[self.column].multi_hot.matrix, sample.counts(self.column) > 0
        pieces = sp.identity(matrix.shape[1], np.float32, "csr")
        if self.with_words:
            pieces = sp.hstack([pieces, Spelling.of(sample, self.column).counts], format="csr")
        shared, axes = sample.cached(replace(self, axis=0), lambda: leading_axes(matrix @ pieces, seen))
        values = pieces[:, shared] @ axes[self.axis] if self.axis < len(axes) else np.zeros(matrix.shape[1])
        values[member_rows(sample, self.column) < 2] = 0  # as in Length
        values = rounded(values, power_of_two(np.abs(values).max(initial=0)) * 2.0**-12)
        return Learnt(Mapping(self.columns, (item_sum(sample, self.column, values),), "axis"))


def more_of_lists(sample: Sample, columns: list[int]) -> Features:
    """What ``wide`` may add."""
    features: list[Feature] = []
    for column in columns:
        features += [Length((column,)), CommonItems((column,))]
        n_recurring = np.count_nonzero(member_rows(sample, column) > 1)
        for with_words, fewest in (False, SPELLING_AXES), (True, _COMMON_ITEMS):
            if n_recurring > fewest:
                features += [ItemAxis((column,), axis, with_words) for axis in range(SPELLING_AXES)]
    return tuple(features)
