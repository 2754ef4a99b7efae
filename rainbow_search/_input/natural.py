"""Sorting levels as a person would: by the scale that they are on, or else by name."""

from __future__ import annotations

import datetime
import numbers
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from rainbow_search._input.levels import Level
from rainbow_search._input.quantities import quantity_reading, split_at_numbers
from rainbow_search._input.scales import Reading, date_reading, scale_readings, words_of
from rainbow_search._input.vocabulary import vocabulary

_MOST_READ_LEVELS = 1000  # reading takes a while, and more levels than this are plain numbers, dates or names
_BOUND = re.compile(r"\s*(?:(<|≤|under\b|less than\b|below\b|up to\b)|>|≥|over\b|more than\b|above\b)(?=.*\d)")
_NUMBER_OR_DATE = re.compile(r"[-+]?[\d,]*\.?\d+|\d{4}-\d\d-\d\d.*")


def natural_ranks(levels: Sequence[Level]) -> np.ndarray:
    """Levels outside the scale come last, and missing after those."""
    keys: list[Any] = [_name_key(level) for level in levels]
    if reading := _reading(levels):
        keys = [(place is None, place or (), key) for place, key in zip(reading, keys, strict=True)]
    return np.argsort(sorted(range(len(levels)), key=keys.__getitem__))


def natural_order(levels: Sequence[Level]) -> list[Level]:
    return [levels[code] for code in np.argsort(natural_ranks(levels))]


def is_scale(values: Sequence[Level]) -> bool:
    """Whether the natural order is more than the alphabet: of numbers, ranges, times or a known scale of words."""
    present = [value for value in values if value is not None]
    return sum(map(_has_own_order, present)) > len(present) / 2 or _reading(values) is not None


def _has_own_order(level: Level) -> bool:
    if isinstance(level, str):
        return bool(_NUMBER_OR_DATE.fullmatch(level))
    is_pandas_span = type(level).__name__ in ("Interval", "Period")
    return is_pandas_span or isinstance(level, numbers.Number | datetime.date | datetime.time | datetime.timedelta)


def _name_key(level: Level) -> tuple[Any, ...]:
    """Compare runs of digits as numbers, so that 'a2' < 'a10' and '<18' < '18-25' < '66+'."""
    if isinstance(level, numbers.Real | Decimal):
        return (["", float(level), ""], 0)
    if not isinstance(level, str):
        return (["\U0010ffff"], 0)  # dates and the like keep their own sort order; missing is last
    text, side = re.sub("[$€£]", "", level.casefold()), 0
    if bound := _BOUND.match(text):
        text, side = text[bound.end() :], -1 if bound[1] else 1
    parts = split_at_numbers(text.strip(" =[("))
    return (parts[:2] if side < 0 else parts, side)


def _reading(levels: Sequence[Level]) -> Reading | None:
    """The levels' places on the scale that holds most of them, if they clearly are on one."""
    if len(levels) > _MOST_READ_LEVELS or not any(isinstance(level, str) for level in levels):
        return None
    texts = {code: _plain(str(level)) for code, level in enumerate(levels) if level is not None}
    texts = {code: text for code, text in texts.items() if _is_answer(text)}
    answers = list(texts.values())
    readings = [date_reading(answers), quantity_reading(answers), *scale_readings(answers)]  # the first wins a tie
    readings = [reading for reading in readings if _is_clear(reading, answers)]
    if not readings:
        return None
    best = max(readings, key=lambda reading: (-reading.count(None), len(set(reading))))
    places = dict(zip(texts, best, strict=True))
    return [places.get(code) for code in range(len(levels))]


def _plain(text: str) -> str:
    """In lower case, with the words of "VeryGood" apart, and every bound spelt "below" or "above"."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", text).casefold()
    text = re.sub(r"^(l[te]|g[te]|under|over)(?=\d)", r"\1 ", text)
    text = re.sub("[>≥]", "above ", re.sub("[<≤]", "below ", text))
    return vocabulary()["bounds"].replace(" ".join(text.split()))


def _is_answer(text: str) -> bool:
    words = words_of(text)
    return bool(words) and not vocabulary()["outside"].get(words)


def _is_clear(reading: Reading, texts: Sequence[str]) -> bool:
    """Most levels must be on the scale, at three places or more. Short codes are on many scales by chance."""
    read = sorted((place, text) for place, text in zip(reading, texts, strict=True) if place is not None)
    names = [text for _, text in read]
    if len(read) <= len(texts) / 2 or len({place for place, _ in read}) < min(3, max(2, len(texts))):
        return False
    if all(len(name) <= 2 and name.isalpha() for name in names):
        return len(read) == len(texts) and (names != sorted(names) or max(map(len, names)) > 1)
    return True
