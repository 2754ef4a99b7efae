"""One file as batches of rows. The cells of a text file or a workbook stay text, spelled as they are there."""

import csv
import datetime
import io
import re
import warnings
from argparse import Namespace
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rainbow_search._cli.column_types import is_header
from rainbow_search._input.table import suggestion
from rainbow_search._limits import MAX_CELL_CHARACTERS
from rainbow_search._messages import warn

PARQUET_ENDINGS = (".parquet", ".pq")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".lz4": "lz4", ".zst": "zstd"}  # pyarrow would miss .GZ
_BATCH_CELLS = 500_000
_HEAD_LINES = 200  # from which the separator and the header are detected
Line = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Source:
    path: Path
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    no_features: list[str]  # the row labels that pandas or R stored, and empty margins
    head: list[Line] = field(default_factory=list)  # none for Parquet
    has_header: bool = True


@contextmanager
def open_file(path: Path, options: Namespace) -> Iterator[Source]:
    ending = path.suffix.lower()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {problem}. Give the path of a local CSV, TSV, Parquet or Excel file.")
    if ending in (".xls", ".xlsb", ".ods", ".zip"):
        raise ValueError(f"Files that end in {ending} can't be read. Save {path} as .xlsx, .csv or .parquet.")
    if options.sheet and ending not in WORKBOOK_ENDINGS:
        raise ValueError(f"{path} is not an .xlsx workbook, so it has no sheets. Leave out --sheet.")
    with ExitStack() as stack:
        stack.callback(csv.field_size_limit, csv.field_size_limit(MAX_CELL_CHARACTERS))
        if ending in PARQUET_ENDINGS:
            yield _parquet_source(path, stack)
        elif ending in WORKBOOK_ENDINGS:
            yield _text_source(path, _sheet_lines(path, options, stack), options.header)
        else:
            yield _text_source(path, _csv_lines(path, options), options.header)


