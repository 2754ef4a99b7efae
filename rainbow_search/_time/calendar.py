"""From times to periods: that of a row, and the first in which its target is known."""

from __future__ import annotations

import datetime
import math
import zoneinfo
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rainbow_search._messages import Argument, Message, warn
from rainbow_search._time.times import (
    AS_WRITTEN,
    DAY,
    Duration,
    Times,
    are_dates_as_integers,
    parse_time,
    read_duration,
    read_times,
    utc_offsets,
)

# Without a refresh, periods end at these shares of the rows. The first are short, so that few rows have no past.
STALE_PERIOD_ENDS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
MOST_PERIODS = 10_000  # they are learnt one after another, so more than this many are joined
_MEAN_MONTH = 30.436875 * DAY


@dataclass(frozen=True)
class Calendar:
    """Periods last ``step``, counted from ``origin``. If there are ``ends``, they close the first periods.

    Its methods take times as ``placed`` gives them.
    """

    of_dates: bool
    step: float  # for periods of months, their mean length
    delay: float = 0.0
    ends: tuple[float, ...] = ()
    span: float = 0.0  # of the fit's times
    origin: float = 0.0
    zone: str | None = None
    step_months: int = 0
    delay_months: int = 0
    lookback: float = 0.0
    lookback_months: int = 0

    @classmethod
    def of(
        cls, times: Times, refresh: Any = None, delay: Any = None, lookback: Any = None, origin: Any = None
    ) -> Calendar:
        if refresh is not None or delay is not None:
            _check_integers(times, is_harmful=delay is not None or isinstance(refresh, str))
        step, wait, reach = (
            Duration() if given is None else read_duration(name, given, times.are_dates)
            for name, given in {"refresh": refresh, "delay": delay, "lookback": lookback}.items()
        )
        span = float(np.ptp(times.values))
        calendar = cls(times.are_dates, span / 10 or 1.0, wait.length, span=span, delay_months=wait.months)
        if refresh is None:
            ends = np.unique(np.quantile(times.values, STALE_PERIOD_ENDS, method="lower"))
            return replace(calendar, ends=tuple(ends.tolist()))

        length = step.length or step.months * _MEAN_MONTH
        if span / length > MOST_PERIODS and len(np.unique(times.values // length)) > MOST_PERIODS:
            length *= math.ceil(span / length / MOST_PERIODS)
        zone = None if times.zone == "UTC" else times.zone
        calendar = replace(calendar, step=length, step_months=step.months, zone=zone)
        calendar = replace(calendar, lookback=reach.length, lookback_months=reach.months)
        if origin is not None:
            calendar = replace(calendar, origin=calendar.moment(origin, "origin"))
        if step.months and calendar._into_month >= 28 * DAY:
            raise ValueError(Message(Argument("origin", origin), " is on a day that some months lack. Move it."))
        return calendar

    @property
    def is_refreshed(self) -> bool:
        return not self.ends

    @property
    def has_lookback(self) -> bool:
        return bool(self.lookback or self.lookback_months)

    @property
    def is_by_clock(self) -> bool:
        """Days and months follow the zone's clock. Shorter periods don't, or an hour would come twice in autumn."""
        return self.zone is not None and (self.step_months > 0 or self.step % DAY == 0)

    def placed(self, times: Times) -> np.ndarray:
        """The times as numbers: by the zone's clock if the periods are, and otherwise in UTC."""
        if len(times.values):
            self.check(times.are_dates)
        if self.zone is None or times.zone is None or not self.is_by_clock:
            return times.values
        if self.zone in (times.zone, AS_WRITTEN):
            return times.clock
        return times.values + utc_offsets(times.values, self.zone)

    def moment(self, given: Any, name: str) -> float:
        """One time that the user has passed as an argument. Without a zone, it is in that of the rows."""
        value = parse_time(given, argument=name) if self.of_dates and not isinstance(given, int | float) else given
        if isinstance(value, datetime.datetime) and not value.tzinfo and self.zone and self.zone != AS_WRITTEN:
            value = value.replace(tzinfo=zoneinfo.ZoneInfo(self.zone))
        times = read_times(np.array([value], dtype=object)) if self.of_dates or not isinstance(value, str) else None
        if times is None or times.are_dates != self.of_dates or not np.isfinite(times.values[0]):
            held, fix = ("dates", "a date") if self.of_dates else ("numbers", "a number")
            raise ValueError(
                Message(Argument(name, given), f" does not suit the time, which holds {held}. Pass {fix}.")
            )
        return float(self.placed(times)[0])

    def shown(self, time: float) -> str:
        """For a message."""
        if not self.of_dates:
            return f"{time:.15g}"
        text = str(np.datetime_as_string(np.datetime64(int(time), "us"), "auto")).replace("T", " ")
        return f"{text} UTC" if self.zone and not self.is_by_clock else text

    def period(self, times: Any) -> np.ndarray:
        if self.step_months:
            return (_month(times - self._into_month) - _month(self.origin)) // self.step_months
        if self.is_refreshed:
            return np.floor((times - self.origin) / self.step).astype(np.int64)
        beyond = np.floor(np.maximum(times - self.ends[-1], 0) / self.step).astype(np.int64)
        return np.searchsorted(self.ends, times) + beyond

    def start(self, period: int) -> float:
        """Of a period. Without a refresh, all of the fit's count as its last."""
        if not self.is_refreshed:
            return self.ends[-1] + max(period - len(self.ends), 0) * self.step
        if self.step_months:
            return float(_month_start(_month(self.origin) + period * self.step_months) + self._into_month)
        return self.origin + period * self.step

    def known_from(self, times: np.ndarray) -> np.ndarray:
        """The first period that begins after the target has arrived."""
        return self.period(self._moved(times, self.delay, self.delay_months)) + 1

    def first_open(self, latest: float) -> int:
        """The period in which the lookback begins."""
        return int(self.period(self._moved(latest, -self.lookback, -self.lookback_months)))

    @property
    def _into_month(self) -> float:
        return float(self.origin - _month_start(_month(self.origin)))

    def _moved(self, times: Any, length: float, months: int) -> Any:
        """A month after January 31 is the last day of February. Days begin at the origin's time of day."""
        if not months:
            return times + length
        day = np.floor((times - self.origin % DAY) / DAY) * DAY
        month = _month(day)
        same_day = day - _month_start(month) + _month_start(month + months)
        last_day = _month_start(month + months + 1) - DAY
        return times - day + np.minimum(same_day, last_day)

    def check(self, are_dates: bool) -> None:
        if are_dates != self.of_dates:
            then, now = ("dates", "numbers") if self.of_dates else ("numbers", "dates")
            raise TypeError(Message(Argument("time"), f" held {then} at fit and holds {now} now. Convert it."))


def _month(times: Any) -> np.ndarray:
    """Counted from January 1970."""
    return np.asarray(times).astype(np.int64).astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)


def _month_start(months: Any) -> np.ndarray:
    return np.asarray(months).astype("datetime64[M]").astype("datetime64[us]").astype(np.int64).astype(float)


def _check_integers(times: Times, is_harmful: bool) -> None:
    if are_dates_as_integers(times):
        cause = f" seems to hold dates as integers, such as {times.values[0]:.0f}. As numbers they jump at the end of "
        fix = "Convert them to dates, or give the command's --time-format, such as %Y%m%d."
        message = Message(Argument("time"), cause, "a month or year, so no duration is right. ", fix)
        if is_harmful:
            raise ValueError(message)
        warn(message)
