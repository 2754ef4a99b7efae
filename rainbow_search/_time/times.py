"""Reading times and durations as people write them."""

from __future__ import annotations

import datetime
import math
import re
import zoneinfo
from numbers import Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from dateutil import parser

from rainbow_search._input import columns
from rainbow_search._messages import Argument, Message

DAY = 86_400e6  # dates are counted in microseconds
AS_WRITTEN = "as written"  # the zone of times that have only offsets from UTC

_MICROSECOND = datetime.timedelta(microseconds=1)
_EPOCH = datetime.datetime(1970, 1, 1)
_UNITS = {"weeks": "w", "days": "d", "hours": "h", "minutes": "min", "seconds": "s", "milliseconds": "ms"}
_UNIT_OF = {word: unit for unit, short in _UNITS.items() for word in (unit, unit[:-1], short)}
_MONTHS_IN = {"MS": 1, "mo": 1, "month": 1, "QS": 3, "quarter": 3, "YS": 12, "year": 12}


class Times(NamedTuple):
    values: np.ndarray  # dates are microseconds since 1970, in UTC if they have a zone
    are_dates: bool
    zone: str | None = None
    clock: Any = None  # with a zone, the values as its clock shows them


class Duration(NamedTuple):
    """One of the two is 0."""

    length: float = 0.0  # in the unit of the times
    months: int = 0


def read_times(column: Any) -> Times:
    """From a column of numbers, dates, timestamps, pandas' periods or text. A missing time is NaN."""
    numbers = columns.to_numbers(column)
    if numbers is not None:
        return Times(numbers, are_dates=False)
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and isinstance(series.dtype, nw.Datetime):
        values = series.dt.timestamp("us").cast(nw.Float64).to_numpy()
        if series.dtype.time_zone is None:
            return Times(values, True)
        clock = series.dt.replace_time_zone(None).dt.timestamp("us").cast(nw.Float64).to_numpy()
        return Times(values, True, zone_name(series.dtype.time_zone), clock)

    found = columns.factorize(column)
    moments = [parse_time(value) for value in found.values]
    offsets = [moment and moment.utcoffset() for moment in moments]
    clock = np.array([(m.replace(tzinfo=None) - _EPOCH) / _MICROSECOND if m else math.nan for m in moments])
    values = clock - [offset / _MICROSECOND if offset else 0.0 for offset in offsets]
    zone = AS_WRITTEN if any(offsets) else "UTC" if datetime.timedelta(0) in offsets else None
    return Times(values.take(found.index), True, zone, clock.take(found.index))


def zone_name(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name.removeprefix("dateutil/")).key
    except (LookupError, ValueError):  # a fixed offset
        return AS_WRITTEN


def parse_time(value: Any, time_format: str | None = None, argument: str = "time") -> datetime.datetime | None:
    """One time, with its offset from UTC if it has one. ``time_format`` is as for ``strptime``."""
    if value is None:
        return None
    text = str(getattr(value, "start_time", value)).strip()  # a period of pandas counts from its start
    try:
        return datetime.datetime.strptime(text, time_format) if time_format else _parsed(text)
    except (ValueError, OverflowError):
        cause = f" holds {value!r:.60}, which is no date in "
        cause += f"the format {time_format!r}. " if time_format else "a form that can be read in one way only. "
        fix = (
            "Pass dates, numbers, or text such as '2024-01-31 08:00'. For other text, give its format to "
            "pandas.to_datetime, or to the command's --time-format."
        )
        raise ValueError(Message(Argument(argument), cause, fix)) from None


def _parsed(text: str) -> datetime.datetime:
    try:
        return datetime.datetime.fromisoformat(text)
    except ValueError:
        # 01/02/2024 is refused even beside 13/02/2024: a later batch may hold nothing that settles it.
        if not re.match(r"\d{4}[-/.](0?\d|1[0-2])\b|(?=.*\b\d{4}\b).{0,15}?[A-Za-z]{3}.*\d{4}", text):
            raise
    text = re.sub(r" ?(UTC|GMT) ?(?=[+-])", " ", text)  # dateutil would reverse the offset's sign
    return parser.parse(text, default=_EPOCH, tzinfos=_offset_of)


