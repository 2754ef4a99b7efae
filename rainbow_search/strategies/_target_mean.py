from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rainbow_search._training.sample import Sample
from rainbow_search._training.sums import Effects
from rainbow_search.strategies._base import Strategy, built_in
from rainbow_search.strategies._effects import EffectStrategy


@built_in(turn=1)
@dataclass(frozen=True)
class TargetMean(EffectStrategy):
    """Sort by the level's mean target, shrunk toward the overall mean.

    Parameters
    ----------
    axis : int, default 0
        With several classes or targets, the principal axis of the levels' effects to sort along.
    less_cross_fitting : bool, default False
        Stop cross-fitting a level as soon as its effect is mostly signal, so that a tree can tell it apart.
    by_class : bool, default False
        Group the levels by the class that they favour most, which keeps apart those that one axis would mix.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> X, y = {"shop": ["a", "b", "c"] * 20}, [3.5, 1.0, 2.0] * 20
    >>> RainbowSearch(strategies=[TargetMean()], random_state=0).fit(X, y).orders_
    {'shop': ['b', 'c', 'a']}
    """

    by_class: bool = False
    name = "target_mean"

    @property
    def is_long_shot(self) -> bool:  # type: ignore[override]
        return not self.by_class

    def effects(self, sample: Sample, column: int) -> Effects:
        return sample.effects(column)

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        along_axis = super().scores(sample, column)
        if not self.by_class:
            return along_axis
        effects, whole = self.effects(sample, column), sample.whole
        spread = whole.cached("class spread", lambda: whole.in_memory.working_target().std(axis=1) + 1e-9)
        favourite = (effects.values / spread[:, None]).argmax(axis=0)
        strength = effects.values[favourite, np.arange(len(favourite))]
        # Whole numbers on either side of 0, which is left to the levels that favour no class.
        places = np.argsort(np.argsort(self.direction(sample, column))) - len(spread) // 2
        places = np.where(places >= 0, places + 1, places)[favourite]
        return np.where(strength > 0.075 * effects.noise, places + np.sign(places) * strength / 2, 1e-3 * along_axis)

    def describe(self) -> str:
        return "order by likeliest class" if self.by_class else super().describe()

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        """With less cross-fitting only: the full amount wins for residual orders, if at all."""
        recipes = super().rival_recipes(sample)[: len(self.recipes(sample))]
        return [*recipes, self.with_settings(by_class=True)] if sample.n_scores > 1 else recipes

    def further_recipes(self, sample: Sample) -> Sequence[Strategy]:
        return [self.with_settings(axis=axis) for axis in range(min(3, max(sample.n_scores - 1, 1)))]

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        """Another view of the target adds the most."""
        priority = super().further_priority(sample, firsts)
        if priority is None:
            return None
        if sample.n_scores == 1 or self.axis == 1:
            return 0
        return 4 if self.axis == 0 else priority
