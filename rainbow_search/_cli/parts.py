"""A table that is given as several files, a folder or a pattern."""

from __future__ import annotations

import functools
import glob
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from rainbow_search._cli.reading import PARQUET_ENDINGS, Source, open_table
from rainbow_search._input.levels import listing
from rainbow_search._messages import warn

_ENDINGS = (*PARQUET_ENDINGS, ".csv", ".tsv", ".csv.gz", ".tsv.gz")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
Parts = dict[Path, dict[str, str | None]]  # each file, and the columns that its folders name, as in day=3/


def find_parts(given: Sequence[Path]) -> Parts:
    parts: Parts = {}
    for path in given:
        if path.is_dir():
            found = {
                file: _partition(file.relative_to(path)) for file in sorted(path.rglob("*")) if _is_data(file, path)
            }
        elif not path.exists() and glob.escape(str(path)) != str(path):
            files = map(Path, sorted(glob.glob(str(path), recursive=True)))
            found = {file: _partition(file) for file in files if _is_data(file, file.parent, ("",))}
        else:
            found = {path: {}}
        if not found:
            raise ValueError(f"{path} has no CSV, TSV or Parquet file with data. Check the path.")
        parts |= found
    if len({path.suffix.lower() in PARQUET_ENDINGS for path in parts}) > 1:
        raise ValueError(
            f"{given[0]} mixes Parquet and other files. Pick one kind with a pattern, such as '*.parquet'."
        )
    return parts


def _is_data(file: Path, folder: Path, endings: tuple[str, ...] = _ENDINGS) -> bool:
    """Spark and others keep their notes under names that start with a dot or an underscore."""
    is_note = any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)
    return not is_note and file.name.lower().endswith(endings) and file.is_file() and file.stat().st_size > 0


def _partition(file: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in file.parent.parts if "=" in name)
    return {unquote(name): None if value == _NO_PARTITION else unquote(value) for name, value in pairs}


@contextmanager
def open_parts(parts: Parts, options: Namespace, keeps_empty_rows: bool = False) -> Iterator[Source]:
    """As one source with the first file's columns, in types that hold every file's values."""
    path, partition = next(iter(parts.items()))
    with open_table(path, options) as first:
        added = [pa.field(name, pa.string()) for name in partition if name not in first.schema.names]
        schema = pa.schema([*first.schema, *added], first.schema.metadata)
        later = Namespace(**vars(options) | {"header": first.has_header})

        for other in list(parts)[1:]:
            with open_table(other, later) as source:
                if odd := listing(sorted(set(schema.names) ^ {*source.schema.names, *parts[other]})):
                    raise ValueError(f"Only one of {path} and {other} has column {odd}. Give files that agree.")
                if source.schema != first.schema:
                    schema = pa.schema((_widened(field, source) for field in schema), schema.metadata)

        def batches() -> Iterator[pa.RecordBatch]:
            yield from _like(schema, first, partition, path)
            for other in list(parts)[1:]:
                with open_table(other, later) as source:
                    yield from _like(schema, source, parts[other], path)

        filled = _filled(batches(), first) if first.is_text and not keeps_empty_rows else batches()
        yield replace(first, schema=schema, batches=filled)


def _widened(field: pa.Field, source: Source) -> pa.Field:
    """A writer types each file by its own values: as whole numbers in one, say, and as all null in another."""
    with suppress(KeyError, pa.ArrowException):  # a cast may still work
        both = [pa.schema([field]), pa.schema([source.schema.field(field.name)])]
        return pa.unify_schemas(both, promote_options="permissive").field(0)
    return field


def _like(schema: pa.Schema, source: Source, partition: dict[str, str | None], first: Path) -> Iterator[pa.RecordBatch]:
    own = source.schema.names
    for batch in source.batches:
        columns = [batch[name] if name in own else pa.repeat(partition[name], len(batch)) for name in schema.names]
        try:
            yield batch if batch.schema == schema else pa.record_batch(columns, schema.names).cast(schema)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise ValueError(f"{source.path} has other types than {first} ({error}). Give files that agree.") from error


def _filled(batches: Iterator[pa.RecordBatch], first: Source) -> Iterator[pa.RecordBatch]:
    n_empty = 0
    for batch in batches:
        filled = batch.filter(functools.reduce(pc.or_, (pc.is_valid(batch[name]) for name in first.schema.names)))
        n_empty += len(batch) - len(filled)
        yield filled
    if n_empty:
        warn(f"Left out {n_empty:,} empty row{'s' * (n_empty > 1)} of {first.path}.")
