from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rainbow_search._input.levels import Level
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import OWN_KEYS, SHARED_KEYS
from rainbow_search.strategies._base import Precision, Strategy, Trials, built_in, by_value, checked_scores
from rainbow_search.strategies._frequency import Frequency
from rainbow_search.strategies._natural import Natural
from rainbow_search.strategies._target_mean import TargetMean

_MOST_KEYS = OWN_KEYS + SHARED_KEYS
_MIXED_IN: tuple[Strategy, ...] = (TargetMean(), Frequency(), Natural())


@built_in(turn=8)
@dataclass(frozen=True)
class OptunaSearch(Strategy):
    """Search permutations with Optuna, by a random key per level.

    After other strategies, the keys shift the levels of the best order so far, and further keys
    mix other orders into it. Alone, it starts cold and the keys are the order.

    Parameters
    ----------
    n_trials : int, optional
        Overrides the search's ``n_trials``. Trials that ``storage`` already holds count toward it.
    sampler : optuna.samplers.BaseSampler, optional
        By default TPE, seeded from the search's ``random_state``.
    storage : str or optuna.storages.BaseStorage, optional
        With one, and a fixed ``random_state``, an interrupted search resumes.
    study_name : str, optional
        By default a name derived from the data, so that several fits can share a storage.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> X, y = {"shop": ["a", "b", "c"] * 20}, [3.5, 1.0, 2.0] * 20
    >>> RainbowSearch(strategies=[OptunaSearch(n_trials=20)], random_state=0).fit(X, y).orders_["shop"][1]
    'c'
    """

    n_trials: int | None = None
    sampler: Any = None
    storage: Any = None
    study_name: str | None = None
    name = "optuna"
    runs_trials = True

    def tune(self, trials: Trials) -> dict[int, Strategy]:
        space = _KeySpace(trials)
        with _quiet_optuna() as optuna:
            study, states = self._open_study(optuna, trials), optuna.trial.TrialState
            history = [(trial.value, trial.params) for trial in study.get_trials(states=[states.COMPLETE])]
            while len(history) < trials.n_trials:
                study.enqueue_trial(space.fixed_keys(_best_keys(history), len(history)))
                trial = study.ask()
                keys = {name: trial.suggest_float(name, -1, 1) for name in space.names}
                losses = []
                try:
                    losses = trials.losses([space.recipes(keys)])
                finally:  # also on an interrupt, so that no trial stays running in the storage
                    study.tell(trial, *losses, state=None if losses else states.FAIL)
                if not losses:
                    break
                history.append((losses[0], keys))
        # A warm start's first trial is the incumbent itself.
        return space.recipes(_best_keys(history[space.is_warm :]) or dict.fromkeys(space.names, 0.0))

    def _open_study(self, optuna: Any, trials: Trials) -> Any:
        fingerprint = trials.fingerprint()
        study = optuna.create_study(
            study_name=self.study_name or f"rainbow-search-{fingerprint}", storage=self.storage, load_if_exists=True
        )
        if study.user_attrs.get("fingerprint", None if study.trials else fingerprint) != fingerprint:
            raise ValueError(
                f"The Optuna study {study.study_name!r} was run on other data, folds or settings. Resume it with the "
                "same table and the same integer random_state, or choose another study_name."
            )
        study.set_user_attr("fingerprint", fingerprint)
        # A sampler with its old seed would replay the first trials.
        study.sampler = copy.deepcopy(self.sampler) or optuna.samplers.TPESampler(
            seed=(trials.seed + len(study.trials)) % 2**32, multivariate=False
        )
        if self.sampler and study.trials:
            study.sampler.reseed_rng()
        return study


def _best_keys(history: list[tuple[float, dict[str, float]]]) -> dict[str, float] | None:
    """Of equals the latest, so that the search can drift across a plateau."""
    return min(reversed(history), key=lambda trial: trial[0])[1] if history else None


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)


