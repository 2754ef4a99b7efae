"""The groups of extra columns that ``wide=True`` may add. Cheap screens keep out those with no chance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from rainbow_search import _tuning
from rainbow_search._plan.combined import Combined
from rainbow_search._plan.count import Count
from rainbow_search._plan.feature import Features, combinations_in
from rainbow_search._plan.order import Order
from rainbow_search._plan.pair import Pair
from rainbow_search._plan.spelling import Spelling
from rainbow_search._plan.spelling_axis import SpellingAxis
from rainbow_search._search.further import bundles, further_orders
from rainbow_search._search.screening import joint_columns, spelt_columns
from rainbow_search._search.standing import Search
from rainbow_search._training.sample import Sample
from rainbow_search.strategies import CrossFitted, Strategy
from rainbow_search.strategies._context import NumberMean
from rainbow_search.strategies._effects import columns_by_importance

Columns = tuple[int, ...]


class Extra(NamedTuple):
    """``margin`` is how many standard errors it must gain."""

    description: str
    features: Features
    margin: float = _tuning.FAIRLY


def extras(search: Search, plan: Features) -> list[Extra]:
    sample, firsts = search.sample, {column: order.recipe for column, order in search.orders(plan).items()}
    ranked = [column for column in columns_by_importance(sample) if np.count_nonzero(sample.counts(column)) > 1]
    many = [column for column in ranked if column in firsts and search.size(column) > _tuning.FEW_LEVELS]
    spelt, joint = spelt_columns(sample), _novel(sample, joint_columns(sample))[: _tuning.LEADING_COLUMNS]
    pairs = _novel(sample, [*joint, *combinations(ranked[: _tuning.LEADING_COLUMNS], 2)])
    counted = [*pairs, *_novel(sample, [tuple(ranked[: _tuning.MOST_COUNTED_COLUMNS])])][: search.max_pairs]
    counted += [(column,) for column in many[: _tuning.LEADING_COLUMNS]]
    spelt = spelt or [column for column in many[:1] if _is_crowded_with_names(sample, column)]
    axes = [SpellingAxis((column,), axis) for column in spelt for axis in range(_tuning.SPELLING_AXES)]
    strong = _novel(sample, joint_columns(sample, _tuning.INTERACTION_SHARE))
    paired = strong[: _tuning.WIDE_PAIRS if search.max_pairs is None else search.max_pairs]
    groups = [
        Extra("a sum of effects", _sums(sample, ranked, pairs, [*spelt, *many]), _tuning.SLIGHTLY),
        *_orders(search, firsts, many),
        Extra(f"axes of spelling for {search.names(spelt)}", tuple(axes)),
        Extra("counts of rows", tuple(map(Count, counted))),
        Extra(", ".join(" x ".join(str(sample.name(c)) for c in pair) for pair in paired), tuple(map(Pair, paired))),
    ]
    return [group for group in groups if group.features]


def _is_crowded_with_names(sample: Sample, column: int) -> bool:
    """Such levels share bins in any one order. Axes part them, even if their words say nothing of the target."""
    return len(sample.levels(column)) > _tuning.BOOSTER_BINS and Spelling.of(sample, column).shares_words


def _sums(sample: Sample, ranked: list[int], pairs: list[Columns], spelt: list[int]) -> Features:
    """One for each class, up to a limit. Pieces that don't matter fade in the sum, so it is offered more of them."""
    spelt = list(dict.fromkeys(spelt))[: _tuning.LEADING_COLUMNS]
    joint = pairs + _novel(sample, list(combinations(ranked[: _tuning.TRIPLED_COLUMNS], 3)))
    columns = tuple(sorted({*ranked[: _tuning.MOST_SUMMED_COLUMNS], *spelt, *(c for pair in pairs for c in pair)}))
    if len(columns) < 2 and not spelt_columns(sample):
        return ()
    places = tuple(tuple(map(columns.index, each)) for each in joint), tuple(map(columns.index, sorted(spelt)))
    sizes = np.abs(sample.working_target()).mean(axis=1)
    dimensions = np.sort(np.argsort(-sizes, kind="stable")[: _tuning.MOST_SUMS]).tolist()
    return tuple(Combined(columns, *places, dimension) for dimension in dimensions)


def _orders(search: Search, firsts: dict[int, Strategy], many: list[int]) -> list[Extra]:
    """Further orders: the strategies' likeliest, and in the room that is left, the means of numbers."""
    room = _tuning.WIDE_ORDERS - 1 if search.max_orders is None else search.max_orders - 1
    # With several classes one order can't hold even a few levels, so all columns get more.
    likeliest = [*islice(bundles(search, firsts, room), 2)][bool(search.sample.n_scores > 1 or not many) :][:1]
    groups = [
        Extra(*further_orders(search, firsts, *each), margin=0.0 if many else _tuning.FAIRLY) for each in likeliest
    ]
    left = _tuning.MOST_NUMBER_MEANS if search.max_orders is None else room - sum(len(each[0]) for each in likeliest)
    means = [NumberMean(place) for place in range(min(left, _tuning.MOST_NUMBER_MEANS, len(search.sample.numbers)))]
    columns = many[: _tuning.SINGLY_TUNED_COLUMNS]
    features = tuple(Order((column,), CrossFitted(recipe, firsts[column])) for column in columns for recipe in means)
    return [*groups, Extra(f"orders by the means of numeric columns for {search.names(columns)}", features)]


def _novel(sample: Sample, groups: Sequence[Columns]) -> list[Columns]:
    """Those that tell more rows apart than their parts do, and whose keys fit an integer with room to grow."""

    def size(columns: Columns) -> int:
        return sample.cached(("combinations", columns), lambda: len(combinations_in(sample, columns)[0]))

    distinct = dict.fromkeys(tuple(sorted(group)) for group in groups if len(group) > 1)
    fitting = [group for group in distinct if math.prod(len(sample.levels(c)) + 1 for c in group) < 2**53]
    return [g for g in fitting if size(g) > 1.02 * max(map(size, combinations(g, 2 if len(g) == 3 else 1)))]
