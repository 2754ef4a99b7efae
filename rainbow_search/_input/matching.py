"""The one rule for which value is which level. Every way to transform renders it, or refuses.

1. A value is a level that it equals: 1, 1.0 and True are one. A date is no datetime, and text is no number.
2. A fraction is one level as a Decimal, a float64 and a float32 (``with_twins``).
3. A typed column of another kind than the levels is refused (``kinds_of``, ``kind_of_dtype``). Within its kind,
   an engine is given the keys that its column can hold (``keys_as``).
4. Where types get lost, in a text file or a database's loader, a value is the level that means the same
   (``Matcher``).

No answer depends on other rows, so a row gets the same numbers in any batch.
"""

from __future__ import annotations

import datetime
import math
import numbers
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from decimal import Context, Decimal
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

EXACT_DOUBLES = 2**53  # a float64 holds every whole number below this
# The words that DuckDB loads as BOOLEAN.
TRUTH = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False}
# What DuckDB loads as an integer in base 16 or 2.
_IN_OTHER_BASE = re.compile(r"0x[0-9a-f](_?[0-9a-f]){0,31}|0b[01](_?[01]){0,127}", re.IGNORECASE)
_KINDS: dict[str, Any] = {
    "text": str,
    "number": numbers.Real | Decimal,
    "datetime": datetime.datetime,
    "timedelta": datetime.timedelta,
}
_KINDS_OF_DTYPES = {nw.String: "text", nw.Boolean: "number", nw.Binary: "bytes", nw.Duration: "timedelta"}


def kind_of(level_type: type) -> str:
    """Name the family of types whose values can equal each other."""
    return next((kind for kind, base in _KINDS.items() if issubclass(level_type, base)), level_type.__name__)


def kinds_of(values: Collection[Any]) -> set[str]:
    kinds = set(map(kind_of, set(map(type, values)) - {type(None)}))
    if "datetime" in kinds:
        zones = {value.tzinfo for value in values if isinstance(value, datetime.datetime)}
        return kinds - {"datetime"} | {"zoned datetime" if zone else "datetime" for zone in zones}
    return kinds


def kind_of_dtype(dtype: Any) -> str:
    """The kind of the values in a column of this narwhals type."""
    if dtype.is_numeric():
        return "number"
    if getattr(dtype, "time_zone", None):
        return "zoned datetime"
    return _KINDS_OF_DTYPES.get(dtype.base_type(), dtype.base_type().__name__.lower())


def with_twins(known: dict[Any, Any]) -> dict[Any, Any]:
    """Add the other forms of each fraction among the keys, except a form that two fractions would share."""
    fractions = list(filter(_is_fraction, known))
    twins: dict[Any, Any] = {}
    for forms_of in _in_other_precision, _in_same_digits:  # the later wins
        owners = defaultdict(list)
        for fraction in fractions:
            for form in forms_of(fraction):
                owners[form].append(fraction)
        twins |= {form: known[levels[0]] for form, levels in owners.items() if len(levels) == 1 and form not in known}
    return known | twins if twins else known


def repeated_decimals(values: set[Any]) -> set[Any]:
    """The Decimals that are among the values as floats too."""
    decimals = [value for value in values if isinstance(value, Decimal) and _in_same_digits(value)]
    return {decimal for decimal in decimals if decimal != float(decimal) and float(decimal) in values}


def _is_fraction(value: Any) -> bool:
    return isinstance(value, float | Decimal) and math.isfinite(value) and value != int(value)


def _in_same_digits(number: float | Decimal) -> set[float | Decimal]:
    """As a float and as a Decimal, if both can write it."""
    forms: set[float | Decimal] = {float(number), Decimal(repr(float(number)))}
    return forms if _is_fraction(number) and number in forms else set()


def _in_other_precision(number: float | Decimal) -> set[float | Decimal]:
    """The float32 0.1 is written as 0.1, and reaches Python or a query widened to 0.10000000149011612."""
    double = float(number)
    single = np.float32(double if abs(double) < 2**24 else 0)  # a larger one has no fraction
    written, widened = float(str(single)), float(single)
    if written == widened:  # such as 0.5, which stands for nothing but itself
        return _in_same_digits(double)
    return _in_same_digits(double) | _in_same_digits(written if widened == double else widened)


def keys_as(known: Mapping[Any, int], dtype: Any) -> dict[Any, int]:
    """The keys that a column of this narwhals type can hold unchanged, as it holds them. A float type is float64."""
    kind = kind_of_dtype(dtype)
    if kinds_of(known) != {kind}:
        known = {key: code for key, code in known.items() if kinds_of([key]) <= {kind}}
    if kind == "number":
        convert = _number_converter(dtype)
        missing = {None: known[None]} if None in known else {}
        converted = ((convert(key), key) for key in known if key is not None)
        return {held: known[key] for held, key in converted if held == key} | missing
    if getattr(dtype, "time_unit", "ns") != "ns":
        return {key: code for key, code in known.items() if not has_nanoseconds(key)}
    return dict(known)


