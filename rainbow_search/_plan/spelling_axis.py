from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from rainbow_search._encoding.expressions import Add, Constant
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._plan.feature import Feature, Learnt
from rainbow_search._plan.placement import dominant_level
from rainbow_search._plan.spelling import Spelling
from rainbow_search._rounding import power_of_two
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import SPELLING_AXES


@dataclass(frozen=True)
class SpellingAxis(Feature):
    """A principal axis of the levels' pieces, rare pieces weighing more. It needs no target."""

    axis: int

    def describe(self) -> str:
        return "likeness of names"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        spelling, counts = Spelling.of(sample, self.column), sample.counts(self.column)
        pieces, axes = sample.cached(("spelling axes", self.column), lambda: _axes(spelling, counts > 0))
        values = axes[self.axis] if self.axis < len(axes) else np.zeros(len(pieces))
        grid = power_of_two(np.abs(values).max(initial=0)) * 2.0**-12
        lookup = spelling.lookup(self.column, np.zeros(len(counts)), pieces, values, grid)
        dominant = dominant_level(counts)
        position = lookup if dominant is None else Add((lookup, Constant(-float(lookup.values[dominant]))))
        return Learnt(Mapping(self.columns, (position,), "spelling"))


def _axes(spelling: Spelling, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pieces, and a row of their values for each axis."""
    pieces = spelling.shared(seen)
    if not len(pieces):
        return pieces, np.empty((0, 0))
    counts = spelling.counts[seen][:, pieces]
    rarity = 1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0)))
    axes = randomized_svd(normalize(counts @ sp.diags(rarity)), SPELLING_AXES, n_iter=4, random_state=0)[2]
    return pieces, axes * rarity
