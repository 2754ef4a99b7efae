"""The steps that add columns without ``wide``: further orders beside the first ones, and pairs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from rainbow_search._plan.feature import Features, arranged
from rainbow_search._plan.order import Order
from rainbow_search._search.race import beats, race, stages
from rainbow_search._search.screening import promising_pairs
from rainbow_search._search.standing import Candidate, Search, Standing
from rainbow_search._tuning import FAIRLY, FEW_LEVELS, SLIGHTLY
from rainbow_search.strategies import CrossFitted, Strategy


def add_orders(search: Search, standing: Standing) -> Standing:
    firsts, challengers = {column: order.recipe for column, order in search.orders(standing.best).items()}, []
    for recipes, columns in bundles(search, firsts, (search.max_orders or 1) - 1):
        description, extra = further_orders(search, firsts, recipes, columns)
        challengers.append(Candidate(arranged((*standing.best, *extra)), None, f"plus {description}"))
    plans = [each.plan for each in challengers]
    # On columns of many levels, further orders gain more than the folds show, so that plan is the one to beat.
    if not search.scorer.run(plans[:1], stages(search.scorer)[0]):
        return standing
    best = race(search.scorer, plans[0], [standing.best, *plans[1:]], FAIRLY)
    return replace(standing.entering(challengers), best=best)


def further_orders(
    search: Search, firsts: dict[int, Strategy], recipes: Sequence[Strategy], columns: list[int]
) -> tuple[str, Features]:
    """In words, and as features."""
    where = f" for {search.names(columns)}" * (len(columns) < len(firsts))
    orders = tuple(Order((column,), CrossFitted(recipe, firsts[column])) for recipe in recipes for column in columns)
    return ", ".join(recipe.describe() for recipe in recipes) + where, orders


def bundles(search: Search, firsts: dict[int, Strategy], room: int) -> Iterator[tuple[Sequence[Strategy], list[int]]]:
    """Sets of at most ``room`` recipes, each with the columns to give them to. The likeliest comes first."""
    offered = [recipe for strategy in search.strategies for recipe in strategy.further_recipes(search.sample)]
    turns = [(recipe.further_priority(search.sample, list(firsts.values())), n) for n, recipe in enumerate(offered)]
    recipes = [offered[n] for _, n in sorted(turn for turn in turns if turn[0] is not None)]
    if not (room and recipes and firsts):
        return
    yield recipes[:room], [column for column in firsts if search.size(column) > FEW_LEVELS]
    # The leading recipes with each left out in turn, and then each alone.
    for bundle in [*combinations(recipes[: room + 1], min(room, len(recipes))), *zip(recipes[:4])]:
        yield bundle, list(firsts)


def add_pairs(search: Search, standing: Standing) -> Standing:
    if not search.max_pairs:
        return standing
    scorer, best, challengers = search.scorer, standing.best, []
    pairs = promising_pairs(scorer.folds[-1], best, search.max_pairs)
    for count in sorted({len(pairs), min(1, len(pairs)), (len(pairs) + 1) // 2} - {0}, reverse=True):
        names = [" x ".join(str(search.sample.name(c)) for c in pair.columns) for pair in pairs[:count]]
        challengers.append(Candidate((*best, *pairs[:count]), None, "plus the combinations " + ", ".join(names)))
    # The screening saw every row but those that the last fold holds out, so those may veto.
    last = scorer.all_folds[-1:]
    finished = scorer.run([best, *(each.plan for each in challengers)], last)
    allowed = [each for each in challengers if each.plan in finished and beats(scorer, each.plan, best, last, -FAIRLY)]
    standing = search.challenge(standing.entering(challengers), allowed, SLIGHTLY)
    return standing if standing.best == best else replace(standing, clean_folds=last)
