from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rainbow_search._input.natural import is_scale
from rainbow_search._training.sample import Sample
from rainbow_search._training.signal import neighbours_act_alike, ranks_by_name
from rainbow_search._tuning import FEW_LEVELS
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
        return ranks_by_name(sample, column)

    def for_column(self, sample: Sample, column: int) -> Strategy:
        is_ours = type(self).scores is Natural.scores and self.name == Natural.name  # a subclass may sort otherwise
        return Alphabetical() if is_ours and not _is_scale(sample, column) else self

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        return []

    def column_recipes(self, sample: Sample, column: int) -> Sequence[Strategy]:
        """A deep model does as well with any order of a few levels, so a meaningless one would win ties by chance."""
        levels = sample.levels(column)
        if len(levels) <= 2 or sample.dataset.folds.calendar:  # an update could not move it
            return []
        may_be_codes = all(level is None or str(level).isdigit() for level in levels)
        is_known = len(levels) <= FEW_LEVELS and not may_be_codes and _is_scale(sample, column)
        return [CrossFitted(self)] if is_known or neighbours_act_alike(sample, column) else []

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        return None if all(first.name == self.name for first in firsts) else 1


class Alphabetical(Natural):
    """What the natural order comes to where the levels are no scale."""

    def describe(self) -> str:
        return "alphabetical order"


def _is_scale(sample: Sample, column: int) -> bool:
    return sample.dataset.about_levels.get(("scale", sample.name(column)), lambda: is_scale(sample.levels(column)))
