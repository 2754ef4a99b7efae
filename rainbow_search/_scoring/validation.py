"""One cross-validation fold: turns a plan into matrices, and has the judge predict the held-out rows."""

from __future__ import annotations

import time
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.mappings import one_hot_mapping
from rainbow_search._plan.feature import Feature, Features
from rainbow_search._plan.order import OneHot
from rainbow_search._scoring.judges import Judge, Rows
from rainbow_search._training.sample import Dataset, Memo
from rainbow_search._training.splits import Split

_MOST_DENSE_LEVELS = 256
_MOST_DENSE_COLUMNS = 2_000


class Outcome(NamedTuple):
    predictions: np.ndarray
    splits: int | None
    width: int
    seconds: float  # the judge's, without the encoding


class ValidationFold:
    def __init__(
        self, dataset: Dataset, split: Split, blocks: np.ndarray, judge: Judge, cross_fit: bool, seed: int
    ) -> None:
        self.train, self.test = (dataset.take(rows) for rows in split)
        self.blocks = blocks[split[1]]
        self.fitter = CrossFitter(self.train, cross_fit, seed, keeps_folds=True)
        self._columns = Memo()
        self._judge = judge
        self.is_sparse = judge.takes_sparse(any(np.isnan(column).any() for column in dataset.numbers))
        self.dense_cap = max(min(_MOST_DENSE_LEVELS, _MOST_DENSE_COLUMNS // len(dataset.levels)), 8)

    def __sizeof__(self) -> int:
        """Dask sends an argument to its workers just once if it knows it to be large."""
        return (len(self.train) + len(self.test)) * 4 * (len(self.train.codes) + len(self.train.numbers) + 2)

    def constant(self) -> Outcome:
        """What a model without any column would predict."""
        prediction = self.train.objective.constant(self.train.y, self.train.weights)
        return Outcome(np.repeat(prediction[None], len(self.test), axis=0), 0, 0, 0.0)

    def run(self, plan: Features) -> Outcome:
        train, test = self.matrices(plan)
        if train.shape[1] == 0:  # rank-hot of a column with one level in this fold
            return self.constant()
        start = time.perf_counter()
        predictions, splits = self._judge.judge(
            Rows.of(self.train, train), Rows.of(self.test, test), self.blocks % 2 == 0
        )
        return Outcome(predictions, splits, train.shape[1], time.perf_counter() - start)

    def matrices(self, plan: Features) -> tuple[Any, Any]:
        """The training matrix, cross-fitted, and the held-out one. The plan's columns come first."""
        numbers = self._numbers()
        if self.is_sparse and all(isinstance(feature, OneHot) for feature in plan):
            seen = {feature.column: np.flatnonzero(self.fitter.whole.counts(feature.column)) for feature in plan}
            return _sparse(seen, self.train, numbers[0]), _sparse(seen, self.test, numbers[1])
        parts = [self._columns.get(feature, partial(self._encode, feature)) for feature in plan]
        train, test = (np.hstack(side, dtype=np.float32) for side in zip(*parts, numbers, strict=True))
        return train, test

    def _encode(self, feature: Feature) -> tuple[np.ndarray, np.ndarray]:
        mapping = self.fitter.learn(feature).mapping
        if is_capped := isinstance(feature, OneHot) and mapping.width > self.dense_cap:
            counts = self.fitter.whole.counts(feature.column)
            commonest = np.sort(np.argsort(-counts, kind="stable")[: self.dense_cap])
            mapping = one_hot_mapping(feature.column, commonest, len(counts))
        train, test = (np.empty((len(side), mapping.width), np.float32, order="F") for side in (self.train, self.test))
        if is_capped:
            mapping.write(Cells(self.train.codes), train)
        else:
            self.fitter.write_training((feature,), train)
        mapping.write(Cells(self.test.codes), test)
        return train, test

    def _numbers(self) -> list[np.ndarray]:
        sides = [np.array(side.numbers, np.float32).reshape(-1, len(side)).T for side in (self.train, self.test)]
        if self._judge.takes_nan:
            return sides
        known = ~np.isnan(sides[0])
        means = np.where(known, sides[0], 0).sum(axis=0, dtype=float) / known.sum(axis=0).clip(1)
        sides = [np.where(np.isnan(side), means, side) for side in sides]
        if self._judge.standardises:
            spread = sides[0].std(axis=0)
            return [(side - means) / np.where(spread > 0, spread, 1) for side in sides]
        return sides


def _sparse(seen: dict[int, np.ndarray], rows: Dataset, numbers: np.ndarray) -> sp.csr_matrix:
    """Indicators, then numbers. Zeros among the numbers are stored, since XGBoost reads an absent cell as missing."""
    places, start = [], 0
    for column, codes in seen.items():
        place = np.full(len(rows.levels[column]), -1, dtype=np.int32)
        place[codes] = start + np.arange(len(codes))
        places.append(place[rows.codes[column]])
        start += len(codes)
    number_places = np.where(np.isnan(numbers), -1, start + np.arange(numbers.shape[1])).astype(np.int32)
    indices = np.column_stack([*places, number_places])
    data = np.column_stack([np.ones((len(rows), len(places)), np.float32), numbers.astype(np.float32)])
    stored = indices >= 0
    pointers = np.append(0, np.cumsum(stored.sum(axis=1))).astype(np.int32)
    return sp.csr_matrix((data[stored], indices[stored], pointers), shape=(len(rows), start + numbers.shape[1]))
