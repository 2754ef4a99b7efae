"""The transform command."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator

import pyarrow as pa

from rainbow_search._cli.cells import LevelReader, Spelling
from rainbow_search._cli.layout import Layout
from rainbow_search._cli.parts import find_parts, open_parts
from rainbow_search._cli.reading import Source
from rainbow_search._cli.writing import check_outputs, write_table
from rainbow_search._encoding import storage
from rainbow_search._encoding.encoding import DriftWarning, Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._files import replacing
from rainbow_search._messages import warn

_MOST_OUTPUT_CELLS = 5_000_000  # at a time; one-hot columns can make a batch far wider than it was


def run(options: Namespace) -> None:
    files = find_parts(options.table)
    for path in files:
        check_outputs({"--output": options.output}, {"the input table": path, "the encoder": options.encoder})
    encoding = storage.load(options.encoder)
    with open_parts(files, options, keeps_empty_rows=True) as source:
        name_in_file = _find_columns(encoding, source)
        layout = Layout(encoding, name_in_file, source.schema)
        parts = _encoded_parts(encoding, source, name_in_file, layout, Spelling(options.decimal, options.missing))
        if options.output is None:
            write_table(sys.stdout.buffer, layout.schema, parts, options)
            return
        with replacing(options.output) as scratch, scratch.open("wb") as file:
            write_table(file, layout.schema, parts, options)


def _find_columns(encoding: Encoding, source: Source) -> dict[Hashable, str]:
    """What the file calls each of the encoder's input columns."""
    names = source.schema.names
    if not encoding.has_names:
        if len(names) != len(encoding.names):
            raise ValueError(
                f"The encoder was fitted on {len(encoding.names)} columns without names, and {source.path} has "
                f"{len(names)}. Pass the same columns in the same order."
            )
        return dict(zip(encoding.names, names, strict=True))
    for levels in encoding.levels:
        source.require(str(levels.column), "The encoder")
    if not source.has_header and not {str(name) for name in encoding.names} <= set(names):
        raise ValueError(
            f"{source.path} has no header and fewer columns than at fit, so its columns may have moved. "
            "Put each column in the place that it had."
        )
    return {name: str(name) for name in encoding.names}


def _encoded_parts(
    encoding: Encoding, source: Source, name_in_file: dict[Hashable, str], layout: Layout, spelling: Spelling
) -> Iterator[pa.Table]:
    readers = {name_in_file[levels.column]: LevelReader(levels, spelling) for levels in encoding.levels}
    most_rows = max(_MOST_OUTPUT_CELLS // len(layout.schema), 100)
    warned: set[Hashable] = set()
    for batch in source.batches:
        for start in range(0, len(batch), most_rows):
            rows = batch.slice(start, most_rows)
            read = [reader.read(rows[name]) for name, reader in readers.items()]
            cells = Cells([codes for codes, _ in read], [found for _, found in read])
            encoding.check_unseen(cells)
            for column, message in encoding.drift(cells).items():
                if column not in warned:
                    warned.add(column)
                    warn(message, DriftWarning)
            yield layout.fill(rows, [pa.array(column) for column in encoding.encode(cells, len(rows)).T])
