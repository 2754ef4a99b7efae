"""Which level a value stands for, when its type or spelling has changed on the way.

Python refuses such a value. The command line takes it for that level, since a text file has no types.
"""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

# The words that DuckDB loads as BOOLEAN.
TRUTH = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False}


class Matcher:
    """No answer depends on other values, so a row gets the same numbers in any batch."""

    def __init__(self, levels: Sequence[Any], decimal: str = ".") -> None:
        self._levels = [level for level in levels if level is not None]
        self._decimal = decimal

    def restored(self, value: Any) -> Any:
        """For a value that is no level: the level that means the same, or else the value. Text never matches text."""
        if not isinstance(value, str):
            key = self.meaning(value)
            return self._typed.get(key, self._texts.get(key, value))
        if self._typed and ((key := self.meaning(value)) is None or key in self._typed):
            return self._typed.get(key)
        return value

    def lookalike(self, value: Any) -> Any:
        """The level that differs only in spaces, case, Unicode form, time zone or a trip through float32, if any."""
        level = self._by_look.get(blurred(value))
        return None if isinstance(level, float) and float(np.float32(level)) not in (value, level) else level

    @cached_property
    def _typed(self) -> dict[Hashable, Any]:
        typed = [level for level in self._levels if not isinstance(level, str)]
        return {self.meaning(level): level for level in typed} | {int(v): v for v in typed if isinstance(v, bool)}

    @cached_property
    def _texts(self) -> dict[Hashable, str]:
        """If both "7" and "07" are levels, the number 7 is the one spelled like it."""
        meanings = {level: self.meaning(level) for level in self._levels if isinstance(level, str)}
        counts = Counter(meanings.values())
        return {key: level for level, key in meanings.items() if counts[key] == 1 or str(key) == level}

    @cached_property
    def _by_look(self) -> dict[Hashable, Any]:
        return {blurred(level): level for level in self._levels if isinstance(level, str | float | datetime.datetime)}

    def meaning(self, value: Any) -> Hashable:
        """A key that is equal for 7, 7.0 and "7", for True and "yes", and for a date and its ISO text."""
        if isinstance(value, datetime.datetime | datetime.time):
            return value
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            return Decimal(str(value))
        text = str(value).strip()
        if re.match(number_pattern(self._decimal), text):
            number = Decimal(text.replace(self._decimal, "."))
            return None if number.is_nan() else number
        return ("truth", TRUTH[text.lower()]) if text.lower() in TRUTH else iso_moment(text) or text or None


def number_pattern(decimal: str) -> str:
    return rf"(?i)^[+-]?(([0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+)(e[+-]?[0-9]{{1,4}})?|nan|inf|infinity)$"


def iso_moment(text: str) -> datetime.datetime | datetime.time | None:
    """Other spellings are ambiguous, and two files could be read in two ways."""
    try:
        if re.match(r"\d{4}-\d\d-\d\d", text):
            return datetime.datetime.fromisoformat(text)
        return datetime.time.fromisoformat(text) if re.match(r"\d\d:\d\d", text) else None
    except ValueError:
        return None


def blurred(value: Any) -> Hashable:
    if isinstance(value, str):
        return unicodedata.normalize("NFKC", value).strip().casefold()
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None)
    return float(np.float32(value)) if isinstance(value, float) and abs(value) < 1e38 and value % 1 else value
