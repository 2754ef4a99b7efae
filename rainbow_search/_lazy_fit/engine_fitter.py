"""Learns features from all rows of a lazy table where sums by level are enough, and else from its sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search import _limits
from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._encoding.expressions import Cells, joint_keys
from rainbow_search._engines.engine import Frame
from rainbow_search._engines.joins import FOLD, ByFold
from rainbow_search._input.columns import factorize
from rainbow_search._input.levels import Levels, listing
from rainbow_search._lazy_fit.row_expressions import reliable_effects, row_expressions
from rainbow_search._lazy_fit.sampling import CHANGING, CHECKSUM, LazySample
from rainbow_search._lazy_fit.totals import NeedsRows, SummedSample, Tally, Totals
from rainbow_search._plan.feature import Feature, Features, Learnt
from rainbow_search._training.folds import Folds
from rainbow_search._training.sample import Dataset, Memo, Sample
from rainbow_search._tuning import CROSS_FIT_FOLDS
from rainbow_search.strategies._declared import with_levels

_MOST_COMBINATIONS = 2_000_000  # with more, most have a single row, and their sums would be the table itself


class EngineFitter(CrossFitter):
    """Creating one takes a pass over the table. ``whole`` stands for all rows, and ``dataset`` has the sampled ones."""

    whole: SummedSample

    def __init__(self, lazy_sample: LazySample, dataset: Dataset, features: Features, cross_fit: bool) -> None:
        self._population = lazy_sample.population
        self._copied_columns = dataset.copied_columns
        self.is_numbered = lazy_sample.population.has_repeats and dataset.folds.groups is None
        folds = Folds(lazy_sample.shuffle_keys(self._copied_columns), dataset.folds.groups)
        # Even if the sample's weights are all equal, those of the other rows may differ.
        weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
        sample = Sample(replace(dataset, folds=folds, weights=weights))
        combinations = dict.fromkeys(f.columns for f in features if f.reads_combinations and len(f.columns) > 1)
        frame = self.with_folds(lazy_sample.population.table.frame)
        whole, self.checksum = _sum_all_rows(lazy_sample, frame, sample, list(combinations))
        super().__init__(whole.in_memory.dataset, cross_fit)
        self.whole = whole
        self._on_sample: set[Feature] = set()

    def with_folds(self, frame: Frame) -> Frame:
        frame = self._population.hashed(frame, self.is_numbered)
        frame = self._population.with_shuffle_keys(frame, self._copied_columns)
        return frame.with_columns((nw.col("shuffle_key") % CROSS_FIT_FOLDS).cast(nw.Int32).alias(FOLD))

    def learn(self, feature: Feature) -> Learnt:
        return self._memo.get(feature, lambda: self._learn(feature))

    def _learn(self, feature: Feature) -> Learnt:
        try:
            learnt = feature.learn(self.whole, self._cross_fit)
            fold = self._fold(0)
            if learnt.from_fold and fold:
                learnt.from_fold(fold)  # it too may need rows
            return learnt
        except NeedsRows:
            self._on_sample.add(feature)
        learnt = feature.learn(self.whole.in_memory, self._cross_fit)
        from_rows = learnt.from_fold
        return learnt._replace(from_fold=lambda fold: from_rows(fold.in_memory)) if from_rows else learnt

    def _fold(self, block: int) -> SummedSample | None:
        """None if it has no rows, as when all are of one group."""
        is_visible = self.dataset.folds.visible_to(block)
        in_memory = Sample(self.dataset, is_visible, self.whole.in_memory)
        return SummedSample(self.whole.totals, in_memory, block, self.whole) if is_visible.any() else None

    def _cut(self, block: int) -> tuple[np.ndarray, Cells, Sample | None]:
        rows, cells, _ = super()._cut(block)
        return rows, cells, self._fold(block)

    def fold_mappings(self, features: Features) -> list[ByFold]:
        """For each feature, its mapping by fold. The key None is for all folds, and the value None knows no level."""
        learnt = [self.learn(feature) for feature in features]
        found: list[ByFold] = [{} if learning.from_fold else {None: learning.mapping} for learning in learnt]
        for block in range(CROSS_FIT_FOLDS):
            fold = self._fold(block)
            for learning, mappings in zip(learnt, found, strict=True):
                if learning.from_fold:
                    mappings[block] = learning.from_fold(fold) if fold else None
        return found

    def expected_unseen(self, column: int) -> float:
        counts = self.whole.counts(column)
        is_in_one_fold = np.bincount(self.whole.totals.tallies[column].codes, minlength=len(counts)) == 1
        return float(counts[is_in_one_fold].sum() / counts.sum())

    def notices(self, features: Features) -> list[str]:
        names = []
        for feature in filter(self._on_sample.__contains__, features):
            columns = " x ".join(str(self.whole.name(column)) for column in feature.columns[:3])
            names.append(f"{columns}: {feature.describe()}")
        cause = f"Learnt on a sample of {len(self.dataset):,} rows, since an engine's sums by level are not enough"
        return [f"{cause} for them: {listing(names, 20)}."] if names else []


def _sum_all_rows(
    lazy_sample: LazySample, frame: Frame, sample: Sample, combinations: Sequence[tuple[int, ...]]
) -> tuple[SummedSample, float]:
    """One query, by level and by the frame's column ``FOLD``. It also gives the checksum of the rows that it saw.

    ``sample`` is weighted so that it stands for the table.
    """
    population, dataset = lazy_sample.population, sample.dataset
    summed = [column for column in range(sample.n_columns) if column not in dataset.lists]
    _refuse_too_many_levels(sample, summed, population.n_counted)
    groupings: list[tuple[int, ...]] = [(column,) for column in summed]
    for columns in combinations:
        if _fewest_distinct(sample.joint(columns)[1].counts(0), population.n_counted) <= _MOST_COMBINATIONS:
            groupings.append(columns)
    model = reliable_effects(sample)
    frame, summands = row_expressions(lazy_sample, population.counted(frame), sample, model)
    keys = {f"k{column}": population.table.key(sample.name(column)) for column in summed}
    values = {"checksum": CHECKSUM.cast(nw.Float64)}
    for name, dimensions in summands.items():
        values |= {f"{name}{d}": value for d, value in enumerate(dimensions)}
    sums = {name: nw.col(name).sum() for name in values}
    by = [[f"k{column}" for column in columns] for columns in groupings]
    by = by or [[]]  # without a column to sum by, the checksum is still needed
    found = population.table.tally(frame.select(FOLD, **keys, **values), by, [FOLD], rows0=nw.len(), **sums)

    widths = {"rows": 1} | {name: len(dimensions) for name, dimensions in summands.items()}
    tables = dict(zip(groupings, found, strict=False))
    return _summed_sample(lazy_sample, sample, tables, widths, model), found[0]["checksum"].sum()


def _summed_sample(
    lazy_sample: LazySample, sample: Sample, tables: dict[Any, Any], widths: dict[str, int], model: list[np.ndarray]
) -> SummedSample:
    """From the engine's ``tables`` of sums, by their columns. A column of lists is known by the sample alone."""
    dataset = sample.dataset
    levels, joint = list(dataset.levels), {}
    tallies = [Tally(codes, dataset.folds.blocks, {"rows": np.ones((1, len(codes)))}) for codes in dataset.codes]
    for columns, entries in tables.items():
        cells = [factorize(entries[f"k{column}"]) for column in columns]
        if len(columns) == 1:
            [column] = columns
            only_declared = compress(sample.levels(column), sample.counts(column) == 0)
            levels[column] = with_levels(Levels.learn(sample.name(column), cells[0]), only_declared)
            tallies[column] = _tally(entries, levels[column].codes(cells[0]), widths)
        else:
            codes = [levels[column].codes(cell_values) for column, cell_values in zip(columns, cells, strict=True)]
            distinct, places = np.unique(joint_keys(codes, [len(levels[c]) for c in columns]), return_inverse=True)
            joint[columns] = distinct, _tally(entries, places, widths)

    codes, effects = [], []
    for column, all_levels in enumerate(levels):
        new_codes = _codes_among(dataset.levels[column], all_levels)
        codes.append(new_codes[dataset.codes[column]])
        effects.append(np.zeros((len(model[column]), len(all_levels)), model[column].dtype))
        effects[column][:, new_codes] = model[column]
    dataset = replace(dataset, levels=levels, codes=codes, about_levels=Memo())
    of_table = dataset if "weight" in widths else replace(dataset, weights=None)
    reliable_rows = dataset.objective.reliable_rows(sample.y[lazy_sample.even_rows()])
    return SummedSample(Totals(of_table, tallies, joint, effects, reliable_rows), Sample(dataset))


