"""Ridge regression on the levels of many terms at once, with a penalty per term that the data choose."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from rainbow_search._tuning import RIDGE_STEPS, RIDGE_TUNINGS

_PROBES = 3


class Term(NamedTuple):
    """Each row's cell among ``size``. ``pieces`` lets alike cells share an effect.

    A row with a list is in the cell of each of its items, so there ``cells`` is a sparse matrix.
    """

    cells: Any
    size: int
    pieces: sp.csr_matrix | None = None


def indicators(cells: Any, size: int) -> sp.csr_matrix:
    if sp.issparse(cells):
        return cells
    return sp.csr_matrix((np.ones(len(cells), np.float32), cells, np.arange(len(cells) + 1)), (len(cells), size))


class Ridge:
    """Effects stand in one array: the cells of all terms, then their pieces. Penalties stand in the same order."""

    def __init__(self, terms: Sequence[Term]) -> None:
        sizes = [term.size for term in terms]
        self._rows = sp.hstack([indicators(term.cells, term.size) for term in terms], format="csr")
        # Items occur together, so their effects take longer to settle.
        self._steps = RIDGE_STEPS * (2 if any(sp.issparse(term.cells) for term in terms) else 1)
        pieces = [sp.csr_matrix((t.size, 0), dtype=np.float32) if t.pieces is None else t.pieces for t in terms]
        self._pieces = sp.block_diag(pieces, format="csr", dtype=np.float32)
        self._sizes = sizes + [each.shape[1] for each in pieces]
        self._term = np.repeat(np.arange(len(self._sizes)), self._sizes)

    def by_term(self, effects: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each term's effects of cells, and of pieces."""
        parts = np.split(effects, np.cumsum(self._sizes)[:-1])
        return list(zip(parts, parts[len(parts) // 2 :], strict=False))

    def predict(self, effects: np.ndarray) -> np.ndarray:
        n_cells = self._rows.shape[1]
        return self._rows @ (effects[:n_cells] + self._pieces @ effects[n_cells:])

    def _sums(self, values: np.ndarray) -> np.ndarray:
        by_cell = self._rows.T @ values
        return np.concatenate([by_cell, self._pieces.T @ by_cell])

    def solve(self, targets: np.ndarray, weights: np.ndarray, by_term: np.ndarray) -> np.ndarray:
        """By conjugate gradients, for each column of ``targets``. A row of weight 0 is left out."""
        penalties, weights = by_term.astype(np.float32)[self._term, None], weights.astype(np.float32)[:, None]
        # Unlike Jacobi's scale, this hands a shared effect to the less penalised term first, in half the steps.
        scale = 1 / (penalties + self._sums(weights) * np.sqrt(penalties) / 10)
        residual = self._sums(weights * targets.astype(np.float32))
        effects, direction = np.zeros_like(residual), residual * scale
        size = np.einsum("ij,ij->j", residual, direction)
        for _ in range(self._steps):
            image = self._sums(weights * self.predict(direction)) + penalties * direction
            step = size / (np.einsum("ij,ij->j", direction, image) + 1e-20)
            effects += step * direction
            residual -= step * image
            scaled = residual * scale
            size, previous = np.einsum("ij,ij->j", residual, scaled), size
            direction = scaled + direction * (size / (previous + 1e-20))
        return effects

    def tune(self, targets: np.ndarray, weights: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, float]:
        """From a first guess: each penalty as the noise over its term's variance, and the noise's deviation.

        The variance is the sum of squared effects over their degrees of freedom, which fitting random signs measures.
        """
        n_rows, width, n_terms = *targets.shape, len(self._sizes)
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (n_rows, _PROBES)) / np.sqrt(weights)[:, None]
        mass, probed = self._sums(weights[:, None])[:, 0], self._sums(weights[:, None] * probes)
        for _ in range(RIDGE_TUNINGS):
            effects, echoes = np.hsplit(self.solve(np.hstack([targets, probes]), weights, penalties), [width])
            most = np.bincount(self._term, mass / (mass + penalties[self._term]), n_terms)
            freedom = np.clip(np.bincount(self._term, (echoes * probed).mean(axis=1), n_terms), 0.05 * most, most)
            squares = weights @ ((targets - self.predict(effects)) ** 2).mean(axis=1)
            noise = squares / max(n_rows - freedom.sum(), 0.05 * n_rows)
            wanted = noise * freedom / (np.bincount(self._term, (effects**2).mean(axis=1), n_terms) + 1e-12)
            # The plain update creeps toward its goal, so it is made to overshoot.
            penalties = np.clip(wanted * np.clip(wanted / penalties, 0.5, 2) ** 0.7, 0.1, 1e4)
        return 2.0 ** np.round(np.log2(penalties)), float(np.sqrt(noise))  # rounded, so that no one row moves them
