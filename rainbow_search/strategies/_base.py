"""The interface behind every strategy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rainbow_search._input.sample import Sample

# From this many rows on, one row's own target barely moves its level.
SETTLED_ROWS = 100
_SETTLED_EVENTS = 10


class Precision(NamedTuple):
    """Levels with fewer than ``settled_rows`` rows are cross-fitted, and rounded to multiples of ``step``."""

    settled_rows: float
    step: float = 0.0


def surely_settled_rows(sample: Sample) -> float:
    """Where events are rare, a single one decides a level of a hundred rows, so more are needed."""

    def compute() -> float:
        events = 1 - np.bincount(sample.y).max() / len(sample.y)
        return max(SETTLED_ROWS, _SETTLED_EVENTS / max(events, 1e-9))

    return SETTLED_ROWS if sample.task == "regression" else sample.cached("settled rows", compute)


class Strategy:
    """A way to order levels. Subclass it, set ``name`` and implement ``scores``.

    Attributes
    ----------
    name : str
        Shown in ``results_`` and the report.
    uses_target : bool
        Set it to False if ``scores`` never reads ``sample.y``; the order is then not cross-fitted.
    """

    name = "custom"
    uses_target = True

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        """Give each level of a column a number to sort by.

        It is called again for every fold, so keep one scale across folds: a mean, not a rank. The
        score of a level that has no row in ``sample`` is ignored; all others must be finite.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement scores(sample, column).")

    def recipes(self, sample: Sample) -> Sequence[Strategy]:
        """The candidates to score. Override it to offer several settings."""
        return [self]

    @property
    def _label(self) -> str:
        """The name, and what tells this recipe from its siblings."""
        return self.name

    def _rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        """The candidates to score when other strategies compete, so that it need not be applied as asked."""
        return self.recipes(sample)

    def _further_recipes(self, sample: Sample) -> Sequence[Strategy]:
        """Candidates for a column's second and later orders."""
        return self.recipes(sample)

    def _repeats(self, first: Strategy) -> bool:
        """Whether, as a further order, it would say what the first one does."""
        return self._label == first._label

    def _precision(self, sample: Sample, column: int) -> Precision:
        return Precision(surely_settled_rows(sample))

    def _neutral(self, scores: np.ndarray, counts: np.ndarray) -> float:
        """The score of an unseen level, from those of the seen ones."""
        return float(np.average(scores, weights=counts))


class Arena(Protocol):
    """Where a tuner runs its trials: a split of rows that leaves out those that will judge its result."""

    sample: Sample
    incumbent: dict[int, Strategy] | None  # the best recipes so far, by column; None on a cold start
    columns: Sequence[int]  # those to tune
    n_trials: int
    seed: int

    def losses(self, trials: Sequence[dict[int, Strategy]]) -> list[float]:
        """Score trials, each a recipe per column. Fewer losses come back if time runs out."""

    def fingerprint(self) -> str:
        """Equal only for arenas in which a trial has the same loss."""


class Tuner(Strategy):
    """A strategy that picks its recipes by their scores."""

    n_trials: int | None

    def recipes(self, sample: Sample) -> Sequence[Strategy]:
        return []

    def _tune(self, arena: Arena) -> dict[int, Strategy]:
        """The best trial's recipes. The search decides whether they replace the incumbent."""
        raise NotImplementedError


def checked_scores(recipe: Strategy, sample: Sample, column: int) -> np.ndarray:
    """A recipe's scores, with the neutral one for levels without rows, and once more at the end."""
    counts = sample.counts(column)
    scores = np.asarray(recipe.scores(sample, column), dtype=float)
    where = f"Strategy {recipe.name!r}, for column {sample.name(column)!r},"
    if scores.shape != counts.shape:
        raise ValueError(f"{where} gave scores of shape {scores.shape}. Return one per level: {len(counts)}.")
    seen = counts > 0
    if bad := np.count_nonzero(~(np.abs(scores[seen]) < 1e38)):
        raise ValueError(f"{where} gave {bad} levels a score that is not finite. Return a number for each.")
    neutral = recipe._neutral(scores[seen], counts[seen]) if seen.any() else 0.0
    return np.append(np.where(seen, scores, neutral), neutral)
