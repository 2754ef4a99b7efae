"""Which further orders to try beside the columns' first ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from rainbow_search._input.sample import Sample
from rainbow_search.strategies import Context, Frequency, Natural, Residual, Strategy, TargetMean

FEW_LEVELS = 32
_SINGLE_RECIPES = 4


def further_orders(
    firsts: dict[int, Strategy], strategies: Sequence[Strategy], sample: Sample, room: int
) -> Iterator[tuple[Sequence[Strategy], list[int]]]:
    """Sets of at most ``room`` recipes, each with the columns to give them to. The likeliest comes first."""
    recipes = [recipe for strategy in strategies for recipe in strategy._further_recipes(sample)]
    recipes = [recipe for recipe in recipes if not all(recipe._repeats(first) for first in firsts.values())]
    if not (room and recipes):
        return
    recipes.sort(key=lambda recipe: _place(recipe, firsts, sample.task))
    yield recipes[:room], [column for column in firsts if len(sample.levels(column)) > FEW_LEVELS]
    # The leading recipes with each left out in turn, and then each alone.
    for bundle in combinations(recipes[: room + 1], min(room, len(recipes))):
        yield bundle, list(firsts)
    for recipe in recipes[:_SINGLE_RECIPES]:
        yield [recipe], list(firsts)


def _place(recipe: Strategy, firsts: dict[int, Strategy], task: str) -> int:
    """Another view of the target adds the most, and then the levels' identity and size."""
    if task == "multiclass":
        ranking = [TargetMean(_axis=1), Natural(), Frequency(), Context(), TargetMean()]
    elif all(isinstance(first, TargetMean) for first in firsts.values()):
        ranking = [Residual(), Natural(), Frequency(), Context()]
    else:
        ranking = [TargetMean(), Natural(), Frequency(), Context()]
    return ranking.index(recipe) if recipe in ranking else len(ranking)
