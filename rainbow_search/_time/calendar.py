"""From times and durations to periods: that of a row, and the first in which its target is known."""

from __future__ import annotations

import datetime
import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._input import columns
from rainbow_search._messages import Argument, Message

# Without a refresh, periods end at these shares of the rows. The first are short, so that few rows have no past.
STALE_PERIOD_ENDS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
MOST_PERIODS = 10_000  # they are learnt one after another, so more than this many are joined

_MICROSECOND = datetime.timedelta(microseconds=1)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_UNITS = {"weeks": "w", "days": "d", "hours": "h", "minutes": "min", "seconds": "s", "milliseconds": "ms"}
_UNIT_OF = {word: unit for unit, short in _UNITS.items() for word in (unit, unit[:-1], short)}


class Times(NamedTuple):
    values: np.ndarray  # dates are microseconds since 1970, in UTC if they have a zone
    are_dates: bool


def read_times(column: Any) -> Times:
    """From a column of numbers, dates, timestamps or their ISO text."""
    series = nw.from_native(column, series_only=True, pass_through=True)
    numbers = columns.to_numbers(column)
    if numbers is not None:
        times = Times(numbers, are_dates=False)
    elif isinstance(series, nw.Series) and series.dtype == nw.Datetime:
        times = Times(series.dt.timestamp("us").cast(nw.Float64).to_numpy(), are_dates=True)
    else:
        found = columns.factorize(column)
        times = Times(np.array([_microseconds(value) for value in found.values]).take(found.index), are_dates=True)
    refuse_missing_times(int(np.count_nonzero(~np.isfinite(times.values))))
    return times


def holds_dates(column: Any) -> bool:
    """By its first values."""
    try:
        values = [value for value in columns.factorize(column[:64]).used_values() if value is not None]
        return bool([_microseconds(value) for value in values]) and all("-" in str(value) for value in values)
    except (TypeError, ValueError):
        return False


def refuse_missing_times(n_rows: int) -> None:
    if n_rows:
        raise ValueError(Message(Argument("time"), f" is missing in {n_rows:,} of the rows. Fill it, or drop them."))


def _microseconds(value: Any) -> float:
    if value is None:
        return math.nan
    try:
        moment = datetime.datetime.fromisoformat(str(value).strip())
    except ValueError:
        cause = f" holds {value!r:.60}, which is no date. Pass dates, numbers, or text such as '2024-01-31 08:00'."
        raise ValueError(Message(Argument("time"), cause)) from None
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH) / _MICROSECOND


def _length(name: str, given: Any, of_dates: bool) -> float:
    """A duration in the unit of the times."""
    duration = given
    if isinstance(duration, str):
        parts = re.fullmatch(r"(-?\d{1,8}\.?\d*) *([a-z]+)", duration.strip().lower())
        if parts and parts[2] in _UNIT_OF:
            duration = datetime.timedelta(**{_UNIT_OF[parts[2]]: float(parts[1])})
    is_span = isinstance(duration, datetime.timedelta | np.timedelta64)
    is_number = isinstance(duration, Real) and not is_span
    if of_dates and is_span and np.datetime_data(np.timedelta64(duration).dtype)[0] not in ("M", "Y"):
        return float(np.timedelta64(duration) / np.timedelta64(1, "us"))
    if is_number and (not of_dates or duration == 0):
        return float(duration)
    held = "dates" if of_dates else "numbers"
    fix = "a timedelta, or a duration such as '2W', '1D', '6h', '15min' or '30s'" if of_dates else "a number too"
    raise ValueError(Message(Argument(name, given), f" does not suit the time, which holds {held}. Pass {fix}."))


@dataclass(frozen=True)
class Calendar:
    """Periods last ``step``, counted from 0 or from 1970. If there are ``ends``, they close the first periods."""

    of_dates: bool
    step: float
    delay: float = 0.0
    ends: tuple[float, ...] = ()
    span: float = 0.0  # of the fit's times

    @classmethod
    def of(cls, times: Times, refresh: Any = None, delay: Any = None) -> Calendar:
        span = float(np.ptp(times.values))
        wait = 0.0 if delay is None else _length("delay", delay, times.are_dates)
        if not 0 <= wait < math.inf:
            raise ValueError(Message(Argument("delay", delay), " is not possible. Pass a duration of 0 or more."))
        if refresh is None:
            ends = np.unique(np.quantile(times.values, STALE_PERIOD_ENDS, method="lower"))
            return cls(times.are_dates, span / 10 or 1.0, wait, tuple(ends.tolist()), span)
        step = _length("refresh", refresh, times.are_dates)
        if not 0 < step < math.inf:
            raise ValueError(Message(Argument("refresh", refresh), " is not possible. Pass a duration above 0."))
        if span / step > MOST_PERIODS and len(np.unique(times.values // step)) > MOST_PERIODS:
            step *= math.ceil(span / step / MOST_PERIODS)
        return cls(times.are_dates, step, wait, span=span)

    @property
    def is_refreshed(self) -> bool:
        return not self.ends

    def period(self, times: np.ndarray) -> np.ndarray:
        if self.is_refreshed:
            return np.floor(times / self.step).astype(np.int64)
        beyond = np.floor((times - self.ends[-1]).clip(min=0) / self.step).astype(np.int64)
        return np.searchsorted(self.ends, times) + beyond

    def known_from(self, times: np.ndarray) -> np.ndarray:
        """The first period that begins after the target has arrived."""
        return self.period(times + self.delay) + 1

    def check(self, are_dates: bool) -> None:
        if are_dates != self.of_dates:
            then, now = ("dates", "numbers") if self.of_dates else ("numbers", "dates")
            raise TypeError(Message(Argument("time"), f" held {then} at fit and holds {now} now. Convert it."))
