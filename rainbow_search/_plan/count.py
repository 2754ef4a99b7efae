from __future__ import annotations

import numpy as np

from rainbow_search._encoding.expressions import Constant, Lookup
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._plan.feature import Feature, Learnt
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import SELF_COUNTED_ROWS


class Count(Feature):
    """How many training rows have the row's level, or its combination of levels.

    It needs no target, and yet a training row must not count itself: a new row doesn't.
    """

    reads_combinations = True

    def describe(self) -> str:
        return "number of training rows"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        keys, joint = sample.joint(self.columns)
        sizes, counts = tuple(len(sample.levels(c)) for c in self.columns), joint.weight_sums(0)

        def mapping(values: np.ndarray) -> Mapping:
            lookup = Lookup(self.columns, sizes, keys, values.astype(np.float32), Constant(0.0))
            return Mapping(self.columns, (lookup,), "count")

        def from_fold(fold: Sample) -> Mapping:
            if sample.dataset.weights is None and sample.dataset.folds.rows_are_independent:
                return mapping(counts - (counts < SELF_COUNTED_ROWS))
            seen = joint.cut_like(fold).weight_sums(0)
            return mapping(seen * counts.sum() / seen.sum())

        return Learnt(mapping(counts), from_fold if cross_fit else None)
