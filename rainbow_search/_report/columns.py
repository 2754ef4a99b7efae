"""The evidence for each column, from the final fit on all rows."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from rainbow_search._input.levels import label
from rainbow_search._report.cuts import TreeCuts
from rainbow_search._report.evidence import ColumnEvidence
from rainbow_search._report.summary import Summary
from rainbow_search._scoring.learner import Learner
from rainbow_search._scoring.plans import Feature, OneHot, Order, Pair, Plan, RankHot, first_features
from rainbow_search.strategies import Residual, TargetMean
from rainbow_search.strategies._effects import EffectStrategy, Grouping, target_unit


def describe_column(
    column: int, summary: Summary, learner: Learner, trees: TreeCuts | None, expected_unseen: float
) -> ColumnEvidence:
    plan, sample = summary.plan, learner.whole
    first = first_features(plan)[column]
    mapping = learner.learn(first).mapping
    effects, errors, meaning = _effects(learner, first)
    positions = mapping.positions
    order = np.argsort(effects if positions is None else positions[:-1], kind="stable")
    rows, values = sample.counts(column)[order], sample.levels(column)
    places = summary.fold_places.get(column, np.empty((0, len(order))))[:, order]
    if sample.task == "multiclass":  # an axis has no sign of its own
        places = np.array([1 - row if _correlation(row, np.arange(len(row)), rows) < 0 else row for row in places])
        places = places.reshape(-1, len(order))
    outputs = _outputs(plan, learner)
    own = [feature for feature in plan if feature.column == column and not isinstance(feature, Pair)]
    return ColumnEvidence(
        name=sample.name(column),
        encoding=" + ".join(map(_in_words, own)),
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
    )


def _outputs(plan: Plan, learner: Learner) -> dict[Feature, range]:
    ends = np.cumsum([0, *(learner.learn(feature).mapping.width for feature in plan)]).tolist()
    return {feature: range(ends[i], ends[i + 1]) for i, feature in enumerate(plan)}


def _in_words(feature: Feature) -> str:
    if not isinstance(feature, Order):
        return "one-hot"
    return feature.recipe._label + " as rank-hot" * isinstance(feature, RankHot)


def _effects(learner: Learner, feature: Order | OneHot) -> tuple[np.ndarray, np.ndarray, str]:
    """Each level's unshrunk effect, its standard error, and what they mean."""
    sample, column, target = learner.whole, feature.column, learner.dataset.target
    recipe = (
        feature.recipe if isinstance(feature, Order) and isinstance(feature.recipe, EffectStrategy) else TargetMean()
    )
    direction = recipe._direction(sample, column)
    values = np.einsum("i,ij->j", direction, recipe._outcome(sample, column))[None]
    grouping = Grouping(sample.codes(column).astype(np.intp), len(sample.levels(column)), sample.weights)
    means = grouping.means(values)
    noise = grouping.shrink(means, grouping.sum_of_squares(values)).noise
    if target.task == "regression":
        subject = "mean target"
    elif target.task == "binary":
        subject = f"share of class {label(target.classes[1])}"
    elif len(direction) == len(target.classes):
        low, high = (label(target.classes[i]) for i in (direction.argmin(), direction.argmax()))
        subject = f"class mix (from {low} toward {high})"
    else:
        subject = "class mix"
    baseline = "what the other columns predict" if isinstance(recipe, Residual) else "that of all rows"
    unit = target_unit(sample)
    return unit * means[0], unit * noise / np.sqrt(grouping.rows), f"the level's {subject}, less {baseline}"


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
    present = n_rows - (0 if column.missing_place is None else column.rows[column.missing_place])
    if present >= 20 and np.count_nonzero(column.rows == 1) >= 0.9 * present:
        return (
            f"Column {column.name!r} looks like an ID: {len(column.levels):,} levels in {n_rows:,} rows. "
            "New rows will nearly all be unseen, so consider dropping it."
        )
    return None
