"""From a user's arguments to the dataset that is searched."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Protocol, runtime_checkable

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.compose import make_column_selector

from rainbow_search._input.columns import declared_order, to_numbers
from rainbow_search._input.levels import Levels, listing
from rainbow_search._input.lists import Lists
from rainbow_search._input.table import Table
from rainbow_search._messages import Argument, Message, warn
from rainbow_search._objectives import Task
from rainbow_search._objectives._tails import strays
from rainbow_search._threads import Run
from rainbow_search._time.calendar import Calendar
from rainbow_search._time.times import holds_dates, read_times, refuse_missing_times
from rainbow_search._time.wrong_times import check_fit_times
from rainbow_search._training.copies import find_copies
from rainbow_search._training.folds import Folds, splits_of
from rainbow_search._training.sample import Dataset, Header
from rainbow_search._training.target import (
    checked_column,
    has_target,
    read_groups,
    read_target,
    read_weights,
    target_parts,
    without_brief_exposures,
)


@runtime_checkable
class SampledTable(Protocol):
    """The sample of a lazy table, which stands for the ``population`` of all its rows."""

    population: Any

    def weights_for_table(self, weights: np.ndarray | None) -> np.ndarray: ...

    def targets_beyond(self, y: np.ndarray) -> np.ndarray: ...


class Timing(NamedTuple):
    """The arguments about time, as the user gave them."""

    time: Any
    refresh: Any
    delay: Any
    lookback: Any
    origin: Any


@dataclass(frozen=True)
class Problem:
    """``kept`` lists the table's rows in the dataset, if some were left out for a zero weight or an unknown target."""

    dataset: Dataset
    n_rows: int
    kept: np.ndarray | None
    notices: list[str]
    n_learnt: int  # the rows that the final orders come from; more than the dataset's if that is a sample
    is_topped_up: bool = False  # whether the weights are not the user's, and only undo a sample's extra rare rows
    times: np.ndarray | None = None  # of all the table's rows, as the calendar places them
    latest: float = -np.inf  # of the times that have a target and are not suspect
    weight_unit: float = 1.0  # what a weight of 1 in the dataset is in the table
    dates: Sequence[Hashable] = ()  # the columns that could have been the time

    @property
    def rows(self) -> Any:
        return slice(None) if self.kept is None else self.kept

    def split_by(self, cv: Any, X: Any, seed: int, in_time_order: bool = False, gap: int = 0) -> Problem:
        """Settle the folds: by a splitter, which may tell that the rows are in time order, and around any copies."""
        dataset, folds, notices = self.dataset, self.dataset.folds, []
        if splits := splits_of(cv, X, dataset.y, folds.groups, self.n_rows, self.kept):
            folds = folds.following(splits)
        elif in_time_order and not folds.in_time_order:
            folds = folds.in_row_order(gap)
        if folds.in_time_order and (lists := [each.column for each in dataset.lists.values()]):
            raise ValueError(
                f"Column {lists[0]!r} holds lists, whose items' effects can't be followed through time. Join each "
                "list's sorted items into text, or give its leading items a column each, or fit without a time order."
            )
        if _groups_recur_over_time(folds):
            notices.append("The groups recur across the time-ordered folds, so they are ignored; time decides.")
            folds = replace(folds, groups=None).reshuffled(seed)
        if folds.calendar and folds.steps[0].max() < folds.steps[1].min():
            cause = "No target is known before the last training row, so a model can learn nothing of the levels. "
            fix = "Add earlier rows, or shorten ", Argument("refresh"), " or ", Argument("delay"), "."
            notices.append(Message(cause, *fix))
        # Copies share their time, so where that is given they never see each other.
        copies = find_copies(dataset) if folds.groups is None and folds.calendar is None else None
        if copies:
            notices.append(copies.notice())
            if copies.are_sure:
                dataset = replace(dataset, copied_columns=copies.columns)
                folds = folds.keeping_together(copies.originals, seed)
            else:
                dataset = replace(dataset, may_have_copies=True)
        for notice in notices:
            warn(notice)
        return replace(self, dataset=replace(dataset, folds=folds), notices=[*self.notices, *notices])

    def checked_for(self, n_folds: int) -> Problem:
        """Refuse too few rows, and warn of classes too rare for every fold."""
        if (n_rows := len(self.dataset)) < n_folds:
            cause = f"There are {n_rows} rows (n_samples={n_rows}), fewer than the {n_folds} folds."
            raise ValueError(Message(f"{cause} Add rows, or lower ", Argument("cv"), "."))
        classes = self.dataset.objective.classes
        if not classes or not (rare := np.flatnonzero(np.bincount(self.dataset.y) < n_folds)).size:
            return self
        notice = (
            f"Too few rows to appear in all {n_folds} folds: class {listing([classes[code] for code in rare])}. "
            "The scores say little about such a class; pool it with another, or add rows."
        )
        if len(rare) > 20:
            notice += " If the target is a quantity, convert it to numbers."
        warn(notice)
        return replace(self, notices=[*self.notices, notice])


