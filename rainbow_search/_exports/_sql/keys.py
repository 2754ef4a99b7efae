"""Levels as the text or numbers that a look-up table holds."""

import datetime
import math
import re
import uuid
from collections import defaultdict
from decimal import Decimal
from functools import cached_property
from typing import Any, NoReturn

from rainbow_search._input.levels import Level, Levels

EXACT_DOUBLES = 2**53  # whole numbers below this
_NUMBER = re.compile(r" *[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)? *", re.ASCII)
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d*", re.ASCII)


class Keys:
    """A column's ``kind`` of key, which names a dialect's template, and its ``keys`` by level code."""

    def __init__(self, levels: Levels) -> None:
        self.column, self.missing_code = levels.column, levels.code_of.get(None)
        keys: list[Any]
        present = [level for level in levels.values if level is not None]
        if len(levels.kinds) > 1:
            self.kind, keys = "mixed", [v if isinstance(v, int | float) else self._text(v)[1] for v in present]
        elif levels.kinds == {"number"} and all(map(fits_double, present)):
            self.kind = "truth" if all(isinstance(level, bool) for level in present) else "number"
            keys = list(map(float, present))
        else:
            pairs = list(map(self._text, present))
            self.kind, keys = pairs[0][0] if pairs else "text", [key for _, key in pairs]
            if any(kind != self.kind for kind, _ in pairs):
                self.refuse("dates both with and without a time zone")
        if len(set(keys)) < len(keys):  # a join would repeat rows
            self.refuse("levels that SQL can't tell apart")
        if self.missing_code is not None:
            keys.insert(self.missing_code, None)
        self.keys = keys

    def refuse(self, what: str) -> NoReturn:
        raise TypeError(f"Column {self.column!r} has {what}. Convert the column to text and fit again.")

    def _text(self, level: Level) -> tuple[str, str]:
        match level:
            case str():
                return "text", str.__str__(level)
            case int() | float() | Decimal():
                return "text", str(int(level) if abs(level) != math.inf and level == int(level) else level)
            case uuid.UUID():
                return "text", str(level)
            case bytes():
                return "bytes", level.hex()
            case datetime.datetime(tzinfo=datetime.tzinfo()) if not getattr(level, "nanosecond", 0):
                return "zoned date", str(level.astimezone(datetime.UTC))
            case datetime.date() if not getattr(level, "nanosecond", 0):
                return "date", str(level)
            case datetime.time(tzinfo=None):
                return "time", str(level)
        self.refuse(f"the level {level!r}, which SQL has no type for")

    @cached_property
    def texts(self) -> list[str]:
        return [key for key in self.keys if key is not None] if self.kind == "text" else []

    @cached_property
    def by_number(self) -> dict[float, list[str]]:
        """The texts that a CSV reader could take for numbers."""
        found = defaultdict(list)
        for text in filter(_NUMBER.fullmatch, self.texts):
            found[float(text)].append(text)
        return found

    def respellings(self) -> dict[float, str]:
        """The level that a number stands for, if that isn't its plain digits. Empty if several could be meant."""
        return {
            number: texts[0] if len(texts) == 1 else ""
            for number, texts in self.by_number.items()
            if abs(number) < EXACT_DOUBLES and not all(map(is_plain_integer, texts))
        }


def is_plain_integer(text: str) -> bool:
    return bool(_PLAIN_INTEGER.fullmatch(text))


def fits_double(number: Any) -> bool:
    """Whether a 64-bit float tells the number from its neighbours."""
    if isinstance(number, Decimal):
        return len(number.normalize().as_tuple().digits) <= 15 and abs(number) < EXACT_DOUBLES
    return isinstance(number, float) or abs(number) < EXACT_DOUBLES
