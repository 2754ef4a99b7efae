from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import Strategy
from rainbow_search.strategies._effects import Effects, EffectStrategy, Grouping, outcome, trust_settings


@dataclass(frozen=True)
class TargetMean(EffectStrategy):
    """Sort by the level's mean target, shrunk toward the overall mean.

    For multiclass targets, sort along the first principal axis of the levels' class profiles.
    """

    name = "target_mean"

    def _effects(self, sample: Sample, column: int) -> Effects:
        def compute() -> list[Effects]:
            values, weights = outcome(sample), sample.weights
            sizes = [len(sample.levels(each)) for each in range(sample.n_columns)]
            return [Grouping(sample.codes(each), size, weights).effects(values) for each, size in enumerate(sizes)]

        return sample.cached("target means", compute)[column]

    def _rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        variants: list[Strategy] = [TargetMean(_trusting=trusting) for trusting in trust_settings(sample)]
        return [*variants, LikeliestClass()] if sample.task == "multiclass" else variants

    def _further_recipes(self, sample: Sample) -> Sequence[Strategy]:
        if sample.task != "multiclass":
            return [self]
        return [TargetMean(_axis=axis) for axis in range(min(3, len(sample._dataset.target.classes) - 1))]


@dataclass(frozen=True)
class LikeliestClass(TargetMean):
    """Group the levels by the class that they favour most, and sort each group by how strongly.

    With many classes this keeps apart levels that one axis would mix.
    """

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        effects, whole = self._effects(sample, column), sample._whole or sample
        spread = whole.cached("class spread", lambda: outcome(whole).std(axis=1) + 1e-9)
        favourite = (effects.values / spread[:, None]).argmax(axis=0)
        strength = effects.values[favourite, np.arange(len(favourite))]
        # Whole numbers on either side of 0, which is left to the levels that favour no class.
        places = np.argsort(np.argsort(self._direction(sample, column))) - len(spread) // 2
        places = np.where(places >= 0, places + 1, places)[favourite]
        is_clear = strength > 0.075 * effects.noise
        return np.where(is_clear, places + np.sign(places) * strength / 2, 1e-3 * super().scores(sample, column))

    @property
    def _label(self) -> str:
        return "target_mean (likeliest class)"
