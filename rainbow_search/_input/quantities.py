"""Reading levels as quantities, such as "under $15k", "2-3 weeks", "twice a month" or "6pm"."""

import re
from collections.abc import Sequence
from typing import Any

from rainbow_search._input.scales import Reading
from rainbow_search._input.vocabulary import vocabulary

# A dash is a minus sign unless it follows a word or a number, as in "A-2" and "10 - 20".
_MINUS = r"(?<![\w%+.)\]])(?<![\d%] )-"
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]\d+)?|(?<![\w.])\.\d+|\binf\b"
_NUMBER = re.compile(f"((?:{_MINUS})?(?:{_DIGITS}))")
_CLOCK = re.compile(r"\b(\d\d?)(?=:\d\d(?!\d)| ?[ap]\.?m\b)(?::(\d\d))?(?::\d\d)? ?(?:([ap])\.?m\b)?")
_RATE = re.compile(r"\D*?(?:\ba |\ban |\bper |\beach |/ ?)(hour|day|week|month|year)")
_MOST_REMARKS = 12  # "1 poor" to "10 superb" is a scale, but a list of street addresses is not


def split_at_numbers(text: str) -> list[Any]:
    """Text, number, text and so on."""
    parts: list[Any] = _NUMBER.split(text)
    parts[1::2] = [float(number.replace(",", "")) for number in parts[1::2]]
    return parts


def quantity_reading(texts: Sequence[str]) -> Reading:
    """Each level's lower end, its side of that if it is a bound, and its upper end."""
    texts = [_in_digits(text) for text in texts]
    ends = [_ends(text) for text in texts]
    remarks = {_NUMBER.sub("", text) for text, found in zip(texts, ends, strict=True) if found}
    if len(remarks) > _MOST_REMARKS + 2 * len(units := {unit for found in ends for _, unit in found if unit}):
        return [None] * len(texts)
    sizes = _unit_sizes(units)
    return [_place(text, found, sizes) if found else None for text, found in zip(texts, ends, strict=True)]


def _in_digits(text: str) -> str:
    text = re.sub("[$€£¥₹]", "", text)
    text = re.sub(r"(?<=\d)to?(?=\d)", "-", text)
    text = re.sub(r"(?<=\d )second\b", "sec", text)  # the unit, not the ordinal
    text = re.sub(r"^(below |above )?an? (?=hour|day|week|month|year)", r"\g<1>1 ", text)
    text = re.sub(r"\b([1-7])/([2-8])\b(?!/)", lambda fraction: str(int(fraction[1]) / int(fraction[2])), text)
    if re.search("[a-z]{2}", text):
        text = re.sub(r"(?<=ty)[ -](?=[a-z])", " & ", text)  # "twenty-one" is a sum, and "20-1" would be a range
        text = re.sub(r"0 & (?=\d\b)", "", vocabulary()["numbers"].replace(text)).replace(" & ", " ")
    return _CLOCK.sub(_as_hours, text)


def _as_hours(clock: re.Match[str]) -> str:
    hour, minute, half = int(clock[1]), int(clock[2] or 0), clock[3]
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    return f"{hour + minute / 60:.3f} "


def _ends(text: str) -> list[tuple[float, str]]:
    """The one or two numbers that a level starts with, each with its unit."""
    parts = split_at_numbers(re.sub("below|above", "", text).strip(" =[(~"))
    if parts[0] or len(parts) not in (3, 5):
        return []
    return [(number, _unit(after)) for number, after in zip(parts[1::2], parts[2::2], strict=True)]


def _unit(text: str) -> str:
    word = re.match(r"[\s+-]*([^\W\d]*)", text)[1]  # type: ignore[index]
    rate = _RATE.match(text)
    spellings = [word, word.removesuffix("s"), f"per {rate[1]}" if rate else ""]
    return next((unit for unit in spellings if unit and any(family.get(unit) for family in vocabulary()["units"])), "")


def _unit_sizes(units: set[str]) -> dict[str, float]:
    """A lone unit holds for the levels that leave it out too, unless it is a multiple such as "k"."""
    families = vocabulary()["units"] if len(units) > 1 else vocabulary()["units"][:1]
    family = next((family for family in families if all(map(family.get, units))), None)
    return {unit: family.get(unit) for unit in units} if family else {}


def _place(text: str, ends: list[tuple[float, str]], sizes: dict[str, float]) -> tuple[float, ...]:
    (low, low_unit), (high, high_unit) = ends[0], ends[-1]
    if not low_unit and low <= high:  # as in "15-25k", but not "500-1k"
        low_unit = high_unit
    side = ("above" in text) - ("below" in text) if len(ends) == 1 else 0
    return low * sizes.get(low_unit, 1), side, high * sizes.get(high_unit, 1)
