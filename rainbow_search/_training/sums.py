"""Sums by level, and the shrunk effects that follow from them. NumPy makes them from rows, and an engine by GROUP BY.

Values have a row per dimension of the working target, and a column per row of the table or per level.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rainbow_search._tuning import STRONGEST_PRIOR


class Effects(NamedTuple):
    values: np.ndarray
    prior_rows: float  # a level with this many rows is shrunk halfway
    noise: float  # the working target's standard deviation within a level


class Sizes:
    """How much each level weighs, from the sums of its rows' weights and of their squares.

    Where weights are exposures, a row of twice the weight is twice as precise: pass the ``mass`` twice, and ``n_rows``.
    """

    def __init__(self, mass: np.ndarray, squares: np.ndarray, n_rows: int | None = None) -> None:
        self.mass, self.divisor = mass, np.where(mass > 0, mass, 1.0)
        self.rows = mass**2 / np.where(squares > 0, squares, 1.0)  # so many unweighted rows would be as precise
        self.total = max(mass.sum(), 1e-300)
        levels = (squares / self.divisor).sum()
        self.within_dof = (n_rows or self.total) - levels
        self.between_dof = levels - squares.sum() / self.total
        self.signal_dof = self.total - (mass**2).sum() / self.total


class Sums(NamedTuple):
    """Each level's weighted mean of some values, and their weighted sum of squares over all levels."""

    sizes: Sizes
    means: np.ndarray
    squares: float

    def moved_to(self, means: np.ndarray) -> Sums:
        """As if each level's values had been shifted to have these means."""
        added = float(((means**2 - self.means**2) * self.sizes.mass).sum())
        return Sums(self.sizes, means, max(self.squares + added, 0.0))

    def shrunk(self) -> Effects:
        """Empirical Bayes, with the variances between and within levels estimated by moments."""
        sizes, means, squares = self
        explained = float((means**2 * sizes.mass).sum())
        between = explained - float(((means * sizes.mass).sum(axis=1) ** 2).sum()) / sizes.total
        within, prior_rows = squares / sizes.total, STRONGEST_PRIOR
        if sizes.within_dof > 1e-6 * sizes.total and sizes.signal_dof > 0:
            within = max((squares - explained) / sizes.within_dof, 1e-9 * within, 1e-300)
            signal = (between - sizes.between_dof * within) / sizes.signal_dof
            prior_rows = within / max(signal, within / STRONGEST_PRIOR)
        values = means * (sizes.rows / (sizes.rows + prior_rows))
        return Effects(values.astype(np.float32), prior_rows, np.sqrt(within / len(means)))  # every fold keeps its own


class Grouping(Sizes):
    """Rows in memory, grouped by level and ready to sum any values."""

    def __init__(self, codes: np.ndarray, size: int, weights: np.ndarray | None, are_exposures: bool = False) -> None:
        self.codes, self._weights = codes, weights
        mass = np.bincount(codes, weights, size).astype(float)
        squares = mass if weights is None or are_exposures else np.bincount(codes, weights**2, size)
        super().__init__(mass, squares, len(codes) if are_exposures else None)

    def means(self, values: np.ndarray, codes: np.ndarray | None = None) -> np.ndarray:
        """A caller that has the ``codes`` as ``intp`` saves a conversion by passing them."""
        codes = self.codes if codes is None else codes
        weighted = values if self._weights is None else values * self._weights
        return np.array([np.bincount(codes, row, len(self.mass)) for row in weighted]) / self.divisor

    def sum_of_squares(self, values: np.ndarray) -> float:
        if self._weights is None:
            return float(np.einsum("ij,ij->", values, values))
        return float(np.einsum("ij,ij,j->", values, values, self._weights))

    def sums(self, values: np.ndarray, codes: np.ndarray | None = None) -> Sums:
        return Sums(self, self.means(values, codes), self.sum_of_squares(values))

    def effects(self, values: np.ndarray) -> Effects:
        return self.sums(values).shrunk()

    def explained(self, values: np.ndarray) -> float:
        """The sum of squares that the shrunk effects account for."""
        return float((self.effects(values).values ** 2 * self.mass).sum())
