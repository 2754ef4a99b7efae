"""Matplotlib figures. Each function draws on the axes that it is given, or on new ones, and returns them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from rainbow_search import theory
from rainbow_search._report.evidence import MOST_BANDS
from rainbow_search._report.report import Report
from rainbow_search._report.wording import SHOWS_NOTHING, encoding_in_brief, metric_words, plans, relative_gains, short

try:
    from matplotlib import colormaps, pyplot
    from matplotlib.axes import Axes
    from matplotlib.ticker import PercentFormatter
except ImportError as error:
    raise ImportError("rainbow_search.plots needs matplotlib: pip install matplotlib.") from error

__all__ = ["plot_candidates", "plot_rainbow", "plot_split_counts"]

_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # "$5 to $10" is a level, not a formula


def _axes(ax: Axes | None, n_lines: int) -> Axes:
    return ax or pyplot.subplots(figsize=(8.5, 1.7 + 0.23 * n_lines), layout="constrained")[1]


def plot_rainbow(report: Report, column: Hashable, ax: Axes | None = None) -> Axes:
    """A column's levels in order: their held-out effects with 95% intervals, their rows, and where trees cut them.

    Parameters
    ----------
    report : a search's ``report_``
    column : name
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from rainbow_search import RainbowSearch
    >>> search = RainbowSearch(strategies=["target_mean"]).fit([["S"], ["M"], ["L"]] * 20, [0.5, 1.5, 4.0] * 20)
    >>> plot_rainbow(search.report_, 0, Figure().subplots()).get_ylabel()
    'level (rows)'
    """
    evidence = report._column(column)
    chart = evidence.chart
    bands = chart.bands(MOST_BANDS)
    ax = _axes(ax, len(bands))
    names = []
    colours = colormaps["turbo"](np.linspace(0.05, 0.95, len(bands)))
    for place, (band, colour) in enumerate(zip(bands, colours, strict=True)):
        ax.errorbar(band.effect, place, xerr=1.96 * band.error, fmt="o", color=colour)
        others = band.stop - band.start - 1
        name = f"{short(band.name, 28)} and {others:,} more" if others else short(band.name, 28)
        names.append(f"{name} ({band.rows:,})")
    starts = [band.start for band in bands] + [len(chart.levels)]
    for n, cut in enumerate(chart.cuts):
        ax.axhline(
            starts.index(cut) - 0.5,
            color="0.2",
            ls="--",
            lw=0.9,
            label=None if n else "between groups that trees tell apart",
        )
    if chart.unseen_place is not None:
        ax.plot(0, starts.index(chart.unseen_place) - 0.5, "kD", mfc="white", label="new level")
        ax.legend(loc="upper right")
    ax.axvline(0, color="0.75", lw=0.8, zorder=0)
    ax.set_yticks(range(len(bands)), names, **_AS_TEXT)
    ax.set_ylim(len(bands) - 0.3, -0.7)
    ax.set_ylabel("level (rows)")
    ax.set_xlabel(
        short(chart.meaning, 90) + "\n(sorted on some rows, measured on the others)" * bool(evidence.held_out),
        **_AS_TEXT,
    )
    title = SHOWS_NOTHING if evidence.is_uninformative else encoding_in_brief(evidence)
    ax.set_title(short(f"{evidence.name}: {title}", 80), loc="right", **_AS_TEXT)
    return ax


def plot_candidates(report: Report, ax: Axes | None = None) -> Axes:
    """Each candidate's gain over one-hot, with its 95% interval.

    Parameters
    ----------
    report : a search's ``report_``
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from rainbow_search import RainbowSearch
    >>> search = RainbowSearch(strategies=["target_mean"]).fit([["S"], ["M"], ["L"]] * 20, [0.5, 1.5, 4.0] * 20)
    >>> plot_candidates(search.report_, Figure().subplots()).get_xlabel()
    'gain in MSE over one-hot'
    """
    results, comparison = report._evidence.results, report._evidence.comparison
    if comparison is None:
        raise ValueError("The search had nothing to encode, so there are no candidates to plot.")
    ax = _axes(ax, len(results["plan"]))
    for place, (gap, error) in enumerate(zip(*relative_gains(results, comparison), strict=True)):
        fill = None if results["folds"][place] == comparison.n_folds else "white"
        ax.errorbar(gap, place, xerr=1.96 * error, fmt="o", mfc=fill, color="C2" if results["chosen"][place] else "0.4")
    ax.axvline(0, color="0.75", lw=0.8, zorder=0)
    names = [f"{number}. {short(plan, 64)}" for number, plan in enumerate(plans(report._evidence), 1)]
    ax.set_yticks(range(len(names)), names, **_AS_TEXT)
    ax.invert_yaxis()
    ax.locator_params(axis="x", nbins=5)
    if comparison.over_one_hot.is_relative:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(f"gain in {metric_words(comparison.metrics[0], briefly=True)} over one-hot", **_AS_TEXT)
    ax.set_title("Plans tried (green is chosen; hollow ran on fewer folds)", loc="right")
    return ax


def plot_split_counts(structures: Iterable[Sequence[int]], ax: Axes | None = None, random_state: int = 0) -> Axes:
    """The best, average and worst split counts for several lists of group sizes, with simulated averages.

    Parameters
    ----------
    structures : lists of int
        Each has the number of levels in each group.
    ax : Axes, optional
    random_state : int, default 0

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_split_counts([(2, 2), (5, 5)], Figure().subplots()).get_ylabel()
    'splits needed'
    """
    structures = list(structures)
    ax = _axes(ax, 13)
    exact = [theory.split_counts(sizes) for sizes in structures]
    simulated = [theory.simulate(sizes, 300, random_state) for sizes in structures]
    for side, (name, colour) in enumerate([("Rainbow", "C0"), ("one-hot", "C1")]):
        for case, style in [("worst", ":"), ("average", "--"), ("best", "-")]:
            ax.plot([getattr(counts[side], case) for counts in exact], style, color=colour, label=f"{name}, {case}")
        ax.plot([counts[side].mean() for counts in simulated], "o", color=colour, ms=4, label=f"{name}, simulated")
    names = ["+".join(map(str, s)) if len(s) < 4 or len(set(s)) > 1 else f"{len(s)}×{s[0]}" for s in structures]
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right")
    ax.set(xlabel="levels in each group", ylabel="splits needed", ylim=(0, None))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
