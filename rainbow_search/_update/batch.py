"""Further rows for an encoder to learn, read from a table in memory or summed by an engine."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._input import columns
from rainbow_search._input.levels import Factorized, Levels, listing
from rainbow_search._input.table import Table
from rainbow_search._messages import warn
from rainbow_search._time.entries import Columns, Entries
from rainbow_search._time.times import read_times, refuse_missing_times
from rainbow_search._training.folds import at_end_of_group
from rainbow_search._training.target import checked_column, has_target, read_groups, read_weights, target_parts


@dataclass(frozen=True, eq=False)
class BatchPart:
    """Entries whose levels have no codes yet."""

    found: dict[int, Factorized]
    entries: Entries

    def coded(self, levels: list[Levels]) -> Entries:
        return replace(self.entries, codes={c: levels[c].codes(found) for c, found in self.found.items()})

    def skipping(self, periods: np.ndarray, until: float) -> BatchPart:
        """The rows of these periods teach nothing, up to that time."""
        is_skipped = np.isin(self.entries.period, periods) & (self.entries.times <= until)
        return replace(self, entries=self.entries.teaching(~is_skipped))


Batch = dict[Columns, BatchPart]  # by the columns that a filter reads; in memory, one part serves them all


def read_batch(encoding: Encoding, table: Table, y: Any, sample_weight: Any, groups: Any, time: Any) -> Batch:
    learning, calendar = encoding.learning, encoding.learning.calendar
    given = read_times(checked_column(time, "time", table.n_rows))
    refuse_missing_times(int(np.count_nonzero(~np.isfinite(given.values))))
    times, targets = calendar.placed(given), target_parts(y, table.n_rows)
    weights = read_weights(sample_weight, table.n_rows, may_be_zero=True)
    weights = has_target(targets) * (1.0 if weights is None else weights / learning.weight_unit)
    is_known, known_from = weights > 0, calendar.known_from(times)
    if groups is not None and is_known.any():
        known_from[is_known] = at_end_of_group(known_from[is_known], read_groups(groups, table.n_rows, is_known))
    y = read_targets(learning.classes, targets, is_known)
    if not learning.classes[0]:
        unbounded, y = y, learning.filters[0].bounded(y)
        warn_of_far_targets(np.count_nonzero((y != unbounded).any(axis=1)[is_known]), np.count_nonzero(is_known))
    entries = Entries({}, calendar.period(times), known_from, weights, y, is_known.astype(np.int64), times)
    read = {column for learner in learning.filters for column in learner.columns}
    part = BatchPart({column: table.factorize(encoding.levels[column].column) for column in read}, entries)
    return {learner.columns: part for learner in learning.filters}


def read_targets(classes: list[list[Any]], targets: list[Any], is_known: np.ndarray) -> np.ndarray:
    """As class numbers for one column of classes, and otherwise as floats with a column each."""
    if len(targets) != len(classes):
        raise ValueError(f"The target had {len(classes)} column(s) at fit and has {len(targets)} now. Pass the same.")
    y = np.zeros((len(is_known), len(targets)))
    if is_known.any():
        for place, (labels, target) in enumerate(zip(classes, targets, strict=True)):
            y[is_known, place] = _class_numbers(labels, target, is_known) if labels else _numbers(target, is_known)
    return y[:, 0].astype(np.intp) if len(classes) == 1 and classes[0] else y


def _class_numbers(labels: list[Any], target: Any, rows: np.ndarray) -> np.ndarray:
    found = columns.factorize(target).take(rows)
    codes = Levels("y", labels).lookup(found, check_types=False).take(found.index)
    if new := found.take(codes == len(labels)).used_values():
        raise ValueError(
            f"The target has {listing(new)}, where the fit had {listing(labels)}. New classes need a new fit."
        )
    return codes


def _numbers(target: Any, rows: np.ndarray) -> np.ndarray:
    numbers = columns.to_numbers(target)
    if numbers is None or not np.isfinite(numbers[rows]).all():
        raise ValueError("The target holds values that are infinite or no numbers. Mend those rows, or drop them.")
    return numbers[rows]


def warn_of_far_targets(n_far: Any, n_rows: Any) -> None:
    if n_far > 0.1 * n_rows:
        warn(
            f"{n_far:,.0f} of {n_rows:,.0f} targets lie far beyond those of the fit, and are pulled in. "
            "Check their unit, or fit again."
        )
