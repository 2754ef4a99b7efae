"""What each engine's module must provide."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import narwhals.stable.v2 as nw

Frame = nw.LazyFrame[Any]


class Engine(Protocol):
    """The operations that narwhals lacks. Frames are native; only ``renamed`` sees a user's column names."""

    def renamed(self, frame: Any, names: Sequence[str]) -> Any:
        """With these names, by position."""

    def hashed(self, frame: Any, name: str, columns: Sequence[str], seed: int) -> Any:
        """With a hash of each row's values in ``columns``, from 0 to 2**63."""

    def with_microseconds(self, frame: Any, name: str, column: str, zone: str | None = None) -> Any:
        """With a column of dates or timestamps as floats, counted from 1970. A zoned one is by ``zone``, or UTC."""

    def with_seconds(self, frame: Any, name: str, column: str) -> Any:
        """With a column of durations as floats."""

    def indexed(self, frame: Any, name: str, is_shuffled: bool) -> Any:
        """With a column to sort the rows back by, unless their order survives the joins or nobody wants it."""

    def joined(self, frame: Any, lookups: Sequence[tuple[Any, Mapping[str, str]]]) -> Any:
        """Left joins in which null matches null, each with a look-up and its keys by the frame's.

        A look-up is a frame, or a table of the kind that ``collected`` gives. No two columns share a name.
        """

    def stacked(self, frame: Any, kept: Sequence[str], slots: Mapping[str, Sequence[str | None]]) -> Any:
        """Each row several times, numbered in ``layer``. In copy i, a slot holds its i-th column, or null."""

    def matches(self, frame: Any, kept: str, patterns: Mapping[str, str]) -> Any:
        """A row for every match of a column's regular expression, with the match in ``piece``."""

    def collected(self, frame: Any) -> Any:
        """In memory, computed without holding the input."""
