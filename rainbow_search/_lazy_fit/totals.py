"""A training set that is known by its sums by level and fold, as an engine computes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn

import numpy as np

from rainbow_search._input.levels import Levels
from rainbow_search._training.sample import Dataset, Quantity, Sample
from rainbow_search._training.sums import Effects, Sizes, Sums


class NeedsRows(Exception):
    """A feature, or its strategy, asked for single rows. It is then learnt on the table's sample."""


class Tally(NamedTuple):
    """Sums with an entry for each level and cross-fitting block that occur together."""

    codes: np.ndarray
    blocks: np.ndarray
    sums: Mapping[str, np.ndarray]  # by quantity, a row per dimension and a column per entry


@dataclass(frozen=True)
class Totals:
    """``dataset`` has all the table's levels. The sums were taken beside a model with these ``effects``, by column.

    A tally has each ``Quantity``, weighted, and its squares, as well as "rows", "weight" and "weight_squares".
    With a log link, "net" is weighted by "information".
    """

    dataset: Dataset
    tallies: Sequence[Tally]
    combinations: Mapping[tuple[int, ...], tuple[np.ndarray, Tally]]
    effects: Sequence[np.ndarray]
    reliable_rows: float


class SummedSample(Sample):
    """All rows of a lazy table, or for a cross-fitting fold, all but those of the block that is ``held_out``."""

    def __init__(
        self, totals: Totals, in_memory: Sample, held_out: int | None = None, whole: SummedSample | None = None
    ) -> None:
        super().__init__(totals.dataset, whole=whole)
        self.totals, self.held_out, self._in_memory = totals, held_out, in_memory

    @property
    def in_memory(self) -> Sample:
        return self._in_memory

    @property
    def reliable_rows(self) -> float:
        return self.totals.reliable_rows

    def _total(self, column: int, quantity: str) -> np.ndarray:
        tally, n_levels = self.totals.tallies[column], len(self.levels(column))
        entries: np.ndarray | slice = slice(None) if self.held_out is None else tally.blocks != self.held_out
        codes = tally.codes[entries]
        return np.array([np.bincount(codes, row[entries], n_levels) for row in tally.sums[quantity]], dtype=float)

    def counts(self, column: int) -> np.ndarray:
        return self.cached(("counts", column), lambda: self._total(column, "rows")[0].astype(np.int64))

    def sizes(self, column: int) -> Sizes:
        if self.dataset.weights is None:
            return super().sizes(column)
        return Sizes(self._total(column, "weight")[0], self._total(column, "weight_squares")[0])

    def sums(self, column: int, of: Quantity = "target") -> Sums:
        """For "net", they refine the sample's additive model by one backfitting step, on all columns at once."""
        objective, sizes = self.dataset.objective, self.sizes(column)
        if objective.weighs_exposure and of != "others":
            exposure = self._total(column, "information")[0] if of == "net" else sizes.mass
            sizes = Sizes(exposure, exposure, self.counts(column).sum())
        sums = Sums(sizes, self._total(column, of) / sizes.divisor, self._total(column, f"{of}_squares").sum())
        # The engine evaluated the whole model, with this column's own effect. That is undone here, by level.
        if of == "others":
            means = sums.means - self.totals.effects[column]
        elif of == "net":
            means = objective.step(sums.means) + self.totals.effects[column]
        else:
            means = objective.step(sums.means)
        return sums.moved_to(means - np.average(means, axis=1, weights=sizes.mass)[:, None])

    def effects(self, column: int, of: Quantity = "target") -> Effects:
        objective = self.dataset.objective
        if objective.refinements and not objective.weighs_exposure:  # a quantile is no function of sums
            raise NeedsRows
        return self.cached((of, column), lambda: self.sums(column, of).shrunk())

    def joint(self, columns: tuple[int, ...]) -> tuple[np.ndarray, Sample]:
        if len(columns) == 1:
            keys, tally = np.arange(len(self.levels(*columns))), self.totals.tallies[columns[0]]
        elif columns in self.totals.combinations:
            keys, tally = self.totals.combinations[columns]
        else:
            raise NeedsRows
        dataset = replace(self.dataset, levels=[Levels(columns, [None] * len(keys))])
        return keys, SummedSample(replace(self.totals, dataset=dataset, tallies=[tally]), self.in_memory)

    def cut_like(self, fold: Sample) -> Sample:
        assert isinstance(fold, SummedSample)
        return SummedSample(self.totals, fold.in_memory, fold.held_out, self)

    def pick(self, array: np.ndarray) -> NoReturn:
        raise NeedsRows

    def uncentred_target(self) -> NoReturn:
        raise NeedsRows

    @property
    def numbers(self) -> NoReturn:
        raise NeedsRows
