"""The contract of every strategy. The search uses nothing else, so a user's own can do all that ours do."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, NamedTuple, Protocol, Self, TypeVar, TypeVarTuple

import numpy as np

from rainbow_search._public import PubliclyNamed
from rainbow_search._training.sample import Sample

S = TypeVar("S", bound="Strategy")
T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# By name, so that a subclass with a name of its own does not inherit them.
_IN_WORDS = {
    "residual": "order by effect beyond the other columns",
    "target_mean": "order by mean target",
    "natural": "natural order",
    "frequency": "order by row count",
    "context": "order by likeness in the other columns",
    "interaction": "order by effect together with another column",
    "declared": "declared order",
    "random": "best random order",
    "optuna": "order tuned by Optuna",
}


class Precision(NamedTuple):
    """How well a recipe's scores are known.

    Parameters
    ----------
    reliable_rows : float
        Levels with fewer rows are cross-fitted.
    step : float, default 0
        Their scores are rounded to multiples of this, unless it is 0.

    Examples
    --------
    >>> Precision(50, step=0.25).reliable_rows
    50
    """

    reliable_rows: float
    step: float = 0.0


class Trials(Protocol):
    """Where a strategy runs its trials: a split of rows that leaves out those that will judge its result."""

    sample: Sample
    incumbent: dict[int, Strategy] | None  # the best recipes so far, by column; None on a cold start
    columns: Sequence[int]  # those to tune
    n_trials: int
    seed: int

    def losses(self, trials: Sequence[dict[int, Strategy]]) -> list[float]:
        """Score trials, each a recipe per column. Fewer losses come back if time runs out."""

    def fingerprint(self) -> str:
        """Equal only where a trial has the same loss."""


class Strategy(metaclass=PubliclyNamed):
    """A way to order levels. Subclass it, set ``name`` and implement ``scores``; all else is optional.

    A *recipe* is a strategy with its settings fixed. Those are its attributes, which a plan compares and saves.

    docs/writing-a-strategy.md describes the optional members.

    Examples
    --------
    >>> from rainbow_search import RainbowSearch
    >>> class ByLength(Strategy):
    ...     name, uses_target = "length", False
    ...     def scores(self, sample, column):
    ...         return np.array([len(level) for level in sample.levels(column)])
    >>> RainbowSearch(strategies=[ByLength()]).fit({"word": ["three", "on", "four"] * 20}, range(60)).orders_
    {'word': ['on', 'four', 'three']}
    """

    name = "custom"
    uses_target = True  # if False, it is cross-fitted only inside CrossFitted
    counts_rows = False  # whether the score rises from 0 with the level's rows, so that a row would count itself
    is_long_shot = False  # whether it must beat the first strategy clearly
    runs_trials = False  # whether the search calls tune, with the strategy's own n_trials if it has any

    def scores(self, sample: Sample, column: int) -> np.ndarray:
        """Give each level of a column a number to sort by.

        It is called again for every fold, so keep one scale across folds: a mean, not a rank. The
        score of a level that has no row in ``sample`` is ignored; all others must be finite.

        Parameters
        ----------
        sample : Sample
            The training rows of one fold.
        column : int
            The number of a categorical column.

        Returns
        -------
        array
            A number for each of ``sample.levels(column)``.

        Examples
        --------
        >>> class Commonness(Strategy):
        ...     def scores(self, sample, column):
        ...         return sample.counts(column) / len(sample.y)
        """
        raise NotImplementedError(f"{type(self).__name__} must implement scores(sample, column).")

    def unseen_score(self, scores: np.ndarray, counts: np.ndarray) -> float:
        """The score of an unseen level, from those of the seen ones."""
        return float(np.average(scores, weights=counts))

    def score_precision(self, sample: Sample, column: int) -> Precision:
        return Precision(sample.reliable_rows)

    def adjusted_target(self, sample: Sample, column: int) -> np.ndarray | None:
        """For the report's effects: the working target less what other columns predict, if the order does so."""
        return None

    def describe(self) -> str:
        """For the report, in plain words: the order, and what tells this recipe from its siblings."""
        return _IN_WORDS.get(self.name, self.name)

    def for_column(self, sample: Sample, column: int) -> Strategy:
        """The recipe under the name that is true of this column."""
        return self

    def recipes(self, sample: Sample) -> Sequence[Strategy]:
        """The candidates to apply to every column. Override it to offer several settings."""
        return [] if self.runs_trials else [self]

    def rival_recipes(self, sample: Sample) -> Sequence[Strategy]:
        """The same when other strategies compete, so that it need not be applied as asked."""
        return self.recipes(sample)

    def column_recipes(self, sample: Sample, column: int) -> Sequence[Strategy]:
        """Candidates that suit just this column."""
        return []

    def further_recipes(self, sample: Sample) -> Sequence[Strategy]:
        """Candidates for a column's second and later orders."""
        return self.recipes(sample)

    def further_priority(self, sample: Sample, firsts: Sequence[Strategy]) -> int | None:
        """Its turn among further orders, from 0; None if it would only repeat the columns' first ones."""
        return None if all(first.describe() == self.describe() for first in firsts) else 5

    def tune(self, trials: Trials) -> dict[int, Strategy]:
        """The best trial's recipes. The search decides whether they replace the incumbent."""
        raise NotImplementedError(f"{type(self).__name__} runs trials, so it must implement tune(trials).")

    def with_settings(self, **settings: Any) -> Self:
        """A copy with some attributes changed.

        Parameters
        ----------
        settings : values, by the attributes' names

        Returns
        -------
        Strategy

        Examples
        --------
        >>> from rainbow_search.strategies import TargetMean
        >>> TargetMean().with_settings(axis=1)
        TargetMean(axis=1, less_cross_fitting=False, by_class=False)
        """
        changed = copy.copy(self)
        for name, value in settings.items():
            object.__setattr__(changed, name, value)
        return changed


