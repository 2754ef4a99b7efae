"""A table that is given as one file or several, a folder or a pattern."""

import functools
import glob
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rainbow_search._cli.reading import PARQUET_ENDINGS, WORKBOOK_ENDINGS, Source, open_file
from rainbow_search._input.levels import listing
from rainbow_search._input.table import suggestion
from rainbow_search._messages import warn

_ENDINGS = (*PARQUET_ENDINGS, ".csv", ".tsv", ".csv.gz", ".tsv.gz")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
Partition = dict[str, str | None]  # the columns that a file's folders name, as in day=3/


class Parts:
    """The first file's columns, in types that hold every file's values."""

    def __init__(self, options: Namespace) -> None:
        self.files = _find_files(options.table)
        self.is_parquet = next(iter(self.files)).suffix.lower() in PARQUET_ENDINGS
        sources: list[Source] = []
        for path, partition in self.files.items():
            with open_file(path, options) as source:
                if not sources:
                    options = Namespace(**vars(options) | {"header": source.has_header})
                    names = list(dict.fromkeys([*source.schema.names, *partition]))
                sources.append(replace(source, head=[], batches=iter(())) if sources else source)
            if odd := listing(sorted(set(names) ^ {*source.schema.names, *partition})):
                raise ValueError(f"Only one of {sources[0].path} and {path} has column {odd}. Give files that agree.")
        self._options, self.first = options, sources[0]
        fields = [pa.field(name, _common_type(name, sources)) for name in names]
        self.schema = pa.schema(fields, self.first.schema.metadata)

    def batches(self) -> Iterator[pa.RecordBatch]:
        for path, partition in self.files.items():
            with open_file(path, self._options) as source:
                for batch in source.batches:
                    columns = [_column(batch, field, partition, path) for field in self.schema]
                    yield pa.record_batch(columns, self.schema)

    def filled_batches(self) -> Iterator[pa.RecordBatch]:
        """Without the rows of a text file or a sheet whose cells are all empty."""
        n_empty = 0
        for batch in self.batches():
            if not self.is_parquet:
                is_filled = functools.reduce(pc.or_, (batch[name].is_valid() for name in self.first.schema.names))
                n_empty += is_filled.false_count
                batch = batch.filter(is_filled)
            if len(batch):
                yield batch
        if n_empty:
            warn(f"Left out {n_empty:,} empty {'row' if n_empty == 1 else 'rows'} of {self.first.path}.")

    def require(self, name: str, asker: str) -> None:
        if name not in self.schema.names:
            problem = f"{asker} names {name!r}, which is not a column of {self.first.path}."
            raise ValueError(f"{problem} {self._advice(name)}")

    def _advice(self, name: str) -> str:
        nearest = suggestion(name, self.schema.names)
        for number, cells in self.first.head[1:20]:
            if name in map(str.strip, cells):
                return f"Line {number} holds that name: pass --skip-rows {number - 1} if the table starts there."
        if not self.first.has_header:
            return f"{nearest} No header was read: pass --header if the first row is one."
        if self.first.head and re.fullmatch(r"column\d+", name):
            return f"{nearest} The first row was read as a header: pass --no-header if it is data."
        if self.first.path.suffix.lower() in WORKBOOK_ENDINGS:
            return f"{nearest} Pass --sheet if the table is on another sheet."
        if self.first.head and len(self.schema) == 1:
            return f"{nearest} Name the separator if there is one, such as --separator ' ' for spaces."
        return nearest


def _find_files(given: Sequence[Path]) -> dict[Path, Partition]:
    files: dict[Path, Partition] = {}
    for path in given:
        if path.is_dir():
            inside = (file for file in sorted(path.rglob("*")) if file.name.lower().endswith(_ENDINGS))
            found = {file: _partition(file.relative_to(path)) for file in inside if _is_data(file, path)}
        elif not path.exists() and glob.escape(str(path)) != str(path):
            matches = map(Path, sorted(glob.glob(str(path), recursive=True)))
            found = {file: _partition(file) for file in matches if _is_data(file, file.parent)}
        else:
            found = {path: {}}
        if not found:
            raise ValueError(f"{path} has no CSV, TSV or Parquet file with data. Check the path.")
        files |= found
    parquet = [file for file in files if file.suffix.lower() in PARQUET_ENDINGS]
    if 0 < len(parquet) < len(files):
        raise ValueError(f"{given[0]} mixes Parquet and other files. Pick one kind with a pattern, like '*.parquet'.")
    if parquet != [given[0]]:
        _refuse_logged_tables(parquet)
    return files


def _refuse_logged_tables(files: list[Path]) -> None:
    for folder in {folder for file in files for folder in file.resolve().parents}:
        for kind, log in _LOGS.items():
            if any(folder.glob(log)):
                raise ValueError(
                    f"{folder} is a table in {kind} format, whose files also hold deleted and outdated rows. "
                    "Export its current rows as plain Parquet."
                )


def _is_data(file: Path, folder: Path) -> bool:
    """Spark and others keep their notes under names that start with a dot or an underscore."""
    is_note = any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)
    return not is_note and file.is_file() and file.stat().st_size > 0


def _partition(file: Path) -> Partition:
    pairs = (name.split("=", 1) for name in file.parent.parts if "=" in name)
    return {unquote(name): None if value == _NO_PARTITION else unquote(value) for name, value in pairs}


def _common_type(name: str, sources: list[Source]) -> pa.DataType:
    """A writer types each file by its own values: as whole numbers in one, say, and as blank floats in another."""
    types = {source.path: source.schema.field(name).type for source in sources if name in source.schema.names}
    if len(set(types.values())) < 2:
        return next(iter(types.values()), pa.string())
    filled = [dtype for path, dtype in types.items() if not _is_blank(pq.ParquetFile(path).read([name])[name])]
    plain = [dtype.value_type if pa.types.is_dictionary(dtype) else dtype for dtype in filled]
    with suppress(pa.ArrowException):
        schemas = [pa.schema({name: dtype}) for dtype in [pa.null(), *plain]]
        return pa.unify_schemas(schemas, promote_options="permissive").field(name).type
    warn(f"Column {name!r} is {' or '.join(sorted(set(map(str, plain))))}, by the file. It is read as text.")
    return pa.string()


def _is_blank(column: pa.Array) -> bool:
    return pc.all(column.is_null(nan_is_null=True), min_count=0).as_py()


def _column(batch: pa.RecordBatch, field: pa.Field, partition: Partition, path: Path) -> pa.Array:
    is_stored = field.name in batch.schema.names
    column = batch[field.name] if is_stored else pa.repeat(partition.get(field.name), len(batch))
    if column.type == field.type:
        return column
    if pa.types.is_float32(column.type):  # by its shortest digits, or 0.1 would be two levels
        column = column.cast(pa.string()).cast(pa.float64())
    try:
        return pa.nulls(len(column), field.type) if _is_blank(column) else column.cast(field.type)
    except pa.ArrowException as error:
        raise ValueError(
            f"Column {field.name!r} has another type in {path} ({error}). Make the files agree."
        ) from error
