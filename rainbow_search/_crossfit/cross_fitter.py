"""Learns features on one training set: the mappings for new rows, and cross-fitted values for its own."""

from __future__ import annotations

from functools import partial

import numpy as np

from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.mappings import Mapping, blocks
from rainbow_search._plan.feature import Feature, Features, Learnt
from rainbow_search._threads import Run, in_turn
from rainbow_search._training.sample import Dataset, Memo, Sample


class CrossFitter:
    """The rows are dealt into blocks, and a block's values are learnt from its *fold*: the rows that it may see.

    ``keeps_folds`` trades memory for time, where one training set serves many plans.
    """

    def __init__(self, dataset: Dataset, cross_fit: bool, keeps_folds: bool = False) -> None:
        self.dataset, self.whole = dataset, Sample(dataset)
        self._cross_fit, self._keeps_folds = cross_fit, keeps_folds
        self._memo = Memo()

    def learn(self, feature: Feature) -> Learnt:
        return self._memo.get(feature, lambda: feature.learn(self.whole, self._cross_fit))

    def mappings(self, features: Features, run: Run = in_turn) -> list[Mapping]:
        return [learnt.mapping for learnt in run(partial(self.learn, feature) for feature in features)]

    def write_training(self, features: Features, out: np.ndarray, run: Run = in_turn) -> None:
        """Fill ``out`` with the features' values for the training rows."""
        learnt = [self.learn(feature) for feature in features]
        jobs = list(zip(learnt, blocks([each.mapping for each in learnt], out), strict=True))
        run(partial(self._write_whole, each, columns) for each, columns in jobs if not each.from_fold)
        if refitted := [job for job in jobs if job[0].from_fold]:
            run(partial(self._write_block, block, refitted) for block in np.unique(self.dataset.folds.blocks).tolist())

    def _write_whole(self, learnt: Learnt, out: np.ndarray) -> None:
        if learnt.values is None:
            learnt.mapping.write(Cells(self.dataset.codes), out)
        else:
            out[:, 0] = learnt.values

    def _write_block(self, block: int, jobs: list[tuple[Learnt, np.ndarray]]) -> None:
        cut = partial(self._cut, block)
        rows, cells, fold = self._memo.get(block, cut) if self._keeps_folds else cut()
        for (mapping, from_fold, *_), out in jobs:
            values = np.empty((len(rows), mapping.width), dtype=np.float32, order="F")
            (from_fold(fold) if from_fold and fold else mapping).write(cells, values)
            out[rows] = values

    def _cut(self, block: int) -> tuple[np.ndarray, Cells, Sample | None]:
        """A block's rows, their cells and its fold. Without rows to learn from, every level is unseen."""
        rows, visible = np.flatnonzero(self.dataset.folds.blocks == block), self.dataset.folds.visible_to(block)
        if not visible.any():
            return rows, Cells([np.full(len(rows), len(levels)) for levels in self.dataset.levels]), None
        return rows, Cells([codes[rows] for codes in self.dataset.codes]), Sample(self.dataset, visible, self.whole)

    def expected_unseen(self, column: int) -> float:
        """The share of held-out rows whose level the other blocks lack. In time, of the last third of the rows."""
        codes, folds, n_levels = self.dataset.codes[column], self.dataset.folds, len(self.dataset.levels[column])
        if folds.in_time_order:
            period, known_from = folds.steps
            first_known = np.full(n_levels, known_from.max())
            np.minimum.at(first_known, codes, known_from)
            is_late = period >= np.quantile(period, 2 / 3, method="lower")
            return float((period < first_known[codes])[is_late].mean())
        n_blocks = int(folds.blocks.max()) + 1
        cells = codes.astype(np.intp) * n_blocks + folds.blocks
        table = np.bincount(cells, minlength=n_levels * n_blocks).reshape(-1, n_blocks)
        return float(table[table == table.sum(axis=1, keepdims=True)].sum() / table.sum())
