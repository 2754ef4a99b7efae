"""Training rows as integer codes and numbers: all that strategies and the scorer see of a user's data."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from rainbow_search._input.levels import Level, Levels, listing
from rainbow_search._input.lists import Lists
from rainbow_search._objectives import Objective
from rainbow_search._objectives._tails import Fence, tamed
from rainbow_search._training.additive import additive_model, mean_effects, unexplained
from rainbow_search._training.folds import Folds
from rainbow_search._training.sums import Effects, Grouping, Sizes, Sums
from rainbow_search._tuning import FEWEST_SCORED_ROWS, MOST_SCORED_CLASS_CELLS, MOST_SCORED_ROWS

T = TypeVar("T")
# The working target; that less what the other columns predict; and what the other categorical ones predict.
Quantity = Literal["target", "net", "others"]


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


def hashed(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each row."""
    hashes: Any = np.uint64(0)
    for array in arrays:
        hashes += array.view(f"u{array.itemsize}").astype(np.uint64, copy=False)  # NumPy 1 would keep the narrower type
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


class Header(NamedTuple):
    """The table's columns, those of them that are the dataset's ``numbers``, and its library if it is a frame."""

    names: Sequence[Hashable] = ()
    numeric: Sequence[Hashable] = ()
    library: str | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """The arrays behind every sample of one fit."""

    levels: Sequence[Levels]
    codes: Sequence[np.ndarray]
    numbers: Sequence[np.ndarray]
    objective: Objective
    y: np.ndarray
    folds: Folds
    weights: np.ndarray | None = None
    share: float = 1.0  # of the table's rows that were read; less for a lazy table's sample
    dtype_orders: Mapping[int, list[Level]] = field(default_factory=dict)
    header: Header = field(default_factory=Header)
    copied_columns: Sequence[Hashable] = ()  # if the groups are copies that were found, the columns that they share
    may_have_copies: bool = False  # whether rows look like copies, and were not kept in one fold
    strays: Sequence[float] = ()  # target values that stand alone, among all rows of the table
    times: np.ndarray | None = None  # as a number for the judge, and for no recipe
    about_levels: Memo = field(default_factory=Memo, repr=False)  # shared by every selection of its rows

    def take(self, rows: np.ndarray) -> Dataset:
        return replace(
            self,
            codes=[codes[rows] for codes in self.codes],
            numbers=[numbers[rows] for numbers in self.numbers],
            y=self.y[rows],
            folds=self.folds.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            times=None if self.times is None else self.times[rows],
        )

    def subsampled(self, seed: int) -> Dataset:
        """The rows that screens and scores read: at most a sample, the same however the user sorted the table."""
        most = min(MOST_SCORED_ROWS, MOST_SCORED_CLASS_CELLS // self.objective.n_scores)
        most = max(most, FEWEST_SCORED_ROWS)
        rows = np.argsort(self.row_hashes())
        if self.folds.period is not None:
            rows = rows[np.argsort(self.folds.period[rows], kind="stable")]
        if len(rows) > most:
            chosen = np.random.default_rng([seed, 1]).choice(len(rows), most, replace=False)
            rows = rows[np.sort(chosen)]
        part = self.take(rows)
        if self.folds.given and not part.folds.given:
            raise ValueError(f"cv's folds are too small to survive sampling {most:,} rows. Use larger folds.")
        return replace(part, folds=part.folds.reshuffled(seed))

    @property
    def lists(self) -> dict[int, Lists]:
        """The columns of lists. They have no order: whatever reads one adds up values of its items."""
        return {column: levels for column, levels in enumerate(self.levels) if isinstance(levels, Lists)}

    @property
    def judged_numbers(self) -> Sequence[np.ndarray]:
        return self.numbers if self.times is None else [*self.numbers, self.times]

    def row_hashes(self) -> np.ndarray:
        arrays = [*self.codes, *self.numbers, *np.atleast_2d(self.y.T), self.weights, self.folds.groups, self.times]
        return hashed(array for array in arrays if array is not None)

    def __len__(self) -> int:
        return len(self.y)


class Sample:
    """One training set, as a recipe sees it. docs/writing-a-strategy.md lists the public members.

    Categorical columns are numbered from 0, and so are each column's levels. A level may have no
    row in this sample. Treat every array as read-only.

    What reads only ``counts``, ``sizes``, ``sums``, ``effects`` and ``joint`` can also learn from an engine's sums.

    Examples
    --------
    >>> from rainbow_search.strategies import Strategy
    >>> class ShareOfZeros(Strategy):
    ...     def scores(self, sample: Sample, column: int):
    ...         zeros = np.bincount(sample.codes(column), sample.y == 0, len(sample.levels(column)))
    ...         return zeros / (sample.counts(column) + 1)
    """

    def __init__(self, dataset: Dataset, mask: np.ndarray | None = None, whole: Sample | None = None) -> None:
        self.dataset = dataset
        self.mask = mask  # the dataset's rows that are in this sample; None for all
        self._whole = whole
        self._memo = Memo()

    @property
    def whole(self) -> Sample:
        """For a cross-fitting fold, the sample that it was cut from; otherwise this one."""
        return self._whole or self

    @property
    def in_memory(self) -> Sample:
        """Those of its rows that are in memory."""
        return self

    def cut_like(self, fold: Sample) -> Sample:
        """The fold of this sample that has the same rows as another sample's ``fold``."""
        return Sample(self.dataset, fold.mask, self)

    def pick(self, array: np.ndarray) -> np.ndarray:
        """This sample's part of an array whose last axis runs along the rows of ``whole``."""
        return array if self.mask is None else array.compress(self.mask, axis=-1)

    @property
    def task(self) -> str:
        return self.dataset.objective.task

    @property
    def n_columns(self) -> int:
        """The number of categorical columns."""
        return len(self.dataset.levels)

    @property
    def y(self) -> np.ndarray:
        """The target: floats, or class numbers from 0. A target of several columns has as many here."""
        return self.pick(self.dataset.y.T).T

    @property
    def n_scores(self) -> int:
        """How many numbers a model learns for a row: one per column of the target, or per class of three or more."""
        return self.dataset.objective.n_scores

    def working_target(self) -> np.ndarray:
        """The centred target as a new array, with a row per dimension, on one scale in all folds."""
        values = self.uncentred_target()
        values -= np.average(values, axis=1, weights=self.weights)[:, None]
        return values

    def uncentred_target(self) -> np.ndarray:
        """Wild values are pulled in, and this sample's rows alone say which those are."""
        working, fences = self.whole.cached("working target", self._fenced_target)
        values = self.pick(working).astype(float)
        for n, fence in fences.items():
            values[n] = self.cached(("tamed", n), partial(self._tamed, values[n], fence))
        return values

    def _fenced_target(self) -> tuple[np.ndarray, dict[int, Fence]]:
        objective = self.dataset.objective
        working = objective.working_target(self.dataset.y)
        fences = [] if objective.has_classes else [Fence.around(row) for row in working]
        return working, {n: fence for n, fence in enumerate(fences) if fence}

    def _tamed(self, values: np.ndarray, fence: Fence) -> np.ndarray:
        codes = [self.codes(column) for column in range(self.n_columns)]
        within = fence.tamed(values, codes)
        if not self.dataset.objective.weighs_exposure or (exposure := self.weights) is None:
            return within
        return np.maximum(within, tamed(values * exposure, codes) / exposure)  # one claim in a day is a usual claim

    @property
    def reliable_rows(self) -> float:
        """From this many rows on, no level needs cross-fitting."""
        return self.cached("reliable rows", lambda: self.dataset.objective.reliable_rows(self.y))

    @property
    def weights(self) -> np.ndarray | None:
        """Positive row weights, if the user gave any."""
        return None if self.dataset.weights is None else self.pick(self.dataset.weights)

    @property
    def numbers(self) -> list[np.ndarray]:
        """The numeric columns, with NaN for missing."""
        return [self.pick(column) for column in self.dataset.numbers]

    def name(self, column: int) -> Hashable:
        """The column's name in the user's table."""
        return self.dataset.levels[column].column

    def levels(self, column: int) -> list[Level]:
        """The column's levels, by code. None is the missing level."""
        return self.dataset.levels[column].values

    def dtype_order(self, column: int) -> list[Level] | None:
        """The order that an ordered Categorical or an Enum carries."""
        return self.dataset.dtype_orders.get(column)

    def codes(self, column: int) -> np.ndarray:
        """Each row's level."""
        return self.pick(self.dataset.codes[column])

    def counts(self, column: int) -> np.ndarray:
        """Each level's number of rows."""
        size = len(self.levels(column))
        return self.cached(("counts", column), lambda: np.bincount(self.codes(column), minlength=size).astype(np.int32))

    def weight_sums(self, column: int) -> np.ndarray:
        """Each level's total weight."""
        return self.sizes(column).mass

    def grouping(self, column: int) -> Grouping:
        return Grouping(self.codes(column), len(self.levels(column)), self.weights)

    def sizes(self, column: int) -> Sizes:
        if self.dataset.weights is not None:
            return self.grouping(column)
        counts = self.counts(column).astype(float)
        return Sizes(counts, counts)

    def sums(self, column: int, of: Literal["target", "net"] = "target") -> Sums:
        if of == "target":
            return self.grouping(column).sums(self.working_target())
        effect = self.effects(column, "net").values.take(self.codes(column), axis=1)
        return self.grouping(column).sums(unexplained(self) + effect)

    def effects(self, column: int, of: Quantity = "target") -> Effects:
        """Shrunk, and on the scale of the objective's own loss."""
        if of == "target":
            return self.cached("mean effects", lambda: mean_effects(self))[column]
        net, others = additive_model(self)
        return net[column] if of == "net" else others[column]

    def joint(self, columns: tuple[int, ...]) -> tuple[np.ndarray, Sample]:
        """The sorted keys of the combinations of levels that occur, and a sample whose one column has those levels."""
        shape = [len(self.levels(column)) + 1 for column in columns]  # as a look-up's keys, with room for unseen codes
        if math.prod(shape) >= 2**63:
            names = listing([self.name(column) for column in columns])
            raise ValueError(f"Columns {names} now have too many levels to be combined. Search a plan on these rows.")
        cells = np.ravel_multi_index([self.codes(column) for column in columns], shape)
        keys, codes = np.unique(cells, return_inverse=True)
        levels = Levels(columns, [None] * len(keys))
        return keys, Sample(replace(self.dataset, levels=[levels], codes=[codes.astype(np.int32)]))

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for this sample, such as a model that serves every column."""
        return self._memo.get(key, compute)
