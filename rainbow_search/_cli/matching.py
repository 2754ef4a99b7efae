"""Which fitted level a cell is, when the file and the encoder may hold it in different types."""

from __future__ import annotations

import datetime
import shlex
import warnings
from collections import Counter
from collections.abc import Hashable
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rainbow_search._cli.cells import TRUTH, Spelling, is_usual_marker, iso_moment
from rainbow_search._input.levels import Level, Levels, as_level


class LevelMatcher:
    """Text matches text by its exact spelling. Any other two values match if they mean the same.

    The answer for a cell never depends on the other cells, so a row gets the same numbers in any file.
    """

    def __init__(self, levels: Levels, spelling: Spelling) -> None:
        self._levels = levels
        self._spelling = spelling
        self._has_warned = False
        typed = [level for level in levels.values if level is not None and not isinstance(level, str)]
        self._typed = {self._meaning(level): level for level in typed}
        self._typed |= {int(level): level for level in typed if isinstance(level, bool)}
        self._texts: dict[Hashable, str] | None = None

    def match(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Each row's level, or its own value if it is unseen, and its code."""
        column = self._spelling.without_markers(column)
        if pa.types.is_nested(column.type):
            raise TypeError(f"Column {self._levels.column!r} holds {column.type} values, not levels. Convert it.")
        distinct = pc.unique(column)
        rows = pc.index_in(column, distinct).to_numpy()
        found = [self._level(as_level(cell)) for cell in distinct.to_pylist()]
        codes = [self._levels.code_of.get(level, len(self._levels)) for level in found]
        return np.array(found, dtype=object)[rows], np.array(codes, dtype=np.int64)[rows]

    def _level(self, cell: Level) -> Level:
        if cell is None or cell in self._levels.code_of:
            return cell
        if not isinstance(cell, str):
            meaning = self._meaning(cell)
            return self._typed.get(meaning, self._text_levels().get(meaning, cell))
        if self._typed:
            meaning = self._meaning(cell)
            if meaning is None or meaning in self._typed:
                return self._typed.get(meaning)
            if isinstance(meaning, str) and "text" not in self._levels.kinds:
                self._warn(cell, "of another type than its levels", "check --decimal and the spelling")
        if is_usual_marker(cell) and None in self._levels.code_of:
            self._warn(cell, "not among its levels", "ignore this")
        return cell

    def _text_levels(self) -> dict[Hashable, str]:
        """By meaning. If both "7" and "07" are levels, the number 7 is the one spelled like it."""
        if self._texts is None:
            meanings = {level: self._meaning(level) for level in self._levels.values if isinstance(level, str)}
            counts = Counter(meanings.values())
            self._texts = {key: level for level, key in meanings.items() if counts[key] == 1 or str(key) == level}
        return self._texts

    def _meaning(self, value: Level) -> Hashable:
        """A key that is equal for 7, 7.0 and "7", for True and "yes", and for a date and its ISO text."""
        if isinstance(value, bool):
            return ("truth", value)
        if isinstance(value, int | float | Decimal):
            return Decimal(str(value))
        if isinstance(value, datetime.datetime | datetime.time):
            return value
        text = str(value).strip()
        if self._spelling.is_number(text):
            number = Decimal(text.replace(self._spelling.decimal, "."))
            return None if number.is_nan() else number
        if text.lower() in TRUTH:
            return ("truth", TRUTH[text.lower()])
        return iso_moment(text) or text or None

    def _warn(self, cell: str, cause: str, otherwise: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"Column {self._levels.column!r} has {cell!r}, which is {cause} and counts as unseen. "
                f"Pass --missing {shlex.quote(cell)} if it means missing; otherwise {otherwise}.",
                stacklevel=2,
            )
