"""Reading levels as steps of a scale of words, such as "very poor" or "Q3 2024"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from statistics import fmean

from rainbow_search._input.vocabulary import Phrases, vocabulary

Reading = list[tuple[float, ...] | None]  # for each level its place, or None if it is not on the scale

_MOST_STEPS = 50  # only a calendar has more levels than this
_YEAR = re.compile(r"(?:1[6-9]|20)\d\d(?!\d)|(?:(?<=[a-z]{3}-)|(?<=q\d-)|(?<='))\d\d$")
_DATE = re.compile(r"(?:\d\d?/){2}\d\d|(?:\d\d?[.-]){2}\d{4}|(?:\d\d?/){1,2}\d{4}")
_NOT = re.compile(r"\b(?:not|non|no|dont|never)\b")
_OPPOSITES = ("un", "dis", "in", "im", "ir", "non")


def words_of(text: str) -> str:
    """Without punctuation, but for the sign of a grade such as "b+"."""
    return " ".join(re.findall(r"\b[a-e]{1,3}[+-](?!\s*\w)|[^\W_]+", re.sub("['’]", "", text)))


def scale_readings(texts: Sequence[str]) -> Iterator[Reading]:
    """The texts as read on each known scale."""
    years = [_year(text) for text in texts]
    undated = [words_of(_YEAR.sub(" ", text)) for text in texts]
    for scale in map(_steps, vocabulary()["calendar"]):
        found = [scale.take(text) for text in undated]
        yield [(year, at[0], *_integers(rest)) if at else None for year, (at, rest) in zip(years, found, strict=True)]
    if len(texts) <= _MOST_STEPS:
        words = [words_of(text) for text in texts]
        for scale in map(_steps, [*vocabulary()["scales"], *_own_scales(words)]):
            yield [_place(text, scale) for text in words]
        yield [_stressed(1.0, text) if _is_only_stress(text) else None for text in words]


def date_reading(texts: Sequence[str]) -> Reading:
    """Dates such as "5/2/2008" and "5/2008" have the month first, unless one of them can't."""
    dates = [_integers(text) if _DATE.fullmatch(text) else [] for text in texts]
    step = -1 if any(date[0] > 12 for date in dates if date) else 1
    return [(_in_full(date[-1]), *date[:-1][::step]) if date else None for date in dates]


def _integers(text: str) -> list[float]:
    return [float(digits) for digits in re.findall(r"\d+", text)]


@lru_cache(maxsize=256)
def _steps(scale: str) -> Phrases:
    """Each phrase's number of steps from the middle."""
    before_middle, star, _ = scale.partition("*")
    middle = before_middle.count("<") if star else 0
    steps = {phrases: step - middle for step, phrases in enumerate(scale.replace("*", "").split("<"))}
    return Phrases(steps | ({vocabulary()["neutral"]: 0} if star else {}))


def _own_scales(texts: Sequence[str]) -> list[str]:
    """Any word that the levels repeat makes a scale with its opposite: "unlikely", "likely", "very likely"."""
    counts = Counter(word for text in texts for word in vocabulary()["stress"].take(text)[1].split())
    words = [word for word, _ in counts.most_common(3) if len(word) > 3]
    return [", ".join(prefix + word for prefix in _OPPOSITES) + f" < *average < {word}" for word in words]


def _place(text: str, scale: Phrases) -> tuple[float] | None:
    """Several words of the scale, as in "medium high", give their mean."""
    places, rest = scale.take(text)
    return _stressed(fmean(places), rest) if places else None


def _stressed(place: float, words: str) -> tuple[float]:
    """A place as changed by words such as "below", "very" and "not"."""
    stresses, words = vocabulary()["stress"].take(words)
    stress = sum(stresses)
    place += sum(vocabulary()["shifts"].take(words)[0])
    if _NOT.search(words):
        place = -place
        stress = -stress if 0 < stress < 0.5 else stress  # "not very" is milder than "not", and "not at all" stronger
    return (place + stress * max(-1, min(place, 1)),)


def _is_only_stress(text: str) -> bool:
    return bool(text) and not _NOT.sub("", vocabulary()["stress"].take(text)[1]).strip()


def _year(text: str) -> float:
    match = _YEAR.search(text)
    return _in_full(int(match[0])) if match else 0


def _in_full(year: float) -> float:
    return year if year > 99 else year + (1900 if year > 68 else 2000)  # as strptime reads two digits
