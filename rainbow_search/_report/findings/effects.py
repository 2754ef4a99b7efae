"""A column's levels in order, with their effects: on all rows for the table, and on held-out rows for the chart."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._input.levels import Level
from rainbow_search._plan.feature import Feature
from rainbow_search._plan.lists import ItemEffects
from rainbow_search._plan.members import member_rows
from rainbow_search._plan.order import Order
from rainbow_search._report.evidence import Chart
from rainbow_search._report.findings.held_out import CONFIRMED, HeldOut
from rainbow_search._report.findings.trees import SmallModel
from rainbow_search._training.sample import Sample, hashed
from rainbow_search.strategies import Residual
from rainbow_search.strategies._effects import principal_axes


class Measured(NamedTuple):
    """By code. A column of lists has its items in place of levels."""

    levels: list[Level]
    rows: np.ndarray
    effects: np.ndarray
    errors: np.ndarray
    direction: np.ndarray  # along which the effects on several classes or targets are read
    meaning: str


def measure(sample: Sample, feature: Feature, direction: np.ndarray | None = None) -> Measured:
    """Each level's unshrunk effect, and its standard error."""
    column, objective = feature.column, sample.dataset.objective
    unit = sample.cached("unit", lambda: objective.unit(sample.in_memory.y))
    if lists := sample.dataset.lists.get(column):
        rows = member_rows(sample.in_memory, column)
        effects, axis, noise = ItemEffects((column,)).effects(sample.in_memory, sample.in_memory)
        sign = 1 if direction is None else np.sign(axis @ direction)
        meaning = f"what the item adds to a list's {objective.subject(axis)}, shrunk toward 0"
        errors = unit * noise / np.sqrt(rows.clip(min=1))
        return Measured(lists.multi_hot.values, rows, sign * unit * effects, errors, axis, meaning)

    recipe = feature.recipe if isinstance(feature, Order) else None
    adjusted = recipe.adjusted_target(sample, column) if recipe and sample.in_memory is sample else None
    is_net = isinstance(recipe, Residual) or adjusted is not None
    if adjusted is None:
        sums = sample.sums(column, "net" if is_net else "target")
    else:
        sums = sample.grouping(column).sums(adjusted)
    shrunk = sums.shrunk()
    if direction is None:
        direction = principal_axes(shrunk.values, sums.sizes.mass)[0]
    baseline = "what the other columns predict" if is_net else "that of all rows"
    subject = objective.modelled_subject(direction) if is_net else objective.subject(direction)
    meaning = f"the level's {subject}, less {baseline}"
    errors = unit * shrunk.noise / np.sqrt(sums.sizes.rows.clip(min=1))
    effects = unit * direction @ sums.means
    return Measured(sample.levels(column), sample.counts(column), effects, errors, direction, meaning)


def positions_of(fitter: CrossFitter, feature: Feature, measured: Measured) -> np.ndarray:
    """By code, and then that of a new level. Where the feature has no positions, the effects stand in."""
    positions = None if feature.column in fitter.dataset.lists else fitter.learn(feature).mapping.positions
    return np.append(measured.effects, 0.0) if positions is None else positions


def held_out_chart(held_out: HeldOut, feature: Feature, trees: SmallModel | None) -> Chart:
    """The levels as the training rows sorted them, with their effects on the held-out rows."""
    suggested = measure(held_out.train, feature)
    positions = positions_of(held_out.fold.fitter, feature, suggested)
    found = measure(held_out.on_training_scale, feature, suggested.direction)
    order = np.argsort(positions[:-1], kind="stable")
    order = order[found.rows[order] > 0]
    chart = Chart(
        levels=[found.levels[code] for code in order.tolist()],
        rows=(suggested.rows + found.rows)[order],
        measured_rows=found.rows[order],
        effects=found.effects[order],
        errors=found.errors[order] * _widening_by_groups(held_out.test, feature.column),
        meaning=found.meaning,
        unseen_place=int(np.searchsorted(positions[order], positions[-1])),
        cuts=[],
    )
    is_read_alone = all(len(each.columns) == 1 for each in held_out.plan if feature.column in each.columns)
    if trees and type(feature) is Order and is_read_alone:  # or its cuts would show only a remnant
        return replace(chart, cuts=_confirmed(trees.cuts(feature, positions[order]), chart))
    return chart


def _widening_by_groups(sample: Sample, column: int) -> float:
    """Rows of one group err together, so they measure a level less well than their number says."""
    if (groups := sample.dataset.folds.groups) is None:
        return 1.0
    codes, target = sample.codes(column), sample.working_target()
    residuals = target - sample.grouping(column).means(target)[:, codes]
    cells = np.unique(hashed([codes, groups]), return_inverse=True)[1]
    by_group = sum((np.bincount(cells, row) ** 2).sum() for row in residuals)
    return float(np.sqrt(max(by_group / max((residuals**2).sum(), 1e-300), 1.0)))


def _confirmed(cuts: list[int], chart: Chart) -> list[int]:
    """Drop the weakest cut, until each parts two groups that differ on the held-out rows."""
    while cuts:
        groups = [chart.band(start, stop) for start, stop in pairwise([0, *cuts, len(chart.levels)])]
        gaps = [abs(b.effect - a.effect) / max(np.hypot(a.error, b.error), 1e-300) for a, b in pairwise(groups)]
        if min(gaps) > CONFIRMED:
            break
        del cuts[int(np.argmin(gaps))]
    return cuts


def stability(held_out: HeldOut, other: CrossFitter, feature: Feature) -> float | None:
    """The rank correlation of the orders from the training rows and from the ``other`` rows, weighted by rows."""
    column, fitters = feature.column, (held_out.fold.fitter, other)
    shared = np.flatnonzero(np.minimum(*(fitter.whole.counts(column) for fitter in fitters)))
    if len(shared) < 3 or column in other.dataset.lists:
        return None
    orders = [fitter.learn(feature).mapping.positions for fitter in fitters]
    ranks = [rankdata(positions[shared]) for positions in orders if positions is not None]
    if not (ranks and np.ptp(ranks, axis=1).all()):
        return None
    spread = np.cov(ranks, aweights=other.whole.counts(column)[shared], ddof=0)
    correlation = float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1]))
    return abs(correlation) if other.whole.n_scores > 1 else correlation  # an axis has no sign of its own
