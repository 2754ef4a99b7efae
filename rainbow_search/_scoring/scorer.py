"""Cross-validated scores of plans, on folds that are drawn once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from rainbow_search._objectives._tails import tamed
from rainbow_search._plan.feature import Features
from rainbow_search._plan.order import OneHot
from rainbow_search._proposals.proposal import Draft, Proposal, plan_of
from rainbow_search._scoring.budget import Budget
from rainbow_search._scoring.judges import Judge, Outcome
from rainbow_search._scoring.metrics import Metric, Predictions
from rainbow_search._scoring.validation import ValidationFold
from rainbow_search._training.folds import Split
from rainbow_search._training.sample import Dataset, Sample

CONSTANT: Draft = ()  # scored as the training fold's mean, or its class shares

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

    @property
    def in_errors(self) -> float:
        return self.mean / max(self.error, 1e-300)


def fixed(plan: Features, description: str = "", strategy: str | None = None) -> Draft:
    """A draft that is the same plan on any rows."""
    return (Proposal(description, lambda sample, earlier: plan, slot="all", strategy=strategy),)


class Scorer:
    """Trains the judge on plans, each at most once per fold, and compares them on the same rows.

    Uncertainty comes from one set of bootstrap draws that all plans share, so differences are
    paired. Rows, or whole groups, are dealt into blocks, and the draws resample the blocks.
    """

    def __init__(self, dataset: Dataset, splits: Sequence[Split], rules: Rules) -> None:
        y = tamed(dataset.y, dataset.codes) if dataset.objective.squares_errors else dataset.y
        self.n_tamed = np.count_nonzero(y != dataset.y)
        self.stray_rows = np.flatnonzero(np.isin(dataset.y, dataset.strays))
        dataset = replace(dataset, y=y)
        self.dataset, self.sample, self.rules = dataset, Sample(dataset), rules
        rng = np.random.default_rng([rules.seed, 3])
        blocks = dataset.folds.parts(_BLOCKS)
        self.splits, self.blocks = splits, blocks
        self.n_blocks = int(blocks.max()) + 1
        self._draws = np.ones((1 + _REPLICATES, self.n_blocks))
        self._draws[1:] = rng.multinomial(self.n_blocks, np.full(self.n_blocks, 1 / self.n_blocks), _REPLICATES)
        self.folds = [ValidationFold(dataset, split, blocks, rules.judge, rules.cross_fit) for split in splits]
        self.all_folds = tuple(range(len(splits)))
        self.one_hot = fixed(tuple(OneHot((column,)) for column in range(len(dataset.levels))), "one-hot", "one_hot")
        self.outcomes = {CONSTANT: {number: fold.constant() for number, fold in enumerate(self.folds)}}
        self._trained: dict[tuple[Features, int], Outcome] = {}
        self._replicates: dict[tuple[Draft, tuple[int, ...]], np.ndarray] = {}

    def without_updates(self) -> Scorer:
        """For the same rows, if the encoder is never updated. That changes no score of one-hot's."""
        stale = copy(self)
        stale.folds = [fold.without_updates() for fold in self.folds]
        stale.outcomes, stale._trained, stale._replicates = {self.one_hot: self.outcomes[self.one_hot]}, {}, {}
        return stale

    def plan(self, draft: Draft, fold: int | None = None) -> Features:
        """What a draft comes to on one fold's training rows, or else on all rows."""
        return plan_of(draft, self.sample if fold is None else self.folds[fold].fitter.whole)

    def run(self, drafts: Sequence[Draft], folds: Sequence[int], required: bool = False) -> bool:
        """Score drafts on folds, and tell whether all got through before time ran out."""
        budget = self.rules.budget
        wanted = [(draft, fold) for draft in drafts for fold in folds if fold not in self.outcomes.get(draft, ())]
        started: list[tuple[Features, int]] = []

        def tasks() -> Iterator[Any]:
            for plan, fold in dict.fromkeys(jobs.values()):
                if (plan, fold) not in self._trained and (required or budget.allows_more()):
                    budget.count_fit()
                    started.append((plan, fold))
                    yield delayed(ValidationFold.run)(self.folds[fold], plan)

        jobs = {(d, fold): (self.plan(d, fold), fold) for d, fold in wanted if required or budget.allows_more()}
        outcomes = Parallel(self.rules.n_jobs, prefer="threads", batch_size=1, pre_dispatch="n_jobs")(tasks())
        for job, outcome in zip(started, outcomes, strict=True):
            if required or not outcome.is_hurried:
                self._trained[job] = outcome
        for (draft, fold), job in jobs.items():
            if job in self._trained:
                self.outcomes.setdefault(draft, {})[fold] = self._trained[job]
        return set(folds) <= set(self.scored_folds(*drafts))

    def scored_folds(self, *drafts: Draft) -> tuple[int, ...]:
        """The folds that all of these drafts have been scored on."""
        return tuple(fold for fold in self.all_folds if all(fold in self.outcomes.get(draft, ()) for draft in drafts))

    def _predictions(self, draft: Draft, folds: Sequence[int]) -> Predictions:
        tests = [self.folds[fold].test for fold in folds]
        return Predictions(
            np.concatenate([test.y for test in tests]),
            np.concatenate([self.outcomes[draft][fold].predictions for fold in folds]),
            None if self.dataset.weights is None else np.concatenate([test.weights for test in tests]),
            np.concatenate([self.folds[fold].blocks for fold in folds]),
        )

    def score(self, draft: Draft, folds: Sequence[int], metric: Metric | None = None) -> float:
        """A metric on the folds' pooled predictions."""
        return float((metric or self.rules.metrics[0]).formula(self._predictions(draft, folds), self._draws[:1])[0])

    def flat_score(self, draft: Draft, folds: Sequence[int]) -> float:
        """The deciding metric if rows that are near in time all got their mean prediction."""
        flat = np.concatenate([self.folds[fold].flattened(self.outcomes[draft][fold].predictions) for fold in folds])
        rows = self._predictions(draft, folds)._replace(predictions=flat)
        return float(self.rules.metrics[0].formula(rows, self._draws[:1])[0])

    def replicates(self, draft: Draft, folds: Sequence[int]) -> np.ndarray:
        """The deciding metric, followed by its value under each bootstrap draw."""
        key = draft, tuple(sorted(folds))
        if key not in self._replicates:
            values = self.rules.metrics[0].formula(self._predictions(*key), self._draws)
            # Undefined, as AUC is on rows of one class: such a fold or draw says nothing.
            self._replicates[key] = np.where(np.isfinite(values), values, values[0] if np.isfinite(values[0]) else 0.0)
        return self._replicates[key]

    def difference(self, draft: Draft, other: Draft, folds: Sequence[int]) -> Difference:
        """How much better ``draft`` is than ``other``."""
        gaps = self.replicates(draft, folds) - self.replicates(other, folds)
        return Difference(float(gaps[0]), float(gaps[1:].std()))