BUILT_IN: dict[str, Strategy] = {}
_DEFAULT_TURNS: dict[str, int] = {}


def built_in(turn: int | None = None) -> Callable[[type[S]], type[S]]:
    """Offer a strategy by its name. With a turn, the default search tries it, and turn 0 is the one to beat."""

    def register(kind: type[S]) -> type[S]:
        BUILT_IN[kind.name] = kind()
        if turn is not None:
            _DEFAULT_TURNS[kind.name] = turn
        return kind

    return register


def default_strategies() -> list[Strategy]:
    return [BUILT_IN[name] for name in sorted(_DEFAULT_TURNS, key=_DEFAULT_TURNS.__getitem__)]


def once_per_sample(function: Callable[[Sample, *Arguments], T]) -> Callable[[Sample, *Arguments], T]:
    """Keep a function's results in the cache of the sample that is its first argument."""

    @wraps(function)
    def cached(sample: Sample, *arguments: *Arguments) -> T:
        return sample.cached((function, *arguments), lambda: function(sample, *arguments))

    return cached


def settings_of(thing: Any) -> dict[str, Any]:
    return {f.name: getattr(thing, f.name) for f in fields(thing)} | vars(thing) if is_dataclass(thing) else vars(thing)


def by_value(value: Any) -> Any:
    """A key that is equal for equal recipes, whatever equality a user's class defines."""
    if isinstance(value, Strategy):
        return type(value), by_value(settings_of(value))
    if isinstance(value, dict):
        return frozenset((key, by_value(item)) for key, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(by_value, value))
    return value if isinstance(value, Hashable) else id(value)


def checked_scores(recipe: Strategy, sample: Sample, column: int) -> np.ndarray:
    """A recipe's scores, with the unseen one for levels without rows, and once more at the end."""
    counts = sample.counts(column)
    scores = np.asarray(recipe.scores(sample, column), dtype=float)
    where = f"Strategy {recipe.name!r}, for column {sample.name(column)!r},"
    if scores.shape != counts.shape:
        raise ValueError(f"{where} gave scores of shape {scores.shape}. Return one per level: {len(counts)}.")
    seen = counts > 0
    if bad := np.count_nonzero(~(np.abs(scores[seen]) < 1e38)):
        raise ValueError(f"{where} gave {bad} levels a score that is not finite. Return a number for each.")
    unseen = recipe.unseen_score(scores[seen], counts[seen])
    return np.append(np.where(seen, scores, unseen), unseen)
