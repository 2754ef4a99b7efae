"""What the text of a cell stands for."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rainbow_search._input.levels import Factorized, Levels
from rainbow_search._input.matching import Matcher
from rainbow_search._input.table import Table
from rainbow_search._messages import warn

_USUAL_MARKER = re.compile(r"\?+|-+|[.–—]|n[./]?a\.?|<na>|null|none|nil|missing|unknown|\\n|#[a-z/0]+[!?]?", re.I)


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and missing values."""

    decimal: str
    missing: Sequence[str]
    thousands: str | None = None

    def without_markers(self, column: pa.Array) -> pa.Array:
        """The column with nulls for the missing markers, and with plain values for a dictionary's indexes."""
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if not is_text(column):
            return column
        column = column.cast(pa.large_string())
        markers = pa.array([marker.strip() for marker in self.missing], column.type)
        return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(column), markers), None, column)


class LevelReader:
    """Reads one encoded column's cells as its levels, and warns once of a likely misreading."""

    def __init__(self, levels: Levels, spelling: Spelling) -> None:
        self._levels, self._spelling = levels, spelling
        self._matcher = Matcher(levels.values, spelling.decimal)
        self._has_warned = False

    def read(self, column: pa.Array) -> tuple[np.ndarray, Factorized]:
        """Each row's code, and its value."""
        name, known = str(self._levels.column), self._levels.code_of
        cells = Table(pa.table({name: self._spelling.without_markers(column)})).factorize(name)
        found = Factorized(
            [v if v is None or v in known else self._matcher.restored(v) for v in cells.values], cells.index
        )
        for cell in found.values:
            if not self._has_warned and isinstance(cell, str) and cell not in known and (advice := self._advice(cell)):
                self._has_warned = True
                warn(f"Column {name!r} has {cell!a}, which counts as unseen. {advice}")
        return self._levels.lookup(found, check_types=False).take(found.index), found

    def _advice(self, cell: str) -> str | None:
        is_typed = self._levels.kinds and "text" not in self._levels.kinds
        if is_usual_marker(cell) and (is_typed or None in self._levels.code_of):
            return f"Pass --missing {shlex.quote(cell)} if it means missing."
        if is_typed and isinstance(self._matcher.meaning(cell), str):
            example = self._levels.values[0]
            return f"The levels are values such as {example}: check --decimal, and write dates as YYYY-MM-DD."
        return f"Respell it if it is the level {twin!a}." if (twin := self._matcher.lookalike(cell)) else None


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string(), pa.string_view())


def is_usual_marker(text: str) -> bool:
    """Whether people write this for a missing value. Only --missing makes it one."""
    return _USUAL_MARKER.fullmatch(text.strip()) is not None
