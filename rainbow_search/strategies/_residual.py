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
    ``others_share`` adds that much of what the level's rows get from the other categorical columns.
    """

    others_share: float = 0.0
    name = "residual"

    def effects(self, sample: Sample, column: int) -> Effects:
        return sample.effects(column, "net")

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        own, others = self.effects(sample, column).values, sample.effects(column, "others").values
        return self.direction(sample, column) @ (own + self.others_share * others)

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        share = self.others_share or OTHERS_SHARE
        return [recipe.with_settings(others_share=share) for recipe in super().rival_recipes(sample)]

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        if sample.n_scores == 1 and all(first.name == "target_mean" for first in firsts):
            return 0
        return super().further_priority(sample, firsts)
