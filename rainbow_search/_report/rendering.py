"""The report as text, and as one HTML page with no script and nothing to fetch."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from rainbow_search._input.levels import label
from rainbow_search._report import wording
from rainbow_search._report.evidence import Band, ColumnEvidence, Evidence, History
from rainbow_search._report.wording import short

_ORDER_WIDTH = 70
_MOST_DRIVERS = 5


def as_text(evidence: Evidence) -> str:
    """What fits a screen. The page has the rest."""
    sections = {
        "What matters": _drivers(evidence),
        "What to do next": _bullets(evidence.next_steps),
        "Keep in mind": _bullets(evidence.notices),
        "Encoded columns": _columns(evidence),
    }
    lines = [wording.verdict(evidence), *filter(None, [wording.splits_needed(evidence)]), wording.setting(evidence)]
    for title, body in sections.items():
        if body:
            lines += ["", title, *body]
    if evidence.comparison:
        lines += [
            "",
            f"Plans tried: {len(evidence.results['plan'])}. See to_frame(), or to_html() for the whole report.",
        ]
    return "\n".join(lines)


def _bullets(items: list[str]) -> list[str]:
    return [f"  - {short(item, 2000)}" for item in items]


def _drivers(evidence: Evidence) -> list[str]:
    notes = {column.name: column.notes for column in evidence.columns}
    lines = []
    for name, share, direction in wording.leading_drivers(evidence)[:_MOST_DRIVERS]:
        lines.append(short(f"  {share:4.0%}  {short(str(name), 40)}: {direction}".removesuffix(": "), 500))
        lines += [short(f"        {note}", 500) for note in notes.get(name, ())]
    return lines


def _columns(evidence: Evidence) -> list[str]:
    lines = []
    for column in sorted(evidence.columns, key=lambda column: (-column.importance, column.is_uninformative)):
        name = f"  {short(str(column.name), 40)} ({wording.size(column)})"
        if column.is_uninformative:
            lines.append(f"{name}: {wording.SHOWS_NOTHING}")
        else:
            lines.append(short(f"{name}: {_order_line(column)}  [{wording.encoding_in_brief(column)}]", 500))
    return lines


def _order_line(column: ColumnEvidence) -> str:
    """All levels if they fit, and otherwise those at each end."""
    joint = ", " if column.positions is None else " < "
    for n_shown in (4, 3, 2, 1):
        levels = column.levels
        shown = levels if len(levels) <= 2 * n_shown + 1 else [*levels[:n_shown], ..., *levels[-n_shown:]]
        line = joint.join("..." if level is ... else short(label(level), 28) for level in shown)
        if len(line) <= _ORDER_WIDTH:
            break
    return line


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
