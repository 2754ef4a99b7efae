"""A training set that is known only by its sums by level and fold, as an engine computes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from rainbow_search._input.levels import Levels
from rainbow_search._training.sample import Dataset, Sample


class NeedsRows(Exception):
    """A recipe asked for single rows, so it has to be learnt on a sample."""


@dataclass(frozen=True)
class Tally:
    """An entry for each level and fold that occur together.

    ``sums`` has a row per dimension for each quantity, and ``squares`` has its sum of squares by fold. The quantities
    are "rows", "weight", "weight_squared", and weighted ones: the working "target", and for a residual order what an
    additive model leaves of it ("residual") and that model's categorical part ("effects"). With a log link, the
    residual is weighted by "information".
    """

    codes: np.ndarray
    folds: np.ndarray
    sums: Mapping[str, np.ndarray]
    squares: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Totals:
    """``dataset`` has the levels, and no rows. ``effects`` is the additive model's, for each column.

    The next three are what the sample tells of the target.
    """

    dataset: Dataset
    tallies: Sequence[Tally]
    combinations: Mapping[tuple[int, ...], tuple[np.ndarray, Tally]]
    effects: Sequence[np.ndarray]
    reliable_rows: float
    unit: float
    spread: np.ndarray
    checksum: float


class Summed(Sample):
    """All rows of a lazy table, or all but one ``fold`` of them."""

    def __init__(self, totals: Totals, fold: int | None = None, whole: Summed | None = None) -> None:
        super().__init__(totals.dataset, whole=whole)
        self.totals, self.fold = totals, fold

    def sums(self, column: int, quantity: str) -> np.ndarray:
        """A row per dimension, and a column per level."""
        tally = self.totals.tallies[column]
        own = slice(None) if self.fold is None else tally.folds != self.fold
        codes, size = tally.codes[own], len(self.levels(column))
        return np.array([np.bincount(codes, row[own], size) for row in tally.sums[quantity]], dtype=float)

    def sum_of_squares(self, column: int, quantity: str) -> float:
        by_fold = self.totals.tallies[column].squares[quantity]
        return float(by_fold[np.arange(len(by_fold)) != self.fold].sum())

    def counts(self, column: int) -> np.ndarray:
        return self.cached(("counts", column), lambda: self.sums(column, "rows")[0].astype(np.int64))

    def weight_sums(self, column: int) -> np.ndarray:
        return self.sums(column, "rows" if self.weights is None else "weight")[0]

    def joint(self, columns: tuple[int, ...]) -> tuple[np.ndarray, Sample]:
        if len(columns) == 1:
            keys, tally = np.arange(len(self.levels(*columns))), self.totals.tallies[columns[0]]
        elif columns in self.totals.combinations:
            keys, tally = self.totals.combinations[columns]
        else:
            raise NeedsRows
        dataset = replace(self.dataset, levels=[Levels(columns, [None] * len(keys))])
        return keys, Summed(replace(self.totals, dataset=dataset, tallies=[tally]))

    def cut_like(self, fold: Sample) -> Sample:
        assert isinstance(fold, Summed)
        return Summed(self.totals, fold.fold, self)

    @property
    def reliable_rows(self) -> float:
        return self.totals.reliable_rows

    @property
    def weights(self) -> np.ndarray | None:
        """Tells only whether there are any."""
        return self.dataset.weights

    def pick(self, array: np.ndarray) -> NoReturn:
        raise NeedsRows

    def uncentred_target(self) -> NoReturn:
        raise NeedsRows

    @property
    def numbers(self) -> NoReturn:
        raise NeedsRows