def _number_converter(dtype: Any) -> Callable[[Any], Any]:
    """To a nearby number of that type, or to None if it is out of range."""
    if dtype.is_float():
        return float
    if dtype == nw.Boolean:
        return bool
    if dtype.is_decimal():
        step, context = Decimal(10) ** -dtype.scale, Context(prec=dtype.precision, traps=[])
        return lambda number: Decimal(number).quantize(step, context=context)  # NaN if out of range
    is_unsigned, _, bits = dtype.base_type().__name__.partition("Int")
    count = 2 ** int(bits)
    lowest = 0 if is_unsigned else -count // 2
    return lambda number: int(number) if lowest <= number < lowest + count else None


def has_nanoseconds(value: Any) -> bool:
    return bool(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def fits_double(number: Any) -> bool:
    """Whether a float64 tells the number from its neighbours."""
    if isinstance(number, Decimal) and len(number.normalize().as_tuple().digits) > 15:
        return Decimal(repr(float(number))) == number and abs(number) < EXACT_DOUBLES
    return isinstance(number, float) or abs(number) < EXACT_DOUBLES


class Matcher:
    """Finds the level of a value whose type was lost on the way."""

    def __init__(self, levels: Sequence[Any], decimal: str = ".") -> None:
        self._levels = [level for level in levels if level is not None]
        self._decimal = decimal
        self._number = re.compile(number_pattern(decimal))

    def meaning(self, value: Any) -> Hashable:
        """A key that is equal for 7, 7.0, "7" and "0x7", for True and "yes", and for a date and its ISO text."""
        if isinstance(value, datetime.datetime | datetime.time):
            return value
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            return Decimal(str(value))
        text = str(value).strip()
        if self._number.match(text):
            number = Decimal(text.replace(self._decimal, "."))
            return None if number.is_nan() else number
        if _IN_OTHER_BASE.fullmatch(text):
            return Decimal(int(text, 0))
        if text.lower() in TRUTH:
            return "truth", TRUTH[text.lower()]
        return iso_moment(text) or text or None

    @cached_property
    def texts_by_meaning(self) -> dict[Hashable, list[str]]:
        """The text levels that a loader could take for numbers, booleans or dates."""
        texts = defaultdict(list)
        for level in self._levels:
            if isinstance(level, str) and not isinstance(meaning := self.meaning(level), str | None):
                texts[meaning].append(level)
        return with_twins(texts)

    @cached_property
    def _typed_by_meaning(self) -> dict[Hashable, Any]:
        typed = [level for level in self._levels if not isinstance(level, str)]
        if set(typed) <= {0, 1}:
            return {self.meaning(as_type(level)): level for level in typed for as_type in (bool, int)}
        return with_twins({self.meaning(level): level for level in typed})

    def restored(self, value: Any) -> Any:
        """For a value that is no level: the level that means the same, or else the value. Text never matches text."""
        meaning = self.meaning(value)
        if meaning in self._typed_by_meaning:
            return self._typed_by_meaning[meaning]
        if isinstance(value, str):
            return None if meaning is None and self._typed_by_meaning else value
        texts = self.texts_by_meaning.get(meaning, [])
        if len(texts) > 1:  # of "7" and "07", the number 7 is the one spelt like it
            texts = [text for text in texts if text == str(meaning)]
        return texts[0] if texts else value

    def lookalike(self, value: Any) -> Any:
        """The level that differs only in spaces, case, Unicode form or a trip through float32, if any."""
        return self._by_look.get(blurred(value))

    @cached_property
    def _by_look(self) -> dict[Hashable, Any]:
        """A fraction is found only if the level is a widened float32. Short ones, such as 0.5, are left out."""
        fractions = {level: level for level in self._levels if isinstance(level, float) and round(level, 8) != level}
        return fractions | {blurred(level): level for level in self._levels if isinstance(level, str)}


def number_pattern(decimal: str) -> str:
    return rf"(?i)^[+-]?(([0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+)(e[+-]?[0-9]{{1,4}})?|nan|inf|infinity)$"


def iso_moment(text: str) -> datetime.datetime | datetime.time | None:
    """Other spellings are ambiguous, and two files could be read in two ways."""
    try:
        if re.match(r"\d{4}-\d\d-\d\d", text):
            return datetime.datetime.fromisoformat(text)
        return datetime.time.fromisoformat(text) if re.match(r"\d\d:\d\d", text) else None
    except ValueError:
        return None


def blurred(value: Any) -> Hashable:
    if isinstance(value, str):
        return unicodedata.normalize("NFKC", value).strip().casefold()
    return float(np.float32(value)) if isinstance(value, float) and _is_fraction(value) else value
