"""The one place where a plan's features are swapped for their twins: in time order, and for columns of lists."""

from __future__ import annotations

from rainbow_search._plan.combined import Combined
from rainbow_search._plan.count import Count
from rainbow_search._plan.feature import Feature, Features
from rainbow_search._plan.lists import ItemEffects
from rainbow_search._plan.moving import Moving, MovingSum, Seen
from rainbow_search._plan.order import Order
from rainbow_search._plan.pair import Pair
from rainbow_search._training.sample import Dataset
from rainbow_search.strategies import Residual, TargetMean


def suited_to(dataset: Dataset, features: Features) -> Features:
    """The features as they will be learnt on these rows."""
    if dataset.folds.in_time_order:
        return tuple(map(_in_time, features))
    lists = dataset.lists
    return tuple(ItemEffects(f.columns) if isinstance(f, Order) and f.column in lists else f for f in features)


def _in_time(feature: Feature) -> Feature:
    """A feature without a twin is learnt anew for each block of periods."""
    recipe = feature.recipe if type(feature) is Order else None
    if type(recipe) is Residual or type(recipe) is TargetMean:  # a subclass may score in a way of its own
        return Moving(feature.columns, net=isinstance(recipe, Residual), axis=recipe.axis)
    if isinstance(feature, Pair):
        return Moving(feature.columns)
    if isinstance(feature, Count) and len(feature.columns) <= 2:
        return Seen(feature.columns)
    if isinstance(feature, Combined):
        return MovingSum(feature.columns, tuple(pair for pair in feature.joint if len(pair) == 2), feature.dimension)
    return feature
