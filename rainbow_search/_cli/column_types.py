"""The type of each column of a file, by which a command reads its cells.

The types follow DuckDB's where they can, so that the exported SQL matches the same file loaded there.
"""

import re
import shlex
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from rainbow_search._input.levels import listing
from rainbow_search._input.matching import iso_moment, number_pattern
from rainbow_search._messages import warn
from rainbow_search._time.times import parse_time

# A "feature" or a "target" is typed by its values. It becomes "levels" or "classes" if the user asks for those.
Kind = Literal["as stored", "feature", "levels", "target", "classes", "numbers", "time"]

# What people write for a missing value. Only --missing makes it one.
USUAL_MARKER = re.compile(r"\?+|-+|[.–—]|n[./]?a\.?|<na>|null|none|nil|missing|unknown|\\n|#[a-z/0]+[!?]?", re.I)
_OTHER_MARK = {".": ",", ",": "."}
_FEW_NUMBERS = 10  # up to here, numbers among words are levels such as 1, 2, "3+"

_SPACE, _CURRENCY, _MINUS = r"[ \x{a0}\x{2009}\x{202f}]", r"\p{Sc}", "[-−–]"
_DAY, _YEAR = r"(0?[1-9]|[12]\d|3[01])(st|nd|rd|th)?", r"(19|20)?\d\d"
_MONTH_NAME = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH = f"(0?[1-9]|1[0-2]|{_MONTH_NAME}[a-z]*)"
_DATE = "|".join(map("[-/., ]+".join, [(_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR), (_YEAR, _MONTH, _DAY)]))
_TIME = r"\d\d?:\d\d[\d:.]*( ?[ap]m)?( ?(z|utc|gmt|[+-][\d:]+))?"
_WEEKDAY = "(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_MOMENT = f"({_DATE}|{_DAY}{_MONTH_NAME}{_YEAR})([t,: ]+{_TIME})?|{_MONTH_NAME} +{_DAY} {_TIME} {_YEAR}"
_DATE_OR_TIME = rf"(?i)^\s*(({_WEEKDAY})?({_MOMENT})|{_TIME})\s*$"


def _amount_pattern(decimal: str) -> str:
    """Numbers as people and spreadsheets write them: 6,300 and 1 234,5, a true minus sign, (5), $5 and 5%."""
    gap = f"([{_OTHER_MARK[decimal]}'’]|{_SPACE})"
    whole = rf"([1-9]\d{{0,2}}({gap}\d\d)*({gap}\d{{3}})+|\d+)"  # pairs of digits as in India's 1,00,000
    digits = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+−]?\d{{1,4}})?"
    before, after = f"({_CURRENCY}{_SPACE}*)?", f"({_SPACE}?({_CURRENCY}|%))?"
    signed = rf"(\+|{_MINUS})?{before}{digits}|{before}{_MINUS}{digits}|{before}{digits}{_MINUS}"
    bracketed = rf"{before}\({before}{digits}{after}\)"
    return f"^({signed}|{bracketed}){after}$|{number_pattern(decimal)}"


