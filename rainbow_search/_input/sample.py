"""Training rows as integer codes and numbers: all that strategies and the scorer see of a user's data."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from rainbow_search._input.levels import Level, Levels
from rainbow_search._input.target import Target

T = TypeVar("T")


class Memo:
    """A cache that threads share, so that each entry is computed once. It is pickled empty."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._values:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._values:
                    self._values[key] = compute()
        return self._values[key]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The arrays behind every sample of one fit. ``time`` is set if rows must not see later ones."""

    levels: Sequence[Levels]
    codes: Sequence[np.ndarray]
    numbers: Sequence[np.ndarray]
    target: Target
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    time: np.ndarray | None = None
    memo: Memo = field(default_factory=Memo, init=False, repr=False)

    def take(self, rows: np.ndarray) -> Dataset:
        def pick(array: np.ndarray | None) -> np.ndarray | None:
            return None if array is None else array[rows]

        return Dataset(
            self.levels,
            [codes[rows] for codes in self.codes],
            [numbers[rows] for numbers in self.numbers],
            replace(self.target, values=self.target.values[rows]),
            *map(pick, (self.weights, self.groups, self.time)),
        )

    def __len__(self) -> int:
        return len(self.target.values)


class Sample:
    """One training set, as a recipe sees it.

    Categorical columns are numbered from 0, and so are each column's levels. A level may have no
    row in this sample. Treat every array as read-only.
    """

    def __init__(self, dataset: Dataset, rows: np.ndarray | None = None, whole: Sample | None = None) -> None:
        self._dataset = dataset
        self._rows = rows  # a mask; None for all
        self._whole = whole  # for a cross-fitting fold, the sample that it was cut from
        self._memo = Memo()

    def _pick(self, array: np.ndarray) -> np.ndarray:
        return array if self._rows is None else array[self._rows]

    @property
    def task(self) -> str:
        """One of "regression", "binary" and "multiclass"."""
        return self._dataset.target.task

    @property
    def n_columns(self) -> int:
        """The number of categorical columns."""
        return len(self._dataset.levels)

    @property
    def y(self) -> np.ndarray:
        """The target: floats for regression, and otherwise class numbers from 0."""
        return self._pick(self._dataset.target.values)

    @property
    def weights(self) -> np.ndarray | None:
        """Positive row weights, if the user gave any."""
        return None if self._dataset.weights is None else self._pick(self._dataset.weights)

    @property
    def numbers(self) -> list[np.ndarray]:
        """The numeric columns, with NaN for missing."""
        return [self._pick(column) for column in self._dataset.numbers]

    def name(self, column: int) -> Hashable:
        """The column's name in the user's table."""
        return self._dataset.levels[column].column

    def levels(self, column: int) -> list[Level]:
        """The column's levels, by code. None is the missing level."""
        return self._dataset.levels[column].values

    def codes(self, column: int) -> np.ndarray:
        """Each row's level."""
        return self._pick(self._dataset.codes[column])

    def counts(self, column: int) -> np.ndarray:
        """Each level's number of rows."""
        size = len(self.levels(column))
        return self.cached(("counts", column), lambda: np.bincount(self.codes(column), minlength=size).astype(np.int32))

    def _effective_rows(self, column: int) -> np.ndarray:
        """For each level, how many unweighted rows would give a mean as precise."""
        if self._dataset.weights is None:
            return self.counts(column)
        codes, weights = self.codes(column), self._pick(self._dataset.weights)
        mass, squares = (np.bincount(codes, values, len(self.levels(column))) for values in (weights, weights**2))
        return mass**2 / np.where(squares > 0, squares, 1.0)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for this sample, such as a model that serves every column."""
        return self._memo.get(key, compute)
