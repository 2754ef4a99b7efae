"""Levels and column names as JSON values that keep their types."""

import datetime
import math
import sys
import uuid
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

from rainbow_search._input.levels import Level, as_level

# A tag, its type, and how to write and read the value. Subclasses come before their bases.
_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda v: [v.days, v.seconds, v.microseconds], lambda v: datetime.timedelta(*v)),
    "decimal": (Decimal, str, Decimal),
    "fraction": (Fraction, str, Fraction),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "tuple": (tuple, lambda v: [to_json(item) for item in v], lambda v: tuple(from_json(item) for item in v)),
}


def to_json(value: Level, others: list[Any] | None = None) -> Any:
    """A value of a type that the format lacks joins ``others`` if that is given, and else raises TypeError."""
    if type(value) is str:
        return value
    if others is not None:
        if isinstance(value, Hashable) and not isinstance(value, Enum):
            with suppress(TypeError):
                if type(from_json(stored := to_json(value))) is type(as_level(value)):
                    return stored
        others.append(value)
        return {"other": len(others) - 1}
    value = as_level(value)
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if pandas := sys.modules.get("pandas"):
        if isinstance(value, pandas.Interval):
            return {"interval": [to_json(value.left), to_json(value.right), value.closed]}
        if isinstance(value, pandas.Period):
            return {"period": [str(value.start_time), value.freqstr]}
        if isinstance(value, pandas.Timestamp | pandas.Timedelta):
            return {f"pandas_{type(value).__name__.lower()}": value.isoformat()}
    for tag, (value_type, write, _) in _TAGS.items():
        if isinstance(value, value_type):
            return {tag: write(value)}
    raise TypeError(f"{value!r} is a {type(value).__name__}, which the file format can't hold")


def from_json(stored: Any, others: Sequence[Any] = ()) -> Level:
    if not isinstance(stored, dict):
        return stored
    [(tag, value)] = stored.items()
    if tag == "other":
        return others[value]
    if tag in _TAGS:
        return _TAGS[tag][2](value)
    import pandas

    if tag == "interval":
        ends = [from_json(end) for end in value[:2]]
        boxes = {datetime.datetime: pandas.Timestamp, datetime.timedelta: pandas.Timedelta}
        return pandas.Interval(*(boxes.get(type(end), as_level)(end) for end in ends), closed=value[2])
    if tag == "period":
        return pandas.Period(*value)
    return {"pandas_timestamp": pandas.Timestamp, "pandas_timedelta": pandas.Timedelta}[tag](value)
