from __future__ import annotations

import numpy as np

from rainbow_search._encoding.mappings import Mapping, pair_mapping
from rainbow_search._plan.feature import Feature, Learnt, unreliable
from rainbow_search._plan.placement import Placement
from rainbow_search._rounding import power_of_two, rounded
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import PAIR_PART_SHARE
from rainbow_search.strategies import TargetMean
from rainbow_search.strategies._base import checked_scores


class Pair(Feature):
    """A target-mean order of two columns' joint levels, which are treated as a column of their own."""

    reads_combinations = True

    def describe(self) -> str:
        return "mean target of each combination of levels"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        keys, joint = sample.joint(self.columns)
        recipe, rows = TargetMean(), joint.sizes(0).rows
        scores, precision = checked_scores(recipe, joint, 0), recipe.score_precision(joint, 0)
        refitted = unreliable(sample, rows, precision.reliable_rows) & cross_fit
        steps = np.where(rows < precision.reliable_rows, precision.step, 0.0)
        placed = Placement(scores, steps, rows, sample)
        grid = max(precision.step, power_of_two(np.abs(scores).max()) * 2.0**-12)

        def mapping(source: Sample, kept: np.ndarray, values: np.ndarray) -> Mapping:
            effects = (recipe.direction(joint, 0) @ source.effects(column).values for column in self.columns)
            left, right = (np.append(rounded(PAIR_PART_SHARE * each, grid), 0).astype(np.float32) for each in effects)
            return pair_mapping(self.columns, keys[kept], values[kept].astype(np.float32), (left, right))

        def from_fold(fold: Sample) -> Mapping:
            joint_fold = joint.cut_like(fold)
            found = np.where(
                refitted, placed.values(checked_scores(recipe, joint_fold, 0))[:-1], placed.for_training[:-1]
            )
            return mapping(fold, (joint_fold.counts(0) > 0) | ~refitted, found)

        whole = mapping(sample, rows > 0, placed.positions[:-1])
        return Learnt(whole, from_fold if refitted.any() else None, int(joint.counts(0)[refitted].sum()))
