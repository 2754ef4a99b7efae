"""A lazy table as a batch: the engine sums its rows by level and period, which is all that a filter needs."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._engines.engine import Frame
from rainbow_search._engines.joins import Joins
from rainbow_search._engines.table import LazyTable
from rainbow_search._engines.transform import assembled
from rainbow_search._input.columns import factorize
from rainbow_search._messages import Argument, Message
from rainbow_search._time.calendar import Calendar
from rainbow_search._time.entries import Entries
from rainbow_search._time.times import AS_WRITTEN, DAY, refuse_missing_times
from rainbow_search._training.target import check_weights, refuse_targets
from rainbow_search._update.batch import Batch, BatchPart, read_targets, warn_of_far_targets

_WHEN = ("tick", "is_later")  # the rows that share these, and their levels, are served the same


class LazyBatch:
    """Creating one takes a pass over the table. ``roles`` has the names of the columns for each argument of fit."""

    def __init__(self, encoding: Encoding, table: LazyTable, roles: dict[str, list[Hashable]]) -> None:
        self._table, self._levels, self._learning = table, encoding.levels, encoding.learning
        [self._time] = roles["time"]
        read = list(dict.fromkeys(learner.columns for learner in self._learning.filters))
        self._keys = {c: f"key{c}" for columns in read for c in columns}
        frame, by, sums = self._summands(self._with_periods(table.frame), roles)
        frame = frame.select(*self._keys.values(), *by, *sums, "time", "moment", "arrival")
        totals = {name: nw.col(name).sum() for name in sums}
        totals |= {f"last_{name}": nw.col(name).max() for name in ("time", "moment", "arrival")}
        tallies = table.tally(frame, [[self._keys[c] for c in columns] for columns in read], by, **totals)
        self._tallies = dict(zip(read, tallies, strict=True))

        total = {name: int(tallies[0][name].sum() or 0) for name in sums if name.startswith("n_")}
        refuse_missing_times(total["n_bad_times"])
        check_weights(total["n_bad_weights"], 1)
        refuse_targets(total["n_infinite"], "infinite")
        warn_of_far_targets(total["n_far"], total["n_known"])
        self.batch: Batch = {columns: self._part(columns, len(roles["y"])) for columns in read}

    def _with_periods(self, frame: Frame) -> Frame:
        """With "time" as a number, what tells its period, and the levels' keys."""
        table, dtype = self._table, self._table.dtype(self._time)
        if not (dtype.is_numeric() or dtype in (nw.Date, nw.Datetime)):
            cause = f" is of type {dtype}. In a lazy table, cast it to a date, a timestamp or a number."
            raise TypeError(Message(Argument("time"), cause))
        calendar = self._learning.calendar
        calendar.check(not dtype.is_numeric())
        if dtype.is_numeric():
            frame = frame.with_columns(time=table.number(self._time))
        else:
            zone = getattr(dtype, "time_zone", None) if calendar.is_by_clock else None
            zone = zone if zone is None or calendar.zone == AS_WRITTEN else calendar.zone
            frame = nw.from_native(
                table.engine.with_microseconds(frame.to_native(), "time", table.alias(self._time), zone)
            )
        keys = {key: table.key(self._levels[column].column) for column, key in self._keys.items()}
        is_later = nw.col("time") > max(self._learning.ledger.latest, -1e300)
        return frame.with_columns(tick=_tick(calendar, nw.col("time")), is_later=is_later, **keys)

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
        frame = frame.with_columns(arrival=arrival)
        arrival = nw.col("arrival").fill_null(0.0) + learning.calendar.delay
        frame = frame.with_columns(arrival_tick=_tick(learning.calendar, arrival, learning.calendar.delay_months > 0))
        return frame, [*_WHEN, "arrival_tick", *(targets if has_classes else ())], list(sums)

    def _part(self, columns: tuple[int, ...], n_targets: int) -> BatchPart:
        tally, classes = self._tallies[columns], self._learning.classes
        weights = tally["weight"].to_numpy()
        if classes[0]:
            targets: list[Any] = [tally[f"y{place}"] for place in range(n_targets)]
        else:
            divisor = np.where(weights > 0, weights, 1.0)
            targets = [tally[f"y{place}_sum"].to_numpy() / divisor for place in range(n_targets)]
        calendar, counts = self._learning.calendar, tally["n_known"].to_numpy().astype(np.int64)
        last = {name: tally[f"last_{name}"].fill_null(0.0).to_numpy() for name in ("time", "moment", "arrival")}
        times = np.where(counts > 0, last["moment"], last["time"])
        y = read_targets(classes, targets, weights > 0)
        entries = Entries({}, calendar.period(times), calendar.known_from(last["arrival"]), weights, y, counts, times)
        return BatchPart({c: factorize(tally[self._keys[c]]) for c in columns}, entries)

    def served_rows(self, encoding: Encoding, served: Sequence[np.ndarray]) -> Any:
        """The table, with each row joined to what its levels were served in its period."""
        table, learning, lookups = self._table, encoding.learning, []
        values = {columns: dict[str, Any]() for columns in self._tallies}
        for place, numbers in learning.outputs(served).items():
            values[learning.readouts[place].filter.columns][f"served{place}"] = numbers
        unseen = learning.unseen(served) if encoding.handle_unknown == "nan" else {}
        for column, (columns, is_unseen) in unseen.items():
            values[columns][f"unseen{column}"] = np.where(is_unseen, np.nan, 0.0)
        for number, (columns, tally) in enumerate(self._tallies.items()):
            on = {key: f"{key}_{number}" for key in (*_WHEN, *(self._keys[c] for c in columns))}
            lookup = table.new_table({theirs: tally[ours] for ours, theirs in on.items()} | values[columns])
            lookups.append((lookup.unique(list(on.values())), on))
        frame, joins = table.joined(self._with_periods(table.indexed()), *lookups), Joins(table, encoding.levels)

        def value_of(output: Any) -> nw.Expr:
            place = encoding.mappings.index(output.mapping)
            value = nw.col(f"served{place}") if place in learning.readouts else joins.value(output.expression)
            return sum((nw.col(f"unseen{c}") for c in output.mapping.columns if c in unseen), start=value)

        return assembled(encoding, table, frame, joins, value_of)


def _tick(calendar: Calendar, time: nw.Expr, by_day: bool = False) -> nw.Expr:
    """Times with one tick have one period, which the calendar then tells. Engines need not know of months.

    It stays a float, so that a bad time is counted and raises no error of the engine's.
    """

    def steps(since: nw.Expr, step: float) -> nw.Expr:
        # polars would divide by a number through its reciprocal, which moves a time on a boundary.
        return (since / (since * 0.0 + step)).floor().cast(nw.Float64) + 0.0

    if calendar.step_months or by_day:
        step = DAY if calendar.step_months or not calendar.is_refreshed else math.gcd(int(calendar.step), int(DAY))
        return steps(time - calendar.origin, float(step))
    if calendar.is_refreshed:
        return steps(time - calendar.origin, calendar.step)
    beyond = steps((time - calendar.ends[-1]).clip(lower_bound=0.0), calendar.step)
    return nw.sum_horizontal(beyond, *((time > end).cast(nw.Float64) for end in calendar.ends))
