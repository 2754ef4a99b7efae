"""The columns that a plan may add to its first orders. Screens pick them, and no model is trained."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from rainbow_search._plan.combined import Combined
from rainbow_search._plan.count import Count
from rainbow_search._plan.feature import Features, arranged
from rainbow_search._plan.lists import more_of_lists
from rainbow_search._plan.order import Order, first_orders
from rainbow_search._plan.pair import Pair
from rainbow_search._plan.spelling import SpellingAxis
from rainbow_search._proposals.proposal import EVEN_CHANCE, FAVOURITE, Proposal
from rainbow_search._proposals.screens import joint_columns, spelt_columns, uninformative_columns
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import FEW_LEVELS, MOST_SUMMED_COLUMNS, MOST_SUMS, SPELLING_AXES
from rainbow_search.strategies import CrossFitted, Frequency, Natural, Residual, Strategy, TargetMean
from rainbow_search.strategies._base import once_per_sample
from rainbow_search.strategies._context import NumberMean
from rainbow_search.strategies._effects import columns_by_importance

Columns = tuple[int, ...]

_LEADING_COLUMNS = 6  # for pairs, words and counts; 8 gained nothing at twice the cost
_TRIPLED_COLUMNS = 4
_FURTHER_ORDERS = 3
_NUMBER_MEANS, _COLUMNS_WITH_MEANS = 4, 3
_LEAST_SUM_GAIN = 0.02  # of the held-out squared error, where no model judges; a smaller gain seldom reaches a tree


@dataclass(frozen=True)
class Extras:
    """What the user allows. The ``strategies`` offer further orders."""

    wide: bool = False
    max_orders: int | None = None
    max_pairs: int | None = None
    strategies: Sequence[Strategy] = (Residual(), TargetMean(), Natural(), Frequency())

    def proposals(self) -> list[Proposal]:
        proposals = [adding("further orders", partial(self._further_orders, many=True), FAVOURITE)]
        if self.max_orders:
            proposals.append(adding("further orders for small columns", partial(self._further_orders, many=False)))
        if self.wide:
            # With lists the sum is a favourite. The next proposal then repeats it, and is left out.
            proposals.append(adding("a sum of effects", _sums_with_lists, FAVOURITE))
            proposals.append(adding("a sum of effects", lambda sample, _: sums_of_effects(sample)))
            proposals.append(adding("the likeness of names", lambda sample, _: likeness_of_names(sample), FAVOURITE))
            proposals.append(
                adding("more of the lists", lambda sample, _: more_of_lists(sample, telling_lists(sample)), FAVOURITE)
            )
            proposals.append(adding("counts of rows", lambda sample, _: self._counts(sample)))
        if self.max_pairs:
            for description, pairs in ("pairs that act together", joint_columns), ("leading pairs", _likely_pairs):
                proposals.append(adding(description, partial(self._pairs, pairs), slot="pairs"))
        return proposals

    def screened(self, sample: Sample, plan: Features) -> Features:
        """The plan with the columns that it should get if no model is there to judge them."""
        extras = [
            *self._further_orders(sample, plan, many=True),
            *likeness_of_names(sample),
            *more_of_lists(sample, telling_lists(sample)),
        ]
        sums = sums_of_effects(sample)
        if sums and sums[0].held_out_gain(sample) > _LEAST_SUM_GAIN:
            extras += sums
        return arranged((*plan, *extras))

    def _further_orders(self, sample: Sample, plan: Features, many: bool) -> Features:
        """For the columns of ``many`` levels, or for the others: the strategies' likeliest, then means of numbers."""
        firsts = first_orders(plan, sample)
        # Several classes need several orders, however few the levels are.
        crowded = crowded_columns(sample) if sample.n_scores == 1 else ranked_columns(sample)
        columns = [column for column in ranked_columns(sample) if column in firsts and (column in crowded) == many]
        room = _FURTHER_ORDERS if self.wide and self.max_orders is None else (self.max_orders or 1) - 1
        if not (room and columns):
            return ()
        recipes = {column: _likeliest(self.strategies, sample, [first])[:room] for column, first in firsts.items()}
        offers = [(column, recipe) for column in columns for recipe in recipes[column]]
        if self.wide and many:
            for column in [each for each in crowded_columns(sample) if each in firsts][:_COLUMNS_WITH_MEANS]:
                spare = _NUMBER_MEANS if self.max_orders is None else room - len(recipes[column])
                offers += [(column, NumberMean(n)) for n in range(min(spare, _NUMBER_MEANS, len(sample.numbers)))]
        return tuple(
            Order((column,), CrossFitted(recipe.for_column(sample, column), firsts[column]))
            for column, recipe in offers
        )

    def _counts(self, sample: Sample) -> Features:
        singles = [(column,) for column in crowded_columns(sample)[:_LEADING_COLUMNS]]
        leading = novel(sample, [tuple(ranked_columns(sample)[:8])])
        return tuple(map(Count, [*_likely_pairs(sample), *leading][: self.max_pairs] + singles))

    def _pairs(self, screen: Callable[[Sample], Sequence[Columns]], sample: Sample, plan: Features) -> Features:
        return tuple(map(Pair, novel(sample, screen(sample))[: self.max_pairs]))


