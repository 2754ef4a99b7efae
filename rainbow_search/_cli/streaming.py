"""A table to learn from: loaded, or if it is too large, read from Parquet by DuckDB, with a folder to spill to."""

import glob
import sys
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from joblib import effective_n_jobs
from tqdm import tqdm

from rainbow_search._cli.column_types import ColumnType, is_text, without_markers
from rainbow_search._cli.parts import Parts
from rainbow_search._cli.reading import COMPRESSIONS
from rainbow_search._input.table import Table
from rainbow_search._messages import warn
from rainbow_search._time.times import AS_WRITTEN, read_times

_MOST_LOADED_CELLS = 25_000_000
_TEXT_CELL_BYTES = 5  # a compressed file is taken to have a cell for each byte
_SMALL_LIMIT = 500_000_000
_THREAD_BYTES = 250_000_000  # with less, DuckDB can't spill
_EVIDENCE_ROWS = 5_000  # the first rows, from which a streamed table's types are inferred
Readers = Mapping[str, Callable[[pa.Array], pa.Array]]  # by column, from its cells to its values


def _is_large(parts: Parts) -> bool:
    n_cells = 0
    for path in parts.files:
        if parts.is_parquet:
            n_cells += pq.read_metadata(path).num_rows * len(parts.schema)
        else:
            n_cells += path.stat().st_size // (1 if path.suffix.lower() in COMPRESSIONS else _TEXT_CELL_BYTES)
    return n_cells > _MOST_LOADED_CELLS


@contextmanager
def typed_table(
    parts: Parts, types: Mapping[str, ColumnType], options: Namespace, as_written: bool = False
) -> Iterator[tuple[Any, pa.Table]]:
    """These columns, read by their types: a table or a relation of all rows, and a table of the first or all.

    ``as_written`` says that the periods follow the clock in each row's time, whatever its offset from UTC.
    """
    names = list(types)
    head = next(parts.filled_batches(), None) if options.memory_limit or _is_large(parts) else None
    if head is None:
        schema = pa.schema(map(parts.schema.field, names))
        rows = pa.Table.from_batches((batch.select(names) for batch in parts.filled_batches()), schema)
        table = pa.table({name: types[name].read(rows[name]) for name in names})
        yield table, table
        return
    if "" in names:
        raise ValueError(f"A column of {parts.first.path} has no name, which DuckDB needs. Name it, or remove it.")
    time = next((name for name in names if types[name].kind == "time"), None)
    readers: Readers = {name: types[name].read for name in names}
    if time:
        readers = {**readers, time: partial(_without_offsets, types[time], as_written)}
    evidence = {name: head[name][:_EVIDENCE_ROWS] for name in names}
    with tempfile.TemporaryDirectory(prefix="rainbow-search-") as folder, _connection(folder, options) as connection:
        paths = list(parts.files)
        if options.missing or not _is_readable_in_place(parts, evidence, readers):
            paths = [Path(folder, "table.parquet")]
            while not _copy(parts, paths[0], evidence, readers, options):
                continue
        files = connection.read_parquet([glob.escape(str(path)) for path in paths], hive_partitioning=False)
        n_rows = min(map(len, evidence.values()))
        first_rows = pa.table({name: readers[name](cells)[:n_rows] for name, cells in evidence.items()})
        zone = getattr(first_rows[time].type, "tz", None) if time else None
        connection.execute("SET TimeZone = ?", [zone or "UTC"])  # or days would follow this machine's clock
        yield _selected(files, pq.read_schema(paths[0]).names, names), first_rows


def _without_offsets(time: ColumnType, as_written: bool, cells: pa.Array) -> pa.Array:
    """The times as DuckDB can hold them: it knows named zones, but no offset from UTC."""
    column = time.read(cells)
    if not is_text(column) and not str(getattr(column.type, "tz", "")).startswith(("+", "-")):
        return column
    times = read_times(Table(pa.table({"time": column})).column("time"))
    if times.zone == AS_WRITTEN and getattr(time.options, "refresh", None):
        warn("This table is streamed, so periods follow UTC. For local days, write the times without their offsets.")
    microseconds = pa.array(times.clock if as_written and times.zone else times.values, from_pandas=True)
    return microseconds.cast(pa.int64()).cast(pa.timestamp("us", "UTC" if times.zone and not as_written else None))


