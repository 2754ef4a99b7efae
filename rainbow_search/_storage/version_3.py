"""A file's ``learning``, checked against the rest of it. Otherwise a fault would show only in some later update."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._time.entries import Entries
from rainbow_search._time.filter import Filter
from rainbow_search._time.learning import Learning
from rainbow_search._time.times import zone_name

Checks = Iterator[tuple[str, Any]]  # a part of the file, and whether it is sound


def with_learning(encoding: Encoding, stored: dict[str, Any], others: Sequence[Any]) -> Encoding:
    encoding = replace(encoding, learning=Learning.restore(stored, others))
    for part, is_sound in _checks(encoding):
        if not is_sound:
            raise ValueError(f"its {part} can't be right")
    return encoding


def _checks(encoding: Encoding) -> Checks:
    learning, sizes = encoding.learning, [len(levels) for levels in encoding.levels]
    calendar, window = learning.calendar, learning.window
    yield "calendar", calendar.step > 0 and min(calendar.delay, calendar.delay_months, calendar.span) >= 0
    yield "calendar", _are_finite(calendar.step, calendar.delay, calendar.origin, calendar.ends)
    yield "calendar", (np.diff(calendar.ends) > 0).all() and calendar.zone in (None, zone_name(calendar.zone or "UTC"))
    yield "roles", set(learning.roles) == {"y", "sample_weight", "groups", "time"} and len(learning.roles["time"]) < 2
    yield "weight_unit", 0 < learning.weight_unit < np.inf
    yield "rows", [len(rows) for rows in encoding.level_rows or ()] == sizes
    for learner in (*learning.filters, *(window.settled if window else ())):
        yield from _checks_of_filter(learner, learning.classes, sizes)
    for place, readout in learning.readouts.items():
        yield "readouts", place in range(len(encoding.mappings))
        yield "readouts", set(readout.tracks) <= set(range(len(readout.filter.tracks)))
        saved, terms = encoding.mappings[place], [readout.filter.tracks[track].columns for track in readout.tracks]
        is_sum = readout.form == "combined" and saved.columns == readout.filter.columns
        yield "readouts", readout.form == saved.form and (is_sum or list(filter(None, terms)) == [saved.columns])
    yield "window", (window is not None) == (calendar.has_lookback and bool(learning.readouts))
    if window:
        yield "window", list(map(_terms, window.settled)) == list(map(_terms, learning.filters))
        yield "window", set(window.rows) == {learner.columns for learner in learning.filters}
        yield "window", all(_are_sound(rows, learning.filters[0], sizes) for rows in window.rows.values())


def _checks_of_filter(learner: Filter, classes: list[list[Any]], sizes: list[int]) -> Checks:
    n_numbers = len(classes[0]) if len(classes) == 1 and classes[0] else len(classes)
    yield "classes", learner.direction.shape == (n_numbers,) and learner.bounds.shape == (2, len(classes))
    yield (
        "filters",
        _are_finite(learner.direction, learner.bounds, learner.origin) and (np.diff(learner.bounds.T) > 0).all(),
    )
    yield "filters", learner.quantity in ("effect", "count", "recency") and learner.tracks[0].columns == ()
    for track in learner.tracks:
        yield "codes", _are_codes(dict(zip(track.columns, track.codes, strict=True)), sizes)
        yield "codes", (np.diff(track.keys) > 0).all()
        yield "tracks", _are_finite(track.settings, track.mean, track.variance, track.last, track.rows)
        yield "tracks", (track.variance >= 0).all() and (track.settings >= 0).all()


def _are_sound(rows: Entries, learner: Filter, sizes: list[int]) -> bool:
    lengths = {len(values) for values in (rows.period, rows.weights, rows.y, *rows.codes.values())}
    if len(lengths) > 1 or not (rows.weights > 0).all():
        return False
    return _are_codes(rows.codes, sizes) and _are_finite(rows.weights, learner.followed(rows.y))


def _terms(learner: Filter) -> list[tuple[int, ...]]:
    return [track.columns for track in learner.tracks]


def _are_codes(codes: Any, sizes: list[int]) -> bool:
    return all(c in range(len(sizes)) and ((own >= 0) & (own < sizes[c])).all() for c, own in codes.items())


def _are_finite(*values: Any) -> bool:
    return all(np.isfinite(each).all() for each in values)
