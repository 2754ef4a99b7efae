from __future__ import annotations

import zlib
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from rainbow_search._training.sample import Sample
from rainbow_search.strategies._base import Strategy, Trials, built_in
from rainbow_search.strategies._natural import Ranking


@dataclass(frozen=True)
class Permutation(Ranking):
    """A random order, drawn from the levels' own values so that a plan keeps it when other levels come and go."""

    seed: int
    name = "random"

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        def hashes() -> np.ndarray:
            return np.array([zlib.crc32(ascii(level).encode()) for level in sample.levels(column)], dtype=np.uint64)

        keys = sample.whole.cached(("level hashes", column), hashes)
        for factor in np.random.default_rng(self.seed).integers(2**64, size=2, dtype=np.uint64):
            keys = (keys ^ (keys >> np.uint64(29))) * (factor | np.uint64(1))
        return np.argsort(np.argsort(keys))


@built_in(turn=7)
@dataclass(frozen=True)
class RandomPermutations(Strategy):
    """Try random orders and keep the best.

    Parameters
    ----------
    n_trials : int, optional
        Overrides the search's ``n_trials``.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> X, y = {"shop": ["a", "b", "c"] * 20}, [3.5, 1.0, 2.0] * 20
    >>> RainbowSearch(strategies=[RandomPermutations(n_trials=20)], random_state=0).fit(X, y).orders_["shop"][1]
    'c'
    """

    n_trials: int | None = None
    name = "random"
    runs_trials = True

    def tune(self, trials: Trials) -> dict[int, Strategy]:
        seeds = np.random.default_rng(trials.seed).integers(2**32, size=trials.n_trials).tolist()
        # Cold, every column needs an order. Warm, a trial changes one, or it could hardly win.
        tried: list[dict[int, Strategy]] = [
            {column: Permutation(seed + column) for column in (trials.columns if trials.incumbent is None else [turn])}
            for seed, turn in zip(seeds, cycle(trials.columns))
        ]
        return tried[int(np.argmin(trials.losses(tried) or [0]))]
