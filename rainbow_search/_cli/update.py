"""The commands that change a saved encoder."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from rainbow_search._cli.column_types import ColumnType, Kind
from rainbow_search._cli.fit import split_names
from rainbow_search._cli.fitted_types import FittedType
from rainbow_search._cli.parts import Parts
from rainbow_search._cli.streaming import typed_table
from rainbow_search._cli.writing import check_outputs, lock_of
from rainbow_search._estimators.encoder import RainbowEncoder
from rainbow_search._input.levels import Levels
from rainbow_search._messages import warn
from rainbow_search._time.times import AS_WRITTEN


def update(options: Namespace) -> None:
    parts = Parts(options)
    with _changing(options, parts.files) as encoder:
        _learn(encoder, parts, options)


def forget(options: Namespace) -> None:
    with _changing(options) as encoder:
        column, given = options.column, options.level
        for levels in encoder._fitted().levels:
            if str(levels.column) == options.column:
                cells = pa.array([cell if cell or "" in levels.code_of else None for cell in given], pa.string())
                column, given = levels.column, FittedType(levels, options).factorize(cells).used_values()
        encoder.forget(column, given)


@contextmanager
def _changing(options: Namespace, tables: Iterable[Path] = ()) -> Iterator[RainbowEncoder]:
    """The encoder, which is saved if the block succeeds. Other commands wait from before it is read until then."""
    source, destination = options.encoder, options.output or options.encoder
    source.stat()  # a mistyped name should leave no lock file
    check_outputs({"--output" if options.output else "ENCODER": destination}, tables, is_table=False)
    with lock_of(destination):
        loaded_at = source.stat().st_mtime_ns
        encoder = RainbowEncoder.load(source)
        yield encoder
        if source.resolve() == destination.resolve() and source.stat().st_mtime_ns != loaded_at:  # Python takes no lock
            raise ValueError(f"{source} was changed by another job meanwhile. Run this command again.")
        encoder.save(destination)


def _learn(encoder: RainbowEncoder, parts: Parts, options: Namespace) -> None:
    encoding = encoder._fitted()
    if encoding.learning is None:
        raise ValueError(f"{options.encoder} has no effects that move, so it can't be updated. Fit it with --time.")
    fitted = {role: list(map(str, names)) for role, names in encoding.learning.roles.items()}
    targets = split_names([options.target], parts.schema.names) if options.target else fitted["y"]
    time = options.time or next(iter(fitted["time"]), None)
    weights = options.weights or next(iter(fitted["sample_weight"]), None)
    groups = options.groups or next((name for name in fitted["groups"] if name in parts.schema.names), None)

    kinds: dict[str | None, Kind] = {groups: "as stored", time: "time", **dict.fromkeys([*targets, weights], "numbers")}
    types = {name: ColumnType(name, kind, options) for name, kind in kinds.items() if name}
    classes = [Levels(name, own) for name, own in zip(targets, encoding.learning.classes, strict=False) if own]
    types |= {str(levels.column): FittedType(levels, options) for levels in [*encoding.levels, *classes]}
    for name in types:
        parts.require(name, "The update")
    for name in (str(name) for name in encoding.names if str(name) not in types):  # they only pass through
        types[name] = ColumnType(name, "as stored", options)
        if name not in parts.schema.names:
            parts.schema = parts.schema.append(pa.field(name, pa.float64()))
    calendar = encoding.learning.calendar
    as_written = calendar.zone == AS_WRITTEN and calendar.is_by_clock
    with typed_table(parts, types, options, as_written) as (X, head):
        if not len(head):
            warn(f"{parts.first.path} has no rows of data.")
        y = targets[0] if len(targets) == 1 else targets or None
        encoder.update(X, y, weights, groups, time, replace_from=options.replace_from)
