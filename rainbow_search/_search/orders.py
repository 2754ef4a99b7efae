"""The steps that choose each column's first order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rainbow_search._plan.feature import Features
from rainbow_search._search.race import race
from rainbow_search._search.standing import Candidate, Search, Standing
from rainbow_search._search.trials import start_cold, tuners
from rainbow_search._tuning import CLEARLY, FAIRLY, SINGLY_TUNED_COLUMNS, SLIGHTLY
from rainbow_search.strategies import Strategy


def choose_orders(search: Search, standing: Standing) -> Standing:
    """Race the recipes, each applied to every column. A choice per column mostly fits noise."""
    rivals: list[Candidate] = []
    long_shots: list[Candidate] = []
    for strategy in search.strategies:
        recipes = (strategy.rival_recipes if search.is_contest else strategy.recipes)(search.sample)
        for recipe, label in zip(recipes, _labels(recipes), strict=True):
            plan = search.with_recipes((), dict.fromkeys(search.columns, recipe))
            (long_shots if rivals and strategy.is_long_shot else rivals).append(Candidate(plan, strategy.name, label))
    if not rivals and tuners(search) and all(strategy.runs_trials for strategy in search.strategies):
        return start_cold(search, standing)
    natural = Candidate(search.with_recipes((), {}), search.strategies[0].name, "natural, as no order was proposed")
    rivals = rivals or _together(search, (), _column_recipes(search)) or [natural]
    best = race(search.scorer, rivals[0].plan, [each.plan for each in rivals], FAIRLY)
    best = race(search.scorer, best, [each.plan for each in long_shots], CLEARLY)
    return replace(standing.entering([*rivals, *long_shots]), best=best)


def try_column_recipes(search: Search, standing: Standing) -> Standing:
    """Recipes that suit one column, such as a declared order: all together, then singly where it matters most."""
    by_column = _column_recipes(search)
    # The user's own orders win a tie.
    margin = SLIGHTLY * any(recipe.uses_target for own in by_column.values() for recipe in own)
    standing = search.challenge(standing, _together(search, standing.best, by_column), margin)
    for column in search.by_importance(by_column)[:SINGLY_TUNED_COLUMNS] if len(by_column) > 1 else ():
        singly = _together(search, standing.best, {column: by_column[column]})
        standing = search.challenge(standing, singly, SLIGHTLY)
    return standing


def _column_recipes(search: Search) -> dict[int, list[Strategy]]:
    recipes = {
        c: [*search.declared.get(c, ()), *(r for s in search.strategies for r in s.column_recipes(search.sample, c))]
        for c in search.columns
    }
    return {column: own for column, own in recipes.items() if own}


def _together(search: Search, plan: Features, by_column: dict[int, list[Strategy]]) -> list[Candidate]:
    """Every column's first recipe, then the second ones, and so on."""
    longest: list[Strategy] = max(by_column.values(), key=len, default=[])
    return [
        Candidate(
            search.with_recipes(plan, {c: own[min(n, len(own) - 1)] for c, own in by_column.items()}),
            longest[n].name,
            f"{label} for {search.names(list(by_column))}",
        )
        for n, label in enumerate(_labels(longest))
    ]


def _labels(recipes: Sequence[Strategy]) -> list[str]:
    """Numbered where siblings would read the same."""
    labels = [recipe.describe() for recipe in recipes]
    return [f"{label} ({n})" if labels.count(label) > 1 else label for n, label in enumerate(labels, 1)]
