"""Ways to cut a text into pieces. Each is simple enough for a query to repeat exactly."""

import re
from dataclasses import astuple, dataclass
from functools import cached_property


@dataclass(frozen=True)
class Words:
    """The runs of characters between any of the ``separators``."""

    separators: str

    @cached_property
    def _word(self) -> re.Pattern[str]:
        return re.compile(f"[^{re.escape(self.separators)}]+")

    def pieces(self, text: str) -> list[str]:
        return self._word.findall(text)


@dataclass(frozen=True)
class Prefixes:
    """The first character, the first two, and so on."""

    longest: int

    def pieces(self, text: str) -> list[str]:
        return [text[:end] for end in range(1, min(self.longest, len(text)) + 1)]


@dataclass(frozen=True)
class Grams:
    """Every run of ``length`` characters, for scripts without spaces."""

    length: int

    def pieces(self, text: str) -> list[str]:
        return [text[start : start + self.length] for start in range(len(text) - self.length + 1)]


Cut = Words | Prefixes | Grams
CUTS: dict[str, type] = {"words": Words, "prefixes": Prefixes, "grams": Grams}


def describe(cut: Cut) -> dict[str, str | int]:
    """As plain data, such as ``{"prefixes": 3}``."""
    return {type(cut).__name__.lower(): astuple(cut)[0]}
