"""A plan without some levels. Only declared orders and tuned ones name any."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import compress, zip_longest

from rainbow_search._input.levels import Level
from rainbow_search._plan.order import Order
from rainbow_search._plan.plan import Plan
from rainbow_search.strategies import Strategy
from rainbow_search.strategies._base import settings_of
from rainbow_search.strategies._declared import DeclaredOrder
from rainbow_search.strategies._optuna import KeyOrder


def plan_without(plan: Plan, column: Hashable, gone: set[Level]) -> Plan:
    features = [
        replace(each, recipe=_without(each.recipe, gone)) if isinstance(each, Order) and each.column == column else each
        for each in plan.features
    ]
    return replace(plan, features=tuple(features))


def _without(recipe: Strategy, gone: set[Level]) -> Strategy:
    inner = {name: _without(each, gone) for name, each in settings_of(recipe).items() if isinstance(each, Strategy)}
    if isinstance(recipe, DeclaredOrder):
        order = tuple(level for level in recipe.order if level not in gone)
        return recipe.with_settings(order=order, n_listed=len(set(recipe.listed) - gone))
    if isinstance(recipe, KeyOrder):
        stays = [level not in gone for level in recipe.levels]
        keys = tuple(key for key, is_kept in zip_longest(recipe.keys, stays, fillvalue=True) if is_kept)
        return recipe.with_settings(levels=tuple(compress(recipe.levels, stays)), keys=keys, **inner)
    return recipe.with_settings(**inner)
