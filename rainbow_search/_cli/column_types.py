"""The types of a training file's columns, decided from all their values.

They follow DuckDB's where they can, so that the exported SQL matches the same file loaded there.
"""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from rainbow_search._cli import amounts
from rainbow_search._cli.cells import Spelling, is_usual_marker
from rainbow_search._input.levels import listing
from rainbow_search._input.matching import blurred, iso_moment
from rainbow_search._messages import warn
from rainbow_search._training.target import is_numeric_task

_FORMATTED_NUMBER = re.compile(r"[(+−-]?[$€£¥]?\s?-?\d[\d.,'’\s]*[%$€£)-]?")
_FEW_NUMBERS = 10  # up to here, numbers among words are levels such as 1, 2, "3+"


def is_temporal(detected: str) -> bool:
    return detected.startswith(("DATE", "TIME"))


def as_feature(name: str, text: pa.Array, detected: str, spelling: Spelling, is_named: bool) -> pa.Array:
    """``is_named`` says that the user asked for this column to be encoded, whatever it looks like."""
    if (moments := _as_moments(text)) is not None:
        return moments
    if is_temporal(detected) or _has_codes(text):
        return text
    if (numbers := _as_numbers(name, text, spelling, as_levels=is_named)) is not None:
        return numbers
    words = pc.utf8_lower(text)
    if set(pc.unique(words).to_pylist()) <= {"true", "false", None}:
        return pc.equal(words, "true")
    if not is_named and (doubt := _doubt(name, text, spelling)):
        problem, is_certain = doubt
        if is_certain:
            raise ValueError(f"{problem} If it is a category, name it in --also-encode; to leave it out, in --drop.")
        warn(f"{problem} It is read as text.")
    return text


def as_target(name: str, text: pa.Array, spelling: Spelling, task: str) -> pa.Array:
    if is_numeric_task(task):
        return as_quantity(name, text, spelling)
    if _has_codes(text):
        return text
    if (numbers := _as_numbers(name, text, spelling, as_levels=task != "auto")) is not None:
        return numbers
    if task == "auto" and (doubt := _doubt(name, text, spelling)):
        raise ValueError(f"{doubt[0]} If these are classes, pass --task classification.")
    return text


def as_quantity(name: str, text: pa.Array, spelling: Spelling) -> pa.Array:
    """A column that has to be numbers."""
    if (numbers := _as_numbers(name, text, spelling)) is not None:
        return numbers
    if doubt := _doubt(name, text, spelling):
        raise ValueError(doubt[0])
    strays = amounts.strays(_distinct(text), spelling.decimal)
    raise ValueError(f"Column {name!r} must hold numbers, but has {listing(strays, 3)}. Correct them, or pick another.")


def warn_of_twins(name: str, text: pa.Array) -> None:
    """Levels that look alike stay apart, as they do in Python and SQL, so the user should know."""
    first_spelling: dict[object, str] = {}
    for level in pc.unique(text).drop_null().to_pylist():
        twin = first_spelling.setdefault(blurred(level), level)
        if twin != level:
            warn(
                f"Column {name!r} has levels that differ only in spaces, case or Unicode form, such as {twin!a} and "
                f"{level!a}. They count as different levels; respell them if they are one."
            )
            return


