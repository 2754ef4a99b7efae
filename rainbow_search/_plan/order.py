"""The features that encode one column: by its position in an order, as rank-hot of that, or as one-hot."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rainbow_search._encoding.mappings import Mapping, one_hot_mapping, order_mapping, rank_hot_mapping
from rainbow_search._input.levels import Levels
from rainbow_search._plan.feature import Feature, Features, Learnt, first_features, unreliable
from rainbow_search._plan.lists import CommonItems
from rainbow_search._plan.members import commonest
from rainbow_search._plan.placement import Placement, dominant_level
from rainbow_search._training.sample import Dataset, Memo, Sample
from rainbow_search._tuning import MOST_RANK_HOT_COLUMNS, OTHERS_SHARE
from rainbow_search.strategies import Natural, Residual
from rainbow_search.strategies._base import Precision, Strategy, by_value, checked_scores
from rainbow_search.strategies._declared import DeclaredOrder, with_levels

DEFAULT_RECIPE = Residual(less_cross_fitting=True, others_share=OTHERS_SHARE)


@dataclass(frozen=True)
class Order(Feature):
    recipe: Strategy = field(compare=False)
    _recipe_key: Hashable = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_recipe_key", by_value(self.recipe))

    def describe(self) -> str:
        return self.recipe.describe()

    def _precision(self, sample: Sample) -> Precision:
        return self.recipe.score_precision(sample, self.column) if self.recipe.uses_target else Precision(0)

    def _form(self, positions: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> Callable[[np.ndarray], Mapping]:
        """How this and the folds' positions become output columns."""
        return partial(order_mapping, self.column)

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        column, counts = self.column, sample.counts(self.column)
        rows = sample.sizes(column).rows
        scores, precision = checked_scores(self.recipe, sample, column), self._precision(sample)
        if isinstance(self.recipe, DeclaredOrder):  # its levels are placed as if they had a row
            listed = Levels(column, list(self.recipe.listed)).keys
            rows = np.where(rows > 0, rows, [level in listed for level in sample.levels(column)])
            scores[:-1] = np.where(rows > 0, self.recipe.scores(sample, column), scores[-1])
        if len(rows) == 2 and not sample.dataset.folds.in_time_order:
            scores = np.array([0.5, -0.5, 0.0] if scores[0] > scores[1] else [-0.5, 0.5, 0.0])
        refitted = unreliable(sample, rows, precision.reliable_rows) & cross_fit & self.recipe.uses_target
        steps = np.where(refitted & (rows < precision.reliable_rows), precision.step, 0.0)
        dominant = dominant_level(counts)
        placed = Placement(scores, steps, rows, sample, None if dominant is None or refitted[dominant] else dominant)
        positions = placed.positions
        form = self._form(positions, scores, rows)

        def from_fold(fold: Sample) -> Mapping:
            found, usual = placed.values(checked_scores(self.recipe, fold, column))[:-1], placed.for_training
            found = np.where(refitted, np.where(fold.counts(column) > 0, found, usual[-1]), usual[:-1])
            return form(np.append(found, usual[-1]))

        return Learnt(form(positions), from_fold if refitted.any() else None, int(counts[refitted].sum()))


def with_declared_levels(dataset: Dataset, plan: Features) -> Dataset:
    """Also with the levels that the plan's declared orders list and no row has."""
    levels, codes = list(dataset.levels), list(dataset.codes)
    for column, first in first_features(plan).items():
        if isinstance(first, Order) and isinstance(first.recipe, DeclaredOrder):
            levels[column] = with_levels(levels[column], first.recipe.listed)
            codes[column] = codes[column].astype(np.min_scalar_type(len(levels[column])), copy=False)
    if levels == list(dataset.levels):
        return dataset
    return replace(dataset, levels=levels, codes=codes, about_levels=Memo())


