"""Ways to cut a text into pieces. Each is simple enough for a query to repeat exactly.

For polars and the lazy engines, the pieces are the matches of each of ``patterns``, in the text from that place on.
"""

import re
from collections import defaultdict
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np


@dataclass(frozen=True)
class Words:
    """The runs of characters between any of the ``separators``."""

    separators: str

    @cached_property
    def _word(self) -> re.Pattern[str]:
        return re.compile(f"[^{re.escape(self.separators)}]+")

    def pieces(self, text: str) -> list[str]:
        return self._word.findall(text)

    def patterns(self) -> list[tuple[int, str]]:
        escaped = "".join(rf"\x{{{ord(mark):x}}}" for mark in self.separators)
        return [(0, f"[^{escaped}]+")]


@dataclass(frozen=True)
class Prefixes:
    """The first character, the first two, and so on."""

    longest: int

    def pieces(self, text: str) -> list[str]:
        return [text[:end] for end in range(1, min(self.longest, len(text)) + 1)]

    def patterns(self) -> list[tuple[int, str]]:
        return [(0, rf"(?s)\A.{{{length}}}") for length in range(1, self.longest + 1)]


@dataclass(frozen=True)
class Grams:
    """Every run of ``length`` characters, for scripts without spaces."""

    length: int

    def pieces(self, text: str) -> list[str]:
        return [text[start : start + self.length] for start in range(len(text) - self.length + 1)]

    def patterns(self) -> list[tuple[int, str]]:
        """Matches never overlap, so each start takes a pass."""
        return [(start, rf"(?s).{{{self.length}}}") for start in range(self.length)]


Cut = Words | Prefixes | Grams
CUTS: dict[str, type] = {"words": Words, "prefixes": Prefixes, "grams": Grams}


class CutTexts(NamedTuple):
    """The distinct ``pieces`` of some texts. Each occurrence has its text in ``owners`` and its piece in ``places``."""

    texts: list[Any]
    pieces: list[str]
    owners: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, texts: list[Any], cut: Cut) -> Self:
        place_of: dict[str, int] = defaultdict(count().__next__)
        counts: list[int] = []
        places: list[int] = []
        for text in texts:
            pieces = cut.pieces(text) if isinstance(text, str) else []
            counts.append(len(pieces))
            places += map(place_of.__getitem__, pieces)
        return cls(texts, list(place_of), np.repeat(np.arange(len(texts)), counts), np.array(places, dtype=np.intp))


def describe(cut: Cut) -> dict[str, str | int]:
    """As plain data, such as ``{"prefixes": 3}``."""
    return {type(cut).__name__.lower(): astuple(cut)[0]}