def _tally(entries: nw.DataFrame[Any], codes: np.ndarray, widths: dict[str, int]) -> Tally:
    sums = {name: np.array([entries[f"{name}{d}"].to_numpy() for d in range(n)]) for name, n in widths.items()}
    return Tally(codes, entries[FOLD].to_numpy(), sums)


def _codes_among(levels: Levels, all_levels: Levels) -> np.ndarray:
    """For each of the sample's levels, its code among those of the table."""
    try:
        return np.array([all_levels.code_of[level] for level in levels.values])
    except KeyError:
        raise ValueError(CHANGING) from None


def _refuse_too_many_levels(sample: Sample, columns: list[int], n_rows: int) -> None:
    for column in columns:
        n_levels = _fewest_distinct(sample.counts(column), n_rows)
        if n_levels > _limits.MAX_LEVELS:
            raise ValueError(
                f"Column {sample.name(column)!r} has about {n_levels:,} levels, to judge by a sample; the limit is "
                f"{_limits.MAX_LEVELS:,}. Drop the column if it is an ID, or pool its rare levels."
            )


def _fewest_distinct(counts: np.ndarray, n_rows: int) -> int:
    """Chao's lower bound on how many values the table has, from how often the sample has each."""
    once, twice = int(np.count_nonzero(counts == 1)), int(np.count_nonzero(counts == 2))
    unseen = min(once * (once - 1) // (2 * twice + 2), once * n_rows // int(counts.sum()))
    return len(counts) + unseen
