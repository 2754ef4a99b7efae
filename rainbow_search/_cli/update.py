"""The update command."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from rainbow_search._cli.fit import read_column, split_names
from rainbow_search._cli.parts import Parts
from rainbow_search._cli.streaming import typed_table
from rainbow_search._cli.transform import LevelReader
from rainbow_search._cli.writing import check_outputs, lock_of
from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._input.levels import Levels


def update(options: Namespace) -> None:
    parts = Parts(options)
    with _changing(options, parts.files) as encoder:
        _learn(encoder, parts, options)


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

    # A target of classes is read like a column of levels, and one of numbers like the weights.
    readers = {str(levels.column): LevelReader(levels, options) for levels in encoding.levels}
    roles = {name: role for name, role in [(time, "--time"), (weights, "--weights")] if name}
    for name, classes in zip(targets, encoding.learning.classes, strict=False):
        if classes:
            readers[name] = LevelReader(Levels(name, classes), options)
        else:
            roles[name] = "--weights"

    def read(name: str, cells: pa.Array) -> pa.Array:
        return readers[name].typed(cells) if name in readers else read_column(parts, roles, options, name, cells)

    names = list(dict.fromkeys([*map(str, encoding.names), *targets, *roles]))
    for name in names:
        parts.require(name, "The update")
    with typed_table(parts, names, read, options) as (X, _):
        encoder.update(X, targets[0] if len(targets) == 1 else targets or None, weights, time=time)
