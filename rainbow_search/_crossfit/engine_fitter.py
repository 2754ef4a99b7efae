"""Learns features from all rows of a lazy table where sums by level are enough, and else from its sample."""

from __future__ import annotations

from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._crossfit.summing import codes_among, sum_all_rows
from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.joins import FOLD
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._engines.engine import Frame
from rainbow_search._input.levels import listing
from rainbow_search._plan.feature import Feature, Features, Learnt
from rainbow_search._training.folds import Folds
from rainbow_search._training.population import Drawn
from rainbow_search._training.sample import Dataset, Sample
from rainbow_search._training.sums import NeedsRows, Summed
from rainbow_search._tuning import CROSS_FIT_FOLDS
from rainbow_search.strategies import _summed  # noqa: F401  (teaches the strategies to read sums)


class EngineFitter(CrossFitter):
    """Creating one takes a pass over the table. ``whole`` stands for all rows, and ``sample`` has those drawn."""

    whole: Summed

    def __init__(self, drawn: Drawn, dataset: Dataset, features: Features, cross_fit: bool) -> None:
        self._drawn, population = drawn, drawn.population
        self._split_by = "row" if dataset.folds.groups is None else "unit"
        self.is_numbered = population.has_repeats and self._split_by == "row"
        weights = (1 if dataset.weights is None else dataset.weights) / drawn.hashes["chance"].to_numpy()
        folds = Folds(drawn.hashes[self._split_by].to_numpy(), dataset.folds.groups)
        dataset = replace(dataset, weights=weights / weights.mean(), folds=folds)
        combinations = dict.fromkeys(f.columns for f in features if f.reads_combinations and len(f.columns) > 1)
        totals = sum_all_rows(drawn, self.with_folds(population.table.frame), Sample(dataset), list(combinations))
        levels = totals.dataset.levels
        codes = [codes_among(*own)[codes] for *own, codes in zip(dataset.levels, levels, dataset.codes, strict=True)]
        dataset = replace(dataset, levels=levels, codes=codes, about_levels=totals.dataset.about_levels)
        super().__init__(dataset, cross_fit)
        self.sample, self.whole = Sample(self.dataset), Summed(totals)
        self._on_sample: set[Feature] = set()

    def with_folds(self, frame: Frame) -> Frame:
        frame = self._drawn.population.hashed(frame, self.is_numbered)
        return frame.with_columns((nw.col(self._split_by) % CROSS_FIT_FOLDS).cast(nw.Int32).alias(FOLD))

    def learn(self, feature: Feature) -> Learnt:
        return self._memo.get(feature, lambda: self._learn(feature))

    def _learn(self, feature: Feature) -> Learnt:
        try:
            learnt = feature.learn(self.whole, self._cross_fit)
            if learnt.from_fold and (fold := self._fold(0)):
                learnt.from_fold(fold)  # it too may need rows
            return learnt
        except NeedsRows:
            self._on_sample.add(feature)
        mapping, from_fold, n_cross_fitted = feature.learn(self.sample, self._cross_fit)

        def from_fold_of_sample(fold: Sample) -> Mapping:
            assert from_fold and isinstance(fold, Summed)
            visible = self.dataset.folds.blocks != fold.fold
            return from_fold(fold.cached("sample", lambda: Sample(self.dataset, visible, self.sample)))

        return Learnt(mapping, from_fold_of_sample if from_fold else None, n_cross_fitted)

    def _fold(self, block: int) -> Summed | None:
        """None if it has no rows, as when all are of one group."""
        return Summed(self.whole.totals, block, self.whole) if (self.dataset.folds.blocks != block).any() else None

    def _cut(self, block: int) -> tuple[np.ndarray, Cells, Sample | None]:
        rows, cells, _ = super()._cut(block)
        return rows, cells, self._fold(block)

    def fold_mappings(self, features: Features) -> list[dict[int | None, Mapping | None]]:
        """For each feature, what each fold's rows get: under None if all get the same, and None for all unseen."""
        learnt = [self.learn(feature) for feature in features]
        found: list[dict[int | None, Mapping | None]] = [{} if own.from_fold else {None: own.mapping} for own in learnt]
        for block in range(CROSS_FIT_FOLDS):
            fold = self._fold(block)
            for own, mappings in zip(learnt, found, strict=True):
                if own.from_fold:
                    mappings[block] = own.from_fold(fold) if fold else None
        return found

    def expected_unseen(self, column: int) -> float:
        tally = self.whole.totals.tallies[column]
        is_in_one_fold = np.bincount(tally.codes) == 1
        return float(self.whole.counts(column)[is_in_one_fold].sum() / self.whole.counts(column).sum())

    def notices(self, features: Features) -> list[str]:
        notices = []
        if np.ptp(self._drawn.hashes["chance"].to_numpy()):
            notices.append(
                "The sample was given more than its share of the rare classes, and the scores are for that mix."
            )
        if sampled := [feature for feature in features if feature in self._on_sample]:
            names = [f"{' x '.join(str(self.whole.name(c)) for c in f.columns[:3])}: {f.describe()}" for f in sampled]
            notices.append(
                f"Learnt on a sample of {len(self.dataset):,} rows, since an engine's sums by level are not enough "
                f"for them: {listing(names, 20)}."
            )
        return notices
