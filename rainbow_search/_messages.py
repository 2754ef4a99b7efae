"""Errors and warnings that know which arguments they name, and which line of the user's caused them."""

from __future__ import annotations

import inspect
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

_NOT_THE_USER = ("rainbow_search", "sklearn", "joblib", "contextlib")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Argument(NamedTuple):
    """An argument of ours in a message, with the value to pass if there is one."""

    name: str
    value: Any = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


class Message(str):
    """Text for an exception or a warning, whose arguments the command line can spell as its options."""

    parts: tuple[str | Argument, ...]

    def __new__(cls, *parts: str | Argument) -> Message:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def spelt(self, spell: Callable[[Argument], str]) -> str:
        return "".join(spell(part) if isinstance(part, Argument) else part for part in self.parts)


def printable(text: str) -> str:
    """With escapes for the characters that a terminal would obey, such as those that move the cursor."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the nearest line outside this package and the libraries that call it for the user."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_USER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
