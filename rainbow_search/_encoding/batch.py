"""Further rows for an encoder to learn, read from a table in memory or summed by an engine."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._input import columns
from rainbow_search._input.levels import Factorized, Levels, listing
from rainbow_search._input.table import Table
from rainbow_search._messages import Argument, Message, warn
from rainbow_search._time.calendar import read_times
from rainbow_search._time.filter import Columns, Entries
from rainbow_search._training.target import checked_column, has_target, read_weights, target_parts

_USUAL_PAUSE = 100  # periods; or the fit's span of time, if that is longer
_LONGEST_PAUSE = 50  # times the usual one


@dataclass(frozen=True, eq=False)
class BatchPart:
    """Entries whose levels have no codes yet. ``counts`` says how many rows with a target each stands for."""

    found: dict[int, Factorized]
    entries: Entries
    counts: np.ndarray

    def coded(self, levels: list[Levels]) -> Entries:
        return replace(self.entries, codes={c: levels[c].codes(found) for c, found in self.found.items()})


@dataclass(frozen=True, eq=False)
class Batch:
    parts: dict[Columns, BatchPart]  # by the columns that a filter reads; in memory, one part serves them all
    latest: float  # the time of the latest row with a target


def read_batch(encoding: Encoding, table: Table, y: Any, sample_weight: Any, time: Any) -> Batch:
    learning = encoding.learning
    times = read_times(checked_column(time, "time", table.n_rows))
    learning.calendar.check(times.are_dates)
    targets = target_parts(y, table.n_rows)
    weights = read_weights(sample_weight, table.n_rows, may_be_zero=True)
    weights = has_target(targets) * (1.0 if weights is None else weights / learning.weight_unit)
    period, known_from = learning.calendar.period(times.values), learning.calendar.known_from(times.values)
    entries = Entries({}, period, known_from, weights, read_targets(learning.classes, targets, weights > 0))
    if not learning.classes[0]:
        bounded = learning.filters[0].bounded(entries.y)
        warn_of_far_targets(
            np.count_nonzero((bounded != entries.y).any(axis=1)[weights > 0]), np.count_nonzero(weights)
        )
    read = {column for learner in learning.filters for column in learner.columns}
    part = BatchPart({column: table.factorize(encoding.levels[column].column) for column in read}, entries, weights > 0)
    latest = times.values.max(where=weights > 0, initial=-np.inf)
    return Batch({learner.columns: part for learner in learning.filters}, float(latest))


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


def check_pauses(encoding: Encoding, batch: Batch) -> None:
    """After one time far in the future, all later rows would be so late that they teach nothing."""
    calendar, now = encoding.learning.calendar, encoding.learning.filters[0].now
    entries = next(iter(batch.parts.values())).entries
    periods = np.union1d(entries.known_from[entries.weights > 0], [now])
    pauses = np.diff(periods) / max(calendar.span / calendar.step, _USUAL_PAUSE)
    fix = "Check its unit, and look for a mistyped one. If it is right, fit again."
    if (pauses[periods[1:] > now] > _LONGEST_PAUSE).any():
        raise ValueError(Message(Argument("time"), f" lies far past that of all rows learnt so far. {fix}"))
    if (pauses > 1).any():
        warn(Message(Argument("time"), f" lies further from the latest rows learnt than the fit's rows spanned. {fix}"))