def _batch_rows(n_columns: int) -> int:
    return max(_BATCH_CELLS // max(n_columns, 10), 1000)


def _parquet_source(path: Path, stack: ExitStack) -> Source:
    """With pyarrow, since a trip through DuckDB changes time zones, categories and other types."""
    try:
        file = pq.ParquetFile(stack.enter_context(pa.OSFile(str(path))), buffer_size=1 << 16, pre_buffer=False)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is truncated or is not a Parquet file ({error}). Export it again.") from error
    schema = file.schema_arrow
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    row_labels = [name for name in index if name in schema.names]
    return Source(path, schema, file.iter_batches(_batch_rows(len(schema))), row_labels)


def _csv_lines(path: Path, options: Namespace) -> Iterator[Line]:
    """With the csv module: pyarrow and DuckDB are quicker, but can't name every bad line, or read on past one."""
    number = options.skip_rows + 1
    try:
        with closing(_text_lines(path, options)) as text:
            head = list(islice(text, _HEAD_LINES))
            if head and "\0" in head[0]:
                raise UnicodeError  # UTF-16, or no text at all
            dialect = _dialect(head, options)
            if dialect["delimiter"] == "\t" and not _is_quoted(_text_lines(path, options), dialect):
                dialect["quoting"] = csv.QUOTE_NONE
            reader = csv.reader(chain(head, text), strict=True, **dialect)
            for cells in reader:
                yield number, cells
                number = options.skip_rows + reader.line_num + 1
    except UnicodeError as error:
        fix = "Pass its encoding, such as --encoding cp1252 (Windows), latin-1 or utf-16."
        raise ValueError(f"{path} is not {options.encoding} text. {fix}") from error
    except csv.Error as error:
        fault = (
            'has a quote that is not closed right at the end of its cell. Correct it; a quote inside a cell is "". '
            "If spaces part the cells, pass --separator ' '."
        )
        if "field limit" in str(error):
            fault = f"starts a cell of more than {MAX_CELL_CHARACTERS:,} characters. Shorten it, or close its quote."
        raise ValueError(f"Line {number:,} of {path} {fault}") from error
    except OSError as error:
        raise ValueError(f"Can't read {path} ({error}). Export it again.") from error


def _text_lines(path: Path, options: Namespace) -> Generator[str, None, None]:
    stream = pa.input_stream(str(path), COMPRESSIONS.get(path.suffix.lower()))
    with io.TextIOWrapper(stream, options.encoding, newline="") as file:
        for line in islice(file, options.skip_rows, None):
            line = line.removeprefix("\ufeff")
            yield line.strip() + "\n" if options.separator == " " else line


def _is_quoted(lines: Iterable[str], dialect: dict[str, Any]) -> bool:
    """Whether all quotes enclose cells. pandas and Excel quote the cells of a TSV file, but most programs don't."""
    try:
        deque(csv.reader((line for line in lines if '"' in line), strict=True, **dialect), maxlen=0)
    except csv.Error:
        return False
    return True


def _dialect(head: list[str], options: Namespace) -> dict[str, Any]:
    """The separator that splits most lines into the same number of cells, and whether a space follows each."""
    unquoted = re.sub(r'"[^"]*"', '""', "".join(head))
    lines = [line for line in unquoted.splitlines() if line.strip()]

    def merit(mark: str) -> tuple[int, bool, int]:
        counts = Counter(line.count(mark) for line in lines)
        n_lines, n_marks = max(zip(counts.values(), counts, strict=True), default=(0, 0))
        return n_lines if n_marks else 0, mark != options.decimal, n_marks

    mark = options.separator or max(",;\t|", key=merit)
    is_padded = mark == " " or f'{mark} "' in unquoted or unquoted.count(f"{mark} ") > 0.8 * unquoted.count(mark)
    return {"delimiter": mark, "skipinitialspace": is_padded}


def _sheet_lines(path: Path, options: Namespace, stack: ExitStack) -> Iterator[Line]:
    """The cells that a CSV file of the sheet would hold. A formula gives the value that was saved with it."""
    values = _sheet_rows(path, options, stack, data_only=True)
    formulas = _sheet_rows(path, options, stack, data_only=False)
    has_warned = False
    for number, (row, formula_row) in enumerate(zip(values, formulas, strict=True), options.skip_rows + 1):
        for cell, formula in zip(row, formula_row, strict=True):
            if formula.data_type == "f" and cell.data_type == "n" and cell.value is None and not has_warned:
                has_warned = True
                warn(
                    f"{path} has formulas that were never computed, such as in {cell.coordinate}. They are read as "
                    "empty cells. Open and save it in a spreadsheet program."
                )
        cells = [_as_text(cell.value, options.decimal) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _sheet_rows(path: Path, options: Namespace, stack: ExitStack, data_only: bool) -> Iterator[Any]:
    try:
        import openpyxl
    except ImportError as error:
        raise ValueError("Reading a workbook needs openpyxl. Run: pip install openpyxl") from error
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it would not write back
    try:
        book = stack.enter_context(closing(openpyxl.load_workbook(path, read_only=True, data_only=data_only)))
    except Exception as error:  # whatever the zip and XML readers raise
        raise ValueError(f"{path} is damaged, has a password or is no workbook ({error}). Save it again.") from error
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    name = options.sheet or next(iter(sheets))
    if name not in sheets:
        raise ValueError(f"--sheet names {name!r}, which is not a sheet of {path}. {suggestion(name, sheets)}")
    sheets[name].reset_dimensions()  # some programs record a wrong size
    return sheets[name].iter_rows(min_row=options.skip_rows + 1)


def _as_text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())  # Excel has no type for a day alone
    return "" if value is None else str(value).replace("_x000D_", "\r")


def _text_source(path: Path, lines: Iterator[Line], has_header: bool | None) -> Source:
    head = list(islice(dropwhile(lambda line: _is_blank(line[1]), lines), _HEAD_LINES))
    if not head:
        raise ValueError(f"{path} is empty. Export it again, or check --skip-rows and --sheet.")
    is_sheet = path.suffix.lower() in WORKBOOK_ENDINGS  # whose rows need not be filled to the end
    width = max(len(cells) for _, cells in head) if is_sheet else _width(path, head)
    first, *others = _rows(path, head, width, is_sheet)
    if has_header is None:
        has_header = is_header(first, others)
    names = _names(first if has_header else [""] * width)
    schema = pa.schema([(name, pa.string()) for name in names])
    data = _without_headers(path, chain(head, lines)) if has_header else chain(head, lines)
    rows = _rows(path, data, width, is_sheet)
    no_features = []
    for place in range(width if has_header else 0):
        if first[place].strip() in ("", "Unnamed: 0"):
            distinct = {cells[place] for cells in others}
            if distinct == {""} or (place == 0 and len(distinct) == len(others)):
                no_features.append(names[place])
    return Source(path, schema, _batches(schema, rows), no_features, head, has_header)


def _without_headers(path: Path, lines: Iterator[Line]) -> Iterator[Line]:
    """Files that were joined repeat their header. A single cell that equals the header may be a value."""
    _, header = next(lines)
    has_warned = False
    for number, cells in lines:
        if cells != header or len(header) == 1:
            yield number, cells
        elif not has_warned:
            has_warned = True
            warn(f"Line {number:,} of {path} repeats the header. Such lines are left out.")


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _width(path: Path, head: list[Line]) -> int:
    """The first line's number of cells, unless most lines have more."""
    width = len(head[0][1])
    [(usual, count)] = Counter(len(cells) for _, cells in head if not _is_blank(cells)).most_common(1)
    if usual > width and count > 1 and any(any(cells[width:]) for _, cells in head):
        start = next(number for number, cells in head if len(cells) == usual)
        raise ValueError(
            f"Line {start:,} of {path} has more cells than the lines above it. Pass --skip-rows {start - 1} if the "
            "table starts there. If the header has no name for the row labels, as from R, start it with a separator."
        )
    return width


def _rows(path: Path, lines: Iterable[Line], width: int, is_sheet: bool) -> Iterator[list[str]]:
    """Blank lines are skipped, except in a table of one column, where they are its empty cells."""
    for number, cells in lines:
        if len(cells) == width:
            yield cells
        elif width == 1 or not _is_blank(cells):
            if any(cells[width:]) or (0 < len(cells) < width and not is_sheet):
                raise ValueError(
                    f"Line {number:,} of {path} has {len(cells):,} cells, where the table has {width:,}. "
                    "Check its cells and quotes, or pass --separator or --skip-rows."
                )
            yield (cells + [""] * width)[:width]


def _names(header: list[str]) -> list[str]:
    """As DuckDB names them, so that the exported SQL fits the same file loaded there."""
    names = []
    uses: Counter[str] = Counter()
    n_digits = len(str(len(header) - 1))
    for place, cell in enumerate(header):
        name = cell.strip() or f"column{place:0{n_digits}}"
        while copy := uses[name.lower()]:
            uses[name.lower()] += 1
            name = f"{name}_{copy}"
        uses[name.lower()] = 1
        names.append(name)
    return names


def _batches(schema: pa.Schema, rows: Iterator[list[str]]) -> Iterator[pa.RecordBatch]:
    width = len(schema)
    while cells := list(chain.from_iterable(islice(rows, _batch_rows(width)))):
        columns = [pa.array(cells[place::width], pa.string()) for place in range(width)]
        yield pa.record_batch([pc.if_else(pc.equal(column, ""), None, column) for column in columns], schema)
