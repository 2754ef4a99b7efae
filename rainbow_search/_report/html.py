"""The report as one HTML page, with no script and nothing to fetch. All user text goes through ``escape``."""

from __future__ import annotations

from html import escape
from importlib.resources import files

from rainbow_search._report import text
from rainbow_search._report.evidence import Band, ColumnEvidence, Evidence

_MOST_BANDS = 40
_OPEN_COLUMNS = 3
_COLUMNS_NOTE = (
    "The most important come first. Dots are unshrunk effects on the training rows, with 95% intervals; where rare "
    "levels were sorted by them, new rows will show less. Dashed lines are the main cuts of a small XGBoost model. "
    "The last bar spans the places that the folds gave the level: the shorter, the more stable."
)


def page(evidence: Evidence) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><title>Rainbow Search report</title>'
        f"</head><body>{fragment(evidence)}</body></html>\n"
    )


def fragment(evidence: Evidence) -> str:
    result = evidence.comparison
    tone = text.outcome(result.over_one_hot) if result and result.has_signal else "tied"
    parts = [f'<h1 class="{tone}">{escape(text.verdict(evidence))}</h1>', _quiet(text.setting(evidence))]
    parts.append(_list(evidence.notices))
    if result:
        parts += ["<h2>Candidates</h2>", _candidates(evidence), _quiet(text.CANDIDATES_NOTE)]
        parts += ["<h2>Columns</h2>", _quiet(_COLUMNS_NOTE)]
        ranked = sorted(evidence.columns, key=lambda column: -column.importance)
        parts += [_column(column, place < _OPEN_COLUMNS) for place, column in enumerate(ranked)]
    if evidence.pairs:
        parts += ["<h2>Pairs</h2>", _list(evidence.pairs)]
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    return f'<style>{style}</style><div class="rainbow-report">' + "\n".join(parts) + "</div>"


def _quiet(sentence: str) -> str:
    return f'<p class="quiet">{escape(sentence)}</p>'


def _list(items: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>" if items else ""


def _candidates(evidence: Evidence) -> str:
    header, *rows = text.candidate_rows(evidence)
    lines = ["<tr>" + "".join(f"<th>{escape(cell)}</th>" for cell in header) + "</tr>"]
    for (plan, *cells), chosen in zip(rows, evidence.results["chosen"], strict=True):
        opening = '<tr class="chosen">' if chosen else "<tr>"
        lines.append(opening + "".join(f"<td>{escape(c)}</td>" for c in ["✓ " * chosen + plan, *cells]) + "</tr>")
    return f'<div class="scroll"><table class="candidates">{"".join(lines)}</table></div>'


def _column(column: ColumnEvidence, is_open: bool) -> str:
    about = f"{len(column.levels):,} levels · {column.encoding} · {column.importance:.0%} of the trees' gain"
    sentences = [text.splits_sentence(column), text.facts(column), f"The effect is {column.effect_meaning}."]
    return (
        f"<details{' open' * is_open}><summary><b>{escape(str(column.name))}</b> "
        f'<span class="quiet">{escape(about)}</span></summary>'
        f"<p>{escape(' '.join(filter(None, sentences)))}</p>{_levels(column)}</details>"
    )


def _levels(column: ColumnEvidence) -> str:
    bands = column.bands(_MOST_BANDS)
    reach = max(band.error for band in bands) / 2  # a few very rare levels must not squeeze the rest
    errors = [min(1.96 * band.error, 2 * reach) for band in bands]
    low = min(0, *(band.effect - error for band, error in zip(bands, errors, strict=True)))
    high = max(0, *(band.effect + error for band, error in zip(bands, errors, strict=True)))
    rows = [_band_row(column, band, place / max(len(bands) - 1, 1), low, high) for place, band in enumerate(bands)]
    if column.unseen_place is not None:
        unseen = '<tr class="unseen"><td colspan="5">unseen levels go here</td></tr>'
        rows.insert(sum(band.stop <= column.unseen_place for band in bands), unseen)
    return (
        '<div class="scroll"><table class="levels"><tr><th style="width:31%">level</th><th style="width:9%">rows</th>'
        '<th style="width:11%">effect</th><th></th><th style="width:14%">place in folds</th></tr>'
        f"{''.join(rows)}</table></div>"
    )


def _band_row(column: ColumnEvidence, band: Band, hue: float, low: float, high: float) -> str:
    def x(value: float) -> float:
        return min(max(2 + 96 * (value - low) / ((high - low) or 1), 0), 100)

    left, right = x(band.effect - 1.96 * band.error), x(band.effect + 1.96 * band.error)
    effect = (
        f'<i class="zero" style="left:{x(0):.1f}%"></i><i class="span" style="left:{left:.1f}%;'
        f'width:{right - left:.1f}%"></i><i class="dot" style="left:{x(band.effect):.1f}%"></i>'
    )
    folds = ""
    if band.fold_places:
        first, last = band.fold_places
        folds = f'<i class="rail"></i><i class="folds" style="left:{first:.1%};width:{last - first:.1%}"></i>'
    others = band.stop - band.start - 1
    name = escape(text.short(band.name, 32 if others else 200)) + f' <span class="quiet">and {others:,} more</span>' * (
        others > 0
    )
    cut = ' class="cut"' * (band.start in column.cuts)
    return (
        f'<tr{cut} style="--hue:hsl({270 * (1 - hue):.0f} 70% 42%)">'
        f'<td class="name" title="{escape(text.short(band.name, 500))}">{name}</td><td>{band.rows:,}</td>'
        f'<td>{text.signed(band.effect)}</td><td><div class="track">{effect}</div></td>'
        f'<td><div class="track">{folds}</div></td></tr>'
    )
