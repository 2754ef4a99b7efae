"""The evidence for each column, from the final fit on all rows."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations

import numpy as np

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._plan.feature import Feature, Features
from rainbow_search._plan.order import Order
from rainbow_search._report.cuts import TreeCuts
from rainbow_search._report.evidence import ColumnEvidence
from rainbow_search._report.summary import Summary
from rainbow_search._report.words import word_notes
from rainbow_search._training.sample import Sample
from rainbow_search._training.sums import Summed
from rainbow_search.strategies import Residual
from rainbow_search.strategies._effects import level_grouping, principal_axes
from rainbow_search.strategies._summed import level_moments


class LearntPlan:
    """What every column's description needs of the whole plan."""

    def __init__(self, plan: Features, fitter: CrossFitter) -> None:
        mappings = fitter.mappings(plan)
        ends = np.cumsum([0, *(mapping.width for mapping in mappings)]).tolist()
        self.outputs = {feature: range(ends[i], ends[i + 1]) for i, feature in enumerate(plan)}
        self.own: dict[tuple[int, ...], list[Feature]] = defaultdict(list)
        self.mappings_reading: dict[int, list[Mapping]] = defaultdict(list)
        for feature, mapping in zip(plan, mappings, strict=True):
            self.own[feature.columns].append(feature)
            for column in feature.columns:
                self.mappings_reading[column].append(mapping)


def describe_column(
    column: int, summary: Summary, plan: LearntPlan, fitter: CrossFitter, trees: TreeCuts | None, expected_unseen: float
) -> ColumnEvidence:
    sample, own, outputs = fitter.whole, plan.own[(column,)], plan.outputs
    first = own[0]
    effects, errors, meaning = _effects(sample, first)
    positions = fitter.learn(first).mapping.positions
    order = np.argsort(effects if positions is None else positions[:-1], kind="stable")
    rows, values = sample.counts(column)[order], sample.levels(column)
    places = summary.fold_places.get(column, np.empty((0, len(order))))[:, order]
    if sample.n_scores > 1:  # an axis has no sign of its own
        places = np.array([1 - row if _correlation(row, np.arange(len(row)), rows) < 0 else row for row in places])
        places = places.reshape(-1, len(order))
    return ColumnEvidence(
        name=sample.name(column),
        encoding=" + ".join(dict.fromkeys(feature.describe() for feature in own)),
        levels=[values[code] for code in order.tolist()],
        positions=None if positions is None else positions[order],
        rows=rows,
        effects=effects[order],
        errors=errors[order],
        effect_meaning=meaning,
        unseen_place=None if positions is None else int(np.searchsorted(positions[order], positions[-1])),
        expected_unseen=expected_unseen,
        fold_places=places,
        stability=_stability(places, rows),
        cuts=trees.cuts(outputs[first][0], positions[order])
        if trees and positions is not None and type(first) is Order
        else [],
        importance=trees.share([output for feature in own for output in outputs[feature]]) if trees else 0.0,
        notes=word_notes(sample, column, plan.mappings_reading[column]),
    )


def _effects(sample: Sample, feature: Feature) -> tuple[np.ndarray, np.ndarray, str]:
    """Each level's unshrunk effect, its standard error, and what they mean."""
    if isinstance(sample, Summed):
        return _summed_effects(sample, feature)
    adjusted = feature.recipe.adjusted_target(sample, feature.column) if isinstance(feature, Order) else None
    values, grouping = sample.working_target() if adjusted is None else adjusted, level_grouping(sample, feature.column)
    direction = principal_axes(grouping.effects(values).values, grouping.mass)[0] if len(values) > 1 else np.ones(1)
    values = np.einsum("i,ij->j", direction, values)[None]
    means, objective = grouping.means(values), sample.dataset.objective
    noise, unit = grouping.shrink(means, grouping.sum_of_squares(values)).noise, objective.unit(sample.y)
    return unit * means[0], unit * noise / np.sqrt(grouping.rows), _meaning(sample, direction, adjusted is not None)


def _summed_effects(sample: Summed, feature: Feature) -> tuple[np.ndarray, np.ndarray, str]:
    """The same for a lazy table. Its sums tell the noise only as a mean over the dimensions."""
    is_adjusted = isinstance(feature, Order) and isinstance(feature.recipe, Residual)
    grouping, means, squares = level_moments(sample, feature.column, "residual" if is_adjusted else "target")
    effects, unit = grouping.shrink(means, squares), sample.totals.unit
    direction = principal_axes(effects.values, grouping.mass)[0]
    return (
        unit * direction @ means,
        unit * effects.noise / np.sqrt(grouping.rows),
        _meaning(sample, direction, is_adjusted),
    )


def _meaning(sample: Sample, direction: np.ndarray, is_adjusted: bool) -> str:
    baseline = "what the other columns predict" if is_adjusted else "that of all rows"
    return f"the level's {sample.dataset.objective.subject(direction)}, less {baseline}"


def _correlation(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    both = ~(np.isnan(a) | np.isnan(b))
    if both.sum() < 2:
        return float("nan")
    spread = np.cov(a[both], b[both], aweights=weights[both], ddof=0)
    return float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1]))


def _stability(places: np.ndarray, rows: np.ndarray) -> float | None:
    """The mean rank correlation between two folds' orders, with levels weighted by their rows."""
    known = [r for a, b in combinations(places, 2) if not np.isnan(r := _correlation(a, b, rows))]
    return float(np.mean(known)) if known else None


def column_notice(column: ColumnEvidence) -> str | None:
    n_rows = int(column.rows.sum())
    if column.levels == [None]:
        return f"Column {column.name!r} is all missing, and tells a model nothing."
    if len(column.levels) == 1:
        return f"Column {column.name!r} has one level only, and tells a model nothing."
    if column.is_id:
        return (
            f"Column {column.name!r} looks like an ID: {len(column.levels):,} levels in {n_rows:,} rows. "
            "New rows will nearly all be unseen."
        )
    return None