class _KeySpace:
    """The keys of one search, and the recipes that they stand for."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self.is_warm = trials.incumbent is not None
        self._levels = {column: _keyed_levels(trials.sample, column) for column in trials.columns}
        self._names = {
            column: [f"column {column}, key {n}" for n in range(min(len(trials.sample.levels(column)), _MOST_KEYS))]
            for column in trials.columns
        }
        self._mix_names = {
            column: [f"column {column}, {recipe.name}" for recipe in _MIXED_IN if self.is_warm]
            for column in trials.columns
        }
        self.names = [name for column in trials.columns for name in self._names[column] + self._mix_names[column]]

    def fixed_keys(self, best: dict[str, float] | None, number: int) -> dict[str, float]:
        """The keys that a trial is given. The sampler draws the rest.

        Moving a few of the best trial's keys climbs much faster than drawing all of them again.
        A sampler stays near what has worked, so every other trial jumps instead.
        """
        if best is None:
            return dict.fromkeys(self.names, 0.0) if self.is_warm else {}
        if not self.is_warm and number < self._trials.n_trials // 10:
            return {}
        rng = np.random.default_rng([self._trials.seed, number])
        if not self.is_warm and number % 4 == 0:  # turn a stretch of one column's order around
            names = self._names[rng.choice(list(self._names))]
            low, high = sorted(rng.choice([best[name] for name in names], 2, replace=len(names) < 2).tolist())
            return best | {name: low + high - best[name] for name in names if low <= best[name] <= high}
        mixes = [name for names in self._mix_names.values() for name in names]
        pool = mixes if mixes and number % 2 else self.names
        moved = rng.choice(pool, 1 + len(pool) // 40, replace=False).tolist()
        if number % 2 == 0:
            return best | {name: rng.uniform(-1, 1) for name in moved}
        return {name: key for name, key in best.items() if name not in moved}

    def recipes(self, keys: dict[str, float]) -> dict[int, Strategy]:
        recipes: dict[int, Strategy] = {}
        for column, levels in self._levels.items():
            level_keys, mix = (tuple(keys[name] for name in names[column]) for names in (self._names, self._mix_names))
            if self._trials.incumbent is None:
                recipes[column] = KeyOrder(levels, level_keys)
            elif any(level_keys + mix):
                recipes[column] = ShiftedOrder(levels, level_keys, self._trials.incumbent[column], mix)
        return recipes


def _keyed_levels(sample: Sample, column: int) -> tuple[Level, ...]:
    """The levels that get a key of their own: all, or else the commonest."""
    levels = sample.levels(column)
    if len(levels) <= _MOST_KEYS:
        return tuple(levels)
    return tuple(levels[code] for code in np.argsort(-sample.counts(column), kind="stable")[:OWN_KEYS])


@dataclass(frozen=True)
class KeyOrder(Strategy):
    """The first ``keys`` are those of ``levels``. Other levels share the rest with their neighbours."""

    levels: tuple[Level, ...]
    keys: tuple[float, ...]
    name = "optuna"
    uses_target = False

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        def places() -> np.ndarray:
            levels, place_of = sample.levels(column), {level: place for place, level in enumerate(self.levels)}
            shared = len(place_of) + np.arange(len(levels)) * (len(self.keys) - len(place_of)) // len(levels)
            return np.fromiter(map(place_of.get, levels, shared), int)

        return np.array([*self.keys, 0.0])[sample.whole.cached(("keys", column, self.levels), places)]


@dataclass(frozen=True)
class ShiftedOrder(KeyOrder):
    """A recipe that is learnt in each fold, moved by keys in units of its own spread."""

    base: Strategy
    mix: tuple[float, ...]
    uses_target = True

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        shift = super().scores(sample, column)
        for recipe, weight in zip(_MIXED_IN, self.mix, strict=True):
            if weight:
                scores = checked_scores(recipe, sample if recipe.uses_target else sample.whole, column)
                shift = shift + weight * (scores[:-1] - scores[-1]) / _spread(recipe, sample, column)
        return checked_scores(self.base, sample, column)[:-1] + shift * _spread(self.base, sample, column)

    def score_precision(self, sample: Sample, column: int) -> Precision:
        return self.base.score_precision(sample, column)


def _spread(recipe: Strategy, sample: Sample, column: int) -> float:
    """The standard deviation of a recipe's scores over rows, on one scale for all cross-fitting folds."""
    whole = sample.whole

    def compute() -> float:
        scores = checked_scores(recipe, whole, column)
        return float(np.sqrt(np.average((scores[:-1] - scores[-1]) ** 2, weights=whole.counts(column)))) or 1.0

    return whole.cached(("spread", by_value(recipe), column), compute)
