"""A column's levels, and the code of each of its values."""

from __future__ import annotations

import datetime
import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from rainbow_search import _limits
from rainbow_search._input.matching import Matcher, keys_as, kind_of, kinds_of, repeated_decimals, with_twins

Level = Any  # any hashable scalar; None is the missing level


def as_level(value: Any) -> Level:
    """Give equal values one spelling, whichever library they came from."""
    if type(value) in (str, int, bool) or value is None:
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return (value.astype(f"{value.dtype.kind}8[us]") if "ns" in value.dtype.name else value).item()
    if isinstance(value, np.generic):
        value = value.item()
    pandas = sys.modules.get("pandas")
    if (pandas and value is pandas.NA) or value != value:
        return None
    if pandas and isinstance(value, pandas.Timestamp) and not value.nanosecond:
        value = value.to_pydatetime()
    if type(value) is datetime.datetime and (offset := value.utcoffset()) is not None:
        # In the hour that repeats at the end of summer time, Python ignores which pass a named zone is in.
        is_repeated = offset != value.replace(fold=1 - value.fold).utcoffset()
        return value.replace(tzinfo=datetime.timezone(offset), fold=0) if is_repeated else value
    if pandas and isinstance(value, pandas.Timedelta) and not value.nanoseconds:
        return value.to_pytimedelta()
    return value


def as_levels(values: Sequence[Any]) -> list[Level]:
    if set(map(type, values)) <= {str, int, bool, type(None)}:
        return list(values)
    return [as_level(value) for value in values]


def label(level: Level) -> str:
    """A level as a reader sees it."""
    return "(missing)" if level is None else '""' if level == "" else str(level)


def listing(values: Sequence[Any], most: int = 5) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def _sorted(levels: Iterable[Level]) -> list[Level]:
    """Sort levels of any mix of types, so that codes depend neither on row order nor on hashing."""
    present = [level for level in levels if level is not None]
    try:
        return sorted(present)
    except TypeError:
        return sorted(present, key=lambda level: (kind_of(type(level)), repr(level)))


@dataclass(frozen=True)
class Factorized:
    """A column as its distinct values and, for each row, an index into them."""

    values: list[Level]
    index: np.ndarray

    def take(self, rows: Any) -> Factorized:
        return Factorized(self.values, self.index[rows])

    def used(self) -> np.ndarray:
        """Which values occur: a category dtype also lists those that don't."""
        used = np.zeros(len(self.values), dtype=bool)
        used[self.index] = True
        return used

    def used_values(self) -> list[Level]:
        return [self.values[i] for i in np.flatnonzero(self.used()).tolist()]


class Levels:
    """A column's known levels. A level's code is its place in ``values``, and ``len(values)`` means unseen."""

    def __init__(self, column: Hashable, values: list[Level]) -> None:
        self.column = column
        self.values = values

    @classmethod
    def learn(cls, column: Hashable, found: Factorized) -> Levels:
        distinct = set(found.used_values())
        distinct -= repeated_decimals(distinct)
        if len(distinct) > _limits.MAX_LEVELS:
            raise ValueError(
                f"Column {column!r} has {len(distinct):,} levels; the limit is {_limits.MAX_LEVELS:,}. "
                "Drop the column if it is an ID, or pool its rare levels."
            )
        missing = [None] if None in distinct else []
        return cls(column, _sorted(distinct) + missing)

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.column, self.values)

    @cached_property
    def code_of(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.values)}

    @cached_property
    def keys(self) -> dict[Any, int]:
        """Every value that is a level, with its code."""
        return with_twins(self.code_of) if "number" in self.kinds else self.code_of

    def keys_as(self, dtype: Any) -> dict[Any, int]:
        """The ``keys`` that a column of this narwhals type can hold."""
        return keys_as(self.keys, dtype)

    @cached_property
    def kinds(self) -> set[str]:
        return kinds_of(self.values)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.values)

    def wrong_type(self, now: str) -> TypeError:
        return TypeError(
            f"Column {self.column!r} held {' and '.join(sorted(self.kinds))} values at fit and holds {now} values "
            "now, so no level would match. Convert it to the type it had."
        )

    def _refuse_other_types(self, found: Factorized, codes: np.ndarray) -> None:
        """A column whose type has changed must not pass for one full of unseen levels."""
        if self.kinds and not self.kinds & kinds_of(found.values) and (kinds := kinds_of(found.used_values())):
            raise self.wrong_type(" and ".join(sorted(kinds)))
        if self.kinds == {"text"} or any(found.values[i] is not None for i in (codes < len(self)).nonzero()[0]):
            return
        for value in set(found.used_values()) - {None}:
            level = self.matcher.restored(value) if len(self.kinds) > 1 else value
            if level is value and isinstance(value, float):
                level = self.matcher.lookalike(value)
            if level is not None and level is not value:
                raise TypeError(
                    f"Column {self.column!r} has {value!r} ({type(value).__name__}) where the fit had {level!r} "
                    f"({type(level).__name__}), so no level would match. Restore its type or precision."
                )

    def lookup(self, found: Factorized, check_types: bool = True) -> np.ndarray:
        """The code of each of ``found.values``."""
        unseen = len(self.values)
        codes = np.fromiter(map(self.code_of.get, found.values, repeat(unseen)), np.int64, len(found.values))
        if "number" in self.kinds:  # twins take a while to list, and most columns never need them
            for place in np.flatnonzero(codes == unseen).tolist():
                if isinstance(found.values[place], float | Decimal):
                    codes[place] = self.keys.get(found.values[place], unseen)
        if check_types:
            self._refuse_other_types(found, codes)
        return codes.astype(np.min_scalar_type(unseen))

    def codes(self, found: Factorized) -> np.ndarray:
        """The code of each row."""
        return self.lookup(found).take(found.index)

    def declared_ranks(self, order: Iterable[Level]) -> np.ndarray:
        """Each level's rank in a user's order. Missing goes last unless the order lists it."""
        declared = Levels(self.column, checked_order(self.column, order))
        rank_of = {None: len(declared)} | declared.keys
        if omitted := [level for level in self.values if level not in rank_of]:
            raise ValueError(
                f"The order declared for column {self.column!r} omits {listing(omitted)}. "
                "List every level of the data once, with the type it has there."
            )
        return np.array([rank_of[level] for level in self.values], dtype=float)


def checked_order(column: Hashable, order: Any) -> list[Level]:
    """A user's order as a list of distinct levels."""
    if isinstance(order, str | set | frozenset) or not isinstance(order, Iterable):
        raise TypeError(f"The order declared for column {column!r} must be a list of levels, not {order!r}.")
    levels = as_levels(list(order))
    repeated = [level for level, count in Counter(levels).items() if count > 1]
    if repeated:
        raise ValueError(f"The order declared for column {column!r} repeats {listing(repeated)}. List each level once.")
    return levels
