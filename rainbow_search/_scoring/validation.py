"""One cross-validation fold: turns a plan into matrices, and has the judge predict the held-out rows."""

from __future__ import annotations

import time
from copy import copy
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.mappings import Mapping, one_hot_mapping
from rainbow_search._plan.feature import Feature, Features
from rainbow_search._plan.lists import CommonItems
from rainbow_search._plan.members import commonest, member_matrix, member_rows
from rainbow_search._plan.moving import entries_of
from rainbow_search._plan.order import OneHot, is_one_hot
from rainbow_search._scoring.estimator_judge import EstimatorJudge
from rainbow_search._scoring.judges import BoosterJudge, Judge, Outcome, Rows
from rainbow_search._scoring.layout import Layout
from rainbow_search._time.filter import Entries
from rainbow_search._training.folds import Split
from rainbow_search._training.sample import Dataset, Memo, Sample
from rainbow_search._training.sums import Grouping
from rainbow_search._tuning import SPARE_PARTS

_MOST_DENSE_LEVELS = 256
_MOST_DENSE_COLUMNS = 2_000


class ValidationFold:
    def __init__(self, dataset: Dataset, split: Split, blocks: np.ndarray, judge: Judge, cross_fit: bool) -> None:
        self.train, self.test = (dataset.take(rows) for rows in split)
        self.blocks = blocks[split[1]]
        self.fitter = CrossFitter(self.train, cross_fit, keeps_folds=True)
        self._columns = Memo()
        self._judge = judge
        self._later = _later_rows(dataset, split) if dataset.folds.is_refreshed else None
        self.dense_cap = max(min(_MOST_DENSE_LEVELS, _MOST_DENSE_COLUMNS // len(dataset.levels)), 8)
        self.is_capped = any(
            len(member_rows(self.fitter.whole, c)) > self.dense_cap for c in range(len(dataset.levels))
        )
        # A user's model gets a table with names, unless that would cost the baseline some levels.
        self.is_sparse = judge.takes_sparse(any(np.isnan(column).any() for column in dataset.numbers)) and (
            self.is_capped or not isinstance(judge, EstimatorJudge)
        )

    def __sizeof__(self) -> int:
        """Dask sends an argument to its workers just once if it knows it to be large."""
        return (len(self.train) + len(self.test)) * 4 * (len(self.train.codes) + len(self.train.numbers) + 2)

    def without_updates(self) -> ValidationFold:
        """The same fold, if its held-out rows all got the values that the training rows ended with."""
        stale = copy(self)
        stale._later, stale._columns = None, Memo()
        return stale

    def constant(self) -> Outcome:
        """What a model without any column would predict."""
        prediction = self.train.objective.constant(self.train.y, self.train.weights)
        return Outcome(np.repeat(prediction[None], len(self.test), axis=0), splits=0)

    def run(self, plan: Features) -> Outcome:
        if isinstance(self._judge, BoosterJudge) and is_one_hot(plan) and not self.train.lists:
            train, test, width = self._coded(plan)
        else:
            train, test = map(Rows.of, (self.train, self.test), self.matrices(plan))
            width = train.X.shape[1]
        if width == 0:  # rank-hot of a column with one level in this fold
            return self.constant()
        if isinstance(self._judge, EstimatorJudge):
            train, test = self._as_delivered(plan, train, test)
        start = time.perf_counter()
        outcome = self._judge.judge(train, test, self.test.folds.parts(2) == 0)
        return outcome._replace(width=width, seconds=time.perf_counter() - start)

    def _coded(self, plan: Features) -> tuple[Rows, Rows, int]:
        """One-hot columns as a code each, and their width. All unseen levels share the last code."""
        seen = {feature.column: self.fitter.whole.counts(feature.column) > 0 for feature in plan}
        places = {column: np.where(known, np.cumsum(known) - 1, known.sum()) for column, known in seen.items()}
        sides = []
        for rows, numbers in zip((self.train, self.test), self._numbers(), strict=True):
            codes = [place[rows.codes[column]] for column, place in places.items()]
            sides.append(Rows.of(rows, np.column_stack([*codes, numbers]))._replace(n_coded=len(codes)))
        width = sum(map(np.count_nonzero, seen.values())) + len(self.train.judged_numbers)
        return sides[0], sides[1], int(width)

    def _as_delivered(self, plan: Features, train: Rows, test: Rows) -> tuple[Rows, Rows]:
        """With the columns in the order, and under the names, that ``transform`` gives them."""
        is_sparse, library = sp.issparse(train.X), self.train.header.library
        layout = Layout.of(self.train, self.mappings(plan))
        # A linear model's solvers warn of ill conditioning in float32.
        sides = [
            side.X[:, layout.order].astype(float if self._judge.is_linear else np.float32) for side in (train, test)
        ]
        if library and not is_sparse:
            names = [output.name for output in layout.outputs]
            sides = [import_module(library).DataFrame(dict(zip(names, side.T, strict=True))) for side in sides]
        stopping = self.train.folds.held_out(SPARE_PARTS)
        return train._replace(X=sides[0], layout=layout, stopping=stopping), test._replace(X=sides[1])

    def flattened(self, predictions: np.ndarray) -> np.ndarray:
        """Their mean over the fold, or where updates let them follow the target, over runs of periods."""
        run = self.test.folds.runs() if self._later else np.zeros(len(self.test), dtype=int)
        means = Grouping(run, run.max() + 1, None).means(np.atleast_2d(predictions.T))
        return means.T[run].reshape(predictions.shape)

    def capped_share(self) -> float:
        """The largest share of the rows whose level in one column the one-hot baseline leaves out."""
        if self.is_sparse:
            return 0.0
        whole = self.fitter.whole
        rare = (np.sort(member_rows(whole, column))[: -self.dense_cap] for column in range(whole.n_columns))
        return max(counts[counts > 1].sum() for counts in rare) / len(self.train)

    def matrices(self, plan: Features) -> tuple[Any, Any]:
        """The training matrix, cross-fitted, and the held-out one. The plan's columns come first."""
        numbers = self._numbers()
        if self.is_sparse and is_one_hot(plan):
            seen = {feature.column: np.flatnonzero(member_rows(self.fitter.whole, feature.column)) for feature in plan}
            return _sparse(seen, self.train, numbers[0]), _sparse(seen, self.test, numbers[1])
        parts = [self._columns.get(feature, partial(self._encode, feature)) for feature in plan]
        train, test = (np.hstack(side, dtype=np.float32) for side in zip(*parts, numbers, strict=True))
        return train, test

    def mappings(self, plan: Features) -> list[Mapping]:
        """Those whose columns the ``matrices`` hold."""
        return self.fitter.mappings(plan) if self.is_sparse and is_one_hot(plan) else list(map(self._mapping, plan))

    def _mapping(self, feature: Feature) -> Mapping:
        if isinstance(feature, OneHot) and feature.column in self.train.lists:
            feature = CommonItems(feature.columns, self.dense_cap, fewest_rows=1)
        mapping = self.fitter.learn(feature).mapping
        if isinstance(feature, OneHot) and mapping.width > self.dense_cap:
            counts = self.fitter.whole.counts(feature.column)
            mapping = one_hot_mapping(feature.column, np.sort(commonest(counts, self.dense_cap)), len(counts))
        return mapping

    def _encode(self, feature: Feature) -> tuple[np.ndarray, np.ndarray]:
        mapping = self._mapping(feature)
        train, test = (np.empty((len(side), mapping.width), np.float32, order="F") for side in (self.train, self.test))
        if isinstance(feature, OneHot):
            mapping.write(Cells(self.train.codes), train)
        else:
            self.fitter.write_training((feature,), train)
        readout = self.fitter.learn(feature).readout
        if readout and self._later:
            entries, held_out = self._later
            served = self._columns.get(readout.filter, lambda: readout.filter.replay(entries)[1][:, held_out])
            test[:, 0] = readout.values(served)
        else:
            mapping.write(Cells(self.test.codes), test)
        return train, test

    def _numbers(self) -> list[np.ndarray]:
        sides = [np.array(side.judged_numbers, np.float32).reshape(-1, len(side)).T for side in (self.train, self.test)]
        if self._judge.takes_nan:
            return sides
        known = ~np.isnan(sides[0])
        means = np.where(known, sides[0], 0).sum(axis=0, dtype=float) / known.sum(axis=0).clip(1)
        sides = [np.where(np.isnan(side), means, side) for side in sides]
        if self._judge.standardises:
            spread = sides[0].std(axis=0)
            return [(side - means) / np.where(spread > 0, spread, 1) for side in sides]
        return sides


def _later_rows(dataset: Dataset, split: Split) -> tuple[Entries, np.ndarray]:
    """The rows that updates bring in until the held-out ones have been served, and the places of those among them."""
    (period, known_from), (train, test) = dataset.folds.steps, split
    is_due = (known_from > period[test].min()) & (known_from <= period[test].max())
    rows = np.union1d(np.setdiff1d(np.flatnonzero(is_due), train), test)
    return entries_of(dataset.take(rows)), np.searchsorted(rows, test)


def _sparse(seen: dict[int, np.ndarray], rows: Dataset, numbers: np.ndarray) -> sp.csr_matrix:
    """Indicators, then numbers. All numbers are stored: an absent cell is missing to XGBoost, and 0 to the rest."""
    sample = Sample(rows)
    blocks = [member_matrix(sample, column)[:, kept] for column, kept in seen.items()]
    stored = sp.csr_matrix(np.ones(numbers.shape, np.float32))
    stored.data[:] = numbers.ravel()
    return sp.hstack([*blocks, stored], format="csr").sorted_indices()
