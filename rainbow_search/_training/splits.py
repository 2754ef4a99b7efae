"""Splitting rows: by the user's splitter, or at random with groups kept whole."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import _safe_indexing

from rainbow_search._training.sample import Dataset, hashed

Split = tuple[np.ndarray, np.ndarray]


def user_splits(cv: Any, X: Any, dataset: Dataset, n_rows: int, kept: np.ndarray | None) -> list[Split] | None:
    """A splitter's folds as rows of the dataset, which holds only the ``kept`` rows. None for a number of folds."""
    if cv is None or isinstance(cv, numbers.Integral):
        return None
    y = dataset.y
    if isinstance(X, Mapping):  # a splitter would take its columns for rows
        X = np.empty((n_rows, 0))
    if kept is None or isinstance(cv, PredefinedSplit) or not hasattr(cv, "split"):
        splits = cv.split(X, y if kept is None else None, dataset.groups) if hasattr(cv, "split") else cv
        splits = _checked(splits, n_rows)
        if kept is not None:
            place = np.full(n_rows, -1)
            place[kept] = np.arange(len(kept))
            splits = [(place[a][place[a] >= 0], place[b][place[b] >= 0]) for a, b in splits]
    else:
        splits = _checked(cv.split(_safe_indexing(X, kept), y, dataset.groups), len(kept))
    if not splits or any(len(train) == 0 or len(test) == 0 for train, test in splits):
        raise ValueError(
            "cv gave no folds, or a fold without rows. Pass a splitter, or a list and not a spent generator."
        )
    return splits


def _checked(splits: Iterable[Any], n_rows: int) -> list[Split]:
    rows, checked = np.arange(n_rows), []
    for train, test in splits:
        try:
            checked.append((rows[np.asarray(train)], rows[np.asarray(test)]))
        except IndexError as error:
            raise ValueError(f"cv's folds must be positions among the {n_rows:,} rows ({error}).") from error
        if as_mask(checked[-1][0], n_rows)[checked[-1][1]].any():
            raise ValueError("cv gave a fold that tests on rows it trains on. Pass disjoint rows.")
    return checked


def as_mask(rows: np.ndarray, n_rows: int) -> np.ndarray:
    mask = np.zeros(n_rows, dtype=bool)
    mask[rows] = True
    return mask


def with_time(dataset: Dataset, splits: list[Split] | None) -> Dataset:
    """Mark the dataset as time-ordered if the folds only ever look forward."""
    if splits is None:
        return dataset
    n_rows = len(dataset)
    if all(train.max() < test.min() for train, test in splits):
        return replace(dataset, time=np.arange(n_rows))
    trains = sorted((train for train, _ in splits), key=len)
    if len(trains) > 1 and all(len(a) < len(b) and as_mask(b, n_rows)[a].all() for a, b in pairwise(trains)):
        # Growing training sets on unsorted rows: all we know of a row's time is when it joins them.
        return replace(dataset, time=sum(~as_mask(train, n_rows) for train in trains) + np.zeros(n_rows, int))
    return dataset


def _deal_groups(groups: np.ndarray, n_parts: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's part. Groups are dealt back and forth from the largest, which evens out the parts."""
    sizes = np.bincount(groups)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    lap, seat = np.divmod(np.arange(len(sizes)), n_parts)
    part = np.empty(len(sizes), dtype=np.min_scalar_type(n_parts))
    part[order] = np.where(lap % 2, n_parts - 1 - seat, seat)
    return part[groups]


def deal_rows(dataset: Dataset, n_parts: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's part, at random, with groups kept whole."""
    if dataset.groups is not None:
        return _deal_groups(dataset.groups, n_parts, rng)
    return rng.permutation(np.resize(np.arange(n_parts, dtype=np.min_scalar_type(n_parts)), len(dataset)))


def row_hashes(dataset: Dataset) -> np.ndarray:
    arrays = [*dataset.codes, *dataset.numbers, *np.atleast_2d(dataset.y.T), dataset.weights, dataset.groups]
    return hashed(array for array in arrays if array is not None)


def with_copies_together(splits: list[Split], copies: np.ndarray) -> list[Split]:
    """Each row goes to the side that its first copy is on."""
    firsts = np.unique(copies, return_index=True)[1][copies]
    sides = [[np.flatnonzero(as_mask(side, len(copies))[firsts]) for side in split] for split in splits]
    return [(train, test) for train, test in sides if len(train) and len(test)] or splits