def _trimmed(text: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _distinct(text: pa.Array) -> list[str]:
    return pc.unique(_trimmed(text)).drop_null().to_pylist()


def _has_codes(text: pa.Array) -> bool:
    """A leading zero, as in 007, says that the digits are a name and not an amount."""
    return bool(pc.any(pc.match_substring_regex(text, r"^\s*0[0-9]")).as_py())


def _as_numbers(name: str, text: pa.Array, spelling: Spelling, as_levels: bool = False) -> pa.Array | None:
    """None unless every value is a number. Levels must be plain ones, and none so long that a float would merge it."""
    trimmed = _trimmed(text)
    if amounts.are_plain(trimmed, spelling.decimal):
        plain = pc.utf8_ltrim(pc.replace_substring(trimmed, spelling.decimal, "."), "+")
    elif as_levels or not amounts.are_amounts(trimmed, spelling.decimal) or _is_ambiguous(trimmed, spelling):
        return None
    else:
        plain = amounts.plainly(trimmed, spelling.decimal)
    if pc.all(pc.match_substring_regex(plain, r"^-?[0-9]+$")).as_py():
        with suppress(pa.ArrowInvalid):
            return plain.cast(pa.int64())
    if as_levels and pc.any(pc.match_substring_regex(plain, r"^-?[0-9]{16}")).as_py():
        return None
    _warn_of_thousands(name, trimmed, spelling)
    return plain.cast(pa.float64())


def _is_ambiguous(text: pa.Array, spelling: Spelling) -> bool:
    """6,300 is an amount with either decimal mark, and 6,300.5 or 1,000,000 only with one."""
    other = amounts.other_mark(spelling.decimal)
    is_in_doubt = not spelling.thousands and pc.any(pc.match_substring(text, other)).as_py()
    return is_in_doubt and amounts.are_amounts(text, other)


def _warn_of_thousands(name: str, numbers: pa.Array, spelling: Spelling) -> None:
    """59 beside 1.787 and 4.790, and never 0.5 or 1.25: the mark probably groups thousands."""
    marked = pc.match_substring(numbers, spelling.decimal)
    grouped = pc.match_substring_regex(numbers, r"^-?([0-9]{1,3}|[1-9][0-9]{0,2}[.,][0-9]{3})$")
    if not spelling.thousands and pc.all(grouped).as_py() and not pc.all(marked).as_py():
        example, other = numbers.filter(marked)[0].as_py(), amounts.other_mark(spelling.decimal)
        warn(
            f"Column {name!r} has numbers such as {example!r}, read as decimals. If {spelling.decimal!r} separates "
            f"thousands there, pass --decimal {other!r} --thousands {spelling.decimal!r}."
        )


def _as_moments(text: pa.Array) -> pa.Array | None:
    """None unless every value is a date, or every value a time, in ISO form."""
    trimmed = _trimmed(text)
    distinct = pc.unique(trimmed).drop_null()
    moments = list(takewhile(lambda moment: moment is not None, (iso_moment(value.as_py()) for value in distinct)))
    if len(moments) < len(distinct) or len(set(map(type, moments))) != 1:
        return None
    typed = pa.array(moments).take(pc.index_in(trimmed, distinct))
    return typed.cast(pa.date32()) if pc.all(pc.match_substring_regex(distinct, r"^....-..-..$")).as_py() else typed


def _doubt(name: str, text: pa.Array, spelling: Spelling) -> tuple[str, bool] | None:
    """Why this text may be numbers that were misread, with the fix, and whether that is all but certain."""
    values = _distinct(text)
    markers = [value for value in values if is_usual_marker(value)]
    rest = [value for value in values if not is_usual_marker(value)]
    strays, other = amounts.strays(rest, spelling.decimal), amounts.other_mark(spelling.decimal)
    fixes = "".join(f" --missing {shlex.quote(marker)}" for marker in markers)
    if rest and not strays and not _is_ambiguous(pa.array(rest), spelling):
        return f"Column {name!r} holds numbers and {listing(markers)}. Pass{fixes}.", True
    if rest and not amounts.strays(rest, other):
        example = next(value for value in [*strays, *rest] if other in value or value in strays)
        grouping = "" if strays else f", or --thousands {other!r}{fixes} if it separates thousands"
        return (
            f"Column {name!r} holds numbers such as {example!r}. "
            f"Pass --decimal {other!r}{fixes} if {other!r} is the decimal mark{grouping}."
        ), True
    words = [value for value in strays if not _FORMATTED_NUMBER.fullmatch(value)]
    n_numbers = len(rest) - len(words)
    if rest and not words:
        return (
            f"Column {name!r} holds digits in mixed or unknown formats, such as {strays[0]!r}. "
            "If it is a quantity, save it as plain numbers."
        ), False
    is_word = pc.is_in(_trimmed(text), pa.array(words, text.type))
    is_rare = pc.sum(is_word, min_count=0).as_py() <= 0.05 * len(text)
    if n_numbers > len(words) and (n_numbers > _FEW_NUMBERS or is_rare):
        return (
            f"Column {name!r} holds mostly numbers, but also {listing(words, 3)}. Correct those cells, "
            f"or pass --missing {shlex.quote(words[0])} if that means missing."
        ), False
    return None
