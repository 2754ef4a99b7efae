"""The commands that read new rows with a saved encoder."""

import datetime
import shlex
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator
from contextlib import ExitStack
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from rainbow_search._cli.column_types import USUAL_MARKER, Notation
from rainbow_search._cli.parts import Parts
from rainbow_search._cli.writing import OutputColumns, check_outputs, write_table
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._files import replacing
from rainbow_search._input.levels import Factorized, Levels, listing
from rainbow_search._input.lists import Items
from rainbow_search._input.matching import Matcher, kinds_of
from rainbow_search._input.table import Table
from rainbow_search._inspection.drift import DriftWarning, LevelCounts, count_cells, drift_table, messages_of
from rainbow_search._messages import printable, warn
from rainbow_search._storage import storage

_MOST_OUTPUT_CELLS = 5_000_000  # at a time; one-hot columns can make a batch far wider than it was
_DRIFTED = 3  # an exit status that no error has
_SHARES = ("unseen_then", "unseen_now", "missing_then", "missing_now", "moved")


def transform(options: Namespace) -> None:
    table = NewTable(storage.load(options.encoder), options)
    check_outputs({"--output": options.output}, [options.encoder, *table.parts.files])
    output = OutputColumns(table.encoding, table.name_in_file, table.parts.schema)

    def encoded() -> Iterator[pa.Table]:
        for rows, cells in table.batches(most_rows=max(_MOST_OUTPUT_CELLS // len(output.schema), 100)):
            table.encoding.check_unseen(cells)
            numbers = table.encoding.encode(cells, len(rows))
            yield output.fill(rows, [pa.array(column) for column in numbers.T])

    with ExitStack() as stack:
        file = sys.stdout.buffer
        if options.output:
            file = stack.enter_context(stack.enter_context(replacing(options.output)).open("wb"))
        write_table(file, output.schema, encoded(), options)
    for message in messages_of(table.encoding, table.counts).values():
        warn(message, DriftWarning)


def drift(options: Namespace) -> int:
    table = NewTable(storage.load(options.encoder), options)
    if not sum(len(rows) for rows, _ in table.batches()):
        raise ValueError(f"{table.parts.first.path} has no rows of data. Export it again, or check --skip-rows.")
    found = drift_table(table.encoding, table.counts)
    columns = [printable(str(column)) for column in found["column"]]
    width = max(map(len, ["column", *columns]))
    print("column".ljust(width), "drifted", *_SHARES, "finding", sep="  ")
    for row, column in enumerate(columns):
        shares = (f"{found[name][row]:.1%}".replace("nan%", "-").rjust(len(name)) for name in _SHARES)
        verdict = "yes" if found["drifted"][row] else "no"
        print(column.ljust(width), f"{verdict:7}", *shares, found["finding"][row], sep="  ")
    return _DRIFTED if any(found["drifted"]) else 0


class NewTable:
    """A table as a saved encoder reads it. ``counts`` has each encoded column's rows by level, so far."""

    def __init__(self, encoding: Encoding, options: Namespace) -> None:
        self.encoding, self.parts = encoding, Parts(options)
        self.name_in_file = _find_columns(encoding, self.parts)
        self.readers = {self.name_in_file[levels.column]: LevelReader(levels, options) for levels in encoding.levels}
        self.counts = [LevelCounts(np.zeros(len(levels) + 1, np.int64), 0) for levels in encoding.levels]

    def batches(self, most_rows: int | None = None) -> Iterator[tuple[pa.RecordBatch, Cells]]:
        for batch in self.parts.batches():
            for rows in pa.table(batch).to_batches(most_rows):
                read = [reader.coded(rows[name]) for name, reader in self.readers.items()]
                codes, values = zip(*read, strict=True) if read else ((), ())
                cells = Cells(codes, values)
                for column, added in enumerate(count_cells(self.encoding, cells)):
                    self.counts[column] = self.counts[column].plus(added)
                yield rows, cells


class LevelReader:
    """Reads cells in the type that the fit gave their column, and warns once of a likely misreading."""

    def __init__(self, levels: Levels, options: Namespace) -> None:
        self._levels = levels
        self._notation = Notation.of(options)
        self._matcher = Matcher(levels.values, options.decimal)
        self._example = next((level for level in levels.values if level is not None), "")
        self._has_warned = False
        # Fitted on what another reader made of a file with a space after each separator.
        self._is_padded = all(str(level).startswith(" ") for level in levels.values if level is not None)

    def read(self, column: pa.Array) -> Factorized:
        name = str(self._levels.column)
        cells = Table(pa.table({name: self._notation.without_markers(column)})).factorize(name)
        return Factorized([self._level(cell) for cell in cells.values], cells.index)

    def coded(self, column: pa.Array) -> tuple[np.ndarray, Any]:
        """Each row's code, and the values that it comes from."""
        if isinstance(self._levels, Items):
            name = str(self._levels.column)
            lists = Table(pa.table({name: column})).lists(name)
            return self._levels.codes(lists), lists
        found = self.read(column)
        return self._levels.lookup(found, check_types=False).take(found.index), found

    def learn(self, column: pa.Array) -> Factorized:
        """What ``read`` finds, with the new levels in the type of the known ones."""
        found = self.read(column)
        return Factorized([self._as_new_level(value) for value in found.values], found.index)

    def typed(self, column: pa.Array) -> pa.Array:
        """The same as a column. One of the right type stays as it is, so that Parquet can be streamed in place."""
        found, example = self.learn(column), self._example
        if kinds_of(column.drop_null()[:1].to_pylist()) == self._levels.kinds and not self._is_padded:
            return self._notation.without_markers(column)
        try:
            typed = pa.array([example, *found.values])[1:]
        except (pa.ArrowException, OverflowError) as error:
            odd = [value for value in found.values if not kinds_of([value]) <= kinds_of([example])] or found.values
            raise ValueError(
                f"Column {self._levels.column!r} held values such as {example!r} at fit, so it can't learn "
                f"{listing(odd, 3)}. Correct those cells, or pass --missing if they mean missing."
            ) from error
        return typed.take(found.index % max(len(typed), 1))  # Arrow doesn't count from the end

    def _as_new_level(self, value: Any) -> Any:
        if value is None or value in self._levels.code_of:
            return value
        if isinstance(self._example, str):
            return str(value)
        match self._matcher.meaning(value), self._example:
            case ("truth", truth), bool():
                return truth
            case Decimal() as number, bool() if number in (0, 1):
                return bool(number)
            case Decimal() as number, int() | float():
                return int(number) if number.is_finite() and number == int(number) else float(number)
            case datetime.datetime() as moment, datetime.date() if type(self._example) is datetime.date:
                return moment.date() if moment.time() == datetime.time() else str(moment)
            case Decimal() | datetime.datetime() | datetime.time() as meaning, _:
                return meaning
        return value

    def _level(self, cell: Any) -> Any:
        known = self._levels.code_of
        if cell is None or cell in known:
            return cell
        if self._is_padded and f" {cell}" in known:
            return f" {cell}"
        value = self._matcher.restored(cell)
        if kinds_of([self._matcher.meaning(value)]) | self._levels.kinds == {"datetime", "zoned datetime"}:
            raise TypeError(
                f"Column {self._levels.column!r} has {cell}, but only it or the fit's timestamps have a time zone. "
                "Write it as at fit."
            )
        if isinstance(value, str) and value not in known and not self._has_warned and (advice := self._advice(value)):
            self._has_warned = True
            warn(f"Column {self._levels.column!r} has {value!a}, which counts as unseen. {advice}")
        return value

    def _advice(self, cell: str) -> str | None:
        is_typed = self._levels.kinds and "text" not in self._levels.kinds
        if USUAL_MARKER.fullmatch(cell.strip()) and (is_typed or None in self._levels.code_of):
            return f"Pass --missing {shlex.quote(cell)} if it means missing."
        if is_typed and isinstance(self._matcher.meaning(cell), str):
            return f"The levels are values such as {self._example}: check --decimal, and write dates as YYYY-MM-DD."
        twin = self._matcher.lookalike(cell)
        return f"Respell it if it is the level {twin!a}." if twin else None


def _find_columns(encoding: Encoding, parts: Parts) -> dict[Hashable, str]:
    """What the file calls each of the encoder's input columns."""
    names, path = parts.schema.names, parts.first.path
    if not encoding.has_names:
        if len(names) != len(encoding.names):
            raise ValueError(
                f"The encoder was fitted on {len(encoding.names)} columns without names, and {path} has "
                f"{len(names)}. Pass the same columns in the same order."
            )
        return dict(zip(encoding.names, names, strict=True))
    for levels in encoding.levels:
        parts.require(str(levels.column), "The encoder")
    if not parts.first.has_header and not set(map(str, encoding.names)) <= set(names):
        raise ValueError(
            f"{path} has no header and fewer columns than at fit, so its columns may have moved. "
            "Put each column in the place that it had."
        )
    return {name: str(name) for name in encoding.names}
