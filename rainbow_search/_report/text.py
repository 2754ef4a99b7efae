"""The report as text."""

from __future__ import annotations

import textwrap

from rainbow_search._input.levels import label
from rainbow_search._report import wording
from rainbow_search._report.evidence import ColumnEvidence, Evidence
from rainbow_search._report.wording import counted, short

_WIDTH = 110


def render(evidence: Evidence) -> str:
    lines = [wording.verdict(evidence), wording.setting(evidence)]
    if evidence.comparison:
        notes = filter(None, [evidence.comparison.why_chosen, wording.CANDIDATES_NOTE])
        lines += ["", "Plans tried (* is chosen)", *_table(evidence), *(_wrapped(note, "  ") for note in notes)]
        lines += ["", "Columns"]
    for column in evidence.columns:
        lines.append(f"  {short(str(column.name), 80)}: {counted(len(column.levels), 'level')}, {column.encoding}")
        details = _order_line(column), wording.splits_sentence(column), wording.facts(column)
        lines += [_wrapped(detail, "    ") for detail in details if detail]
    lists = {"Extra columns": evidence.extras, "Notices": evidence.notices, "What to do next": evidence.next_steps}
    for title, items in lists.items():
        if items:
            lines += ["", title, *(f"  - {short(item, 2000)}" for item in items)]
    return "\n".join(lines)


def _table(evidence: Evidence) -> list[str]:
    """The plan comes last, since its length varies the most."""
    numbers = [f"{'*' * chosen} {number}" for number, chosen in enumerate(evidence.results["chosen"], 1)]
    columns = [["  #", *numbers], *([title, *cells] for title, cells, _ in wording.candidate_columns(evidence))]
    padded = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
    plans = ["plan", *(short(plan, 200) for plan in wording.plans(evidence))]
    return ["  ".join(row) for row in zip(*padded, plans, strict=True)]


def _order_line(column: ColumnEvidence) -> str:
    levels = column.levels if len(column.levels) <= 8 else [*column.levels[:3], ..., *column.levels[-3:]]
    names = ["..." if level is ... else short(label(level), 24) for level in levels]
    return (", " if column.positions is None else " < ").join(names)


def _wrapped(paragraph: str, indent: str) -> str:
    safe = short(paragraph, 2000)
    return textwrap.fill(safe, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
