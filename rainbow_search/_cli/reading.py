"""A file as batches of rows. The cells of a text file stay text, spelled as they are there."""

from __future__ import annotations

import glob
import io
import re
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from rainbow_search._input.table import suggestion

PARQUET_ENDINGS = (".parquet", ".pq")
_BATCH_CELLS = 500_000
_DUCKDB_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,  # more would only read ahead and hold more of the file
}
_MADE_UP_NAME = re.compile(r"column\d+")  # by DuckDB, for a column without a header
_ENCODING_FIX = "Pass its encoding, such as --encoding cp1252 (Windows), latin-1 or utf-16."


@dataclass(frozen=True)
class Source:
    """``detected`` has the type that DuckDB would give each column of a text file."""

    path: Path
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    detected: dict[str, str] = field(default_factory=dict)

    @property
    def is_text(self) -> bool:
        return bool(self.detected)

    @property
    def has_header(self) -> bool:
        return not (self.is_text and all(_MADE_UP_NAME.fullmatch(name) for name in self.schema.names))

    def require(self, name: str, asker: str) -> str:
        """The name, if it is a column's."""
        if name in self.schema.names:
            return name
        advice = suggestion(name, self.schema.names)
        if not self.has_header:
            advice += (
                " No header was read: pass --header if the first row is one, or --skip-rows if it is further down."
            )
        elif self.is_text and _MADE_UP_NAME.fullmatch(name):
            advice += " The first row was read as a header: pass --no-header if it is data."
        elif self.is_text and not advice.startswith("Did you mean"):
            advice += " If those are not its column names, pass --separator, --skip-rows or --no-header."
        raise ValueError(f"{asker} names {name!r}, which is not a column of {self.path}. {advice}")


@contextmanager
def open_table(path: Path, options: Namespace) -> Iterator[Source]:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {problem}. Give the path of a local CSV, TSV or Parquet file.")
    if path.stat().st_size == 0:
        raise ValueError(f"{path} is empty. Export it again.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise ValueError(f"{path} is a spreadsheet or an archive. Save its table as CSV, TSV or Parquet.")
    with ExitStack() as stack:
        yield _open_parquet(path, stack) if path.suffix.lower() in PARQUET_ENDINGS else _open_text(path, options, stack)


def _batch_rows(n_columns: int) -> int:
    return max(_BATCH_CELLS // max(n_columns, 10), 1000)


def _open_parquet(path: Path, stack: ExitStack) -> Source:
    """With pyarrow, since a trip through DuckDB changes time zones, categories and other types."""
    try:
        file = pq.ParquetFile(stack.enter_context(pa.OSFile(str(path))), buffer_size=1 << 16, pre_buffer=False)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is truncated or is not a Parquet file ({error}). Export it again.") from error
    return Source(path, file.schema_arrow, file.iter_batches(_batch_rows(len(file.schema_arrow))))


def _open_text(path: Path, options: Namespace, stack: ExitStack) -> Source:
    readable = _utf8_copy(path, options.encoding, stack) if options.encoding else path
    connection = stack.enter_context(duckdb.connect(config=_DUCKDB_SETTINGS))
    connection.execute("SET enable_progress_bar = false")  # it draws on standard output, among the rows
    file = _TextFile(path, readable, options, connection)
    with file.explaining():
        typed = file.read()
        if len(typed.columns) == 1 and options.separator is None and (problem := file.uneven_rows()):
            raise ValueError(problem)  # uneven rows make DuckDB settle for a separator that never occurs
    schema = pa.schema([(name, pa.string()) for name in typed.columns])
    return Source(path, schema, file.batches(), dict(zip(typed.columns, map(str, typed.types), strict=True)))


def _utf8_copy(path: Path, encoding: str, stack: ExitStack) -> Path:
    """DuckDB would have to download an extension for most encodings, Windows' own among them."""
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "table.csv")
    with (
        io.TextIOWrapper(pa.input_stream(str(path)), encoding, newline="") as text,
        copy.open("w", encoding="utf-8", newline="") as written,
    ):
        try:
            shutil.copyfileobj(text, written)
        except UnicodeError as error:
            raise ValueError(f"{path} is not {encoding} text. {_ENCODING_FIX}") from error
    return copy


@dataclass(frozen=True)
class _TextFile:
    shown: Path
    path: Path
    options: Namespace
    connection: duckdb.DuckDBPyConnection

    def read(self, function: str = "read_csv", **overrides: Any) -> duckdb.DuckDBPyRelation:
        # Left to detection, skip and comment drop rows, and quote misses quotes that first come late in the file.
        settings = {"skip": self.options.skip_rows, "comment": "", "quote": '"', "escape": '"'}
        settings |= {"delim": self.options.separator, "header": self.options.header, "hive_partitioning": False}
        listed = [f"{name} = {_literal(value)}" for name, value in (settings | overrides).items() if value is not None]
        location = _literal(glob.escape(str(self.path.absolute())))
        return self.connection.sql(f"FROM {function}({location}, {', '.join(listed)})")

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self.explaining():
            rows = self.read(all_varchar=True)
            yield from rows.arrow(_batch_rows(len(rows.columns)))

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """DuckDB's messages run to many lines, and advise options that this command doesn't have."""
        try:
            yield
        except (duckdb.Error, OSError) as error:
            raise ValueError(self._explain(str(error))) from error

    def _explain(self, message: str) -> str:
        if "not utf-8 encoded" in message:
            return f"{self.shown} is not UTF-8 text. {_ENCODING_FIX}"
        if "Error when sniffing" in message:
            return self.uneven_rows() or (
                f"{self.shown} can't be split into columns. Check it for an unclosed quote or a mix of Windows and "
                "Unix line ends, or pass --separator, --skip-rows or --encoding."
            )
        if line := re.search(r"CSV Error on Line: (\d+)", message):
            cause = message.split("Possible")[0].strip().splitlines()[-1]
            return self._bad_line(int(line[1]), cause)
        return f"Can't read {self.shown}: {message.splitlines()[0]}"

    def _bad_line(self, line: int, cause: str) -> str:
        return (
            f"Line {line:,} of {self.shown} does not fit the table ({cause.rstrip('.')}). "
            "Check its cells, quotes and line end, or pass --separator or --skip-rows."
        )

    def uneven_rows(self) -> str | None:
        """Say which line keeps the file from being a table of several columns, if one does."""
        try:
            columns, skip = self.read("sniff_csv", skip=None).select("Columns, SkipRows").fetchall()[0]
            if len(columns) > 1 and skip > self.options.skip_rows:
                return (
                    f"Line {skip + 1:,} of {self.shown} has more columns than the lines above it. "
                    f"Pass --skip-rows {skip} if the table starts there, or else correct that line."
                )
        except duckdb.Error:
            pass  # the lenient read below may still find the line
        try:
            self.read(all_varchar=True, store_rejects=True).limit(50_000).fetchall()
            rejected = self.connection.sql("SELECT line, error_message FROM reject_errors ORDER BY line").fetchall()
        except duckdb.Error:
            return None
        return self._bad_line(*rejected[0]) if rejected else None


def _literal(value: Any) -> str:
    """Bound parameters would make DuckDB read the whole file at once."""
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)
