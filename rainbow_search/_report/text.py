"""The report as text, and the sentences that the page shares with it."""

from __future__ import annotations

import math
import textwrap
from typing import Any

from rainbow_search._input.levels import label
from rainbow_search._report.evidence import ColumnEvidence, Evidence
from rainbow_search._search.gain import Gain

_WIDTH = 110
_METRIC_WORDS = {
    "neg_mean_squared_error": "MSE",
    "neg_root_mean_squared_error": "RMSE",
    "neg_mean_absolute_error": "MAE",
}


def outcome(gain: Gain) -> str:
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "tied"


def _change(gain: Gain, metric: str) -> str:
    if gain.is_relative:
        name = _METRIC_WORDS.get(metric, metric.removeprefix("neg_").replace("_", " "))
        return (
            f"{name} {abs(gain.estimate):.1%} {'lower' if gain.estimate >= 0 else 'higher'} "
            f"(95% interval of the gain {gain.low:+.1%} to {gain.high:+.1%})"
        )
    return f"{metric} {gain.estimate:+.3g} (95% interval {gain.low:+.3g} to {gain.high:+.3g})"


def verdict(evidence: Evidence) -> str:
    result = evidence.comparison
    if result is None:
        return "Nothing to encode: the table has no categorical column, and passes through unchanged."
    lead = {"better": "Better than", "tied": "Tied with", "worse": "Worse than"}[outcome(result.over_one_hot)]
    speed = f"{result.speed_up:.1f}x as fast" if result.speed_up >= 1 else f"{1 / result.speed_up:.1f}x as slow"
    sentence = (
        f"{lead} one-hot: {_change(result.over_one_hot, result.metrics[0])}, with {result.width:,} "
        f"column{'s' * (result.width != 1)} instead of {result.one_hot_width:,}, and {speed} to train."
    )
    if result.over_one_hot.low == result.over_one_hot.high == 0 and result.width == result.one_hot_width:
        sentence = "Tied with one-hot: no order did better, and the output is the same as one-hot's."
    if result.has_signal:
        return sentence
    return (
        f"No gain over a constant prediction: {_change(result.over_constant, result.metrics[0])}. "
        "One-hot is no better than a constant either: the table has no signal, or none that this judge and metric show."
    )


def setting(evidence: Evidence) -> str:
    line = f"Task: {evidence.task}, {evidence.n_rows:,} rows."
    if result := evidence.comparison:
        line += (
            f" Judge: {result.judge} on {result.n_folds} folds, by {result.metrics[0]}. Took {evidence.seconds:.1f} s."
        )
    return line


CANDIDATES_NOTE = (
    "Higher is better. A candidate that fell behind ran on fewer folds: compare it by its difference from "
    "one-hot, which is on the same rows. Unlike the verdict, these scores are not corrected for picking the best."
)


def candidate_rows(evidence: Evidence) -> list[list[str]]:
    """A header, then a row per candidate."""
    assert evidence.comparison is not None
    metrics, results = evidence.comparison.metrics, evidence.results
    rows = [["plan", "folds", *metrics, "vs one-hot", "s.e.", "width", "fit s", "splits"]]
    for values in zip(*results.values(), strict=True):
        row: dict[str, Any] = dict(zip(results, values, strict=True))
        rows.append(
            [
                row["plan"],
                str(row["folds"]),
                *(f"{row[metric]:.5g}" for metric in metrics),
                signed(row["vs_one_hot"]),
                signed(row["vs_one_hot_se"]).lstrip("+"),
                f"{row['width']:,}",
                f"{row['fit_time']:.2f}",
                "" if math.isnan(row["splits"]) else f"{row['splits']:,.0f}",
            ]
        )
    return rows


def splits_sentence(column: ColumnEvidence) -> str | None:
    if (counts := column.split_counts()) is None or len(column.levels) <= 2:
        return None
    needed = len(column.cuts)
    return (
        f"The trees cut it into {needed + 1} groups: {needed} split{'s' * (needed > 1)} in this order, against "
        f"{counts.rainbow.average:,.1f} in a random order and at least {counts.one_hot.best:,} with one-hot."
    )


def facts(column: ColumnEvidence) -> str:
    size, parts = len(column.levels), []
    if column.stability is not None and size > 2:
        parts.append(f"Stability across folds {column.stability:.2f}.")
    if column.positions is not None and (missing := column.missing_place) is not None:
        parts.append(f"Missing is level {missing + 1:,} of {size:,}.")
    unseen = "Unseen" if column.missing_place is not None else "Missing and unseen"
    place = "are all zeros" if column.unseen_place is None else f"go after level {column.unseen_place:,}"
    parts.append(f"{unseen} levels {place} (expected in {column.expected_unseen:.1%} of new rows).")
    return " ".join([*parts, *column.notes])


def signed(value: float) -> str:
    """Three digits, without an exponent in the range where people don't use one."""
    return f"{value:+,.0f}" if 1e2 <= abs(value) < 1e9 else f"{value:+.3g}" if value else "0"


def short(name: str, most: int) -> str:
    """On one line, and free of control characters that a terminal would obey."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name[: most + 1])
    return shown if len(shown) <= most else shown[: most - 3] + "..."


def _order_line(column: ColumnEvidence) -> str:
    levels = column.levels if len(column.levels) <= 8 else [*column.levels[:3], ..., *column.levels[-3:]]
    names = ["..." if level is ... else short(label(level), 24) for level in levels]
    return (", " if column.positions is None else " < ").join(names)


def _wrapped(paragraph: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(paragraph, _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _table(evidence: Evidence) -> list[str]:
    rows = [[short(row[0], 200), *row[1:]] for row in candidate_rows(evidence)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    marks = [" ", *("*" if chosen else " " for chosen in evidence.results["chosen"])]
    # The plan comes last, since its length varies the most.
    return [
        f"{mark} {'  '.join(cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True))}  {row[0]}"
        for mark, row in zip(marks, rows, strict=True)
    ]


def render(evidence: Evidence) -> str:
    lines = [verdict(evidence), setting(evidence)]
    if evidence.comparison:
        lines += [
            "",
            "Candidates (* is chosen)",
            *_table(evidence),
            _wrapped(CANDIDATES_NOTE, "  ", "  "),
            "",
            "Columns",
        ]
    for column in evidence.columns:
        size = len(column.levels)
        lines.append(f"  {short(str(column.name), 80)}: {size:,} level{'s' * (size > 1)}, {column.encoding}")
        details = _order_line(column), splits_sentence(column), facts(column)
        lines += [_wrapped(detail, "    ", "    ") for detail in details if detail]
    lists = {"Extra columns": evidence.extras, "Notices": evidence.notices, "What to do next": evidence.next_steps}
    for title, items in lists.items():
        if items:
            lines += ["", title, *(f"  - {short(item, 2000)}" for item in items)]
    return "\n".join(lines)
