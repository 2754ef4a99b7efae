"""One cross-validation fold: turns a plan into matrices, and has the judge predict the held-out rows."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.mappings import Mapping, blocks, one_hot_mapping
from rainbow_search._input.sample import Dataset
from rainbow_search._scoring.folds import Split
from rainbow_search._scoring.judges import Judge, Rows
from rainbow_search._scoring.learner import Learner
from rainbow_search._scoring.plans import OneHot, Plan

_MOST_DENSE_LEVELS = 256
_MOST_DENSE_COLUMNS = 2_000


class Outcome(NamedTuple):
    predictions: np.ndarray
    splits: int | None
    width: int
    seconds: float  # the judge's, without the encoding


class Fold:
    def __init__(
        self, dataset: Dataset, split: Split, blocks: np.ndarray, judge: Judge, cross_fit: bool, seed: int
    ) -> None:
        self.train, self.test = (dataset.take(rows) for rows in split)
        self.blocks = blocks[split[1]]
        self.learner = Learner(self.train, cross_fit, seed)
        self._judge = judge
        self.is_sparse = judge.takes_sparse(any(np.isnan(column).any() for column in dataset.numbers))
        self.dense_cap = max(min(_MOST_DENSE_LEVELS, _MOST_DENSE_COLUMNS // len(dataset.levels)), 8)

    def __sizeof__(self) -> int:
        """Dask sends an argument to its workers just once if it knows it to be large."""
        return (len(self.train) + len(self.test)) * 4 * (len(self.train.codes) + len(self.train.numbers) + 2)

    def constant(self) -> Outcome:
        """What a model without any column would predict."""
        target, weights = self.train.target, self.train.weights
        if target.task == "regression":
            return Outcome(np.full(len(self.test), np.average(target.values, weights=weights)), 0, 0, 0.0)
        shares = np.bincount(target.values, weights, len(target.classes)) + 0.5
        return Outcome(np.tile(shares / shares.sum(), (len(self.test), 1)), 0, 0, 0.0)

    def run(self, plan: Plan) -> Outcome:
        train, test = self.matrices(plan)
        if train.shape[1] == 0:  # rank-hot of a column with one level in this fold
            return self.constant()
        start = time.perf_counter()
        predictions, splits = self._judge.judge(
            Rows(train, self.train.target, self.train.weights),
            Rows(test, self.test.target, self.test.weights),
            self.blocks % 2 == 0,
        )
        return Outcome(predictions, splits, train.shape[1], time.perf_counter() - start)

    def matrices(self, plan: Plan) -> tuple[Any, Any]:
        """The training matrix, cross-fitted, and the held-out one. The plan's columns come first."""
        mappings = [self.learner.learn(feature).mapping for feature in plan]
        numbers = self._numbers()
        if self.is_sparse and all(isinstance(feature, OneHot) for feature in plan):
            return _sparse(mappings, self.train, numbers[0]), _sparse(mappings, self.test, numbers[1])
        mappings = [self._capped(mapping) for mapping in mappings]
        width = sum(mapping.width for mapping in mappings)
        train, test = (np.empty((len(side), width + side.shape[1]), np.float32, order="F") for side in numbers)
        train[:, width:], test[:, width:] = numbers
        for feature, mapping, seen, new in zip(
            plan, mappings, blocks(mappings, train), blocks(mappings, test), strict=True
        ):
            if isinstance(feature, OneHot):
                mapping.write(Cells(self.train.codes), seen)
            else:
                self.learner.write_training(feature, seen)
            mapping.write(Cells(self.test.codes), new)
        return train, test

    def _capped(self, mapping: Mapping) -> Mapping:
        if mapping.form != "one_hot" or mapping.width <= self.dense_cap:
            return mapping
        commonest = np.argsort(-self.learner.whole.counts(mapping.columns[0]), kind="stable")
        return one_hot_mapping(mapping.columns[0], np.sort(commonest[: self.dense_cap]), len(commonest))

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


def _sparse(mappings: list[Mapping], rows: Dataset, numbers: np.ndarray) -> sp.csr_matrix:
    """Indicators, then numbers. Zeros among the numbers are stored, since XGBoost reads an absent cell as missing."""
    places, start = [], 0
    for mapping in mappings:
        column = mapping.columns[0]
        place = np.full(len(rows.levels[column]), -1, dtype=np.int32)
        place[mapping.order()] = start + np.arange(mapping.width)
        places.append(place[rows.codes[column]])
        start += mapping.width
    number_places = np.where(np.isnan(numbers), -1, start + np.arange(numbers.shape[1])).astype(np.int32)
    indices = np.column_stack([*places, number_places])
    data = np.column_stack([np.ones((len(rows), len(places)), np.float32), numbers.astype(np.float32)])
    stored = indices >= 0
    pointers = np.append(0, np.cumsum(stored.sum(axis=1))).astype(np.int32)
    return sp.csr_matrix((data[stored], indices[stored], pointers), shape=(len(rows), start + numbers.shape[1]))
