"""Which fitted level a cell is, when the file and the encoder may hold it in different types."""

from __future__ import annotations

import datetime
import shlex
import warnings
from collections import Counter
from collections.abc import Hashable
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rainbow_search._cli.cells import Spelling, folded, is_usual_marker, iso_moment
from rainbow_search._input.levels import TRUTH, Level, Levels, as_level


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
            return self._typed.get(meaning, self._texts.get(meaning, cell))
        if self._typed and ((meaning := self._meaning(cell)) is None or meaning in self._typed):
            return self._typed.get(meaning)
        if not self._has_warned and (advice := self._advice(cell)):
            self._has_warned = True
            warnings.warn(
                f"Column {self._levels.column!r} has {cell!a}, which counts as unseen. {advice}", stacklevel=2
            )
        return cell

    @cached_property
    def _texts(self) -> dict[Hashable, str]:
        """The text levels by meaning. If both "7" and "07" are levels, the number 7 is the one spelled like it."""
        meanings = {level: self._meaning(level) for level in self._levels.values if isinstance(level, str)}
        counts = Counter(meanings.values())
        return {key: level for level, key in meanings.items() if counts[key] == 1 or str(key) == level}

    @cached_property
    def _lookalikes(self) -> dict[str, str]:
        return {folded(level): level for level in self._levels.values if isinstance(level, str)}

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

    def _advice(self, cell: str) -> str | None:
        """For unseen text that looks more like a misreading than a new level."""
        is_typed = self._typed and "text" not in self._levels.kinds
        if is_usual_marker(cell) and (is_typed or None in self._levels.code_of):
            return f"Pass --missing {shlex.quote(cell)} if it means missing."
        if is_typed and isinstance(self._meaning(cell), str):
            example = self._levels.values[0]
            return f"The levels are values such as {example}: check --decimal, and write dates as YYYY-MM-DD."
        if twin := self._lookalikes.get(folded(cell)):
            return f"Respell it if it is the level {twin!a}."
        return None
