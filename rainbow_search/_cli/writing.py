"""Checking where output goes, and writing tables there."""

from __future__ import annotations

import csv
import io
import os
import re
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rainbow_search._cli.reading import PARQUET_ENDINGS
from rainbow_search._messages import warn

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # only Parquet can mark it as no column
_CHUNK_ROWS = 10_000  # as Python strings, rows take many times their size


def check_outputs(outputs: Mapping[str, Path | None], inputs: Mapping[str, Path]) -> None:
    """Refuse now what would otherwise fail, or do harm, after the work is done."""
    taken = dict(inputs)
    for option, path in outputs.items():
        if path is None:
            continue
        for owner, other in taken.items():
            if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
                raise ValueError(f"{option} {path} would overwrite {owner}. Choose another name.")
        taken[f"the {option} file"] = path
        folder = path.resolve().parent
        if not folder.is_dir():
            raise ValueError(f"{option} {path}: the folder {folder} does not exist. Create it first.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{option} {path} is not a regular file. Give the name of a file.")
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{option} {path}: the folder {folder} is not writable. Choose another.")
        if option == "--output" and path.suffix.lower() not in (*_SEPARATORS, *PARQUET_ENDINGS):
            raise ValueError(f"{option} {path} names no format. End it in .csv, .tsv or .parquet.")


def write_table(file: BinaryIO, schema: pa.Schema, parts: Iterable[pa.Table], options: Namespace) -> None:
    """Write in the format that the name of --output stands for."""
    ending = options.output.suffix.lower() if options.output else ".csv"
    if ending in PARQUET_ENDINGS:
        with pq.ParquetWriter(file, schema) as writer:
            for part in parts:
                writer.write_table(part)
        return
    names = [name for name in schema.names if not _UNNAMED_INDEX.fullmatch(name)]
    cells, separator = _Cells(options), _SEPARATORS[ending]
    file.write(_lines([[cells.of(name, pa.array([name]))[0] for name in names]], separator))
    for part in parts:
        for chunk in part.to_batches(_CHUNK_ROWS):
            file.write(_lines(list(zip(*(cells.of(name, chunk[name]) for name in names), strict=True)), separator))


class _Cells:
    """Spells columns for a text file, and warns once per column of what a spreadsheet would run."""

    def __init__(self, options: Namespace) -> None:
        self._decimal, self._escapes = options.decimal, options.escape_formulas
        self._warned: set[str] = set()

    def of(self, name: str, column: pa.Array) -> list[Any]:
        try:
            text = column.cast(pa.large_string())
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and bytes
            return column.to_pylist()
        if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            return pc.replace_substring(text, ".", self._decimal).to_pylist()  # like numbers that pass through as text
        cells = text.to_pylist()
        for row in [] if name in self._warned else _formulas(text):
            if not self._escapes:
                self._warned.add(name)
                warn(
                    f"Column {name!r} has text that a spreadsheet would run as a formula, such as {cells[row][:40]!r}. "
                    "It is written as it is; pass --escape-formulas if people will open the file."
                )
                break
            cells[row] = "'" + cells[row]
        return cells


def _formulas(text: pa.Array) -> list[int]:
    """The rows that start like a formula and are neither a signed amount nor a dash."""
    rows = pc.indices_nonzero(pc.match_substring_regex(text, r"^[\s]*[=+@-]"))
    harmless = r"(?i)^\s*([+-]\s?[$€£¥]?[\d.,'’ \x{a0}\x{202f}]+(e[+-]?\d+|[%$€£¥])?|[+-]inf(inity)?|[+-]+)\s*$"
    return rows.filter(pc.invert(pc.match_substring_regex(text.take(rows), harmless))).to_pylist()


def _lines(rows: list[Any], separator: str) -> bytes:
    """With the csv module, since pyarrow's writer would put quotes around every number that passes through."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    if "\r" in text.getvalue():  # which older Pythons leave unquoted
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()