def _groups_recur_over_time(folds: Folds) -> bool:
    """If so, holding out both the future and the groups would leave nothing to learn from."""
    if folds.period is None or folds.groups is None:
        return False
    is_late = folds.period > np.quantile(folds.period, 0.75, method="lower")
    return bool(is_late.any() and np.isin(folds.groups[is_late], folds.groups[~is_late]).mean() > 0.5)


def chosen_columns(table: Table, columns: Any, also: Any = None, declared: Iterable[Hashable] = ()) -> list[Hashable]:
    """The columns to encode, in table order."""
    chosen = set() if also is None else _named_columns(table, also, "also_encode")
    if isinstance(columns, str) and columns == "auto":
        chosen |= {*table.categorical_names(), *declared}
        if not chosen:
            cause = "columns='auto' found no text, category or boolean column, so there is nothing to encode. "
            warn(Message(cause, "Name integer-coded columns in ", Argument("also_encode"), "."))
    else:
        chosen |= _named_columns(table, columns, "columns")
        if left_out := [name for name in declared if name not in chosen]:
            raise ValueError(
                f"orders names {listing(left_out)}, which columns leaves out. Add it there, or drop its order."
            )
    if aside := list(chosen.difference(table.names)):
        raise ValueError(f"Column {aside[0]!r} is the target, weights, groups or time, so it can't be encoded too.")
    table.warn_of_lists(chosen)
    table.list_names = {name for name in chosen.difference(declared) if table.holds_lists(name)}
    return [name for name in table.names if name in chosen]


def _named_columns(table: Table, given: Any, argument: str) -> set[Hashable]:
    if isinstance(given, str) and given == "all" and given not in table.names:
        return set(table.names)
    if callable(given):
        shown = table.pandas_types() if isinstance(given, make_column_selector) else table.data
        return _named_columns(table, given(nw.to_native(shown, pass_through=True)), argument).intersection(table.names)
    several = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if len(several) == len(table.all_names) and all(isinstance(each, bool | np.bool_) for each in several):
        return set(compress(table.all_names, several))
    return {table.resolve(column, argument) for column in several}


