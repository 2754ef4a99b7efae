"""What every rendering of the report reads."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rainbow_search._input.levels import Level, label
from rainbow_search._search.gain import Gain

Ordered = TypeVar("Ordered", "Chart", "ColumnEvidence")

MOST_BANDS = 30


class Band(NamedTuple):
    """A run of neighbouring levels that is drawn as one."""

    name: str  # of its commonest level
    start: int
    stop: int
    rows: int
    effect: float
    error: float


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


def middles(rows: np.ndarray) -> np.ndarray:
    """For levels in order, the share of all rows that lies below the middle of each."""
    return (np.cumsum(rows) - rows / 2) / max(rows.sum(), 1)


@dataclass(frozen=True)
class Chart:
    """Levels in order, with their effects. A cut, or ``unseen_place``, of n lies after the first n levels."""

    levels: list[Level]
    rows: np.ndarray
    measured_rows: np.ndarray  # those of them that the effects were measured on
    effects: np.ndarray
    errors: np.ndarray
    meaning: str
    unseen_place: int | None
    cuts: list[int]

    def bands(self, most: int) -> list[Band]:
        """Every level if there is room. Otherwise runs that part at the cuts, and around missing and unseen."""
        edges = set(range(len(self.levels) + 1))
        if len(self.levels) > most:
            edges = {0, len(self.levels), *self.cuts, self.unseen_place or 0}
            if None in self.levels:
                edges |= {self.levels.index(None), self.levels.index(None) + 1}
            mass = np.cumsum(np.sqrt(self.measured_rows))
            marks = np.linspace(0, mass[-1], max(most - len(edges), 1) + 2)[1:-1]
            edges |= set((np.searchsorted(mass, marks) + 1).tolist())
        return [self.band(start, stop) for start, stop in pairwise(sorted(edges))]

    def band(self, start: int, stop: int) -> Band:
        rows = self.rows[start:stop]
        shares = self.measured_rows[start:stop] / self.measured_rows[start:stop].sum()
        name = label(self.levels[start + int(rows.argmax())])
        error = np.linalg.norm(shares * self.errors[start:stop])
        return Band(name, start, stop, int(rows.sum()), float(shares @ self.effects[start:stop]), float(error))

    def reversed(self) -> Chart:
        size = len(self.levels)
        arrays = self.rows[::-1], self.measured_rows[::-1], self.effects[::-1], self.errors[::-1]
        unseen_place = None if self.unseen_place is None else size - self.unseen_place
        return Chart(self.levels[::-1], *arrays, self.meaning, unseen_place, [size - cut for cut in self.cuts[::-1]])


def _without_levels(ordered: Ordered, gone: Collection[Level]) -> Ordered:
    is_kept: np.ndarray = np.array([level not in gone for level in ordered.levels], dtype=bool)
    kept_below = [0, *np.cumsum(is_kept).tolist()]
    known = {field.name: getattr(ordered, field.name) for field in fields(ordered)}
    arrays: dict[str, Any] = {name: each[is_kept] for name, each in known.items() if isinstance(each, np.ndarray)}
    return replace(
        ordered,
        levels=list(compress(ordered.levels, is_kept)),
        cuts=sorted({kept_below[cut] for cut in ordered.cuts} - {0, kept_below[-1]}),
        unseen_place=None if ordered.unseen_place is None else kept_below[ordered.unseen_place],
        **arrays,
    )


@dataclass(frozen=True)
class ColumnEvidence:
    """Arrays run along the final order, with the effects on all rows. The places count as in a ``Chart``."""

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
    stability: float | None
    cuts: list[int]
    importance: float = 0.0
    notes: Sequence[str] = ()  # further sentences about the column
    history: History | None = None
    is_list: bool = False  # then the levels are its items
    held_out: Chart | None = None  # None in an earlier release's report
    is_uninformative: bool = False

    @property
    def chart(self) -> Chart:
        arrays = self.rows, self.rows, self.effects, self.errors
        return self.held_out or Chart(self.levels, *arrays, self.effect_meaning, self.unseen_place, self.cuts)

    @property
    def is_id(self) -> bool:
        present = self.rows.sum() - (self.rows[self.levels.index(None)] if None in self.levels else 0)
        return bool(not self.is_list and present >= 20 and np.count_nonzero(self.rows == 1) >= 0.9 * present)

    def table(self) -> dict[str, Any]:
        effects, errors = self.effects, self.errors
        if self.is_uninformative and (bands := self.chart.bands(MOST_BANDS)):
            # Its levels' own means are noise, sorted into a slope. They get what held-out rows show at their place.
            ends = np.cumsum([band.rows for band in bands]) / max(self.chart.rows.sum(), 1)
            places = np.searchsorted(ends[:-1], middles(self.rows))
            effects, errors = np.array([[band.effect, band.error] for band in bands])[places].T
        return {
            "level": self.levels,
            "position": np.full(len(self.levels), np.nan) if self.positions is None else self.positions,
            "rows": self.rows,
            "effect": effects,
            "effect_se": errors,
            "group": np.searchsorted(self.cuts, np.arange(len(self.levels)), side="right"),
        }

    def without(self, gone: Collection[Level]) -> ColumnEvidence:
        """The notes go too, since their words may come from those levels' names."""
        history, names = self.history, set(map(label, gone))
        if history:
            lines = [line for line in history.lines if line[0] not in names]
            history = history._replace(lines=lines) if lines else None
        held_out = self.held_out and _without_levels(self.held_out, gone)
        return replace(_without_levels(self, gone), notes=(), history=history, held_out=held_out)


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
    splits: tuple[int, int] | None = None  # that the judge needed to reach one loss: with the winner, and with one-hot
    is_one_hot: bool = False  # whether the winner is one-hot itself
    is_for_strays: bool = False  # whether stray targets, and not the scores, made columns one-hot
    columns_show_nothing: bool = False  # whether every encoded column is uninformative

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state["metrics"][0], str):  # an earlier release's, which marked a loss by its title or its gain
            titles = state.pop("titles", state["metrics"])
            is_loss = [title.startswith("neg_") for title in titles]
            is_loss[0] |= state["over_one_hot"].is_relative
            state["metrics"] = list(map(MetricLabel, state["metrics"], titles, is_loss))
        vars(self).update(state)

    @property
    def outcome(self) -> str:
        if self.is_hurried:
            return "unknown"
        if self.over_one_hot.high < 0:
            return "worse"
        if self.columns_show_nothing:
            return "tied"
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "pairs" in state:  # the first release's
            state |= {"extras": state.pop("pairs"), "next_steps": []}
        vars(self).update(state)
