"""Shrunk level effects: the arithmetic that the target-based strategies share.

An *outcome* has a row per target dimension (one, or one per class) and a column per sample row.
Effects have the same rows, and a column per level.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import SETTLED_ROWS, Precision, Strategy, surely_settled_rows

_MOST_DIMENSIONS = 16
_TRUSTED_ROWS = 5
_STRONGEST_PRIOR = 1000.0  # in rows; finite, so that shrinkage never erases an order


class Effects(NamedTuple):
    values: np.ndarray
    prior_rows: float  # a level with this many rows is shrunk halfway
    noise: float  # the outcome's standard deviation within a level


def outcome(sample: Sample) -> np.ndarray:
    """The centred target, as a new array."""
    dataset, y = sample._dataset, sample.y
    if sample.task == "regression":
        values = y[None] / target_unit(sample)
    elif sample.task == "binary":
        values = y[None].astype(float)
    else:
        slots = dataset.memo.get(
            "class slots", lambda: _class_slots(dataset.target.values, len(dataset.target.classes))
        )
        values = (slots[y] == np.arange(slots.max() + 1)[:, None]).astype(float)
    values -= np.average(values, axis=1, weights=sample.weights)[:, None]
    return values


def target_unit(sample: Sample) -> float:
    """What one unit of outcome is in the target. It keeps positions near 1, whatever is being predicted."""
    if sample.task != "regression":
        return 1.0
    values = sample._dataset.target.values
    return sample._dataset.memo.get("unit", lambda: power_of_two(np.abs(values - values.mean()).mean()))


def _class_slots(y: np.ndarray, n_classes: int) -> np.ndarray:
    """With many classes, several share a dimension, which bounds time and memory."""
    if n_classes <= _MOST_DIMENSIONS:
        return np.arange(n_classes)
    return np.argsort(np.argsort(-np.bincount(y, minlength=n_classes), kind="stable")) % _MOST_DIMENSIONS


def power_of_two(value: float) -> float:
    """The nearest one. Scales are rounded so that no single row can move them."""
    return float(2.0 ** np.round(np.log2(value))) if value > 0 else 1.0


class Grouping:
    """Rows grouped by level, ready to average any outcome."""

    def __init__(self, codes: np.ndarray, size: int, weights: np.ndarray | None) -> None:
        self.codes, self._weights = codes, weights
        self.mass = np.bincount(codes, weights, size).astype(float)
        self._divisor = np.where(self.mass > 0, self.mass, 1.0)
        squares = self.mass if weights is None else np.bincount(codes, weights**2, size)
        # How many unweighted rows would give a mean as precise.
        self.rows = self.mass**2 / np.where(squares > 0, squares, 1.0)
        total = max(self.mass.sum(), 1e-300)
        levels = (squares / self._divisor).sum()
        self._within_dof = total - levels
        self._between_dof = levels - squares.sum() / total
        self._signal_dof = total - (self.mass**2).sum() / total
        self._total = total

    def means(self, values: np.ndarray, codes: np.ndarray | None = None) -> np.ndarray:
        codes = self.codes if codes is None else codes
        weighted = values if self._weights is None else values * self._weights
        return np.array([np.bincount(codes, row, len(self.mass)) for row in weighted]) / self._divisor

    def sum_of_squares(self, values: np.ndarray) -> float:
        if self._weights is None:
            return float(np.einsum("ij,ij->", values, values))
        return float(np.einsum("ij,ij,j->", values, values, self._weights))

    def shrink(self, means: np.ndarray, sum_of_squares: float) -> Effects:
        """Empirical Bayes, with the variances between and within levels estimated by moments."""
        explained = float((means**2 * self.mass).sum())
        between = explained - float(((means * self.mass).sum(axis=1) ** 2).sum()) / self._total
        within, prior_rows = sum_of_squares / self._total, _STRONGEST_PRIOR
        if self._within_dof > 1e-6 * self._total and self._signal_dof > 0:
            within = max((sum_of_squares - explained) / self._within_dof, 1e-9 * within, 1e-300)
            signal = (between - self._between_dof * within) / self._signal_dof
            prior_rows = within / max(signal, within / _STRONGEST_PRIOR)
        values = (means * (self.rows / (self.rows + prior_rows))).astype(np.float32)  # every fold keeps its own
        return Effects(values, prior_rows, np.sqrt(within / len(means)))

    def effects(self, values: np.ndarray) -> Effects:
        return self.shrink(self.means(values), self.sum_of_squares(values))


def trust_settings(sample: Sample) -> list[bool]:
    """Trusting first, if any level is of a size at which it makes a difference."""
    counts = np.concatenate([sample.counts(column) for column in range(sample.n_columns)])
    return [True, False] if np.any((counts >= _TRUSTED_ROWS) & (counts < SETTLED_ROWS)) else [False]


def principal_axes(profiles: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """As rows, the strongest first, each with a fixed sign."""
    axes = np.linalg.eigh((profiles * mass) @ profiles.T)[1].T[::-1]
    leading = np.abs(axes).round(9).argmax(axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), leading])[:, None]


@dataclass(frozen=True)
class EffectStrategy(Strategy):
    """Orders levels by a shrunk effect on the target.

    ``_axis`` picks a principal axis of the class profiles. ``_trusting`` stops cross-fitting a
    level as soon as its effect is mostly signal, so that a tree can tell it from its neighbours.
    """

    _axis: int = 0
    _trusting: bool = False

    def _effects(self, sample: Sample, column: int) -> Effects:
        raise NotImplementedError

    def _outcome(self, sample: Sample, column: int) -> np.ndarray:
        """What the effects are level means of."""
        return sample.cached("outcome", lambda: outcome(sample))

    def _direction(self, sample: Sample, column: int) -> np.ndarray:
        """Cross-fitting folds take the axis of the sample they split, or their scales would differ."""
        if sample.task != "multiclass":
            return np.ones(1)
        whole = sample._whole or sample
        axes = whole.cached(
            ("axes", self.name, column),
            lambda: principal_axes(self._effects(whole, column).values, whole.counts(column)),
        )
        return axes[self._axis]

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return self._direction(sample, column) @ self._effects(sample, column).values

    def _precision(self, sample: Sample, column: int) -> Precision:
        effects = self._effects(sample, column)
        least = _TRUSTED_ROWS if self._trusting else SETTLED_ROWS
        settled = float(np.clip(3 * effects.prior_rows, least, surely_settled_rows(sample)))
        # A rare level's effect is known to no better than this; finer detail only invites overfitting.
        return Precision(settled, power_of_two(0.15 * effects.noise) if effects.noise > 1e-12 else 0.0)

    def _repeats(self, first: Strategy) -> bool:
        return self.name == first.name and self._axis == 0

    def _neutral(self, scores: np.ndarray, counts: np.ndarray) -> float:
        return 0.0

    @property
    def _label(self) -> str:
        notes = [f"axis {self._axis + 1}"] * (self._axis > 0) + ["less cross-fitting"] * self._trusting
        return f"{self.name} ({', '.join(notes)})" if notes else self.name
