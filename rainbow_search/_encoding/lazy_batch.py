"""A lazy table as a batch: the engine sums its rows by level and period, which is all that a filter needs."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.batch import Batch, BatchPart, read_targets, warn_of_far_targets
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.joins import Joins
from rainbow_search._encoding.lazy import assembled
from rainbow_search._engines.engine import Frame
from rainbow_search._engines.table import LazyTable
from rainbow_search._input.columns import factorize
from rainbow_search._messages import Argument, Message
from rainbow_search._time.calendar import Calendar, refuse_missing_times
from rainbow_search._time.filter import Entries, Filter
from rainbow_search._training.target import check_weights, refuse_targets


class LazyBatch:
    """Creating one takes a pass over the table. ``roles`` has the names of the columns for each argument of fit."""

    def __init__(self, encoding: Encoding, table: LazyTable, roles: dict[str, list[Hashable]]) -> None:
        self._table, self._levels, self._learning = table, encoding.levels, encoding.learning
        [self._time] = roles["time"]
        read = list(dict.fromkeys(learner.columns for learner in self._learning.filters))
        self._keys = {c: f"key{c}" for columns in read for c in columns}
        frame, by, sums = self._summands(self._with_periods(table.frame), roles)
        frame = frame.select(*self._keys.values(), *by, *sums, "moment")
        totals = {name: nw.col(name).sum() for name in sums} | {"latest": nw.col("moment").max()}
        tallies = table.tally(frame, [[self._keys[c] for c in columns] for columns in read], by, **totals)
        self._tallies = dict(zip(read, tallies, strict=True))

        total = {name: int(tallies[0][name].sum() or 0) for name in sums if name.startswith("n_")}
        refuse_missing_times(total["n_bad_times"])
        check_weights(total["n_bad_weights"], 1)
        refuse_targets(total["n_infinite"], "infinite")
        warn_of_far_targets(total["n_far"], total["n_known"])
        parts = {columns: self._part(columns, len(roles["y"])) for columns in read}
        self.batch = Batch(parts, float(tallies[0]["latest"].max()) if total["n_known"] else -np.inf)

    def _with_periods(self, frame: Frame) -> Frame:
        """With "time" as a number, "period" and the levels' keys."""
        table, dtype = self._table, self._table.dtype(self._time)
        if not (dtype.is_numeric() or dtype in (nw.Date, nw.Datetime)):
            cause = f" is of type {dtype}. In a lazy table, cast it to a date, a timestamp or a number."
            raise TypeError(Message(Argument("time"), cause))
        self._learning.calendar.check(not dtype.is_numeric())
        if dtype.is_numeric():
            frame = frame.with_columns(time=table.number(self._time))
        else:
            frame = nw.from_native(table.engine.with_microseconds(frame.to_native(), "time", table.alias(self._time)))
        keys = {key: table.key(self._levels[column].column) for column, key in self._keys.items()}
        return frame.with_columns(period=_period(self._learning.calendar, nw.col("time")), **keys)

    def _summands(self, frame: Frame, roles: dict[str, list[Hashable]]) -> tuple[Frame, list[str], list[str]]:
        """The frame with what to group by, and what to sum. Classes are grouped by, and numbers summed."""
        table, learning, time = self._table, self._learning, nw.col("time")
        has_classes, targets = bool(learning.classes[0]), [f"y{place}" for place in range(len(roles["y"]))]
        for alias, name in zip(targets, roles["y"], strict=True):
            if table.is_duration(name):
                frame = table.with_seconds(frame, alias, name)
            else:
                frame = frame.with_columns((table.key(name) if has_classes else table.number(name)).alias(alias))
        weight = table.number(*roles["sample_weight"]) / learning.weight_unit if roles["sample_weight"] else nw.lit(1.0)
        is_known = nw.all_horizontal(*(~nw.col(alias).is_null() for alias in targets), weight > 0, ignore_nulls=True)
        sums = {
            "n_known": is_known,
            "n_bad_times": ~time.is_finite().fill_null(False),
            "n_bad_weights": ~(weight.is_finite() & (weight >= 0)).fill_null(False),
            "n_infinite": nw.lit(False),
            "n_far": nw.lit(False),
            "weight": nw.when(is_known).then(weight).otherwise(0.0),
        }
        for alias, (low, high) in zip(
            [] if has_classes else targets, learning.filters[0].bounds.T.tolist(), strict=False
        ):
            sums["n_infinite"] |= is_known & ~nw.col(alias).is_finite()
            sums["n_far"] |= is_known & ~nw.col(alias).is_between(low, high)
            sums[f"{alias}_sum"] = sums["weight"] * nw.col(alias).fill_null(0.0).clip(low, high)
        frame = frame.with_columns(
            moment=nw.when(is_known).then(time), **{name: summand.cast(nw.Float64) for name, summand in sums.items()}
        )
        arrival = nw.col("moment")
        if roles["groups"]:  # a group's targets come in together
            frame = frame.with_columns(group_key=table.key(*roles["groups"]))
            arrival = arrival.max().over("group_key")
        frame = frame.with_columns(arrival=arrival + learning.calendar.delay)
        frame = frame.with_columns(known_from=_period(learning.calendar, nw.col("arrival").fill_null(0.0)) + 1)
        return frame, ["period", "known_from", *(targets if has_classes else ())], list(sums)

    def _part(self, columns: tuple[int, ...], n_targets: int) -> BatchPart:
        tally, classes = self._tallies[columns], self._learning.classes
        weights = tally["weight"].to_numpy()
        if classes[0]:
            targets: list[Any] = [tally[f"y{place}"] for place in range(n_targets)]
        else:
            divisor = np.where(weights > 0, weights, 1.0)
            targets = [tally[f"y{place}_sum"].to_numpy() / divisor for place in range(n_targets)]
        period, known_from = (tally[name].to_numpy().astype(np.int64) for name in ("period", "known_from"))
        entries = Entries({}, period, known_from, weights, read_targets(classes, targets, weights > 0))
        return BatchPart({c: factorize(tally[self._keys[c]]) for c in columns}, entries, tally["n_known"].to_numpy())

    def training_rows(self, encoding: Encoding, served: dict[Filter, np.ndarray]) -> Any:
        """The table, with each row joined to what its levels were served in its period."""
        table, lookups, alias_of = self._table, [], {}
        for number, (columns, tally) in enumerate(self._tallies.items()):
            on = {key: f"{key}_{number}" for key in ("period", *(self._keys[c] for c in columns))}
            values = {theirs: tally[ours] for ours, theirs in on.items()}
            for place, readout in encoding.learning.readouts.items():
                if readout.filter.columns == columns:
                    alias_of[encoding.mappings[place]] = f"served{place}"
                    values[f"served{place}"] = readout.values(served[readout.filter])
            lookups.append((table.new_table(values).unique(list(on.values())), on))
        frame, joins = table.joined(self._with_periods(table.indexed()), *lookups), Joins(table, encoding.levels)

        def value_of(output: Any) -> nw.Expr:
            return nw.col(alias_of[output.mapping]) if output.mapping in alias_of else joins.value(output.expression)

        return assembled(encoding, table, frame, joins, value_of)


def _period(calendar: Calendar, time: nw.Expr) -> nw.Expr:
    """As ``Calendar.period``. It stays a float, so that a bad time is counted and raises no error of the engine's."""
    if calendar.is_refreshed:
        return (time / calendar.step).floor().cast(nw.Float64) + 0.0
    beyond = ((time - calendar.ends[-1]).clip(lower_bound=0.0) / calendar.step).floor().cast(nw.Float64)
    return nw.sum_horizontal(beyond, *((time > end).cast(nw.Float64) for end in calendar.ends))