def _offset_of(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:  # such as "CST", which names several zones
        raise ValueError(name)
    return offset


def holds_dates(column: Any) -> bool:
    """By its first values, which must be dates or their ISO text."""
    try:
        texts = [str(value).strip() for value in columns.factorize(column[:64]).used_values() if value is not None]
        return bool(texts) and all("-" in text and datetime.datetime.fromisoformat(text) for text in texts)
    except (TypeError, ValueError):
        return False


def are_dates_as_integers(times: Times) -> bool:
    """Such as 20240131, or 202401."""
    months = times.values // 100 if times.values.min() > 1e7 else times.values
    if times.are_dates or months.min() < 1900_01 or months.max() > 2100_12 or (times.values % 1).any():
        return False
    return bool(np.isin(months % 100, np.arange(1, 13)).all() and np.isin(times.values % 100, np.arange(1, 32)).all())


def refuse_missing_times(n_rows: int) -> None:
    if n_rows:
        raise ValueError(Message(Argument("time"), f" is missing in {n_rows:,} of the rows. Fill it, or drop them."))


def utc_offsets(values: np.ndarray, zone: str) -> np.ndarray:
    """What a zone's clock adds to each of these times."""
    quarter_hours, place = np.unique(np.nan_to_num(values) // 900e6, return_inverse=True)  # clocks change only at those
    seconds = (quarter_hours * 900).clip(-2e9, 2e11).tolist()
    offsets = [datetime.datetime.fromtimestamp(second, zoneinfo.ZoneInfo(zone)).utcoffset() for second in seconds]
    return np.array(offsets, dtype="timedelta64[us]").astype(float)[place]


def read_duration(name: str, given: Any, of_dates: bool) -> Duration:
    duration = _as_duration(given) if of_dates else None
    if isinstance(given, Real) and not isinstance(given, np.timedelta64) and (not of_dates or given == 0):
        duration = Duration(float(given))
    if duration is None:
        held = "dates" if of_dates else "numbers"
        fix = "a timedelta, or a duration such as '2W', '1D', '6h', '15min', '30s' or '3 months'"
        cause = f" does not suit the time, which holds {held}. Pass {fix if of_dates else 'a number too'}."
        raise ValueError(Message(Argument(name, given), cause))
    least = "above 0" if name == "refresh" else "of 0 or more"
    if not 0 <= sum(duration) < math.inf or (name == "refresh" and not any(duration)):
        raise ValueError(Message(Argument(name, given), f" is not possible. Pass a duration {least}."))
    return duration


def _as_duration(given: Any) -> Duration | None:
    if isinstance(given, np.timedelta64) and np.datetime_data(given.dtype)[0] in ("M", "Y"):
        return Duration(months=int(given / np.timedelta64(1, "M")))
    if isinstance(given, datetime.timedelta | np.timedelta64):
        return Duration(float(np.timedelta64(given) / np.timedelta64(1, "us")))
    parts = re.fullmatch(r"(-?\d{1,8}\.?\d*)? *([A-Za-z]+)", given.strip()) if isinstance(given, str) else None
    if not parts:
        return None
    count, unit = float(parts[1] or 1), parts[2]
    # As in pandas, "MS" is months and "ms" is milliseconds.
    if months := _MONTHS_IN.get(unit) or _MONTHS_IN.get(unit.lower().removesuffix("s")):
        return Duration(months=int(count * months)) if (count * months).is_integer() else None
    if unit.lower() not in _UNIT_OF or unit in ("Ms", "mS"):
        return None
    return Duration(datetime.timedelta(**{_UNIT_OF[unit.lower()]: count}) / _MICROSECOND)
