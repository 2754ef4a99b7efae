"""A file as batches of rows. The cells of a text file or a workbook stay text, spelled as they are there."""

from __future__ import annotations

import csv
import glob
import re
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rainbow_search._cli.delimited import Delimited, IrregularLine, Line
from rainbow_search._cli.workbook import sheet_lines
from rainbow_search._input.table import suggestion
from rainbow_search._limits import MAX_CELL_CHARACTERS

PARQUET_ENDINGS = (".parquet", ".pq")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
_BATCH_CELLS = 500_000
_BATCH_BYTES = 50_000_000
_HEAD_LINES = 2_000  # from which the header is detected
_MADE_UP_NAME = re.compile(r"column\d+")  # by DuckDB, for a column without a header


@dataclass(frozen=True)
class Source:
    """``index`` names the columns in which pandas or R stored row labels.

    Text and workbooks also have their first lines in ``head``, and DuckDB's type for each column in ``detected``.
    """

    path: Path
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    index: list[str]
    detected: dict[str, str] = field(default_factory=dict)
    head: list[Line] = field(default_factory=list)

    @property
    def is_text(self) -> bool:
        return bool(self.detected)

    @property
    def has_header(self) -> bool:
        return not (self.is_text and all(_MADE_UP_NAME.fullmatch(name) for name in self.schema.names))

    def require(self, name: str, asker: str) -> str:
        """The name, if it is a column's."""
        if name not in self.schema.names:
            raise ValueError(f"{asker} names {name!r}, which is not a column of {self.path}. {self._advice(name)}")
        return name

    def _advice(self, name: str) -> str:
        names = self.schema.names
        nearest = suggestion(name, names)
        if not self.is_text:
            return nearest
        if number := next((number for number, cells in self.head[1:20] if name in map(str.strip, cells)), None):
            return f"Line {number} holds that name: pass --skip-rows {number - 1} if the table starts there."
        if len(names) == 1 and " " in self.head[0][1][0].strip() and self.path.suffix.lower() not in WORKBOOK_ENDINGS:
            return f"It has one column, {names[0]!r}. Pass --separator ' ' if spaces separate its columns."
        if not self.has_header:
            return f"{nearest} No header was read: pass --header if the first row is one."
        if _MADE_UP_NAME.fullmatch(name):
            return f"{nearest} The first row was read as a header: pass --no-header if it is data."
        if nearest.startswith("Did you mean"):
            return nearest
        option = "--sheet" if self.path.suffix.lower() in WORKBOOK_ENDINGS else "--separator"
        return f"{nearest} If those are not its column names, pass {option}, --skip-rows or --no-header."


@contextmanager
def open_table(path: Path, options: Namespace) -> Iterator[Source]:
    ending = path.suffix.lower()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {problem}. Give the path of a local CSV, TSV, Parquet or Excel file.")
    if path.stat().st_size == 0:
        raise ValueError(f"{path} is empty. Export it again.")
    if ending in (".xls", ".xlsb", ".ods", ".zip"):
        raise ValueError(f"Files that end in {ending} can't be read. Save {path} as .xlsx, .csv or .parquet.")
    if options.sheet and ending not in WORKBOOK_ENDINGS:
        raise ValueError(f"{path} is not an .xlsx workbook, so it has no sheets. Leave out --sheet.")
    with ExitStack() as stack:
        stack.callback(csv.field_size_limit, csv.field_size_limit(MAX_CELL_CHARACTERS))
        if ending in PARQUET_ENDINGS:
            yield _open_parquet(path, stack)
        elif ending in WORKBOOK_ENDINGS:
            yield _open_lines(path, sheet_lines(path, options, stack), options.header, None)
        else:
            file = Delimited.detect(path, options)
            yield _open_lines(path, file.lines(), options.header, file)


def _batch_rows(n_columns: int) -> int:
    return max(_BATCH_CELLS // max(n_columns, 10), 1000)


def _open_parquet(path: Path, stack: ExitStack) -> Source:
    """With pyarrow, since a trip through DuckDB changes time zones, categories and other types."""
    try:
        file = pq.ParquetFile(stack.enter_context(pa.OSFile(str(path))), buffer_size=1 << 16, pre_buffer=False)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is truncated or is not a Parquet file ({error}). Export it again.") from error
    schema = file.schema_arrow
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in schema.names]
    return Source(path, schema, file.iter_batches(_batch_rows(len(schema))), index)


