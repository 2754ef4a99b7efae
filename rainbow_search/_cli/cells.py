"""What the text of a cell stands for."""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

_USUAL_MARKER = re.compile(r"\?+|-+|[.–—]|n[./]?a\.?|<na>|null|none|nil|missing|unknown|\\n|#[a-z/0]+[!?]?", re.I)


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and missing values."""

    decimal: str
    missing: Sequence[str]

    @property
    def number_pattern(self) -> str:
        mark = re.escape(self.decimal)
        return rf"(?i)^[+-]?(([0-9]+{mark}?[0-9]*|{mark}[0-9]+)(e[+-]?[0-9]{{1,4}})?|nan|inf|infinity)$"

    def is_number(self, text: str) -> bool:
        return re.match(self.number_pattern, text) is not None

    def without_markers(self, column: pa.Array) -> pa.Array:
        """The column with nulls for the missing markers, and with plain values for a dictionary's indexes."""
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if not is_text(column):
            return column
        column = column.cast(pa.large_string())
        markers = pa.array([marker.strip() for marker in self.missing], column.type)
        return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(column), markers), None, column)


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string(), pa.string_view())


def is_usual_marker(text: str) -> bool:
    """Whether people write this for a missing value. Only --missing makes it one."""
    return _USUAL_MARKER.fullmatch(text.strip()) is not None


def folded(text: str) -> str:
    """Equal for texts that differ only in outer spaces, case or Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def iso_moment(text: str) -> datetime.datetime | datetime.time | None:
    """Other spellings are ambiguous, and two files could be read in two ways."""
    try:
        if re.match(r"\d{4}-\d\d-\d\d", text):
            return datetime.datetime.fromisoformat(text)
        return datetime.time.fromisoformat(text) if re.match(r"\d\d:\d\d", text) else None
    except ValueError:
        return None
