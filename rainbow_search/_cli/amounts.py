"""Numbers as people and spreadsheets write them: 6,300 and 1 234,5, a true minus sign, (5), $5 and 5%."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from rainbow_search._input.matching import number_pattern

_SPACE = r"[ \x{a0}\x{2009}\x{202f}]"
_CURRENCY = r"\p{Sc}"
_MINUS = "[-−–]"


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def _pattern(decimal: str) -> str:
    gap = f"([{other_mark(decimal)}'’]|{_SPACE})"
    whole = rf"([1-9]\d{{0,2}}({gap}\d\d)*({gap}\d{{3}})+|\d+)"  # pairs of digits as in India's 1,00,000
    digits = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+−]?\d{{1,4}})?"
    before, after = f"({_CURRENCY}{_SPACE}*)?", f"({_SPACE}?({_CURRENCY}|%))?"
    signed = rf"(\+|{_MINUS})?{before}{digits}|{before}{_MINUS}{digits}|{before}{digits}{_MINUS}"
    bracketed = rf"{before}\({before}{digits}{after}\)"
    return f"^({signed}|{bracketed}){after}$|{number_pattern(decimal)}"


def are_plain(text: pa.Array, decimal: str) -> bool:
    return _all_match(text, number_pattern(decimal))


def are_amounts(text: pa.Array, decimal: str) -> bool:
    return _all_match(text, _pattern(decimal))


def _all_match(text: pa.Array, pattern: str) -> bool:
    """The first rows settle it for most columns of words."""
    return all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in (text[:100], text))


def strays(values: list[str], decimal: str) -> list[str]:
    """Those that are no amount."""
    text = pa.array(values, pa.large_string())
    return text.filter(pc.invert(pc.match_substring_regex(text, _pattern(decimal)))).to_pylist()


def plainly(amounts: pa.Array, decimal: str) -> pa.Array:
    """In the spelling that programs read. 5% is 5."""
    for pattern, replacement in [
        (rf"[{other_mark(decimal)}'’%+)]|{_SPACE}|{_CURRENCY}", ""),
        (rf"\(|{_MINUS}", "-"),
        ("^(.*)-$", r"-\1"),
        (",", "."),
    ]:
        amounts = pc.replace_substring_regex(amounts, pattern, replacement)
    return amounts
