"""What an additive model of the sample predicts for each row of a lazy table. A residual order is learnt beside it."""

from __future__ import annotations

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.expressions import Add, Constant, Lookup
from rainbow_search._encoding.joins import Joins
from rainbow_search._engines.table import LazyTable
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import MOST_OFFSET_TERMS
from rainbow_search.strategies._residual import additive_model, coded_columns


class Offset:
    """One model serves every fold, so it keeps only the effects that no single row or group can move."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._codes = sample, [codes for codes, _ in coded_columns(sample)]
        self._effects, explained = [], []
        for term, codes in zip(additive_model(sample), self._codes, strict=True):
            size = term.effects.values.shape[1]
            self._effects.append(term.effects.values * (_units(sample, codes, size) >= sample.reliable_rows))
            explained.append((self._effects[-1] ** 2 * np.bincount(codes, minlength=size)).sum())
        for weak in np.argsort(np.negative(explained), kind="stable")[MOST_OFFSET_TERMS:]:
            self._effects[weak][:] = 0

    @property
    def of_levels(self) -> list[np.ndarray]:
        """For each categorical column, a row per dimension and a column per level of the sample."""
        return self._effects[: self._sample.n_columns]

    def on_sample(self) -> np.ndarray:
        return np.sum([own.take(codes, axis=1) for own, codes in zip(self._effects, self._codes, strict=True)], axis=0)

    def categorical_part(self, joins: Joins, dimension: int) -> nw.Expr:
        lookups = [
            Lookup((column,), (effects.shape[1],), keys, effects[dimension, keys], Constant(0.0))
            for column, effects in enumerate(self.of_levels)
            if (keys := np.flatnonzero(effects.any(axis=0))).size
        ]
        return joins.value(Add(tuple(lookups))).cast(nw.Float64)

    def numeric_part(self, table: LazyTable, dimension: int) -> nw.Expr:
        total, first = nw.lit(0.0), self._sample.n_columns
        names = self._sample.dataset.header.numeric
        terms = zip(names, self._sample.numbers, self._codes[first:], self._effects[first:], strict=True)
        for name, numbers, bins, effects in terms:
            if effects.any():
                used, values = np.unique(bins[~np.isnan(numbers)]), effects[dimension].tolist()
                steps = [(float(numbers[bins == b].min()), values[b]) for b in used] or [(0.0, 0.0)]
                column = table.number(name)
                total += nw.when(column.is_null()).then(values[-1]).otherwise(_staircase(column, steps))
        return total


def _units(sample: Sample, codes: np.ndarray, size: int) -> np.ndarray:
    """Each level's number of rows, or of groups."""
    if (groups := sample.dataset.folds.groups) is not None:
        codes = np.unique(groups.astype(np.int64) * size + codes) % size
    return np.bincount(codes, minlength=size)


def _staircase(column: nw.Expr, steps: list[tuple[float, float]]) -> nw.Expr:
    """A binary search among steps, each of which is its lowest number and its value."""
    if len(steps) == 1:
        return nw.lit(steps[0][1], nw.Float64)
    low, high = steps[: len(steps) // 2], steps[len(steps) // 2 :]
    edge = float(np.nextafter(np.float32(high[0][0]), -np.inf))  # the sample's numbers were rounded to float32
    return nw.when(column <= edge).then(_staircase(column, low)).otherwise(_staircase(column, high))
