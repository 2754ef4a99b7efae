"""A plan says how to encode a whole table, without having learnt anything yet."""

from __future__ import annotations

from dataclasses import dataclass

from rainbow_search.strategies import Strategy


@dataclass(frozen=True)
class Order:
    column: int
    recipe: Strategy


@dataclass(frozen=True)
class RankHot(Order):
    pass


@dataclass(frozen=True)
class OneHot:
    column: int


@dataclass(frozen=True)
class Pair:
    column: int
    other: int


Feature = Order | OneHot | Pair
Plan = tuple[Feature, ...]


def arranged(features: Plan) -> Plan:
    """In output order: column by column, then the pairs."""
    return tuple(sorted(features, key=lambda f: (isinstance(f, Pair), 0 if isinstance(f, Pair) else f.column)))


def first_features(plan: Plan) -> dict[int, Order | OneHot]:
    return {feature.column: feature for feature in reversed(plan) if not isinstance(feature, Pair)}


def replaced(plan: Plan, new: dict[int, Order | OneHot]) -> Plan:
    """The plan with some columns' first features changed."""
    old = first_features(plan)
    return tuple(dict.fromkeys(new.get(f.column, f) if f is old[f.column] else f for f in plan))