@dataclass
class ColumnType:
    """``options`` tell how the file writes numbers, times and missing values."""

    name: str
    kind: Kind
    options: Namespace

    def read(self, cells: pa.Array) -> pa.Array:
        """The column's values. Only text needs reading."""
        column = without_markers(cells, self.options.missing)
        if self.kind == "time" and self.options.time_format and not pa.types.is_temporal(column.type):
            text = _trimmed(column.cast(pa.large_string()))
            spelt = [str(parse_time(cell, self.options.time_format)) for cell in _distinct(text)]
            return _by_row(pa.array(spelt, text.type), text)  # a timestamp would lose each row's offset from UTC
        if self.kind == "as stored" or not is_text(column):
            return column
        if self.kind == "time":  # the library reads dates
            return self._as_numbers(_trimmed(column))
        if self.kind == "numbers":
            return self._quantity(column)
        return self._target(column) if self.kind in ("target", "classes") else self._feature(column)

    def _feature(self, text: pa.Array) -> pa.Array:
        if are_dates(text):
            return _as_moments(text)
        if code := _first_code(text):
            if self.kind == "feature" and not self._are_codes(text, code) and len(_distinct(text)) > _FEW_NUMBERS:
                warn(f"Column {self.name!r} has {code!r}, so it is read as a category. If it is none, remove the zero.")
            return text
        if _all_match(text, "(?i)^(true|false)$") and text.null_count < len(text):
            return pc.equal(pc.utf8_lower(text), "true")
        values = self._as_numbers(text)
        way_out = "If it is a category, name it in --also-encode; to leave it out, in --drop."
        if is_text(values) and self.kind == "feature" and (doubt := self._doubt(text, way_out)):
            warn(f"{doubt} It is read as text.")
        return values

    def _target(self, text: pa.Array) -> pa.Array:
        code = _first_code(text)
        if self.kind == "classes":
            return text if code else self._as_numbers(text)
        if code:
            are_codes = self._are_codes(text, code)
            if not are_codes or (code.isdigit() and len(_distinct(text)) > _FEW_NUMBERS):
                reading, task = ("classes", "regression") if are_codes else ("numbers", "classification")
                fix = f"Pass --task {task} if that is wrong."
                warn(f"Column {self.name!r} has {code!r}, and is read as {reading}. {fix}")
            if are_codes:
                return text
        values = self._as_numbers(text)
        way_out = "If these are classes, pass --task classification."
        if is_text(values) and (doubt := self._doubt(text, way_out)):
            raise ValueError(f"{doubt} {way_out}")
        return values

    def _quantity(self, text: pa.Array) -> pa.Array:
        values = self._as_numbers(text)
        if is_text(values):
            strays = listing(_strays(_distinct(text), self.options.decimal))
            problem = f"Column {self.name!r} must hold numbers, but has {strays}. Correct them, or pick another."
            raise ValueError(self._doubt(text, "") or problem)
        return values

    def _are_codes(self, text: pa.Array, code: str) -> bool:
        """Of a column with a leading zero. Codes are padded to one width or stand among words, and amounts don't."""
        values = _filled(_distinct(text))
        is_padded = all(value.isdigit() and len(value) == len(code) for value in values)
        return is_padded or bool(_strays(values, self.options.decimal))

    def _as_numbers(self, text: pa.Array) -> pa.Array:
        """The text itself unless every value is a number. Levels must be plain, and too short for a float to merge."""
        trimmed, decimal = _trimmed(text), self.options.decimal
        is_exact = self.kind in ("levels", "classes", "time")
        if _all_match(trimmed, number_pattern(decimal)):
            plain = pc.utf8_ltrim(pc.replace_substring(trimmed, decimal, "."), "+")
        elif not is_exact and self._are_amounts(trimmed):
            plain = pc.replace_substring_regex(trimmed, f"[{_OTHER_MARK[decimal]}'’%+)]|{_SPACE}|{_CURRENCY}", "")
            for pattern, replacement in (rf"\(|{_MINUS}", "-"), ("^(.*)-$", r"-\1"), (",", "."):
                plain = pc.replace_substring_regex(plain, pattern, replacement)
        else:
            return text
        if _all_match(plain, r"^-?\d+$") and plain.null_count < len(plain):
            with suppress(pa.ArrowInvalid):  # too long
                return plain.cast(pa.int64())
        if is_exact and _any_match(plain, r"^-?\d{16}"):
            return text
        self._warn_of_thousands(trimmed)
        return plain.cast(pa.float64())

    def _are_amounts(self, text: pa.Array) -> bool:
        """6,300 is an amount with either decimal mark, so it needs --thousands. 6,300.5 and 1,000,000 don't."""
        if not _all_match(text, _amount_pattern(self.options.decimal)):
            return False
        other = _OTHER_MARK[self.options.decimal]
        is_ambiguous = _any_match(text, f"[{other}]") and _all_match(text, _amount_pattern(other))
        return bool(self.options.thousands) or not is_ambiguous

    def _warn_of_thousands(self, numbers: pa.Array) -> None:
        """59 beside 1.787 and 4.790, and never 0.5 or 1.25: the mark probably groups thousands."""
        if self.options.thousands or not _all_match(numbers, r"^-?(\d{1,3}|[1-9]\d{0,2}[.,]\d{3})$"):
            return
        mark = self.options.decimal
        marked = numbers.filter(pc.match_substring(numbers, mark))
        if 0 < len(marked) < len(numbers) - numbers.null_count:
            warn(
                f"Column {self.name!r} has numbers such as {marked[0].as_py()!r}, read as decimals. If {mark!r} "
                f"separates thousands there, pass --decimal {_OTHER_MARK[mark]!r} --thousands {mark!r}."
            )

    def _doubt(self, text: pa.Array, way_out: str) -> str | None:
        """Why this text may be numbers that were misread. If other options would read them all, that is an error."""
        distinct = _distinct(text)
        markers, values = list(filter(USUAL_MARKER.fullmatch, distinct)), _filled(distinct)
        missing = "".join(f" --missing {shlex.quote(marker)}" for marker in markers)
        other, strays = _OTHER_MARK[self.options.decimal], _strays(values, self.options.decimal)
        if values and self._are_amounts(pa.array(values)):
            raise ValueError(f"Column {self.name!r} holds numbers and {listing(markers)}. Pass{missing}. {way_out}")
        if values and not _strays(values, other):
            example = strays[0] if strays else next(value for value in values if other in value)
            fix = f"Pass --decimal {other!r}{missing} if {other!r} is the decimal mark"
            if not strays:
                fix += f", or --thousands {other!r}{missing} if it separates thousands"
            raise ValueError(f"Column {self.name!r} holds numbers such as {example!r}. {fix}. {way_out}")
        words = _strays(strays, other)
        n_numbers = len(values) - len(words)
        n_word_rows = pc.sum(pc.is_in(_trimmed(text), pa.array(words, text.type))).as_py()
        if n_numbers > len(words) and (n_numbers > _FEW_NUMBERS or n_word_rows <= 0.05 * len(text)):
            return (
                f"Column {self.name!r} holds mostly numbers, but also {listing(strays, 3)}. Correct those cells, "
                f"or pass --missing {shlex.quote(strays[0])} if that means missing."
            )
        return None


