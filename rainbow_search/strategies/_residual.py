from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rainbow_search._training.sample import Sample
from rainbow_search._training.sums import Effects
from rainbow_search._tuning import OTHERS_SHARE
from rainbow_search.strategies._base import Strategy, built_in
from rainbow_search.strategies._effects import EffectStrategy


@built_in(turn=0)
@dataclass(frozen=True)
class Residual(EffectStrategy):
    """Sort by what the level adds to the other columns.

    An additive model of all columns, numeric ones in quantile bins, is backfitted with shrinkage.

    Parameters
    ----------
    axis : int, default 0
        With several classes or targets, the principal axis of the levels' effects to sort along.
    less_cross_fitting : bool, default False
        Stop cross-fitting a level as soon as its effect is mostly signal, so that a tree can tell it apart.
    others_share : float, default 0
        Add this much of what the level's rows get from the other categorical columns.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> X, y = {"shop": ["a", "b", "c"] * 20}, [3.5, 1.0, 2.0] * 20
    >>> RainbowSearch(strategies=[Residual()], random_state=0).fit(X, y).orders_
    {'shop': ['b', 'c', 'a']}
    """

    others_share: float = 0.0
    name = "residual"

    def effects(self, sample: Sample, column: int) -> Effects:
        return sample.effects(column, "net")

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        net, others = self.effects(sample, column).values, sample.effects(column, "others").values
        return self.direction(sample, column) @ (net + self.others_share * others)

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        share = self.others_share or OTHERS_SHARE
        return [recipe.with_settings(others_share=share) for recipe in super().rival_recipes(sample)]

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        if sample.n_scores == 1 and all(first.name == "target_mean" for first in firsts):
            return 0
        return super().further_priority(sample, firsts)