def adding(
    description: str, features: Callable[[Sample, Features], Features], margin: float = EVEN_CHANCE, slot: str = ""
) -> Proposal:
    def change(sample: Sample, plan: Features) -> Features:
        return arranged((*plan, *features(sample, plan)))

    return Proposal(f"plus {description}", change, slot or description, margin)


def ranked_columns(sample: Sample) -> list[int]:
    """Those that may get added columns, the most important first."""
    return [column for column in columns_by_importance(sample) if column not in uninformative_columns(sample)]


def telling_lists(sample: Sample) -> list[int]:
    return [column for column in sample.dataset.lists if column not in uninformative_columns(sample)]


def crowded_columns(sample: Sample) -> list[int]:
    """Those with more levels than trees can tell apart in one order, the most important first."""
    return [column for column in ranked_columns(sample) if len(sample.levels(column)) > FEW_LEVELS]


def _likeliest(strategies: Sequence[Strategy], sample: Sample, firsts: list[Strategy]) -> list[Strategy]:
    """The recipes for further orders, by their priority."""
    recipes = [recipe for strategy in strategies for recipe in strategy.further_recipes(sample)]
    turns = {place: recipe.further_priority(sample, firsts) for place, recipe in enumerate(recipes)}
    wanted = {place: turn for place, turn in turns.items() if turn is not None}
    return [recipes[place] for place in sorted(wanted, key=wanted.__getitem__)]


def _likely_pairs(sample: Sample) -> list[Columns]:
    """Some that surely act together, then those of the leading columns."""
    sure = novel(sample, joint_columns(sample))[:_LEADING_COLUMNS]
    return novel(sample, [*sure, *combinations(ranked_columns(sample)[:_LEADING_COLUMNS], 2)])


def likeness_of_names(sample: Sample) -> Features:
    return tuple(SpellingAxis((column,), axis) for column in spelt_columns(sample) for axis in range(SPELLING_AXES))


def sums_of_effects(sample: Sample) -> tuple[Combined, ...]:
    """One for each class, up to a limit. Words that don't matter fade in a sum, so it gets more than surely do."""
    ranked, pairs = ranked_columns(sample), _likely_pairs(sample)
    spelt = list(dict.fromkeys(spelt_columns(sample) + crowded_columns(sample)))[:_LEADING_COLUMNS]
    spelt += telling_lists(sample)
    columns = tuple(sorted(set(ranked[:MOST_SUMMED_COLUMNS]).union(spelt, *pairs)))
    if len(columns) < 2 and not (spelt_columns(sample) or telling_lists(sample)):
        return ()
    joint = pairs + novel(sample, list(combinations(ranked[:_TRIPLED_COLUMNS], 3)))
    joint_places = tuple(tuple(map(columns.index, group)) for group in joint)
    spelt_places = tuple(map(columns.index, sorted(spelt)))
    sizes = np.abs(sample.working_target()).mean(axis=1)
    dimensions = np.sort(np.argsort(-sizes, kind="stable")[:MOST_SUMS]).tolist()
    return tuple(Combined(columns, joint_places, spelt_places, dimension) for dimension in dimensions)


def _sums_with_lists(sample: Sample, plan: Features) -> Features:
    return sums_of_effects(sample) if telling_lists(sample) else ()


def novel(sample: Sample, groups: Sequence[Columns]) -> list[Columns]:
    """Those that tell more rows apart than their parts do, and whose keys fit an integer with room to grow."""
    kept = []
    for group in dict.fromkeys(tuple(sorted(group)) for group in groups if len(group) > 1):
        parts = combinations(group, 2 if len(group) == 3 else 1)
        fits = math.prod(len(sample.levels(column)) + 1 for column in group) < 2**53
        if fits and _n_combinations(sample, group) > 1.02 * max(_n_combinations(sample, part) for part in parts):
            kept.append(group)
    return kept


@once_per_sample
def _n_combinations(sample: Sample, columns: Columns) -> int:
    return len(sample.joint(columns)[0])
