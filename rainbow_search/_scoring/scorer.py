"""Cross-validated scores of plans, on folds that are drawn once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from rainbow_search._input.sample import Dataset
from rainbow_search._scoring.budget import Budget
from rainbow_search._scoring.fold import Fold, Outcome
from rainbow_search._scoring.folds import Split, deal_rows
from rainbow_search._scoring.judges import Judge
from rainbow_search._scoring.metrics import HeldOut, Metric
from rainbow_search._scoring.plans import OneHot, Plan

CONSTANT: Plan = ()  # scored as the training fold's mean, or its class shares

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


class Scorer:
    """Trains the judge on plans, each at most once per fold, and compares them on the same rows.

    Uncertainty comes from one set of bootstrap draws that all plans share, so differences are
    paired. Rows, or whole groups, are dealt into blocks, and the draws resample the blocks.
    """

    def __init__(self, dataset: Dataset, splits: Sequence[Split], rules: Rules) -> None:
        self.dataset, self.splits, self.rules = dataset, splits, rules
        rng = np.random.default_rng([rules.seed, 3])
        blocks = deal_rows(dataset, _BLOCKS, rng)
        self.n_blocks = int(blocks.max()) + 1
        self._draws = np.ones((1 + _REPLICATES, self.n_blocks))
        self._draws[1:] = rng.multinomial(self.n_blocks, np.full(self.n_blocks, 1 / self.n_blocks), _REPLICATES)
        self.folds = [Fold(dataset, split, blocks, rules.judge, rules.cross_fit, rules.seed) for split in splits]
        self.all_folds = tuple(range(len(splits)))
        self.one_hot: Plan = tuple(OneHot(column) for column in range(len(dataset.levels)))
        self.outcomes: dict[Plan, dict[int, Outcome]] = {CONSTANT: dict(enumerate(f.constant() for f in self.folds))}
        self._replicates: dict[tuple[Plan, tuple[int, ...]], np.ndarray] = {}

    def run(self, plans: Sequence[Plan], folds: Sequence[int], required: bool = False) -> list[Plan]:
        """Score plans on folds, and return those that got through before time ran out."""
        wanted = [(p, f) for p in dict.fromkeys(plans) for f in folds if f not in self.outcomes.get(p, ())]

        def tasks() -> Iterator[Any]:
            for plan, fold in wanted:
                if required or self.rules.budget.allows_more():
                    yield delayed(Fold.run)(self.folds[fold], plan)

        if wanted:
            pool = Parallel(
                self.rules.n_jobs, prefer="threads", return_as="generator", batch_size=1, pre_dispatch="n_jobs"
            )
            for outcome, (plan, fold) in zip(pool(tasks()), wanted, strict=False):
                self.outcomes.setdefault(plan, {})[fold] = outcome
                self.rules.budget.count_fit()
        return [plan for plan in dict.fromkeys(plans) if set(folds) <= set(self.scored_folds(plan))]

    @contextmanager
    def one_hot_meanwhile(self) -> Iterator[None]:
        """Score one-hot on every fold by the end of the block.

        Its fits are by far the slowest. Those that can't fill all threads go on beside the block's own.
        """
        backend, _ = get_active_backend(prefer="threads")
        n_threads = backend.effective_n_jobs(self.rules.n_jobs or 1)
        if n_threads == 1 or not getattr(backend, "uses_threads", False) or self.rules.budget.is_limited:
            yield
            self.run([self.one_hot], self.all_folds)
            return
        late = self.all_folds[: len(self.folds) % n_threads]
        self.run([self.one_hot], self.all_folds[len(late) :])
        with ThreadPoolExecutor(n_threads) as pool:
            outcomes = pool.map(lambda fold: self.folds[fold].run(self.one_hot), late)
            yield
            self.outcomes.setdefault(self.one_hot, {}).update(zip(late, outcomes, strict=True))

    def scored_folds(self, *plans: Plan) -> tuple[int, ...]:
        """The folds that all of these plans have been scored on."""
        return tuple(fold for fold in self.all_folds if all(fold in self.outcomes.get(plan, ()) for plan in plans))

    def _held_out(self, plan: Plan, folds: Sequence[int]) -> HeldOut:
        tests = [self.folds[fold].test for fold in folds]
        return HeldOut(
            np.concatenate([test.target.values for test in tests]),
            np.concatenate([self.outcomes[plan][fold].predictions for fold in folds]),
            None if self.dataset.weights is None else np.concatenate([test.weights for test in tests]),
            np.concatenate([self.folds[fold].blocks for fold in folds]),
        )

    def score(self, plan: Plan, folds: Sequence[int], metric: Metric | None = None) -> float:
        """A metric on the folds' pooled predictions."""
        return float((metric or self.rules.metrics[0]).formula(self._held_out(plan, folds), self._draws[:1])[0])

    def replicates(self, plan: Plan, folds: Sequence[int]) -> np.ndarray:
        """The deciding metric, followed by its value under each bootstrap draw."""
        key = plan, tuple(sorted(folds))
        if key not in self._replicates:
            values = self.rules.metrics[0].formula(self._held_out(*key), self._draws)
            # Undefined, as AUC is on rows of one class: such a fold or draw says nothing.
            self._replicates[key] = np.where(np.isfinite(values), values, values[0] if np.isfinite(values[0]) else 0.0)
        return self._replicates[key]

    def difference(self, plan: Plan, other: Plan, folds: Sequence[int]) -> Difference:
        """How much better ``plan`` is than ``other``."""
        gaps = self.replicates(plan, folds) - self.replicates(other, folds)
        return Difference(float(gaps[0]), float(gaps[1:].std()))
