"""What a filter learns from: rows, or sums of rows that have the same levels and periods."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

Columns = tuple[int, ...]  # one categorical column, a pair of them, or none for the overall level
KEY_BASE = 2**31  # a pair's key has the codes as its digits, so it stays the same as columns gain levels
_KEPT = ("period", "known_from", "weights", "y", "counts")  # of the open periods' entries


@dataclass(frozen=True, eq=False)
class Entries:
    """A sum of rows has their total weight and their mean target, or one class. Weight 0 teaches nothing."""

    codes: Mapping[int, np.ndarray]
    period: np.ndarray
    known_from: np.ndarray
    weights: np.ndarray
    y: np.ndarray  # as a dataset has it
    counts: Any = None  # of each entry's rows that have a target
    times: Any = None  # of the latest of those

    def keys(self, columns: Columns) -> np.ndarray:
        return keys_of([self.codes[column] for column in columns], len(self.period))

    @cached_property
    def turns(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """In time order: the entries that are served now, and those whose targets come in next."""
        steps = np.unique(self.known_from[self.weights > 0])
        served_in = np.searchsorted(steps, self.period, side="right")
        learnt_in = np.where(self.weights > 0, np.searchsorted(steps, self.known_from), len(steps) + 1)
        return list(zip(_by_turn(served_in, len(steps) + 1), _by_turn(learnt_in, len(steps) + 1), strict=True))

    def take(self, rows: np.ndarray) -> Entries:
        codes = {column: codes[rows] for column, codes in self.codes.items()}
        return Entries(codes, *(getattr(self, name)[rows] for name in _KEPT))

    def followed_by(self, other: Entries) -> Entries:
        codes = {column: np.concatenate([codes, other.codes[column]]) for column, codes in self.codes.items()}
        return Entries(codes, *(np.concatenate([getattr(self, name), getattr(other, name)]) for name in _KEPT))

    def teaching(self, rows: Any) -> Entries:
        """The other entries are only served."""
        return replace(self, weights=self.weights * rows, counts=self.counts * rows)

    def summed(self, columns: Columns) -> Entries:
        """The fewest entries that teach a filter of these columns the same. ``y`` has classes, or else columns."""
        rows = replace(self, codes={column: self.codes[column] for column in columns}).take(self.weights > 0)
        has_classes = rows.y.ndim == 1
        by = np.array([*([rows.y] if has_classes else []), *rows.codes.values(), rows.known_from, rows.period])
        order = np.lexsort(by)
        is_first = np.diff(by[:, order], prepend=by[:, order[:1]] - 1).any(axis=0)
        rows, starts = rows.take(order), np.flatnonzero(is_first)
        weights, counts = np.add.reduceat(rows.weights, starts), np.add.reduceat(rows.counts, starts)
        sums = replace(rows.take(starts), weights=weights, counts=counts)
        if has_classes:
            return sums
        return replace(sums, y=np.add.reduceat(rows.y * rows.weights[:, None], starts) / weights[:, None])

    def without_levels(self, column: int, is_kept: np.ndarray) -> Entries:
        if column not in self.codes:
            return self
        rows = self.take(is_kept[self.codes[column]])
        return replace(rows, codes={**rows.codes, column: (np.cumsum(is_kept) - 1)[rows.codes[column]]})

    def describe(self) -> dict[str, Any]:
        head = {"columns": list(map(int, self.codes)), "codes": [codes.tolist() for codes in self.codes.values()]}
        return head | {name: getattr(self, name).T.tolist() for name in _KEPT}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Entries:
        codes = dict(zip(stored["columns"], np.array(stored["codes"], np.int64), strict=True))
        period, known_from, counts = np.array([stored[name] for name in ("period", "known_from", "counts")], np.int64)
        y = np.array(stored["y"], float).T
        return cls(
            codes, period, known_from, np.array(stored["weights"], float), y if y.ndim > 1 else y.astype(int), counts
        )


def keys_of(codes: Iterable[Any], size: int) -> np.ndarray:
    keys = np.zeros(size, dtype=np.int64)
    for digits in codes:
        keys = keys * KEY_BASE + np.asarray(digits, dtype=np.int64)
    return keys


def _by_turn(turns: np.ndarray, n_turns: int) -> list[np.ndarray]:
    order = np.argsort(turns, kind="stable")
    return np.split(order, np.searchsorted(turns[order], np.arange(1, n_turns + 1)))[:n_turns]
