"""The type that a fit gave a column. Every command that takes a saved encoder reads the column by it."""

import datetime
import shlex
from argparse import Namespace
from decimal import Decimal
from typing import Any

import pyarrow as pa

from rainbow_search._cli.column_types import USUAL_MARKER, ColumnType, without_markers
from rainbow_search._input.levels import Factorized, Level, Levels, listing
from rainbow_search._input.matching import Matcher, kinds_of
from rainbow_search._input.table import Table
from rainbow_search._messages import warn


class FittedType(ColumnType):
    """A cell is the level that means the same, or a new one of the levels' type. A likely misreading warns once."""

    def __init__(self, levels: Levels, options: Namespace) -> None:
        super().__init__(str(levels.column), "levels", options)
        self._levels = levels
        self._matcher = Matcher(levels.values, options.decimal)
        self._example = next((level for level in levels.values if level is not None), "")
        self._has_warned = False
        # Fitted on what another reader made of a file with a space after each separator.
        self._is_padded = all(str(level).startswith(" ") for level in levels.values if level is not None)

    def factorize(self, cells: pa.Array) -> Factorized:
        found = Table(pa.table({self.name: without_markers(cells, self.options.missing)})).factorize(self.name)
        return Factorized([self._level(cell) for cell in found.values], found.index)

    def read(self, cells: pa.Array) -> pa.Array:
        """A column of the right type stays as it is, so that Parquet can be streamed in place."""
        found, example = self.factorize(cells), self._example
        if kinds_of(cells.drop_null()[:1].to_pylist()) == self._levels.kinds and not self._is_padded:
            return without_markers(cells, self.options.missing)
        try:
            typed = pa.array([example, *found.values])[1:]
        except (pa.ArrowException, OverflowError) as error:
            odd = [value for value in found.values if not kinds_of([value]) <= kinds_of([example])] or found.values
            raise ValueError(
                f"Column {self._levels.column!r} held values such as {example!r} at fit, so it can't learn "
                f"{listing(odd, 3)}. Correct those cells, or pass --missing if they mean missing."
            ) from error
        return typed.take(found.index % max(len(typed), 1))  # Arrow doesn't count from the end

    def _level(self, cell: Any) -> Level:
        known = self._levels.code_of
        if cell is None or cell in known:
            return cell
        if self._is_padded and f" {cell}" in known:
            return f" {cell}"
        value = self._matcher.restored(cell)
        return value if value is None or value in known else self._new_level(value)

    def _new_level(self, value: Any) -> Level:
        meaning = self._matcher.meaning(value)
        if kinds_of([meaning]) | self._levels.kinds == {"datetime", "zoned datetime"}:
            raise TypeError(
                f"Column {self._levels.column!r} has {value}, but only it or the fit's timestamps have a time zone. "
                "Write it as at fit."
            )
        if isinstance(value, str) and not self._has_warned and (advice := self._advice(value)):
            self._has_warned = True
            warn(f"Column {self._levels.column!r} has {value!a}, which counts as unseen. {advice}")
        match meaning, self._example:
            case _, str():  # pandas makes floats of whole numbers beside a missing one
                return str(int(value) if isinstance(value, float) and value.is_integer() else value)
            case ("truth", truth), bool():
                return truth
            case Decimal() as number, bool() if number in (0, 1):
                return bool(number)
            case Decimal() as number, int() | float():
                return int(number) if number.is_finite() and number == int(number) else float(number)
            case datetime.datetime() as moment, datetime.date() if type(self._example) is datetime.date:
                return moment.date() if moment.time() == datetime.time() else str(moment)
            case Decimal() | datetime.datetime() | datetime.time(), _:
                return meaning
        return value

    def _advice(self, cell: str) -> str | None:
        is_typed = self._levels.kinds and "text" not in self._levels.kinds
        if USUAL_MARKER.fullmatch(cell.strip()) and (is_typed or None in self._levels.code_of):
            return f"Pass --missing {shlex.quote(cell)} if it means missing."
        if is_typed and isinstance(self._matcher.meaning(cell), str):
            return f"The levels are values such as {self._example}: check --decimal, and write dates as YYYY-MM-DD."
        twin = self._matcher.lookalike(cell)
        return f"Respell it if it is the level {twin!a}." if twin else None
