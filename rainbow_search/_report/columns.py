"""The evidence for each column: its order from the final fit on all rows, and the findings about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._input.levels import label
from rainbow_search._plan.feature import Feature
from rainbow_search._plan.members import commonest
from rainbow_search._plan.order import OneHot
from rainbow_search._report.evidence import Chart, ColumnEvidence, History, middles
from rainbow_search._report.findings.effects import measure, positions_of
from rainbow_search._report.findings.gather import ColumnFindings
from rainbow_search._training.problem import Problem

_MOST_LINES, _MOST_POINTS = 6, 80  # in a history


def describe_column(
    features: Sequence[Feature], fitter: CrossFitter, findings: ColumnFindings, expected_unseen: float
) -> ColumnEvidence:
    first, sample = features[0], fitter.whole
    measured = measure(sample, first)
    positions = positions_of(fitter, first, measured)
    order = np.argsort(positions[:-1], kind="stable")
    order = order[measured.rows[order] > 0]  # a declared level may have no rows to tell of
    levels, rows = [measured.levels[code] for code in order.tolist()], measured.rows[order]

    rows_of = dict(zip(levels, rows.tolist(), strict=True))  # the search may have seen only a sample
    chart = replace(findings.chart, rows=np.array([rows_of.get(level, 0) for level in findings.chart.levels], int))
    is_one_hot = isinstance(first, OneHot)
    if sample.n_scores > 1 and _runs_backward(chart, levels):
        chart = chart.reversed()
    shares_below = np.cumsum(chart.rows)[np.array(chart.cuts, int) - 1] / max(chart.rows.sum(), 1)
    return ColumnEvidence(
        name=sample.name(first.column),
        encoding=" + ".join(dict.fromkeys(feature.describe() for feature in features)),
        levels=levels,
        positions=None if is_one_hot else positions[order],
        rows=rows,
        effects=measured.effects[order],
        errors=measured.errors[order],
        effect_meaning=measured.meaning,
        unseen_place=None if is_one_hot else int(np.searchsorted(positions[order], positions[-1])),
        expected_unseen=expected_unseen,
        stability=findings.stability,
        cuts=np.unique(np.searchsorted(middles(rows), shares_below)).tolist(),
        notes=findings.notes,
        is_list=first.column in sample.dataset.lists,
        held_out=replace(chart, unseen_place=None) if is_one_hot else chart,
    )


def _runs_backward(chart: Chart, levels: list) -> bool:
    """An axis through several classes has no sign of its own, so the chart's may be the other way."""
    place_of = {level: place for place, level in enumerate(levels)}
    places = np.array([place_of.get(level, len(levels) / 2) for level in chart.levels])
    return bool((middles(chart.rows) - 0.5) @ (places * chart.rows) < 0)


def column_notice(column: ColumnEvidence) -> str | None:
    n_rows = int(column.rows.sum())
    if column.levels == [None]:
        return f"Column {column.name!r} is all missing, and tells a model nothing."
    if len(column.levels) == 1 and not column.is_list:
        return f"Column {column.name!r} has one level only, and tells a model nothing."
    if column.is_id:
        return (
            f"Column {column.name!r} looks like an ID: {len(column.levels):,} levels in {n_rows:,} rows. "
            "New rows will nearly all be unseen."
        )
    return None


def history_of(problem: Problem, column: int, values: np.ndarray) -> History:
    """How the commonest levels moved. Each point is the mean of the training rows' ``values`` in a stretch of time."""
    dataset, calendar = problem.dataset, problem.dataset.folds.calendar
    times = np.arange(len(dataset)) if problem.times is None else problem.times[problem.rows]
    shares = (times - times.min()) / (np.ptp(times) or 1)
    codes, lines = dataset.codes[column], []
    for code in commonest(np.bincount(codes), _MOST_LINES).tolist():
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