def read_problem(
    table: Table,
    names: Sequence[Hashable],
    y: Any,
    task: Task,
    sample_weight: Any,
    groups: Any,
    seed: int,
    run: Run,
    timing: Timing | None = None,
) -> Problem:
    weights = read_weights(sample_weight, table.n_rows)
    is_kept = np.ones(table.n_rows, dtype=bool) if weights is None else weights > 0
    times = None
    if timing:
        times = read_times(checked_column(timing.time, "time", table.n_rows))
        refuse_missing_times(int(np.count_nonzero(~np.isfinite(times.values))))
        is_kept &= has_target(target_parts(y, table.n_rows))
        if not is_kept.any():
            raise ValueError("No row has a known target. Add some that do.")
    kept = None if is_kept.all() else np.flatnonzero(is_kept)
    rows = slice(None) if kept is None else kept
    objective, y = read_target(y, task, table.n_rows, rows)
    beyond = np.empty(0)
    if isinstance(table, SampledTable) and not table.population.fits_in_sample:
        weights = table.weights_for_table(weights)
        if y.ndim == 1 and not objective.has_classes:
            beyond = table.targets_beyond(y)
            objective.check(np.append(y, beyond))
    weight_unit = 1.0
    if weights is not None:
        weights = weights[rows]
        if objective.weighs_exposure and not timing:  # in time, bounds limit the target, also in updates
            y, weights = without_brief_exposures(y, weights)
        weight_unit = float(weights.mean())
        weights = None if np.ptp(weights) == 0 else weights / weight_unit
    folds = Folds.shuffled(len(y), seed, read_groups(groups, table.n_rows, rows))
    placed, latest = None, -np.inf
    if timing and times:
        calendar = Calendar.of(times._replace(values=times.values[rows]), *timing[1:])
        placed = calendar.placed(times)
        latest = check_fit_times(calendar, placed[rows], np.ones(len(y)))
        folds = folds.timed(placed[rows], calendar)
    n_learnt = table.population.n_counted if isinstance(table, SampledTable) else len(y)
    dataset = Dataset((), (), (), objective, y, folds, weights, share=len(y) / n_learnt)
    dataset = _with_columns(dataset, table, names, rows, run)
    if objective.squares_errors and y.ndim == 1:
        dataset = replace(dataset, strays=strays(y, dataset.codes, beyond))
    if dataset.strays:
        warn(
            f"The target has stray values, far from all others: {listing(dataset.strays, 3)}. They are pulled in here, "
            "but will harm your model. Look for typing errors and rows of totals."
        )
    unreadable = table.dense_names(without={*names, *dataset.header.numeric})
    notice = f"Passed through, but left out of scoring since they are not numbers: {listing(unreadable, 20)}."
    notices = [notice] if unreadable and names else []
    is_topped_up = sample_weight is None and weights is not None
    dates = [name for name in (*unreadable, *names) if holds_dates(table.column(name))]
    return Problem(dataset, table.n_rows, kept, notices, n_learnt, is_topped_up, placed, latest, weight_unit, dates)


def _with_columns(dataset: Dataset, table: Table, names: Sequence[Hashable], rows: Any, run: Run) -> Dataset:
    """With the levels of the columns in ``names``, and those of the others that are numbers."""
    encoded = run(partial(_read_levels, table, name, rows) for name in names)
    others = {name: _read_numbers(table, name, rows) for name in table.dense_names(without=names)}
    numeric = {name: numbers for name, numbers in others.items() if numbers is not None}
    library = ("polars" if table.is_polars else "pandas") if table.has_names else None
    return replace(
        dataset,
        levels=[levels for levels, _ in encoded],
        codes=[codes for _, codes in encoded],
        numbers=list(numeric.values()),
        dtype_orders={c: order for c, name in enumerate(names) if (order := declared_order(table.column(name)))},
        header=Header(table.names, list(numeric), library),
    )


def _read_levels(table: Table, name: Hashable, rows: Any) -> tuple[Levels, np.ndarray]:
    is_listed = name in table.list_names
    found = (table.lists(name).as_levels() if is_listed else table.factorize(name)).take(rows)
    levels = (Lists if is_listed else Levels).learn(name, found)
    return levels, levels.codes(found)


def _read_numbers(table: Table, name: Hashable, rows: Any) -> np.ndarray | None:
    """As float32, with NaN for whatever that can't hold: models refuse infinity."""
    numbers = to_numbers(table.column(name))
    if numbers is None:
        return None
    return np.where(np.abs(numbers[rows]) < 3e38, numbers[rows], np.nan).astype(np.float32)
