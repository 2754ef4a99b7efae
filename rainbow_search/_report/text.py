"""The report as text."""

from __future__ import annotations

import textwrap

from rainbow_search._input.levels import label
from rainbow_search._report import wording
from rainbow_search._report.evidence import ColumnEvidence, Evidence
from rainbow_search._report.wording import counted, short

_WIDTH = 110


def render(evidence: Evidence) -> str:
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
    columns = [["  #", *numbers], *([title, *cells] for title, cells, _ in wording.candidate_columns(evidence))]
    padded = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
    plans = ["plan", *(short(plan, 200) for plan in wording.plans(evidence))]
    return ["  ".join(row) for row in zip(*padded, plans, strict=True)]


def _order_line(column: ColumnEvidence) -> str:
    levels = column.levels if len(column.levels) <= 8 else [*column.levels[:3], ..., *column.levels[-3:]]
    names = ["..." if level is ... else short(label(level), 24) for level in levels]
    return (", " if column.positions is None else " < ").join(names)


def _wrapped(paragraph: str, indent: str, hang: int = 0) -> str:
    safe, later = short(paragraph, 2000), indent + " " * hang
    return textwrap.fill(safe, _WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False)
