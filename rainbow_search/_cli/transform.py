"""The commands that read new rows with a saved encoder."""

import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from rainbow_search._cli.fitted_types import FittedType
from rainbow_search._cli.parts import Parts
from rainbow_search._cli.writing import OutputColumns, check_outputs, write_table
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._files import replacing
from rainbow_search._input.levels import Levels
from rainbow_search._input.lists import Items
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
        self._types = {levels.column: FittedType(levels, options) for levels in encoding.levels}
        self.counts = [LevelCounts(np.zeros(len(levels) + 1, np.int64), 0) for levels in encoding.levels]

    def batches(self, most_rows: int | None = None) -> Iterator[tuple[pa.RecordBatch, Cells]]:
        for batch in self.parts.batches():
            for rows in pa.table(batch).to_batches(most_rows):
                read = [self._coded(levels, rows) for levels in self.encoding.levels]
                codes, values = zip(*read, strict=True) if read else ((), ())
                cells = Cells(codes, values)
                for column, added in enumerate(count_cells(self.encoding, cells)):
                    self.counts[column] = self.counts[column].plus(added)
                yield rows, cells

    def _coded(self, levels: Levels, rows: pa.RecordBatch) -> tuple[np.ndarray, Any]:
        """Each row's code, and the values that it comes from."""
        name = self.name_in_file[levels.column]
        if isinstance(levels, Items):
            lists = Table(pa.table({name: rows[name]})).lists(name)
            return levels.codes(lists), lists
        found = self._types[levels.column].factorize(rows[name])
        return levels.lookup(found, check_types=False).take(found.index), found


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
