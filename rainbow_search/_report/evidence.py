"""What every rendering of the report reads."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rainbow_search import theory
from rainbow_search._input.levels import Level, label
from rainbow_search._search.gain import Gain


class Band(NamedTuple):
    """A run of neighbouring levels that is drawn as one."""

    name: str  # of its commonest level
    start: int
    stop: int
    rows: int
    effect: float
    error: float
    fold_places: tuple[float, float] | None  # its lowest and highest place among the folds, from 0 to 1


class History(NamedTuple):
    """The leading levels' effects over time: for each its name, its times as shares of the span, and its values."""

    first: str
    last: str
    lines: list[tuple[str, list[float], list[float]]]


class Driver(NamedTuple):
    """An input column, encoded or not, with its share of the importance."""

    name: Hashable
    share: float
    direction: str


@dataclass(frozen=True)
class ColumnEvidence:
    """Arrays run along the order. A cut, or ``unseen_place``, of n lies after the first n levels."""

    name: Hashable
    encoding: str
    levels: list[Level]
    positions: np.ndarray | None  # None for one-hot
    rows: np.ndarray
    effects: np.ndarray
    errors: np.ndarray
    effect_meaning: str
    unseen_place: int | None
    expected_unseen: float
    fold_places: np.ndarray  # a row per fold; NaN where the fold lacks the level
    stability: float | None
    cuts: list[int]
    importance: float = 0.0
    notes: Sequence[str] = ()  # further sentences about the column
    history: History | None = None
    is_list: bool = False  # then the levels are its items

    @property
    def missing_place(self) -> int | None:
        return self.levels.index(None) if None in self.levels else None

    @property
    def is_id(self) -> bool:
        present = self.rows.sum() - (0 if self.missing_place is None else self.rows[self.missing_place])
        return bool(not self.is_list and present >= 20 and np.count_nonzero(self.rows == 1) >= 0.9 * present)

    def split_counts(self) -> theory.ByEncoding[theory.Extremes] | None:
        """For the groups between the cuts."""
        return theory.split_counts(np.diff([0, *self.cuts, len(self.levels)])) if self.cuts else None

    def table(self) -> dict[str, Any]:
        return {
            "level": self.levels,
            "position": np.full(len(self.levels), np.nan) if self.positions is None else self.positions,
            "rows": self.rows,
            "effect": self.effects,
            "effect_se": self.errors,
            "group": np.searchsorted(self.cuts, np.arange(len(self.levels)), side="right"),
        }

    def bands(self, most: int) -> list[Band]:
        """Every level if there is room. Otherwise runs that part at the cuts, and around missing and unseen."""
        edges = set(range(len(self.levels) + 1))
        if len(self.levels) > most:
            edges = {0, len(self.levels), *self.cuts, self.unseen_place or 0}
            if (missing := self.missing_place) is not None:
                edges |= {missing, missing + 1}
            mass = np.cumsum(np.sqrt(self.rows))
            marks = np.linspace(0, mass[-1], max(most - len(edges), 1) + 2)[1:-1]
            edges |= set((np.searchsorted(mass, marks) + 1).tolist())
        return [self._band(start, stop) for start, stop in pairwise(sorted(edges))]

    def _band(self, start: int, stop: int) -> Band:
        rows = self.rows[start:stop]
        shares = rows / rows.sum()
        by_fold = []
        for places in self.fold_places[:, start:stop]:
            is_known = ~np.isnan(places)
            if rows[is_known].any():
                by_fold.append(np.average(places[is_known], weights=rows[is_known]))
        return Band(
            label(self.levels[start + int(rows.argmax())]),
            start,
            stop,
            int(rows.sum()),
            float(shares @ self.effects[start:stop]),
            float(np.linalg.norm(shares * self.errors[start:stop])),
            (min(by_fold), max(by_fold)) if len(by_fold) > 1 else None,
        )


class MetricLabel(NamedTuple):
    name: str  # in results_
    title: str  # in the report
    is_loss: bool  # which scikit-learn negates, and the report shows the right way up


@dataclass(frozen=True)
class Comparison:
    """The winner against one-hot. Widths count every column that the judge sees."""

    judge: str
    metrics: list[MetricLabel]  # the first decides
    n_folds: int
    over_one_hot: Gain
    over_constant: Gain
    width: int
    one_hot_width: int
    speed_up: float
    has_signal: bool  # whether either encoding clearly beats a constant prediction
    is_fair: bool = True  # whether one-hot had all the levels that matter
    is_hurried: bool = False  # whether the time limit stopped the judge before it had learnt
    strays: Sequence[float] = ()  # target values that the scores left out, and that the user's model will meet
    may_have_copies: bool = False  # whether rows may have been scored by their own duplicates
    why_chosen: str = ""  # if another plan scores better
    without_updates: Gain | None = None  # over one-hot, if the scores counted on updates

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if isinstance(fields["metrics"][0], str):  # an earlier release's, which marked a loss by its title or its gain
            titles = fields.pop("titles", fields["metrics"])
            is_loss = [title.startswith("neg_") for title in titles]
            is_loss[0] |= fields["over_one_hot"].is_relative
            fields["metrics"] = list(map(MetricLabel, fields["metrics"], titles, is_loss))
        vars(self).update(fields)

    @property
    def outcome(self) -> str:
        if self.is_hurried:
            return "unknown"
        if self.over_one_hot.high < 0:
            return "worse"
        is_in_doubt = (self.strays or self.may_have_copies) and self.over_one_hot.low > 0
        if self.has_signal and (is_in_doubt or not self.is_fair):
            return "unknown"
        return "better" if self.has_signal and self.over_one_hot.low > 0 else "tied"


@dataclass(frozen=True)
class Evidence:
    """``comparison`` is None if there was nothing to encode.

    ``extras`` describes the output columns that read several inputs.
    """

    task: str
    n_rows: int
    seconds: float = 0.0
    comparison: Comparison | None = None
    results: dict[str, list[Any]] = field(default_factory=dict)
    columns: list[ColumnEvidence] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    task_detail: str = ""
    drivers: Sequence[Driver] = ()  # the most important first

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if "pairs" in fields:  # the first release's
            fields |= {"extras": fields.pop("pairs"), "next_steps": []}
        vars(self).update(fields)
