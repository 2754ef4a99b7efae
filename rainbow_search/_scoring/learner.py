"""Learns a plan on one training set: the mappings for new rows, and cross-fitted values for its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rainbow_search._encoding.expressions import Cells, joint_keys
from rainbow_search._encoding.mappings import (
    Indicators,
    Mapping,
    distinct_positions,
    one_hot_mapping,
    order_mapping,
    pair_mapping,
    rank_hot_mapping,
)
from rainbow_search._input.levels import Levels
from rainbow_search._input.sample import Dataset, Memo, Sample
from rainbow_search._scoring.folds import deal_rows
from rainbow_search._scoring.plans import Feature, OneHot, Order, Pair, Plan, RankHot
from rainbow_search.strategies import Strategy, TargetMean
from rainbow_search.strategies._base import Precision, checked_scores, surely_settled_rows
from rainbow_search.strategies._effects import power_of_two

CROSS_FIT_FOLDS = 10
MOST_RANK_HOT_COLUMNS = 32
# Early blocks are short, so that few rows have nothing before them to learn from.
_TIME_BLOCK_ENDS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# An unseen combination follows its parts only faintly: that it is new at all tells a tree more.
_PART_WEIGHT = 0.25


class Learnt(NamedTuple):
    """A mapping, and the training rows that get other positions than it would give them."""

    mapping: Mapping
    rows: np.ndarray = np.empty(0, dtype=np.int32)
    positions: np.ndarray = np.empty(0, dtype=np.float32)


class Learner:
    def __init__(self, dataset: Dataset, cross_fit: bool, seed: int) -> None:
        self.dataset = dataset
        self.whole = Sample(dataset)
        self._cross_fit = cross_fit
        self._memo = Memo()
        self._prepared: dict[tuple[Strategy, Sample, int], np.ndarray] = {}
        self._is_shuffled = dataset.groups is None and dataset.time is None
        self._block = _cross_fit_blocks(dataset, seed)
        masks = {block: self._teachers(block) for block in np.flatnonzero(np.bincount(self._block)).tolist()}
        self._folds = {block: Sample(dataset, mask, self.whole) for block, mask in masks.items() if mask.any()}

    def _teachers(self, block: int) -> np.ndarray:
        """The rows that a block's positions are learnt from."""
        if self.dataset.time is None:
            return self._block != block
        mask = self._block < block
        if (groups := self.dataset.groups) is not None:
            mask &= ~np.isin(groups, groups[self._block == block])
        return mask

    def learn(self, feature: Feature) -> Learnt:
        return self._memo.get(feature, lambda: self._learn(feature))

    def _learn(self, feature: Feature) -> Learnt:
        if isinstance(feature, OneHot):
            counts = self.whole.counts(feature.column)
            return Learnt(one_hot_mapping(feature.column, np.flatnonzero(counts), len(counts)))
        return self._learn_pair(feature) if isinstance(feature, Pair) else self._learn_order(feature)

    def prepare(self, plan: Plan, run: Callable[[Iterable[Callable[[], Any]]], Any]) -> None:
        """Learn a plan with ``run``, which may use threads: fold by fold, then feature by feature."""
        orders = [feature for feature in plan if isinstance(feature, Order)]
        run(partial(self.whole.counts, column) for column in range(self.whole.n_columns))
        settled_rows, size = surely_settled_rows(self.whole), self.whole._effective_rows
        rare = [f for f in orders if f.recipe.uses_target and self._unsettled(size(f.column), settled_rows).any()]

        def warm(sample: Sample, features: Sequence[Order]) -> None:
            for feature in features:
                self._prepared[feature.recipe, sample, feature.column] = checked_scores(
                    feature.recipe, sample, feature.column
                )

        run([partial(warm, self.whole, orders), *(partial(warm, fold, rare) for fold in self._folds.values())])
        run(partial(self.learn, feature) for feature in plan)

    def _scores(self, recipe: Strategy, sample: Sample, column: int) -> np.ndarray:
        prepared = self._prepared.pop((recipe, sample, column), None)
        return checked_scores(recipe, sample, column) if prepared is None else prepared

    def write_training(self, feature: Feature, out: np.ndarray) -> None:
        mapping, rows, positions = self.learn(feature)
        if isinstance(mapping.expressions, Indicators):
            all_positions = mapping.operand.table.take(self.dataset.codes[feature.column])
            all_positions[rows] = positions
            np.greater_equal(all_positions, mapping.expressions.thresholds[:, None], out=out.T)
        else:
            mapping.write(Cells(self.dataset.codes), out)
            out[rows, 0] = positions

    def expected_unseen(self, column: int) -> float:
        """The share of held-out rows whose level the other folds lack."""
        n_blocks = int(self._block.max()) + 1
        cells = self.dataset.codes[column].astype(np.intp) * n_blocks + self._block
        table = np.bincount(cells, minlength=len(self.dataset.levels[column]) * n_blocks).reshape(-1, n_blocks)
        if self.dataset.time is None:
            return float(table[table == table.sum(axis=1, keepdims=True)].sum() / table.sum())
        late = slice(n_blocks * 2 // 3, None)
        return float(table[:, late][(table.cumsum(axis=1) == table)[:, late]].sum() / table[:, late].sum())

    def _unsettled(self, counts: np.ndarray, settled_rows: float) -> np.ndarray:
        """The levels to cross-fit. Both orders of two levels are the same to a model, so those never are."""
        if not self._cross_fit or len(counts) <= 2:
            return np.zeros(len(counts), dtype=bool)
        return (counts > 0) & ((counts < settled_rows) | (not self._is_shuffled))

    def _learn_order(self, feature: Order) -> Learnt:
        recipe, column = feature.recipe, feature.column
        counts, scores = self.whole._effective_rows(column), self._scores(recipe, self.whole, column)
        if len(counts) == 2:
            scores = np.array([0.5, -0.5, 0.0] if scores[0] > scores[1] else [-0.5, 0.5, 0.0])
        precision = recipe._precision(self.whole, column) if recipe.uses_target else Precision(0)
        unsettled = self._unsettled(counts, precision.settled_rows) & recipe.uses_target
        steps = np.where(unsettled & (counts < precision.settled_rows), precision.step, 0.0)
        if isinstance(feature, RankHot):
            steps[:] = 0  # pooling is coarse enough
        positions = _positions(scores, steps, counts)
        mapping = order_mapping(column, positions)
        if isinstance(feature, RankHot):
            mapping = rank_hot_mapping(column, positions, _thresholds(positions, scores, counts))

        def held_out(fold: Sample, rows: np.ndarray) -> np.ndarray:
            codes = self.dataset.codes[column][rows]
            found = _rounded(self._scores(recipe, fold, column)[codes], steps[codes])
            return np.where(fold.counts(column)[codes] > 0, found, scores[-1])

        return self._cross_fitted(mapping, unsettled.take(self.dataset.codes[column]), held_out, scores[-1])

    def _cross_fitted(
        self, mapping: Mapping, mask: np.ndarray, held_out: Callable[[Sample, np.ndarray], np.ndarray], neutral: float
    ) -> Learnt:
        rows = np.flatnonzero(mask).astype(np.int32)
        positions, blocks = np.full(len(rows), neutral, dtype=np.float32), self._block[rows]
        for block, fold in self._folds.items():
            if (own := np.flatnonzero(blocks == block)).size:
                positions[own] = held_out(fold, rows[own])
        return Learnt(mapping, rows, positions)

    def _learn_pair(self, pair: Pair) -> Learnt:
        """A target-mean order of the joint levels, which are treated as a column of their own."""
        sources, recipe = (pair.column, pair.other), TargetMean()
        left, right = (self.dataset.codes[source] for source in sources)
        keys, codes = np.unique(
            joint_keys([left, right], [0, len(self.dataset.levels[pair.other])]), return_inverse=True
        )
        joint = Sample(replace(self.dataset, levels=[Levels(sources, [None] * len(keys))], codes=[codes]))
        counts, scores, precision = (
            joint._effective_rows(0),
            checked_scores(recipe, joint, 0),
            recipe._precision(joint, 0),
        )
        direction = recipe._direction(joint, 0)
        unsettled = self._unsettled(counts, precision.settled_rows)
        steps = np.where(counts < precision.settled_rows, precision.step, 0.0)
        # A power of two, so that a sum of parts is exact in any precision.
        grid = max(precision.step, power_of_two(np.abs(scores).max()) * 2.0**-12)

        def parts(sample: Sample) -> list[np.ndarray]:
            effects = (direction @ recipe._effects(sample, source).values for source in sources)
            return [np.append(_rounded(_PART_WEIGHT * each, grid), 0).astype(np.float32) for each in effects]

        def held_out(fold: Sample, rows: np.ndarray) -> np.ndarray:
            joint_fold, (a, b) = Sample(joint._dataset, fold._rows, joint), parts(fold)
            found = _rounded(recipe.scores(joint_fold, 0), steps)[codes[rows]]
            return np.where(joint_fold.counts(0)[codes[rows]] > 0, found, a[left[rows]] + b[right[rows]])

        a, b = parts(self.whole)
        mapping = pair_mapping(sources, keys, _positions(scores, steps, counts)[:-1], (a, b))
        return self._cross_fitted(mapping, unsettled[codes], held_out, 0.0)


def _cross_fit_blocks(dataset: Dataset, seed: int) -> np.ndarray:
    if dataset.time is None:
        return deal_rows(dataset, CROSS_FIT_FOLDS, np.random.default_rng([seed, 2]))
    ends = np.unique(np.quantile(dataset.time, _TIME_BLOCK_ENDS, method="lower"))
    return np.searchsorted(ends, dataset.time).astype(np.uint8)


def _rounded(scores: np.ndarray, steps: Any) -> np.ndarray:
    return np.where(steps > 0, np.round(scores / np.where(steps > 0, steps, 1.0)) * steps, scores) + 0.0  # no -0.0


def _positions(scores: np.ndarray, steps: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Distinct positions for the levels with rows, and a shared one for all that are unseen."""
    # Sums differ in their last bits with the order of the rows, and that must not break ties.
    scores = _rounded(scores, power_of_two(np.abs(scores).max()) * 2.0**-36)
    own = np.flatnonzero(np.append(counts, 1))
    # Among ties the unseen level goes to the middle, so that it is never an extreme.
    ties = own.astype(float)
    if (tied := own[:-1][scores[own[:-1]] == scores[-1]]).size:
        ties[-1] = tied[(len(tied) - 1) // 2] + 0.5
    distinct = distinct_positions(_rounded(scores, np.append(steps, 0))[own], scores[own], ties)
    positions = np.full(len(scores), distinct[-1])
    positions[own] = distinct
    return positions


def _thresholds(positions: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Cuts between neighbouring levels. Past the cap, levels are pooled, and rare ones first."""
    seen = np.flatnonzero(counts)
    order = seen[np.argsort(positions[seen])]
    gaps = np.arange(len(order) - 1)
    if len(gaps) > MOST_RANK_HOT_COLUMNS:
        real = np.flatnonzero(np.diff(scores[order].astype(np.float32)) > 0)
        gaps = real if len(real) else gaps
        mass = np.cumsum(np.sqrt(counts[order]))
        marks = mass[-1] * np.arange(1, MOST_RANK_HOT_COLUMNS + 1) / (MOST_RANK_HOT_COLUMNS + 1)
        gaps = np.unique(gaps[np.searchsorted(mass[gaps], marks).clip(max=len(gaps) - 1)])
    below, above = positions[order[gaps]], positions[order[gaps + 1]]
    return np.maximum(below / 2 + above / 2, np.nextafter(below, above))
