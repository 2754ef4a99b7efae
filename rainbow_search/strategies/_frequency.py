from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rainbow_search._training.sample import Sample
from rainbow_search.strategies._base import Strategy, built_in


@built_in()
@dataclass(frozen=True)
class Frequency(Strategy):
    """Sort from the rarest level to the commonest.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> X, y = {"shop": list("aaabcc") * 10}, [3.5, 1.0, 2.0] * 20
    >>> RainbowSearch(strategies=[Frequency()], random_state=0).fit(X, y).orders_
    {'shop': ['b', 'c', 'a']}
    """

    name = "frequency"
    uses_target = False
    counts_rows = True
    is_long_shot = True

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return np.log1p(sample.weight_sums(column))

    def unseen_score(self, scores: np.ndarray, counts: np.ndarray) -> float:
        """That of the median level, not the median row: in a long tail, a new level is a rare one."""
        return float(np.median(scores))

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        return None if super().further_priority(sample, firsts) is None else 2