@contextmanager
def _connection(folder: str, options: Namespace) -> Iterator[duckdb.DuckDBPyConnection]:
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": effective_n_jobs(options.n_jobs)}
    if options.memory_limit:
        share = max(options.memory_limit // 2, min(options.memory_limit, _SMALL_LIMIT))  # the search needs the rest
        settings |= {"memory_limit": f"{share}B", "threads": min(settings["threads"], share // _THREAD_BYTES or 1)}
    try:
        with duckdb.connect(config=settings | {"temp_directory": folder}) as connection:
            connection.execute(f"SET enable_progress_bar = {sys.stdout.isatty() and not options.quiet}")
            yield connection
    except (duckdb.Error, OSError) as error:
        if any(words in str(error) for words in ("No space left", "quota", "too large", "max_temp_directory_size")):
            raise OSError(
                f"The disk is full, so nothing was written ({str(error).splitlines()[0]}). Free some space for the "
                f"output and in {Path(folder).parent}, or set TMPDIR to a folder with room."
            ) from error
        if "Out of Memory" in str(error):
            raise ValueError("DuckDB ran out of memory. Raise --memory-limit, or --drop columns of IDs.") from error
        raise


def _is_readable_in_place(parts: Parts, evidence: dict[str, pa.Array], readers: Readers) -> bool:
    """Whether the files are Parquet of one schema, whose cells need no reading."""
    if not parts.is_parquet or not all(pq.read_schema(path) == parts.schema for path in parts.files):
        return False
    return all(readers[name](cells).type == without_markers(cells, []).type for name, cells in evidence.items())


def _copy(parts: Parts, path: Path, evidence: dict[str, pa.Array], readers: Readers, options: Namespace) -> bool:
    """Write all rows in the types that the evidence gives.

    If a batch would change a type, add it to the evidence and return False, so that the caller starts again.
    """

    def read_quietly(name: str, cells: pa.Array) -> pa.Array:
        with warnings.catch_warnings(action="ignore"):  # they are given once, for the final evidence
            return readers[name](cells)

    schema = pa.schema({name: read_quietly(name, cells).type for name, cells in evidence.items()})
    with pq.ParquetWriter(path, schema) as writer:
        for batch in _with_progress(parts, "Reading", options):
            columns = []
            for name, known in evidence.items():
                cells = pa.concat_arrays([known, batch[name]])
                values = read_quietly(name, cells)
                if values.type != schema.field(name).type:
                    evidence[name] = cells
                    return False
                columns.append(values[len(known) :])
            writer.write_table(pa.table(columns, schema=schema))
    return True


def beside_input(parts: Parts, encoded: Any, names: list[str], options: Namespace) -> Iterator[tuple[Any, pa.Table]]:
    """Batches of the files' own rows, each with its encoded columns. The others never pass through DuckDB."""
    if isinstance(encoded, pa.Table):
        yield pa.Table.from_batches(parts.filled_batches()), encoded.select(names)
        return
    reader = pa.RecordBatchReader.from_stream(_selected(encoded, encoded.columns, names))
    waiting = reader.schema.empty_table()
    for batch in _with_progress(parts, "Writing", options):
        while len(waiting) < len(batch):
            waiting = pa.concat_tables([waiting, pa.table(reader.read_next_batch())])
        yield batch, waiting[: len(batch)]
        waiting = waiting[len(batch) :]


def _with_progress(parts: Parts, stage: str, options: Namespace) -> Iterator[pa.RecordBatch]:
    with tqdm(desc=stage, unit=" rows", unit_scale=True, mininterval=1.0, disable=options.quiet) as bar:
        for batch in parts.filled_batches():
            yield batch
            bar.update(len(batch))


def _selected(relation: Any, names: list[str], wanted: Sequence[str]) -> Any:
    """By position, since DuckDB ignores the case of names. As text, UUIDs and nulls can be levels."""
    columns = []
    for name in wanted:
        place, quoted = names.index(name), name.replace('"', '""')
        cast = "::VARCHAR" if relation.types[place].id in ("uuid", "null") else ""
        columns.append(f'#{place + 1}{cast} AS "{quoted}"')
    return relation.project(", ".join(columns))
