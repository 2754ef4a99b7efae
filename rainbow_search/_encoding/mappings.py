"""The four ways in which level codes become output columns.

``sources`` holds the indexes of the categorical columns that a mapping reads. Arrays indexed by
code have one entry more than there are levels: the last is for an unseen level.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class OrderMap:
    """One column: each level's position."""

    sources: tuple[int]
    positions: np.ndarray
    width = 1

    def order(self) -> np.ndarray:
        """Level codes by rising position."""
        return np.argsort(self.positions[:-1], kind="stable")

    def write(self, codes: Sequence[np.ndarray], out: np.ndarray) -> None:
        self.write_positions(self.positions.take(codes[self.sources[0]]), out)

    def write_positions(self, positions: np.ndarray, out: np.ndarray) -> None:
        out[:, 0] = positions


@dataclass(frozen=True, eq=False)
class RankHotMap(OrderMap):
    """A column per threshold: 1 where the level's position is at least that."""

    thresholds: np.ndarray

    @property
    def width(self) -> int:  # type: ignore[override]
        return len(self.thresholds)

    def write_positions(self, positions: np.ndarray, out: np.ndarray) -> None:
        np.greater_equal(positions, self.thresholds[:, None], out=out.T)

    def first_levels(self) -> np.ndarray:
        """The code of the lowest level that reaches each threshold."""
        order = self.order()
        return order[np.searchsorted(self.positions[order], self.thresholds)]


@dataclass(frozen=True, eq=False)
class OneHotMap:
    """A column per level in ``codes``. Any other level is all zeros."""

    sources: tuple[int]
    codes: np.ndarray

    @property
    def width(self) -> int:
        return len(self.codes)

    def order(self) -> np.ndarray:
        return self.codes

    def write(self, codes: Sequence[np.ndarray], out: np.ndarray) -> None:
        np.equal(codes[self.sources[0]], self.codes[:, None], out=out.T)


@dataclass(frozen=True, eq=False)
class PairMap:
    """One column: the position of two columns' joint level.

    A combination that is not among ``keys`` (sorted, from ``joint_keys``) gets the sum of its ``parts``.
    """

    sources: tuple[int, int]
    keys: np.ndarray
    positions: np.ndarray
    parts: tuple[np.ndarray, np.ndarray]
    width = 1

    def combinations(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The left codes, right codes and positions, by rising position."""
        order = np.argsort(self.positions, kind="stable")
        left, right = np.divmod(self.keys[order], len(self.parts[1]))
        return left, right, self.positions[order]

    def write(self, codes: Sequence[np.ndarray], out: np.ndarray) -> None:
        left, right = (codes[source] for source in self.sources)
        keys = joint_keys(left, right, len(self.parts[1]) - 1)
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        fallback = self.parts[0].take(left) + self.parts[1].take(right)
        out[:, 0] = np.where(self.keys[place] == keys, self.positions[place], fallback)


Mapping = OrderMap | OneHotMap | PairMap


def joint_keys(left: np.ndarray, right: np.ndarray, n_right_levels: int) -> np.ndarray:
    return left.astype(np.int64) * (n_right_levels + 1) + right


def blocks(mappings: Sequence[Mapping], out: np.ndarray) -> list[np.ndarray]:
    """Each mapping's own columns of ``out``, as views."""
    views, start = [], 0
    for mapping in mappings:
        views.append(out[:, start : start + mapping.width])
        start += mapping.width
    return views


def distinct_positions(scores: np.ndarray, *tie_breaks: np.ndarray) -> np.ndarray:
    """Make scores distinct as float32 by moving ties up, each by the least amount.

    Up, because a tree tests ``x < threshold`` at a value that it saw in training: a level moved up
    a hair stays on the side of its tie.
    """
    order = np.lexsort((*reversed(tie_breaks), scores))
    steps = np.arange(len(scores))
    # The floor keeps ties at zero out of the subnormal floats, which some engines flush.
    floor = steps * (np.abs(scores).max() or 1.0) * 2.0**-40
    rising = (np.maximum.accumulate(scores[order] - floor) + floor).astype(np.float32)
    bits = rising.view(np.int32).astype(np.int64)
    ranks = np.maximum.accumulate(np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) - steps) + steps
    positions = np.empty(len(scores), dtype=np.float32)
    positions[order] = np.where(ranks < 0, -ranks | 0x80000000, ranks).astype(np.uint32).view(np.float32)
    return positions
