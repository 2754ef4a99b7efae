"""How a column's leading levels moved over the training rows, as lines to draw."""

from __future__ import annotations

import numpy as np

from rainbow_search._input.levels import label
from rainbow_search._report.evidence import History
from rainbow_search._training.problem import Problem

_MOST_LINES, _MOST_POINTS = 6, 80


def history_of(problem: Problem, column: int, values: np.ndarray) -> History:
    """From the training rows' ``values``. A point is their mean over a stretch of time."""
    dataset, calendar = problem.dataset, problem.dataset.folds.calendar
    times = np.arange(len(dataset)) if problem.times is None else problem.times[problem.rows]
    shares = (times - times.min()) / (np.ptp(times) or 1)
    codes, lines = dataset.codes[column], []
    for code in np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LINES].tolist():
        rows = np.flatnonzero(codes == code)
        _, point, sizes = np.unique(np.floor(shares[rows] * _MOST_POINTS), return_inverse=True, return_counts=True)
        x, y = (np.bincount(point, by_row[rows]) / sizes for by_row in (shares, values))
        lines.append((label(dataset.levels[column].values[code]), x.tolist(), y.tolist()))
    ends = [times.min(), times.max()]
    if calendar and calendar.of_dates:
        first, last = np.datetime_as_string(np.array(ends, dtype=np.int64).astype("datetime64[us]"), "D").tolist()
    else:
        first, last = (f"{end:.10g}" if calendar else f"row {end + 1:,}" for end in ends)
    return History(first, last, lines)
