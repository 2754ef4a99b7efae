"""The report as one HTML page, with no script and nothing to fetch."""

from __future__ import annotations

from functools import cache
from typing import Any

from rainbow_search._report import wording
from rainbow_search._report.evidence import Band, Evidence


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


def render(evidence: Evidence, is_page: bool) -> str:
    """A whole page, or the part of it that a notebook shows."""
    template = _template()
    return template.render(evidence=evidence, is_page=is_page, wording=wording, scaled=_scaled)


def _scaled(bands: list[Band]) -> list[list[float]]:
    """For each band, where zero, its effect and its interval's ends lie on the chart, in percent."""
    reach = max(band.error for band in bands)  # a few very rare levels must not squeeze the rest
    ends = [0, *(band.effect + side * min(1.96 * band.error, reach) for band in bands for side in (-1, 1))]
    low, span = min(ends), (max(ends) - min(ends)) or 1
    marks = [(0, band.effect, band.effect - 1.96 * band.error, band.effect + 1.96 * band.error) for band in bands]
    return [[min(max(2 + 96 * (mark - low) / span, 0), 100) for mark in each] for each in marks]
