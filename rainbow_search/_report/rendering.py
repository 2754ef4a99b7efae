"""The report as text, and as one HTML page with no script and nothing to fetch."""

from __future__ import annotations

import textwrap
from functools import cache
from typing import Any

import numpy as np

from rainbow_search._input.levels import label
from rainbow_search._report import wording
from rainbow_search._report.evidence import Band, ColumnEvidence, Evidence, History
from rainbow_search._report.wording import counted, short

_WIDTH = 110


def as_text(evidence: Evidence) -> str:
    sections = {
        "What matters": _drivers(evidence),
        "What to do next": _bullets(evidence.next_steps),
        "Keep in mind": _bullets(evidence.notices),
        "Encoded columns": [line for column in evidence.columns for line in _column(column)],
        "Added columns": _bullets(evidence.extras),
        "Plans tried (* is chosen)": _plans(evidence),
    }
    lines = [wording.verdict(evidence), wording.setting(evidence)]
    for title, body in sections.items():
        if body:
            lines += ["", title, *body]
    return "\n".join(lines)


def _bullets(items: list[str]) -> list[str]:
    return [f"  - {short(item, 2000)}" for item in items]


def _drivers(evidence: Evidence) -> list[str]:
    lines = []
    for name, share, direction in wording.leading_drivers(evidence):
        lines.append(_wrapped(f"{share:4.0%}  {short(str(name), 80)}: {direction}".removesuffix(": "), "  ", hang=6))
    return [*lines, _wrapped(wording.DRIVERS_NOTE, "  ")] if lines else []


def _column(column: ColumnEvidence) -> list[str]:
    heading = f"  {short(str(column.name), 80)}: {counted(len(column.levels), 'level')}, {column.encoding}"
    return [heading, _wrapped(_order_line(column), "    "), _wrapped(wording.facts(column), "    ")]


def _plans(evidence: Evidence) -> list[str]:
    if evidence.comparison is None:
        return []
    notes = filter(None, [evidence.comparison.why_chosen, wording.CANDIDATES_NOTE])
    return [*_table(evidence), *(_wrapped(note, "  ") for note in notes)]


def _table(evidence: Evidence) -> list[str]:
    """The plan comes last, since its length varies the most."""
    numbers = [f"* {number}" if chosen else str(number) for number, chosen in enumerate(evidence.results["chosen"], 1)]
    padded = []
    for title, cells, _ in [wording.TableColumn("  #", numbers), *wording.candidate_columns(evidence)]:
        width = max(map(len, [title, *cells]))
        padded.append([cell.rjust(width) for cell in [title, *cells]])
    plans = ["plan", *(short(plan, 200) for plan in wording.plans(evidence))]
    return ["  ".join(row) for row in zip(*padded, plans, strict=True)]


def _order_line(column: ColumnEvidence) -> str:
    levels = column.levels if len(column.levels) <= 8 else [*column.levels[:3], ..., *column.levels[-3:]]
    names = ["..." if level is ... else short(label(level), 24) for level in levels]
    return (", " if column.positions is None else " < ").join(names)


def _wrapped(paragraph: str, indent: str, hang: int = 0) -> str:
    safe, later = short(paragraph, 2000), indent + " " * hang
    return textwrap.fill(safe, _WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False)


def as_html(evidence: Evidence, is_page: bool) -> str:
    """A whole page, or the part of it that a notebook shows."""
    return _template().render(evidence=evidence, is_page=is_page, wording=wording, scaled=_scaled, drawn=_drawn)


@cache
def _template() -> Any:
    import jinja2  # which a service that only unpickles a search may lack

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")


def _scaled(bands: list[Band]) -> list[list[float]]:
    """For each band, where zero, its effect and its interval's ends lie on the chart, in percent."""
    effects, errors = np.array([[band.effect, band.error] for band in bands]).T
    shown = np.minimum(1.96 * errors, errors.max())  # a few very rare levels must not squeeze the rest
    low, high = min(0, *(effects - shown)), max(0, *(effects + shown))
    marks = np.column_stack([np.zeros(len(bands)), effects, effects - 1.96 * errors, effects + 1.96 * errors])
    return (2 + 96 * (marks - low) / (high - low or 1)).clip(0, 100).tolist()


def _drawn(history: History) -> tuple[str, str, list[str]]:
    """The lowest and the highest value, and each line's points on a square of 100."""
    values = np.concatenate([y for _, _, y in history.lines])
    low, high = values.min(), values.max()
    lines = []
    for _, times, effects in history.lines:
        heights = (high - np.array(effects)) / (high - low or 1)
        lines.append(" ".join(f"{100 * x:.1f},{100 * y:.1f}" for x, y in zip(times, heights, strict=True)))
    return f"{low:+.3g}", f"{high:+.3g}", lines
