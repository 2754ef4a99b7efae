"""What an encoder needs to go on learning, its form in a file, and the mappings that it stands for."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rainbow_search._encoding.expressions import Add, Constant, Lookup, joint_keys
from rainbow_search._encoding.mappings import Mapping, order_mapping
from rainbow_search._input.levels import Level
from rainbow_search._input.typed_values import from_json, to_json
from rainbow_search._rounding import power_of_two, rounded, untied
from rainbow_search._time.calendar import Calendar
from rainbow_search._time.entries import Columns
from rainbow_search._time.filter import Filter, Track
from rainbow_search._time.ledger import Ledger
from rainbow_search._time.window import Window

_CALENDAR_OF_VERSION_3 = ("of_dates", "step", "delay", "ends", "span")  # that release refuses any other key there


class Readout(NamedTuple):
    """An output column: the sum of some of a filter's tracks. ``form`` is that of its mapping."""

    filter: Filter
    tracks: tuple[int, ...]
    form: str

    def values(self, served: np.ndarray) -> np.ndarray:
        """From what a replay of the filter served."""
        return np.nansum(served[list(self.tracks)], axis=0)

    @property
    def trend(self) -> float:
        """How far the overall level in this output is from what the training rows got."""
        return float(self.filter.tracks[0].mean.sum()) - self.filter.usual_level if 0 in self.tracks else 0.0

    def mapping(self, sizes: Sequence[int]) -> Mapping:
        """``sizes`` has each categorical column's number of levels."""
        tracks = [self.filter.tracks[place] for place in self.tracks]
        terms = {t: t.read(self.filter.quantity, slice(None), self.filter.now) for t in tracks if t.columns}
        overall = sum(track.mean.sum() for track in tracks if not track.columns)
        if self.form == "combined":
            largest = abs(overall) + sum(np.abs(values).max(initial=0) for values in terms.values())
            grid = power_of_two(largest) * 2.0**-20
            lookups = [_lookup(track, sizes, rounded(values, grid), 0.0) for track, values in terms.items()]
            total = Add((*lookups, Constant(float(rounded(np.array(overall), grid)))))
            return Mapping(self.filter.columns, (total,), self.form)
        [(track, values)] = terms.items()
        lookup = _lookup(track, sizes, values + overall, overall)
        if self.form == "order":
            return order_mapping(track.columns[0], untied(lookup.table))
        return Mapping(track.columns, (lookup,), self.form)


def _lookup(track: Track, sizes: Sequence[int], values: np.ndarray, otherwise: float) -> Lookup:
    key_sizes = tuple(sizes[column] for column in track.columns)
    fallback = Constant(float(np.float32(otherwise)))
    return Lookup(track.columns, key_sizes, joint_keys(track.codes, key_sizes), values.astype(np.float32), fallback)


@dataclass(frozen=True, eq=False)
class Learning:
    """``readouts`` are by the mapping's place. Mappings without one stay as they were fitted."""

    calendar: Calendar
    readouts: dict[int, Readout]
    roles: dict[str, list[Hashable]]  # the columns that the fit's y, sample_weight, groups and time named
    classes: list[list[Level]]  # for each column of the target; none for one of numbers
    weight_unit: float
    batches: tuple[int, ...] = ()  # checksums of the latest ones
    ledger: Ledger = field(default_factory=Ledger)
    window: Window | None = None  # with a lookback
    follows_groups: bool = False
    updated: tuple[float, ...] = ()  # the times between which updates have learnt rows, if any have

    @property
    def needs_version_4(self) -> bool:
        calendar = self.calendar
        has_months = calendar.step_months or calendar.delay_months
        return bool(calendar.has_lookback or calendar.origin or calendar.is_by_clock or has_months)

    @property
    def filters(self) -> list[Filter]:
        return list(dict.fromkeys(readout.filter for readout in self.readouts.values()))

    def recent_rows(self, column: int, n_levels: int) -> np.ndarray:
        """By level code, and fading with each period. All are 0 unless the column's effects move."""
        rows = np.zeros(n_levels)
        for learner in self.filters:
            for track in learner.tracks:
                if track.columns == (column,):
                    rows[track.keys] = track.read("count", slice(None), learner.now)
        return rows

    def blank_filters(self) -> list[Filter]:
        """Each filter as it was before it saw a row."""
        return [learner.forgotten(self.calendar.is_refreshed) for learner in self.filters]

    def with_filters(self, filters: Sequence[Filter]) -> Learning:
        new = dict(zip(self.filters, filters, strict=True))
        readouts = {place: old._replace(filter=new[old.filter]) for place, old in self.readouts.items()}
        return replace(self, readouts=readouts)

    def without_levels(self, column: int, is_kept: np.ndarray) -> Learning:
        """``is_kept`` is by level code. The levels that stay are numbered anew, and keep their values."""
        learning = self.with_filters([learner.without_levels(column, is_kept) for learner in self.filters])
        return replace(learning, window=self.window and self.window.without_levels(column, is_kept))

    def outputs(self, served: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
        """From what a replay of each filter served, the values of each mapping that moves."""
        filters = self.filters
        return {place: each.values(served[filters.index(each.filter)]) for place, each in self.readouts.items()}

    def unseen(self, served: Sequence[np.ndarray]) -> dict[int, tuple[Columns, np.ndarray]]:
        """For each column, those of a filter that follows it, and the entries that came before its level was known."""
        return {
            track.columns[0]: (learner.columns, np.isnan(values))
            for learner, by_track in zip(self.filters, served, strict=True)
            for track, values in zip(learner.tracks, by_track, strict=True)
            if len(track.columns) == 1
        }

    def describe(self, others: list[Any] | None) -> dict[str, Any]:
        filters, calendar = self.filters, asdict(self.calendar)
        return {
            "calendar": {name: calendar.pop(name) for name in _CALENDAR_OF_VERSION_3},
            "clock": {name: value for name, value in calendar.items() if value},
            "roles": {role: [to_json(name, others) for name in names] for role, names in self.roles.items()},
            "classes": [[to_json(label, others) for label in labels] for labels in self.classes],
            "weight_unit": self.weight_unit,
            "batches": list(self.batches),
            "readouts": [
                {"mapping": place, "filter": filters.index(learner), "tracks": list(tracks), "form": form}
                for place, (learner, tracks, form) in self.readouts.items()
            ],
            "filters": [learner.describe() for learner in filters],
            "ledger": self.ledger.describe(),
            "follows_groups": self.follows_groups,
            "updated": list(self.updated),
            **({"window": self.window.describe()} if self.window else {}),
        }

    @classmethod
    def restore(cls, stored: dict[str, Any], others: Sequence[Any]) -> Learning:
        filters = [Filter.restore(description) for description in stored["filters"]]
        unrecorded = Ledger(complete_from=filters[0].now if filters else -np.inf)  # in files of the third release
        return cls(
            Calendar(**stored["calendar"], **stored.get("clock", {})),
            {r["mapping"]: Readout(filters[r["filter"]], tuple(r["tracks"]), r["form"]) for r in stored["readouts"]},
            {role: [from_json(name, others) for name in names] for role, names in stored["roles"].items()},
            [[from_json(label, others) for label in labels] for labels in stored["classes"]],
            stored["weight_unit"],
            tuple(stored["batches"]),
            Ledger.restore(stored["ledger"]) if "ledger" in stored else unrecorded,
            Window.restore(stored["window"]) if "window" in stored else None,
            stored.get("follows_groups", False),
            tuple(map(float, stored.get("updated", ()))),
        )
