"""The sentences and figures that the text and the page share."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from rainbow_search._input.levels import Level, label
from rainbow_search._report.evidence import ColumnEvidence, Comparison, Driver, Evidence, MetricLabel
from rainbow_search._search.gain import Gain

_LEADS = {"better": "Better than", "tied": "Tied with", "worse": "Worse than", "unknown": "No fair test against"}
_ABBREVIATIONS = {"mean squared error": "MSE", "root mean squared error": "RMSE", "mean absolute error": "MAE"}


def metric_words(metric: MetricLabel, briefly: bool = False) -> str:
    """scikit-learn's name for a loss is put in words. Any other name stays as the user gave it."""
    words = metric.title
    if words.startswith("neg_"):
        words = words.removeprefix("neg_").replace("_", " ")
    if abbreviation := _ABBREVIATIONS.get(words):
        return abbreviation if briefly else f"{words} ({abbreviation})"
    return words.replace(" poisson ", " Poisson ").replace(" tweedie ", " Tweedie ")


def _change(gain: Gain, result: Comparison, subject: str = "") -> str:
    subject = subject or f"{result.judge}'s {metric_words(result.metrics[0])}"
    values = gain.estimate, gain.low, gain.high
    sizes = [f"{abs(value):.1%}" for value in values] if gain.is_relative else figures(map(abs, values), digits=2)
    good, bad = ("lower", "higher") if gain.is_relative else ("better", "worse")
    middle, low, high = (f"{size} {bad if value < 0 else good}" for size, value in zip(sizes, values, strict=True))
    return f"{subject} is {middle} (95% interval: {low} to {high})"


def verdict(evidence: Evidence) -> str:
    result = evidence.comparison
    if result is None:
        return "Nothing to encode: the table has no categorical column, and passes through unchanged."
    if result.is_hurried:
        return (
            f"Not compared with one-hot: the time limit came before {result.judge} had been trained on both, so the "
            f"figures below say little about its {metric_words(result.metrics[0])}."
        )
    if not result.has_signal:
        return (
            f"No gain over a constant prediction: {_change(result.over_constant, result)}. One-hot is no better than "
            "a constant either: this model found no signal."
        )
    if result.is_one_hot:
        reason = "the target has stray values" if result.is_for_strays else f"no order did as well with {result.judge}"
        return f"Tied with one-hot: the output is one-hot itself, in {counted(result.width, 'column')}, since {reason}."
    if result.columns_show_nothing and result.outcome == "tied":
        return "Tied with one-hot: no encoded column shows more effect than noise, so their encoding hardly matters."
    if result.over_one_hot.low == result.over_one_hot.high == 0 and result.width == result.one_hot_width:
        return (
            f"Tied with one-hot: no order improved {result.judge}'s {metric_words(result.metrics[0])}, "
            "and the output is the same as one-hot's."
        )
    speed = f"{result.speed_up:.1f}x as fast" if result.speed_up >= 0.95 else f"{1 / result.speed_up:.1f}x as slow"
    stale = ""
    if result.without_updates:
        subject = "the loss" if result.without_updates.is_relative else "the score"
        change = _change(result.without_updates, result, subject)
        stale = f" That is with an update at every refresh. With none, {change}."
    return (
        f"{_LEADS[result.outcome]} one-hot: {_change(result.over_one_hot, result)}, with "
        f"{counted(result.width, 'column')} instead of {result.one_hot_width:,}, and it is {speed} to train.{stale}"
    )


def setting(evidence: Evidence) -> str:
    detail = evidence.task_detail and f" ({evidence.task_detail})"
    line = f"Task: {evidence.task}{detail}, {evidence.n_rows:,} rows."
    if result := evidence.comparison:
        line += (
            f" {result.judge} was scored on rows that it had not learnt from, in {counted(result.n_folds, 'fold')}. "
            f"Took {evidence.seconds:.1f} s."
        )
    return line


def splits_needed(evidence: Evidence) -> str:
    result = evidence.comparison
    if not (result and result.splits and result.has_signal) or result.is_one_hot or result.is_hurried:
        return ""
    ours, theirs = result.splits
    return f"To reach the same loss, {result.judge} needed {counted(ours, 'split')}, and {theirs:,} with one-hot."


def leading_drivers(evidence: Evidence) -> list[Driver]:
    return [driver for driver in evidence.drivers[:10] if driver.share >= 0.01]


DRIVERS_NOTE = (
    "Each input's share of what moves a small XGBoost model's predictions (its SHAP values), counted as far as "
    "held-out rows bear it out. These are associations, not causes. Inputs that say the same thing share the credit."
)
SHOWS_NOTHING = "shows no more effect than noise"
CANDIDATES_NOTE = (
    "A plan is one way to encode the table. Its gain is over one-hot on the same rows, with a standard error (s.e.). "
    "A plan that ran on fewer folds has a score for other rows. Unlike the verdict, these figures are not corrected "
    "for picking the best."
)


