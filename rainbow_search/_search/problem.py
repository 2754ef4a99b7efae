"""From a user's arguments to the dataset that is searched."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rainbow_search._input.columns import to_numbers
from rainbow_search._input.levels import Levels, listing
from rainbow_search._input.sample import Dataset
from rainbow_search._input.table import Table
from rainbow_search._input.target import read_groups, read_target, read_weights
from rainbow_search._scoring.folds import Split, user_splits, with_time

Run = Callable[[Iterable[Callable[[], Any]]], list[Any]]


@dataclass(frozen=True)
class Problem:
    """``kept`` lists the table's rows in the dataset, if some were left out for their zero weight."""

    dataset: Dataset
    n_rows: int
    kept: np.ndarray | None
    notices: list[str]

    def split_by(self, cv: Any, X: Any) -> tuple[Problem, list[Split] | None]:
        """Draw a splitter's folds, which also tell whether the rows are time-ordered."""
        splits = user_splits(cv, X, self.dataset, self.n_rows, self.kept)
        notices = self.notices + _check_enough_rows(self.dataset, cv if splits is None else min(len(splits), 10))
        dataset = with_time(self.dataset, splits)
        if splits and dataset.time is not None and dataset.groups is not None:
            train, test = splits[-1]
            # Holding out both the future and the groups would leave nothing to learn from.
            if np.isin(dataset.groups[test], dataset.groups[train]).mean() > 0.5:
                notices.append("The groups recur across cv's time-ordered folds, so they are ignored; time decides.")
                warnings.warn(notices[-1], stacklevel=5)
                dataset = replace(dataset, groups=None)
        return replace(self, dataset=dataset, notices=notices), splits


def chosen_columns(table: Table, columns: Any, declared: Iterable[Hashable]) -> list[Hashable]:
    """The columns to encode, in table order."""
    if isinstance(columns, str) and columns == "auto":
        chosen = {*table.categorical_names(), *declared}
    else:
        several = [columns] if isinstance(columns, str) or not isinstance(columns, Iterable) else columns
        chosen = {table.resolve(column, "columns") for column in several}
        if strays := [name for name in declared if name not in chosen]:
            raise ValueError(
                f"orders names {listing(strays)}, which columns leaves out. Add it there, or drop its order."
            )
    return [name for name in table.names if name in chosen]


def read_problem(
    table: Table, names: Sequence[Hashable], y: Any, task: str, sample_weight: Any, groups: Any, run: Run
) -> Problem:
    weights = read_weights(sample_weight, table.n_rows)
    kept = None if weights is None or weights.all() else np.flatnonzero(weights)
    rows = slice(None) if kept is None else kept
    target = read_target(y, task, table.n_rows, rows)
    if weights is not None:
        weights = None if np.ptp(weights[rows]) == 0 else weights[rows] / weights[rows].mean()
    encoded = run(partial(_read_levels, table, name, rows) for name in names)
    others = {name: _read_numbers(table, name, rows) for name in table.names if names and name not in names}
    dataset = Dataset(
        [levels for levels, _ in encoded],
        [codes for _, codes in encoded],
        [numbers for numbers in others.values() if numbers is not None],
        target,
        weights,
        read_groups(groups, table.n_rows, rows),
    )
    unreadable = [name for name, numbers in others.items() if numbers is None]
    notice = f"Passed through, but left out of scoring since they are not numbers: {listing(unreadable, 20)}."
    return Problem(dataset, table.n_rows, kept, [notice] if unreadable else [])


def _read_levels(table: Table, name: Hashable, rows: Any) -> tuple[Levels, np.ndarray]:
    found = table.factorize(name).take(rows)
    levels = Levels.learn(name, found)
    return levels, levels.codes(found)


def _read_numbers(table: Table, name: Hashable, rows: Any) -> np.ndarray | None:
    """As float32, with NaN for whatever that can't hold: models refuse infinity."""
    numbers = to_numbers(table.column(name))
    if numbers is None:
        return None
    return np.where(np.abs(numbers[rows]) < 3e38, numbers[rows], np.nan).astype(np.float32)


def _check_enough_rows(dataset: Dataset, n_folds: int) -> list[str]:
    """Refuse too few rows. Warn of classes too rare for every fold, and return the warning as a notice."""
    if len(dataset) < n_folds:
        raise ValueError(
            f"There are {len(dataset)} rows (n_samples={len(dataset)}), fewer than the {n_folds} folds. "
            "Add rows, or lower cv."
        )
    if not dataset.target.classes:
        return []
    counts = np.bincount(dataset.target.values)
    rare = [label for label, count in zip(dataset.target.classes, counts, strict=True) if count < n_folds]
    if not rare:
        return []
    notice = (
        f"Too few rows to appear in all {n_folds} folds: class {listing(rare)}. "
        "The scores say little about such a class; pool it with another, or add rows."
    )
    warnings.warn(notice, stacklevel=6)
    return [notice]