def _open_lines(path: Path, lines: Iterator[Line], has_header: bool | None, file: Delimited | None) -> Source:
    """``file`` is None for a workbook, whose rows need not be filled to the end."""
    head = list(islice(dropwhile(lambda line: not "".join(line[1]).strip(), lines), _HEAD_LINES))
    if not head:
        raise ValueError(f"{path} has no rows. Export it again, or check {'' if file else '--sheet and '}--skip-rows.")
    width = _common_width(path, head) if file else max(len(cells) for _, cells in head)
    sample = list(_rows(path, head, width, is_ragged=not file))
    detected, has_header = _names_and_types(sample, has_header)
    schema = pa.schema([(name, pa.string()) for name in detected])
    body = chain(head[has_header:], lines)
    plain = file.plain_batches(schema, head[has_header][0]) if file and len(head) > 1 else None
    batches = _batches(schema, plain, _rows(path, body, width, is_ragged=not file))
    labels = [cells[0] for cells in sample]
    has_index = has_header and width > 1 and labels[0] in ("", "Unnamed: 0") and len(set(labels)) == len(labels)
    return Source(path, schema, batches, schema.names[:has_index], detected, head)


def _common_width(path: Path, head: list[Line]) -> int:
    """The first line's number of cells, unless that looks like a title."""
    widths = {number: len(cells) for number, cells in head if "".join(cells).strip()}
    first, ((usual, count),) = len(head[0][1]), Counter(widths.values()).most_common(1)
    if usual > first and count > 1 and any(any(cells[first:]) for _, cells in head):
        start = next(number for number, width in widths.items() if width == usual)
        raise ValueError(
            f"Line {start:,} of {path} has more columns than the lines above it. "
            f"Pass --skip-rows {start - 1} if the table starts there; or else check --separator, and the header."
        )
    return first


def _rows(path: Path, lines: Iterable[Line], width: int, is_ragged: bool) -> Iterator[list[str]]:
    """Blank lines are skipped, except in a table of one column, where they are its empty cells."""
    for number, cells in lines:
        if len(cells) == width:
            yield cells
        elif width == 1 or "".join(cells).strip():
            if any(cells[width:]) or (0 < len(cells) < width and not is_ragged):
                raise ValueError(
                    f"Line {number:,} of {path} has {len(cells):,} cell{'s' * (len(cells) > 1)}, where the table has "
                    f"{width:,}. Check its cells and quotes, or pass --separator or --skip-rows."
                )
            yield (cells + [""] * width)[:width]


def _names_and_types(sample: list[list[str]], has_header: bool | None) -> tuple[dict[str, str], bool]:
    """DuckDB's, so that the exported SQL fits the same file loaded there."""
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=dict(settings)) as connection:
        copy = Path(folder, "head.csv")
        with copy.open("w", encoding="utf-8", newline="") as written:
            rows = [sample[0], *([cell[:40] for cell in cells] for cells in sample[1:])]  # no longer cell is a number
            csv.writer(written, quoting=csv.QUOTE_ALL).writerows(rows)
        dialect = """delim = ',', quote = '"', escape = '"', comment = '', skip = 0, max_line_size = 50000000"""
        header = "" if has_header is None else f", header = {has_header}"
        query = f"SELECT Columns, HasHeader FROM sniff_csv(?, new_line = '\\r\\n', {dialect}{header})"
        [(columns, has_header)] = connection.execute(query, [glob.escape(str(copy))]).fetchall()
    return {column["name"]: column["type"] for column in columns}, bool(has_header)


def _batches(
    schema: pa.Schema, plain: Iterator[pa.RecordBatch] | None, rows: Iterator[list[str]]
) -> Iterator[pa.RecordBatch]:
    """From ``plain`` as far as that goes, and then from the same place in ``rows``."""
    size, width, n_done = _batch_rows(len(schema)), len(schema), 0
    if plain is not None:
        with suppress(IrregularLine):
            for batch in _gathered(plain, size):
                n_done += len(batch)
                yield batch
            return
    rows = islice(rows, n_done, None)
    while flat := list(chain.from_iterable(islice(rows, size))):
        cells = pa.array(flat, pa.string())
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        yield pa.record_batch([cells.take(np.arange(place, len(cells), width)) for place in range(width)], schema)


def _gathered(batches: Iterator[pa.RecordBatch], n_rows: int) -> Iterator[pa.RecordBatch]:
    waiting = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= n_rows or sum(each.nbytes for each in waiting) > _BATCH_BYTES:
            yield pa.concat_batches(waiting)
            waiting = []
    if waiting:
        yield pa.concat_batches(waiting)
