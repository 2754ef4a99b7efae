from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rainbow_search._input.natural import natural_ranks
from rainbow_search._training.sample import Sample
from rainbow_search.strategies._base import Strategy, built_in
from rainbow_search.strategies._cross_fitted import CrossFitted


class Ranking(Strategy):
    """Scores are ranks that need no target."""

    uses_target = False

    def unseen_score(self, scores: np.ndarray, counts: np.ndarray) -> float:
        return float(np.floor(np.median(scores)) + 0.5)


@built_in(turn=2)
@dataclass(frozen=True)
class Natural(Ranking):
    """Sort as a person would: quantities by value, known scales such as "low" to "high" by step, the rest by name.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> X, y = {"month": ["Mar", "Jan", "Feb"] * 20}, [3.5, 1.0, 2.0] * 20
    >>> RainbowSearch(strategies=[Natural()], random_state=0).fit(X, y).orders_
    {'month': ['Jan', 'Feb', 'Mar']}
    """

    name = "natural"

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return sample.dataset.about_levels.get(
            ("natural", sample.name(column)), lambda: natural_ranks(sample.levels(column))
        )

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        return [CrossFitted(recipe) for recipe in self.recipes(sample)]

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        return super().further_priority(sample, firsts) and 1
