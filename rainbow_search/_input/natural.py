"""Sorting levels as a person would."""

from __future__ import annotations

import numbers
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from rainbow_search._input.levels import Level

# A dash is a minus sign unless it follows a word or a number, as in "A-2" and "10 - 20".
_MINUS = r"(?<![\w%+.)\]])(?<![\d%] )-"
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]\d+)?|(?<![\w.])\.\d+|\binf\b"
_NUMBER = re.compile(f"((?:{_MINUS})?(?:{_DIGITS}))")
_BELOW = re.compile(r"\s*(<|≤|under\b|less than\b|below\b|up to\b)")
_ABOVE = re.compile(r"\s*(>|≥|over\b|more than\b|above\b)")
_CYCLES = (
    "january february march april may june july august september october november december",
    "monday tuesday wednesday thursday friday saturday sunday",
)


def _key(level: Level) -> tuple[Any, ...]:
    """Compare runs of digits as numbers, so that '2' < '10' and '<18' < '18-25' < '66+'."""
    if isinstance(level, numbers.Real | Decimal):
        return (["", float(level), ""], 0)
    if not isinstance(level, str):
        return (["\U0010ffff"], 0)  # dates and the like keep their own sort order; missing is last
    text, side = re.sub("[$€£]", "", level.casefold()), 0
    for pattern, direction in ((_BELOW, -1), (_ABOVE, 1)):
        if (match := pattern.match(text)) and _NUMBER.search(text):
            text, side = text[match.end() :], direction
    parts: list[Any] = _NUMBER.split(text.strip(" =[("))
    parts[1::2] = [float(number.replace(",", "")) for number in parts[1::2]]
    return (parts[:2] if side < 0 else parts, side)


def _calendar_keys(levels: Sequence[Level]) -> list[int] | None:
    """If most levels are months, or weekdays, their places, with any others last."""
    for names in map(str.split, _CYCLES):
        places = {name[:length]: place for place, name in enumerate(names) for length in range(3, 10)}
        keys = [places.get(str(level).casefold().rstrip("."), len(names)) for level in levels]
        if keys.count(len(names)) < len(keys) / 2:
            return keys
    return None


def natural_ranks(levels: Sequence[Level]) -> np.ndarray:
    keys: list[Any] = (len(levels) < 50 and _calendar_keys(levels)) or [_key(level) for level in levels]
    return np.argsort(sorted(range(len(levels)), key=keys.__getitem__))


def natural_order(levels: Sequence[Level]) -> list[Level]:
    return [levels[code] for code in np.argsort(natural_ranks(levels))]
