"""The update command."""

from argparse import Namespace

import pyarrow as pa

from rainbow_search._cli.fit import read_column, split_names
from rainbow_search._cli.parts import Parts
from rainbow_search._cli.streaming import typed_table
from rainbow_search._cli.transform import LevelReader
from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._input.levels import Levels


def update(options: Namespace) -> None:
    loaded_at = options.encoder.stat().st_mtime_ns
    encoder, parts = RainbowEncoder.load(options.encoder), Parts(options)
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
    if options.encoder.stat().st_mtime_ns != loaded_at:
        raise ValueError(f"{options.encoder} was changed by another job meanwhile. Run this update again.")
    encoder.save(options.encoder)