def without_markers(column: pa.Array, missing: list[str]) -> pa.Array:
    """The column with nulls for the ``missing`` markers, and with plain values for a dictionary's indexes."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not is_text(column):
        return column
    column = column.cast(pa.large_string())
    markers = pa.array([marker.strip() for marker in missing], column.type)
    return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(column), markers), None, column)


def is_header(first: list[str], others: list[list[str]]) -> bool:
    """The first row is data if the table has columns of numbers, dates or truth values, and it fits them all."""
    kinds = [_amount_pattern("."), _amount_pattern(","), _DATE_OR_TIME, "(?i)^(true|false|t|f|yes|no)$"]
    is_data = False
    for place, cell in enumerate(first):
        top, below = _filled([cell]), _filled([cells[place] for cells in others or [first]])
        own_kinds = [kind for kind in kinds if top and below and _all_match(pa.array(below), kind)]
        if own_kinds:
            is_data = any(_all_match(pa.array(top), kind) for kind in own_kinds)
            if not is_data:
                break
    return not is_data


def _filled(cells: list[str]) -> list[str]:
    trimmed = (cell.strip() for cell in cells)
    return [cell for cell in trimmed if cell and not USUAL_MARKER.fullmatch(cell)]


def is_text(column: pa.Array | pa.Field) -> bool:
    return column.type in (pa.string(), pa.large_string(), pa.string_view())


def are_dates(text: pa.Array) -> bool:
    """Dates or times, in any usual spelling."""
    return _all_match(_trimmed(text), _DATE_OR_TIME) and text.null_count < len(text)


def _as_moments(text: pa.Array) -> pa.Array:
    """The text itself unless all is in ISO form: 01/02/2024 could be read in two ways."""
    distinct = _distinct(text)
    moments = list(takewhile(bool, map(iso_moment, distinct)))
    kinds = {(type(moment), moment.tzinfo is None) for moment in moments if moment}
    if len(moments) < len(distinct) or len(kinds) != 1:
        return text
    typed = _by_row(pa.array(moments), _trimmed(text))
    return typed.cast(pa.date32()) if _all_match(pa.array(distinct), "^....-..-..$") else typed


def _first_code(text: pa.Array) -> str | None:
    """A leading zero, as in 007, says that the digits are a name and not an amount."""
    codes = text.filter(pc.match_substring_regex(text, r"^\s*0\d"))
    return codes[0].as_py().strip() if len(codes) else None


def _trimmed(text: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _distinct(text: pa.Array) -> list[str]:
    return pc.unique(_trimmed(text)).drop_null().to_pylist()


def _by_row(values: pa.Array, text: pa.Array) -> pa.Array:
    """From one value for each distinct text, in the order in which they first occur."""
    return values.take(pc.index_in(text, pc.unique(text).drop_null()))


def _strays(values: list[str], decimal: str) -> list[str]:
    """Those that are no amount."""
    text = pa.array(values, pa.large_string())
    return text.filter(pc.invert(pc.match_substring_regex(text, _amount_pattern(decimal)))).to_pylist()


def _all_match(text: pa.Array, pattern: str) -> bool:
    parts = text[:100], text  # the first rows settle it for most columns
    return all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in parts)


def _any_match(text: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())
