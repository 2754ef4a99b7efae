"""The transform command."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator
from typing import Any

import pyarrow as pa

from rainbow_search._cli.column_types import USUAL_MARKER, Notation
from rainbow_search._cli.parts import Parts
from rainbow_search._cli.writing import OutputColumns, check_outputs, write_table
from rainbow_search._encoding import storage
from rainbow_search._encoding.drift import DriftWarning, drift_messages
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._files import replacing
from rainbow_search._input.levels import Factorized, Levels
from rainbow_search._input.matching import Matcher
from rainbow_search._input.table import Table
from rainbow_search._messages import warn

_MOST_OUTPUT_CELLS = 5_000_000  # at a time; one-hot columns can make a batch far wider than it was


def transform(options: Namespace) -> None:
    encoding, parts = storage.load(options.encoder), Parts(options)
    check_outputs({"--output": options.output}, [options.encoder, *parts.files])
    name_in_file = _find_columns(encoding, parts)
    output = OutputColumns(encoding, name_in_file, parts.schema)
    readers = {name_in_file[levels.column]: LevelReader(levels, options) for levels in encoding.levels}
    tables = _encoded_tables(encoding, parts, readers, output)
    if options.output is None:
        write_table(sys.stdout.buffer, output.schema, tables, options)
        return
    with replacing(options.output) as scratch, scratch.open("wb") as file:
        write_table(file, output.schema, tables, options)


class LevelReader:
    """Reads one encoded column's cells as its levels, and warns once of a likely misreading."""

    def __init__(self, levels: Levels, options: Namespace) -> None:
        self._levels = levels
        self._notation = Notation(options.decimal, options.missing)
        self._matcher = Matcher(levels.values, options.decimal)
        self._has_warned = False
        # Fitted on what another reader made of a file with a space after each separator.
        self._is_padded = all(str(level).startswith(" ") for level in levels.values if level is not None)

    def read(self, column: pa.Array) -> Factorized:
        name = str(self._levels.column)
        cells = Table(pa.table({name: self._notation.without_markers(column)})).factorize(name)
        return Factorized([self._level(cell) for cell in cells.values], cells.index)

    def _level(self, cell: Any) -> Any:
        known = self._levels.code_of
        if cell is None or cell in known:
            return cell
        if self._is_padded and f" {cell}" in known:
            return f" {cell}"
        value = self._matcher.restored(cell)
        if isinstance(value, str) and value not in known and not self._has_warned and (advice := self._advice(value)):
            self._has_warned = True
            warn(f"Column {self._levels.column!r} has {value!a}, which counts as unseen. {advice}")
        return value

    def _advice(self, cell: str) -> str | None:
        is_typed = self._levels.kinds and "text" not in self._levels.kinds
        if USUAL_MARKER.fullmatch(cell.strip()) and (is_typed or None in self._levels.code_of):
            return f"Pass --missing {shlex.quote(cell)} if it means missing."
        if is_typed and isinstance(self._matcher.meaning(cell), str):
            example = self._levels.values[0]
            return f"The levels are values such as {example}: check --decimal, and write dates as YYYY-MM-DD."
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


def _encoded_tables(
    encoding: Encoding, parts: Parts, readers: dict[str, LevelReader], output: OutputColumns
) -> Iterator[pa.Table]:
    most_rows = max(_MOST_OUTPUT_CELLS // len(output.schema), 100)
    warned: set[Hashable] = set()
    for batch in parts.batches():
        for rows in pa.table(batch).to_batches(most_rows):
            values = [reader.read(rows[name]) for name, reader in readers.items()]
            pairs = zip(encoding.levels, values, strict=True)
            cells = Cells([levels.lookup(own, check_types=False).take(own.index) for levels, own in pairs], values)
            encoding.check_unseen(cells)
            for column, message in drift_messages(encoding, cells).items():
                if column not in warned:
                    warned.add(column)
                    warn(message, DriftWarning)
            yield output.fill(rows, [pa.array(column) for column in encoding.encode(cells, len(rows)).T])
