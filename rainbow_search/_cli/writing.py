"""Checking where output goes, and writing tables there."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rainbow_search._cli.reading import PARQUET_ENDINGS

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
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


def write_table(file: BinaryIO, ending: str, schema: pa.Schema, parts: Iterable[pa.Table], decimal: str) -> None:
    """Write in the format that a file name's ``ending`` stands for."""
    if ending.lower() in PARQUET_ENDINGS:
        with pq.ParquetWriter(file, schema) as writer:
            for part in parts:
                writer.write_table(part)
        return
    separator = _SEPARATORS[ending.lower()]
    file.write(_lines([schema.names], separator))
    for part in parts:
        for chunk in part.to_batches(_CHUNK_ROWS):
            file.write(_lines(list(zip(*(_cells(column, decimal) for column in chunk), strict=True)), separator))


def _cells(column: pa.Array, decimal: str) -> list[Any]:
    try:
        text = column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and bytes
        return column.to_pylist()
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        text = pc.replace_substring(text, ".", decimal)  # like the numbers that pass through as text
    return text.to_pylist()


def _lines(rows: list[Any], separator: str) -> bytes:
    """With the csv module, since pyarrow's writer would put quotes around every number that passes through."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    if "\r" in text.getvalue():  # which older Pythons leave unquoted
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()
