from __future__ import annotations

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import Arena, Strategy, Tuner
from rainbow_search.strategies._natural import Natural


@dataclass(frozen=True)
class Permutation(Natural):
    """A fixed random order."""

    seed: int
    name = "random"

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        return np.random.default_rng([self.seed, column]).permutation(len(sample.levels(column)))


@dataclass(frozen=True)
class RandomPermutations(Tuner):
    """Try random orders and keep the best.

    Parameters
    ----------
    n_trials : int, optional
        Overrides the search's ``n_trials``.
    """

    n_trials: int | None = None
    name = "random"

    def _tune(self, arena: Arena) -> dict[int, Strategy]:
        seeds = np.random.default_rng(arena.seed).integers(2**32, size=arena.n_trials).tolist()
        # Cold, every column needs an order. Warm, a trial changes one, or it could hardly win.
        trials: list[dict[int, Strategy]] = [
            dict.fromkeys(arena.columns if arena.incumbent is None else [column], Permutation(seed))
            for seed, column in zip(seeds, cycle(arena.columns))
        ]
        return trials[int(np.argmin(arena.losses(trials) or [0]))]
