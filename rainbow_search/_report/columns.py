"""The evidence for each column, from the final fit on all rows."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain, combinations

import numpy as np

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._encoding.cuts import Grams, Prefixes
from rainbow_search._encoding.expressions import WordSum, walk
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._input.levels import listing
from rainbow_search._plan.combined import Combined
from rainbow_search._plan.feature import Feature, Features
from rainbow_search._plan.order import Order
from rainbow_search._report.evidence import ColumnEvidence
from rainbow_search._report.lists import describe_lists
from rainbow_search._report.summary import Summary
from rainbow_search._report.trees import SmallModel
from rainbow_search._training.sample import Sample
from rainbow_search.strategies import Residual
from rainbow_search.strategies._effects import principal_axes

_MOST_WORDS = 5
# They stand in for the words around them. scikit-learn's list would also drop "fire", "system" and "part".
_STOP_WORDS = "an and at by de del der des di du el et for from in la le of on or the to und von with".split()  # noqa: SIM905


class LearntPlan:
    """What every column's description needs of the whole plan."""

    def __init__(self, plan: Features, fitter: CrossFitter) -> None:
        mappings = fitter.mappings(plan)
        starts = np.cumsum([0, *(mapping.width for mapping in mappings)])
        self.first_output = dict(zip(plan, starts[:-1].tolist(), strict=True))
        self.features_of: dict[tuple[int, ...], list[Feature]] = defaultdict(list)
        self.mappings_reading: dict[int, list[Mapping]] = defaultdict(list)
        for feature, mapping in zip(plan, mappings, strict=True):
            self.features_of[feature.columns].append(feature)
            for column in feature.columns:
                self.mappings_reading[column].append(mapping)


def describe_column(
    column: int,
    summary: Summary,
    plan: LearntPlan,
    fitter: CrossFitter,
    trees: SmallModel | None,
    expected_unseen: float,
) -> ColumnEvidence:
    sample, features = fitter.whole, plan.features_of[(column,)]
    if column in sample.dataset.lists:
        return describe_lists(sample.drawn, features, expected_unseen)
    first = features[0]
    effects, errors, meaning = _effects(sample, first)
    positions = fitter.learn(first).mapping.positions
    order = np.argsort(effects if positions is None else positions[:-1], kind="stable")
    order = order[sample.counts(column)[order] > 0]  # a declared level may have no rows to tell of
    rows, values = sample.counts(column)[order], sample.levels(column)
    places = summary.fold_places.get(column, np.empty((0, len(values))))[:, order]
    if sample.n_scores > 1:  # an axis has no sign of its own
        for in_fold in places:
            if _correlation(in_fold, np.arange(len(order)), rows) < 0:
                in_fold[:] = 1 - in_fold
    cuts = []
    is_read_alone = all(len(mapping.columns) == 1 for mapping in plan.mappings_reading[column])
    if trees and positions is not None and type(first) is Order and is_read_alone:  # or its cuts show only a remnant
        cuts = trees.cuts(plan.first_output[first], positions[order])
    return ColumnEvidence(
        name=sample.name(column),
        encoding=" + ".join(dict.fromkeys(feature.describe() for feature in features)),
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
        cuts=cuts,
        notes=_word_notes(sample.drawn, column, plan.mappings_reading[column]),
    )


def _effects(sample: Sample, feature: Feature) -> tuple[np.ndarray, np.ndarray, str]:
    """Each level's unshrunk effect, its standard error, and what they mean."""
    column, recipe = feature.column, feature.recipe if isinstance(feature, Order) else None
    adjusted = recipe.adjusted_target(sample, column) if recipe and sample.drawn is sample else None
    is_net = isinstance(recipe, Residual) or adjusted is not None
    if adjusted is None:
        sums = sample.sums(column, "net" if is_net else "target")
    else:
        sums = sample.grouping(column).sums(adjusted)
    effects, objective = sums.shrunk(), sample.dataset.objective
    direction = principal_axes(effects.values, sums.sizes.mass)[0]
    unit = sample.cached("unit", lambda: objective.unit(sample.drawn.y))
    baseline = "what the other columns predict" if is_net else "that of all rows"
    meaning = f"the level's {objective.subject(direction)}, less {baseline}"
    return unit * direction @ sums.means, unit * effects.noise / np.sqrt(sums.sizes.rows.clip(1)), meaning


def _correlation(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    both = ~(np.isnan(a) | np.isnan(b))
    if both.sum() < 2:
        return float("nan")
    spread = np.cov(a[both], b[both], aweights=weights[both], ddof=0)
    return float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1]))


def _stability(places: np.ndarray, rows: np.ndarray) -> float | None:
    """The mean rank correlation between two folds' orders, with levels weighted by their rows."""
    correlations = np.array([_correlation(first, second, rows) for first, second in combinations(places, 2)])
    return None if np.isnan(correlations).all() else float(np.nanmean(correlations))


def column_notice(column: ColumnEvidence) -> str | None:
    n_rows = int(column.rows.sum())
    if column.levels == [None]:
        return f"Column {column.name!r} is all missing, and tells a model nothing."
    if len(column.levels) == 1 and not column.is_list:
        return f"Column {column.name!r} has one level only, and tells a model nothing."
    if column.is_id:
        return (
            f"Column {column.name!r} looks like an ID: {len(column.levels):,} levels in {n_rows:,} rows. "
            "New rows will nearly all be unseen."
        )
    return None


def _word_notes(sample: Sample, column: int, mappings: list[Mapping]) -> list[str]:
    """For a column whose spelling the encoder reads: the strongest pieces, in a sum of that column's effects alone."""
    if not any(_word_sums(mapping, column) for mapping in mappings):
        return []
    levels = sample.levels(column)
    texts = [level for level in levels[:: len(levels) // 2000 + 1] if isinstance(level, str)]
    effects: dict[str, tuple[float, str]] = {}
    for node in _word_sums(Combined((column,), spelt=(0,)).learn(sample, cross_fit=False).mapping, column):
        if node.cut == Grams(3):  # scraps of words, which tell a reader nothing
            continue
        for piece in sorted(set(chain.from_iterable(map(node.cut.pieces, texts))) & node.values.keys()):
            shown = f"{piece}..." if isinstance(node.cut, Prefixes) else piece
            if shown.lower() not in _STOP_WORDS and shown not in ("a", "s"):  # unlike a grade "A" or a size "S"
                effects.setdefault(shown.lower(), (node.values[piece], shown))
    least = 0.2 * max((abs(value) for value, _ in effects.values()), default=0.0)
    clauses = []
    for sign, verb in (1, "raised"), (-1, "lowered"):
        strongest = sorted(effects.values(), reverse=sign > 0)[:_MOST_WORDS]
        if words := [word for value, word in strongest if sign * value > least]:
            clauses.append(f"{verb} by {listing(words)}")
    subject = sample.dataset.objective.subject(np.eye(len(sample.working_target()))[0])
    return [f"Words in a level's name matter: its {subject} is {', and '.join(clauses)}."] if clauses else []


def _word_sums(mapping: Mapping, column: int) -> list[WordSum]:
    return [node for node in walk(mapping.operand) if isinstance(node, WordSum) and node.column == column]
