"""Cross-validated scores of plans, on folds that are drawn once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from rainbow_search._objectives._tails import tamed
from rainbow_search._plan.feature import Features
from rainbow_search._plan.order import OneHot
from rainbow_search._scoring.budget import Budget
from rainbow_search._scoring.judges import Judge
from rainbow_search._scoring.metrics import Metric, Predictions
from rainbow_search._scoring.validation import Outcome, ValidationFold
from rainbow_search._training.folds import Split
from rainbow_search._training.sample import Dataset
from rainbow_search._tuning import FEWEST_SCORED_ROWS, MOST_SCORED_CLASS_CELLS, MOST_SCORED_ROWS

CONSTANT: Features = ()  # scored as the training fold's mean, or its class shares

_BLOCKS = 400
_REPLICATES = 500


@dataclass(frozen=True)
class Rules:
    """What every scorer of one search shares. The first metric decides."""

    judge: Judge
    metrics: Sequence[Metric]
    cross_fit: bool = True
    seed: int = 0
    n_jobs: int | None = None
    budget: Budget = field(default_factory=Budget)


class Difference(NamedTuple):
    mean: float
    error: float  # the standard error


def scored_rows(dataset: Dataset, seed: int) -> Dataset:
    """At most a sample of the rows, in an order and with lots that don't depend on how the user sorted them."""
    most = min(MOST_SCORED_ROWS, MOST_SCORED_CLASS_CELLS // dataset.objective.n_scores)
    most = max(most, FEWEST_SCORED_ROWS)
    rows = np.argsort(dataset.row_hashes())
    if dataset.folds.period is not None:
        rows = rows[np.argsort(dataset.folds.period[rows], kind="stable")]
    if len(rows) > most:
        drawn = np.random.default_rng([seed, 1]).choice(len(rows), most, replace=False)
        rows = rows[np.sort(drawn)]
    scored = dataset.take(rows)
    if dataset.folds.given and not scored.folds.given:
        raise ValueError(f"cv's folds are too small to survive sampling {most:,} rows for scoring. Use larger folds.")
    return replace(scored, folds=scored.folds.redrawn(seed))


class Scorer:
    """Trains the judge on plans, each at most once per fold, and compares them on the same rows.

    Uncertainty comes from one set of bootstrap draws that all plans share, so differences are
    paired. Rows, or whole groups, are dealt into blocks, and the draws resample the blocks.
    """

    def __init__(self, dataset: Dataset, splits: Sequence[Split], rules: Rules) -> None:
        y = tamed(dataset.y, dataset.codes) if dataset.objective.squares_errors else dataset.y
        self.n_tamed = np.count_nonzero(y != dataset.y)
        dataset = replace(dataset, y=y)
        self.dataset, self.splits, self.rules = dataset, splits, rules
        rng = np.random.default_rng([rules.seed, 3])
        blocks = dataset.folds.parts(_BLOCKS)
        self.n_blocks = int(blocks.max()) + 1
        self._draws = np.ones((1 + _REPLICATES, self.n_blocks))
        self._draws[1:] = rng.multinomial(self.n_blocks, np.full(self.n_blocks, 1 / self.n_blocks), _REPLICATES)
        self.folds = [ValidationFold(dataset, split, blocks, rules.judge, rules.cross_fit) for split in splits]
        self.all_folds = tuple(range(len(splits)))
        self.one_hot: Features = tuple(OneHot((column,)) for column in range(len(dataset.levels)))
        self.outcomes: dict[Features, dict[int, Outcome]] = {
            CONSTANT: dict(enumerate(f.constant() for f in self.folds))
        }
        self._replicates: dict[tuple[Features, tuple[int, ...]], np.ndarray] = {}

    def run(self, plans: Sequence[Features], folds: Sequence[int], required: bool = False) -> list[Features]:
        """Score plans on folds, and return those that got through before time ran out."""
        wanted = [(p, f) for p in dict.fromkeys(plans) for f in folds if f not in self.outcomes.get(p, ())]

        def tasks() -> Iterator[Any]:
            for plan, fold in wanted:
                if required or self.rules.budget.allows_more():
                    self.rules.budget.count_fit()
                    yield delayed(ValidationFold.run)(self.folds[fold], plan)

        if wanted:
            pool = Parallel(self.rules.n_jobs, prefer="threads", batch_size=1, pre_dispatch="n_jobs")
            for outcome, (plan, fold) in zip(pool(tasks()), wanted, strict=False):
                if required or not (outcome.is_hurried and plan in self.outcomes):
                    self.outcomes.setdefault(plan, {})[fold] = outcome
        return [plan for plan in dict.fromkeys(plans) if set(folds) <= set(self.scored_folds(plan))]

    def scored_folds(self, *plans: Features) -> tuple[int, ...]:
        """The folds that all of these plans have been scored on."""
        return tuple(fold for fold in self.all_folds if all(fold in self.outcomes.get(plan, ()) for plan in plans))

    def _predictions(self, plan: Features, folds: Sequence[int]) -> Predictions:
        tests = [self.folds[fold].test for fold in folds]
        return Predictions(
            np.concatenate([test.y for test in tests]),
            np.concatenate([self.outcomes[plan][fold].predictions for fold in folds]),
            None if self.dataset.weights is None else np.concatenate([test.weights for test in tests]),
            np.concatenate([self.folds[fold].blocks for fold in folds]),
        )

    def score(self, plan: Features, folds: Sequence[int], metric: Metric | None = None) -> float:
        """A metric on the folds' pooled predictions."""
        return float((metric or self.rules.metrics[0]).formula(self._predictions(plan, folds), self._draws[:1])[0])

    def flat_score(self, plan: Features, folds: Sequence[int]) -> float:
        """The deciding metric if all rows of a fold got their mean prediction."""
        parts = [self.outcomes[plan][fold].predictions for fold in folds]
        flat = np.concatenate([np.broadcast_to(part.mean(axis=0, dtype=float), part.shape) for part in parts])
        rows = self._predictions(plan, folds)._replace(predictions=flat)
        return float(self.rules.metrics[0].formula(rows, self._draws[:1])[0])

    def replicates(self, plan: Features, folds: Sequence[int]) -> np.ndarray:
        """The deciding metric, followed by its value under each bootstrap draw."""
        key = plan, tuple(sorted(folds))
        if key not in self._replicates:
            values = self.rules.metrics[0].formula(self._predictions(*key), self._draws)
            # Undefined, as AUC is on rows of one class: such a fold or draw says nothing.
            self._replicates[key] = np.where(np.isfinite(values), values, values[0] if np.isfinite(values[0]) else 0.0)
        return self._replicates[key]

    def difference(self, plan: Features, other: Features, folds: Sequence[int]) -> Difference:
        """How much better ``plan`` is than ``other``."""
        gaps = self.replicates(plan, folds) - self.replicates(other, folds)
        return Difference(float(gaps[0]), float(gaps[1:].std()))
