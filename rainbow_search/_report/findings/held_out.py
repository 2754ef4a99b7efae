"""The one split behind the report's findings: some rows suggest them, and the others measure them."""

from __future__ import annotations

import numpy as np
from scipy import stats

from rainbow_search._proposals.proposal import Draft, plan_of
from rainbow_search._scoring.scorer import Scorer
from rainbow_search._scoring.validation import ValidationFold
from rainbow_search._training.sample import Dataset, Sample
from rainbow_search._training.sums import Grouping
from rainbow_search._tuning import MOST_CLASS_DIMENSIONS

CONFIRMED = 2.5  # in standard errors; a report makes several claims of each kind, and any of them could be false
_FEWEST_HELD_OUT = 1 / 8  # of the rows; a smaller fold would confirm too little
_MOST_CLASSES = 10


class HeldOut:
    """The search's last fold, whose features are learnt already, or a new one if that is too small.

    ``targets`` has the training rows' and the held-out rows' values, a row per dimension, on a scale where effects add.
    """

    def __init__(self, scorer: Scorer, draft: Draft) -> None:
        dataset, self.fold, split = scorer.dataset, scorer.folds[-1], scorer.splits[-1]
        if len(split[1]) < _FEWEST_HELD_OUT * len(dataset) and all(map(len, larger := dataset.folds.held_out(3))):
            split = larger
            self.fold = ValidationFold(dataset, split, scorer.blocks, scorer.rules.judge, scorer.rules.cross_fit)
        self.train, self.test = self.fold.fitter.whole, Sample(self.fold.test)
        is_pooled = len(dataset.objective.classes) > MOST_CLASS_DIMENSIONS
        self.on_training_scale = _PooledAlike(self.fold.test, self.train) if is_pooled else self.test
        self.plan = plan_of(draft, self.train)
        target, self.classes = _additive_target(scorer.sample)
        self.targets = [target[:, rows] for rows in split]

    def centred(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Some held-out rows' values, less their mean. In time order, less that of the rows near in time."""
        folds, weights = self.test.dataset.folds, self.test.weights
        run = folds.take(rows).runs() if folds.in_time_order else np.zeros(len(rows), dtype=int)
        grouping = Grouping(run, run.max() + 1, None if weights is None else weights[rows])
        return values - grouping.means(values)[:, run]

    def z_score(self, values: np.ndarray, rows: np.ndarray) -> float:
        """In standard errors, how far some held-out rows' values sum to above 0. A group's rows count together."""
        weights = self.test.weights
        values = values if weights is None else values * weights[rows]
        by_block = np.bincount(np.unique(self.fold.blocks[rows], return_inverse=True)[1], values)
        if self.test.dataset.folds.groups is None or len(by_block) < 2:
            return _normalised_sum(by_block)
        # The normalised sum of n groups can't pass the root of n, so a few would confirm nothing. A t-test can.
        t = by_block.mean() / max(stats.sem(by_block), 1e-100)
        return min(float(stats.norm.isf(stats.t.sf(t, len(by_block) - 1))), _normalised_sum(values))


def _normalised_sum(values: np.ndarray) -> float:
    return float(values.sum() / max(np.linalg.norm(values), 1e-300))


class _PooledAlike(Sample):
    """Many classes share a few dimensions, by their counts. These rows take the training rows' way of sharing."""

    def __init__(self, dataset: Dataset, train: Sample) -> None:
        super().__init__(dataset)
        self._by_class = np.zeros((MOST_CLASS_DIMENSIONS, train.n_scores))
        self._by_class[:, train.y] = train.uncentred_target()

    def uncentred_target(self) -> np.ndarray:
        return self._by_class[:, self.y]


def _additive_target(sample: Sample) -> tuple[np.ndarray, list]:
    """With the class that each dimension is the chance of, if there are classes."""
    objective = sample.dataset.objective
    if objective.classes:
        codes = [1] if objective.n_scores == 1 else np.argsort(-np.bincount(sample.y), kind="stable")[:_MOST_CLASSES]
        return np.equal.outer(codes, sample.y).astype(float), [objective.classes[code] for code in codes]
    target = sample.uncentred_target()
    if objective.refinements:
        target = objective.left_over(target, np.zeros_like(target), sample.weights)[0]
    return target, []