def declared_features(orders: dict[Hashable, list[Any]], dataset: Dataset) -> dict[int, Feature]:
    """For the columns in ``orders``, where no search can choose among several."""
    features: dict[int, Feature] = {}
    for column, known in enumerate(dataset.levels):
        match orders.get(known.column):
            case [str("natural")] if column not in dataset.dtype_orders:
                features[column] = Order((column,), Natural())
            case [str("natural")]:
                features[column] = Order((column,), DeclaredOrder.of(known, dataset.dtype_orders[column]))
            case [order]:
                features[column] = Order((column,), DeclaredOrder.of(known, order))
            case [_, *_]:
                raise ValueError(f"Column {known.column!r} has several orders. Pass one, or let RainbowSearch choose.")
    return features


def first_orders(plan: Features, sample: Sample) -> dict[int, Strategy]:
    """The recipes of a plan's first orders, for the columns in which the order matters."""
    firsts = first_features(plan).items()
    return {c: first.recipe for c, first in firsts if isinstance(first, Order) and len(sample.levels(c)) > 2}


class CoarseOrder(Order):
    """For a column that shows nothing. Even its large levels are rounded, so that only a clear effect parts them."""

    def describe(self) -> str:
        return f"{super().describe()}, with like levels merged"

    def _precision(self, sample: Sample) -> Precision:
        return super()._precision(sample)._replace(reliable_rows=np.inf)


class RankHot(Order):
    def describe(self) -> str:
        return f"{super().describe()}, as 0/1 steps (rank-hot)"

    def _precision(self, sample: Sample) -> Precision:
        return super()._precision(sample)._replace(step=0.0)  # pooling is coarse enough

    def _form(self, positions: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> Callable[[np.ndarray], Mapping]:
        return partial(rank_hot_mapping, self.column, thresholds=_thresholds(positions, scores, rows))


def _thresholds(positions: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Cuts between neighbouring levels. Past the cap, levels are pooled, and rare ones first."""
    seen = np.flatnonzero(rows)
    order = seen[np.argsort(positions[seen])]
    gaps = np.arange(len(order) - 1)
    if len(gaps) > MOST_RANK_HOT_COLUMNS:
        real = np.flatnonzero(np.diff(scores[order].astype(np.float32)) > 0)
        gaps = real if len(real) else gaps
        mass = np.cumsum(np.sqrt(rows[order]))
        marks = mass[-1] * np.arange(1, MOST_RANK_HOT_COLUMNS + 1) / (MOST_RANK_HOT_COLUMNS + 1)
        gaps = np.unique(gaps[np.searchsorted(mass[gaps], marks).clip(max=len(gaps) - 1)])
    below, above = positions[order[gaps]], positions[order[gaps + 1]]
    return np.maximum(below / 2 + above / 2, np.nextafter(below, above))


class OneHot(Feature):
    def describe(self) -> str:
        return "one-hot"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        if self.column in sample.dataset.lists:
            return CommonItems(self.columns, most=None, fewest_rows=1).learn(sample, cross_fit)
        counts = sample.counts(self.column)
        return Learnt(one_hot_mapping(self.column, np.flatnonzero(counts), len(counts)))


def is_one_hot(plan: Features) -> bool:
    return bool(plan) and all(isinstance(feature, OneHot) for feature in plan)


class SortedOneHot(OneHot):
    """With its columns in the order of their levels' effects, so that the user still gets an order."""

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        counts = sample.counts(self.column)
        order = np.argsort(sample.effects(self.column).values[0], kind="stable")
        return Learnt(one_hot_mapping(self.column, order[counts[order] > 0], len(counts)))


@dataclass(frozen=True)
class CommonLevels(Feature):
    """One-hot for the ``size`` levels with the most rows, beside a column's order."""

    size: int

    def describe(self) -> str:
        return "indicators of its commonest levels"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        counts = sample.counts(self.column)
        return Learnt(one_hot_mapping(self.column, commonest(counts, self.size), len(counts)))
