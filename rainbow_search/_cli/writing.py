"""Checking where output goes, placing the encoded columns among a file's own, and writing the table."""

import csv
import io
import json
import os
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import BaseFileLock, FileLock

from rainbow_search._cli.reading import PARQUET_ENDINGS
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._input.levels import listing
from rainbow_search._messages import warn

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # only Parquet can mark it as no column
_CHUNK_ROWS = 10_000  # as Python strings, rows take many times their size


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path], is_table: bool = True) -> None:
    """Refuse now what would otherwise fail, or do harm, after the work is done."""
    taken = {path: f"the input {path}" for path in inputs}
    for option, path in outputs.items():
        if path is None:
            continue
        for other, owner in taken.items():
            if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
                raise ValueError(f"{option} {path} would overwrite {owner}. Choose another name.")
        taken[path] = f"the {option} file"
        folder = path.resolve().parent
        if not folder.is_dir():
            raise ValueError(f"{option} {path}: the folder {folder} does not exist. Create it first.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{option} {path} is not a regular file. Give the name of a file.")
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{option} {path}: the folder {folder} is not writable. Choose another.")
        if option == "--output" and is_table and path.suffix.lower() not in (*_SEPARATORS, *PARQUET_ENDINGS):
            raise ValueError(f"{option} {path} names no format. End it in .csv, .tsv or .parquet.")


def lock_of(encoder: Path) -> BaseFileLock:
    """Commands that change this file take turns. The system frees the lock when its holder ends, even by a kill."""
    file = encoder.resolve()
    return FileLock(file.with_name(f".{file.name[-50:]}.lock"), mode=0o666)  # the next job may be another user's


class OutputColumns:
    """The file's columns in their order, each encoded one replaced by its outputs, and then those made of several."""

    def __init__(self, encoding: Encoding, name_in_file: Mapping[Hashable, str], schema: pa.Schema) -> None:
        outputs = encoding.named_outputs([name_in_file[name] for name in encoding.names])
        self.encoded_names: list[str] = []
        self._written_names: list[str] = []
        replacements: dict[str | None, list[pa.Field]] = {}
        for output in (output for output in outputs if output.mapping):
            name = str(output.name)
            self.encoded_names.append(name)
            if name.startswith(("+", "-")) and name not in schema.names:
                name = f"_{name}"  # or it would start a formula; the encoder keeps its own, on which models depend
            self._written_names.append(name)
            replaced = None if output.is_joint else name_in_file[output.source]
            replacements.setdefault(replaced, []).append(pa.field(name, pa.float32()))
        fields = [new for field in schema for new in replacements.get(field.name, [field])]
        self.schema = pa.schema(fields + replacements.get(None, []), _index_metadata(schema, replacements))
        if repeated := [name for name, count in Counter(self.schema.names).items() if count > 1]:
            raise ValueError(f"The output would have two columns named {listing(repeated)}. Rename it in the table.")

    def fill(self, rows: pa.Table, encoded: Sequence[pa.Array]) -> pa.Table:
        """``encoded`` stands in the order of ``encoded_names``."""
        new = dict(zip(self._written_names, encoded, strict=True))
        return pa.table([new[name] if name in new else rows[name] for name in self.schema.names], schema=self.schema)


def _index_metadata(schema: pa.Schema, replaced: Container[str | None]) -> dict[str, str] | None:
    """What tells pandas that a stored index is still one, and no feature."""
    stored = schema.pandas_metadata or {}
    index = [name for name in stored.get("index_columns", []) if name in schema.names and name not in replaced]
    columns = [column for column in stored.get("columns", []) if column.get("field_name") in index]
    return {"pandas": json.dumps({"index_columns": index, "columns": columns})} if index else None


def write_table(file: BinaryIO, schema: pa.Schema, parts: Iterable[pa.Table], options: Namespace) -> None:
    """Write in the format that the name of --output stands for."""
    ending = options.output.suffix.lower() if options.output else ".csv"
    if ending in PARQUET_ENDINGS:
        with pq.ParquetWriter(file, schema) as writer:
            for part in parts:
                writer.write_table(part)
        return
    names = [name for name in schema.names if not _UNNAMED_INDEX.fullmatch(name)]
    header = pa.table({name: [name] for name in names})
    warned: set[str] = set()
    for part in chain([header], parts):
        for chunk in part.to_batches(_CHUNK_ROWS):
            columns = [_cells(name, chunk[name], options, warned) for name in names]
            file.write(_lines(list(zip(*columns, strict=True)), _SEPARATORS[ending]))


def _cells(name: str, column: pa.Array, options: Namespace, warned: set[str]) -> list[Any]:
    """A column as a text file spells it, with one warning of what a spreadsheet would run."""
    try:
        text = column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and bytes
        return column.to_pylist()
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        return pc.replace_substring(text, ".", options.decimal).to_pylist()  # like numbers that pass through as text
    cells = text.to_pylist()
    for row in _formulas(text):
        if options.escape_formulas:
            cells[row] = "'" + cells[row]
        elif name not in warned:
            warned.add(name)
            warn(
                f"Column {name!r} has text that a spreadsheet would run as a formula, such as {cells[row][:40]!r}. "
                "It is written as it is; pass --escape-formulas if people will open the file."
            )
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