class TableColumn(NamedTuple):
    title: str
    cells: list[str]
    is_detail: bool = False  # left out on a narrow screen


def candidate_columns(evidence: Evidence) -> list[TableColumn]:
    """The figures of each candidate. Their words are in ``plans``."""
    assert evidence.comparison is not None
    results, comparison = evidence.results, evidence.comparison
    gains, errors = relative_gains(results, comparison)
    if comparison.over_one_hot.is_relative:
        cells = [f"{value:+z.1%}" for value in [*gains, *errors]]
    else:
        cells = figures([*gains, *errors], "+", 2)
    columns = [
        TableColumn("gain", cells[: len(gains)]),
        TableColumn("s.e.", [cell.lstrip("+") for cell in cells[len(gains) :]]),
    ]
    for metric in comparison.metrics:
        scores = np.array(results[metric.name])
        cells = figures(-scores if metric.is_loss else scores, digits=4)
        columns.append(TableColumn(metric_words(metric, briefly=True), cells, is_detail=True))
    columns += [
        TableColumn("folds", list(map(str, results["folds"]))),
        TableColumn("columns", [f"{width:,}" for width in results["width"]], is_detail=True),
        TableColumn("seconds", [f"{seconds:.2f}" for seconds in results["fit_time"]], is_detail=True),
    ]
    if not math.isnan(results["splits"][0]):
        columns.append(TableColumn("splits", [f"{count:,.0f}" for count in results["splits"]], is_detail=True))
    return columns


def relative_gains(results: dict[str, list[Any]], result: Comparison) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's gain and its error: as a share of one-hot's loss on the same rows, if the verdict's is."""
    gaps, errors = np.array(results["vs_one_hot"]), np.array(results["vs_one_hot_se"])
    if not result.over_one_hot.is_relative:
        return gaps, errors
    loss = gaps - np.array(results[result.metrics[0].name])
    loss = np.where(loss > 0, loss, np.nan)
    return gaps / loss, errors / loss


def plans(evidence: Evidence) -> list[str]:
    """A plan that builds on another refers to it by number, except the chosen one."""
    whole, shown = evidence.results["plan"], list[str]()
    for plan in whole:
        base, _, change = plan.rpartition("; ")
        shown.append(f"plan {whole.index(base) + 1}; {change}" if shown and base in whole else plan)
    return shown


def facts(column: ColumnEvidence) -> str:
    sentences = list(column.notes)
    if column.cuts and len(column.levels) > 2:
        sentences.append(f"Trees tell apart {len(column.cuts) + 1} groups of levels.")
    if column.stability is not None and len(column.levels) > 2:
        of_noise = 0 if column.held_out else 0.5  # earlier releases compared orders from overlapping rows
        sentences.append(f"Stability of the order: {column.stability:z.2f} (1 is fixed; noise gives about {of_noise}).")
    if column.is_list:
        return " ".join(
            [*sentences, f"A new item adds nothing; expect that for {column.expected_unseen:.1%} of items."]
        )
    unseen = "A new level" if None in column.levels else "A new level or a missing value"
    if column.unseen_place is None:
        treatment = "gives all zeros"
    elif not column.levels:  # all were forgotten
        treatment = "gets a neutral position"
    else:
        neighbour = column.levels[max(column.unseen_place - 1, 0)]
        treatment = f"is placed next to {quoted(neighbour)}"
    sentences.append(f"{unseen} {treatment}; expect that in {column.expected_unseen:.1%} of rows.")
    return " ".join(sentences)


def size(column: ColumnEvidence) -> str:
    return counted(len(column.levels), "item" if column.is_list else "level")


def heading(column: ColumnEvidence) -> str:
    """An importance of 0 is left out: it may only mean that there were too few rows, or no time, to confirm any."""
    importance = column.importance and f"{column.importance:.0%} of the importance"
    parts = [SHOWS_NOTHING if column.is_uninformative else importance, size(column), encoding_in_brief(column)]
    return " · ".join(str(part) for part in parts if part)


def encoding_in_brief(column: ColumnEvidence) -> str:
    first, *added = column.encoding.split(" + ")
    return first.partition(", ")[0] + ", with further output columns" * bool(added)


def figures(values: Iterable[float], sign: str = "", digits: int = 3) -> list[str]:
    """In one format, which shows ``digits`` of a typical value, and has an exponent only where people use one."""
    values = list(values)
    sizes = [abs(value) for value in values if value and math.isfinite(value)]
    magnitude = math.floor(math.log10(np.median(sizes))) if sizes else 0
    form = f",.{max(digits - 1 - magnitude, 0)}f" if -6 <= magnitude <= 11 else f".{digits - 1}e"
    return [format(value, f"{sign}z{form}") for value in values]


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def quoted(level: Level) -> str:
    return f"'{short(level, 40)}'" if isinstance(level, str) else short(label(level), 40)


def short(name: str, most: int) -> str:
    """On one line, and free of control characters that a terminal would obey."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name[: most + 1])
    return shown if len(shown) <= most else shown[: most - 3] + "..."
