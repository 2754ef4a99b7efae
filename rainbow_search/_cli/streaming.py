"""``fit`` on a table that is too large to load: DuckDB reads it from Parquet, and spills to a scratch folder."""

from __future__ import annotations

import glob
import tempfile
import threading
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from joblib import effective_n_jobs
from tqdm import tqdm

from rainbow_search._cli.cells import is_text
from rainbow_search._cli.parts import Parts, open_parts
from rainbow_search._cli.reading import PARQUET_ENDINGS

_MOST_LOADED_CELLS = 25_000_000
_TEXT_CELL_BYTES = 5
_SMALL_LIMIT = 500_000_000
_THREAD_BYTES = 250_000_000  # with less, DuckDB can't spill
_PASS = "Pass over the table {percentage:3.0f}%|{bar:24}| {elapsed}"
Read = Callable[..., Any]  # from a column's name and cells to its values


def is_large(parts: Parts) -> bool:
    def n_cells(path: Path) -> int:
        if path.suffix.lower() not in PARQUET_ENDINGS:
            return path.stat().st_size // (1 if path.suffix.lower() == ".gz" else _TEXT_CELL_BYTES)
        metadata = pq.read_metadata(path)
        return metadata.num_rows * metadata.num_columns

    return sum(map(n_cells, parts)) > _MOST_LOADED_CELLS


@contextmanager
def streaming(parts: Parts, options: Namespace) -> Iterator[Stream]:
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": effective_n_jobs(options.n_jobs)}
    if options.memory_limit:
        share = max(options.memory_limit // 2, min(options.memory_limit, _SMALL_LIMIT))  # the search needs the rest
        settings |= {"memory_limit": f"{share}B", "threads": min(settings["threads"], share // _THREAD_BYTES or 1)}
    with (
        tempfile.TemporaryDirectory(prefix="rainbow-search-") as folder,
        duckdb.connect(config=settings | {"temp_directory": folder}) as connection,
        _showing_progress(connection, options.quiet),
    ):
        try:
            yield Stream(parts, options, connection, Path(folder))
        except (duckdb.Error, OSError) as error:
            if any(words in str(error) for words in ("No space left", "quota", "too large", "max_temp_directory_size")):
                raise OSError(
                    f"The disk is full, so nothing was written ({str(error).splitlines()[0]}). Free some space for the "
                    f"output and in {Path(folder).parent}, or set TMPDIR to a folder with room."
                ) from error
            if "Out of Memory" in str(error):
                raise ValueError("DuckDB ran out of memory. Raise --memory-limit, or --drop columns of IDs.") from error
            raise


@contextmanager
def _showing_progress(connection: duckdb.DuckDBPyConnection, is_quiet: bool) -> Iterator[None]:
    """DuckDB would draw its own bar on standard output, where the report goes."""
    for setting in "enable_progress_bar = true", "enable_progress_bar_print = false", "progress_bar_time = 0":
        connection.execute(f"SET {setting}")
    is_done = threading.Event()

    def follow() -> None:
        while not (is_quiet or is_done.wait(1.0)):
            if connection.query_progress() > 0:
                with tqdm(total=100, bar_format=_PASS, leave=False) as bar:
                    while not is_done.wait(1.0) and (percent := connection.query_progress()) >= bar.n:
                        bar.update(percent - bar.n)

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        is_done.set()
        follower.join()


class Stream:
    def __init__(self, parts: Parts, options: Namespace, connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self._parts, self._options, self._connection, self._folder = parts, options, connection, folder

    def _batches(self, stage: str) -> Iterator[pa.RecordBatch]:
        bar = tqdm(desc=stage, unit=" rows", unit_scale=True, mininterval=1.0, disable=self._options.quiet)
        with open_parts(self._parts, self._options) as source, bar:
            for batch in source.batches:
                yield batch
                bar.update(len(batch))

    def relation(self, head: pa.Table, read: Read) -> tuple[Any, pa.Table]:
        """The columns of ``head`` for all rows, as ``read`` makes them, and the same for just those first rows."""
        evidence, paths = dict(zip(head.column_names, head.columns, strict=True)), list(self._parts)
        typed = {name: read(name, cells) for name, cells in evidence.items()}
        if "" in typed:
            raise ValueError(f"A column of {paths[0]} has no name, which DuckDB needs. Name it, or remove it.")
        if not self._is_ready(head, typed):
            paths = [self._folder / "table.parquet"]
            # A type is decided by the first rows, and by any later ones that contradict them.
            while misfit := self._copy(paths[0], pa.schema((name, own.type) for name, own in typed.items()), read):
                name, cells = misfit
                evidence[name], earlier = pa.chunked_array([*evidence[name].chunks, cells]), typed[name].type
                typed[name] = read(name, evidence[name])
                if typed[name].type == earlier:
                    raise ValueError(f"Column {name!r} changes its format part of the way down. Save it in one format.")
        files = self._connection.read_parquet([glob.escape(str(path)) for path in paths], hive_partitioning=False)
        selected = _selected(files, pq.read_schema(paths[0]).names, head.column_names)
        return selected, pa.table({name: own[: len(head)] for name, own in typed.items()})

    def _is_ready(self, head: pa.Table, typed: dict[str, pa.Array]) -> bool:
        """Whether DuckDB can read the files where they are: Parquet of one schema, whose cells need no reading."""
        first, *others = self._parts
        if first.suffix.lower() not in PARQUET_ENDINGS or self._options.missing or any(self._parts.values()):
            return False
        is_retyped = any(own.type != head[name].type and not is_text(own) for name, own in typed.items())
        return not is_retyped and all(map(pq.read_schema(first).equals, map(pq.read_schema, others)))

    def _copy(self, path: Path, schema: pa.Schema, read: Read) -> tuple[str, pa.Array] | None:
        """Stop at the first cells that don't fit their column's type, and return them."""
        with pq.ParquetWriter(path, schema) as writer:
            for batch in self._batches("Reading"):
                columns = []
                for field in schema:
                    if (values := _as_type(field, batch[field.name], read)) is None:
                        return field.name, batch[field.name]
                    columns.append(values)
                writer.write_table(pa.table(columns, schema=schema))
        return None

    def beside_input(self, encoded: Any, names: Sequence[str]) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Batches of the files' own rows, each with its encoded columns. The others never pass through DuckDB."""
        reader = pa.RecordBatchReader.from_stream(_selected(encoded, encoded.columns, names))
        waiting = reader.schema.empty_table()
        for batch in self._batches("Writing"):
            while len(waiting) < len(batch):
                waiting = pa.concat_tables([waiting, pa.Table.from_batches([reader.read_next_batch()])])
            yield pa.Table.from_batches([batch]), waiting[: len(batch)]
            waiting = waiting[len(batch) :]


def _selected(relation: Any, names: list[str], wanted: Sequence[str]) -> Any:
    """By position, since DuckDB ignores the case of names. As text, UUIDs and nulls can be levels."""
    columns = []
    for name in wanted:
        place, quoted = names.index(name), name.replace('"', '""')
        cast = "::VARCHAR" * (relation.types[place].id in ("uuid", "null"))
        columns.append(f'#{place + 1}{cast} AS "{quoted}"')
    return relation.project(", ".join(columns))


def _as_type(field: pa.Field, cells: pa.Array, read: Read) -> pa.Array | None:
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), field.type)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they were given for the first rows
        values = read(field.name, cells, stays_text=is_text(field))
    is_narrower = (values.type, field.type) in ((pa.int64(), pa.float64()), (pa.date32(), pa.timestamp("us")))
    return values.cast(field.type, safe=False) if values.type == field.type or is_narrower else None
