"""``update``: a new encoding from the old one and a batch. The old one is never changed."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from rainbow_search._encoding.batch import Batch, BatchPart, check_pauses, read_batch
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Lookup, joint_keys
from rainbow_search._encoding.lazy_batch import LazyBatch
from rainbow_search._encoding.mappings import Indicators, Mapping, order_mapping
from rainbow_search._engines.table import LazyTable, is_lazy
from rainbow_search._input.levels import Levels
from rainbow_search._input.table import Table
from rainbow_search._messages import Argument, Message, warn
from rainbow_search._time.filter import Entries, Filter
from rainbow_search._training.roles import check_named, names_in, values_of

REMEMBERED_BATCHES = 200  # half a year of nights; a bound, so that the state doesn't grow with the history


def updated_with(encoding: Encoding, X: Any, given: dict[str, Any], owner: str) -> Encoding:
    table = LazyTable(X) if is_lazy(X) else Table(X)
    roles = _roles(encoding, table, given)
    named = {role: names_in(argument, table) for role, argument in roles.items()}
    table.set_aside([*chain(*encoding.learning.roles.values(), *named.values())])
    table.align(encoding.names, encoding.has_names, owner)
    if not encoding.learning.readouts:
        warn("None of this encoder's columns is an effect that moves, so the update changes nothing.")
        return encoding
    if isinstance(table, LazyTable):
        check_named(table, roles)
        batch = LazyBatch(encoding, table, named | {"groups": []}).batch
    else:
        batch = read_batch(encoding, table, *(values_of(roles[role], table) for role in ("y", "sample_weight", "time")))
    check_pauses(encoding, batch)
    return updated(encoding, batch)[0]


def _roles(encoding: Encoding, table: Table, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments, and for those left out, the columns that the fit named."""
    if encoding.learning is None:
        cause = (
            "This encoder was fitted without a time, so it can't be updated. Fit a RainbowSearch or a PlanEncoder with "
        )
        raise ValueError(Message(cause, Argument("time"), ", or fit again on all rows."))
    roles = dict(given)
    for role, names in encoding.learning.roles.items():
        if roles[role] is None and names and role != "groups":
            roles[role] = names if len(names) > 1 else names[0]
    for role, argument in roles.items():
        if argument is None and role in ("y", "time"):
            raise ValueError(Message("The update needs ", Argument(role), ": its values, or the name of its column."))
        for name in names_in(argument, table):
            table.resolve(name, role)
    return roles


def updated(encoding: Encoding, batch: Batch) -> tuple[Encoding, dict[Filter, np.ndarray]]:
    """Also what each of the new filters served to the entries of its part."""
    learning = encoding.learning
    if batch.latest == -np.inf:  # no target is known
        return encoding, {}
    part_with = {column: part for part in batch.parts.values() for column in part.found}
    levels = [_extended(known, part_with[c], c) if c in part_with else known for c, known in enumerate(encoding.levels)]
    coded = {part: part.coded(levels) for part in set(batch.parts.values())}
    entries = {learner: coded[batch.parts[learner.columns]] for learner in learning.filters}
    if (checksum := batch_checksum(entries, batch.latest)) in learning.batches:
        warn("These rows have been learnt already, so the update changes nothing.")
        return encoding, {}

    replays = {old: old.replay(rows) for old, rows in entries.items()}
    learning = learning.with_filters({old: new for old, (new, _) in replays.items()})
    learning = replace(learning, batches=(*learning.batches, checksum)[-REMEMBERED_BATCHES:])
    sizes = [len(known) for known in levels]
    mappings = [
        learning.readouts[place].mapping(sizes) if place in learning.readouts else _for_more_levels(mapping, sizes)
        for place, mapping in enumerate(encoding.mappings)
    ]
    level_rows = list(encoding.level_rows or ())
    for column, part in part_with.items():
        added = np.bincount(coded[part].codes[column], part.counts, sizes[column] + 1)[:-1].astype(np.int64)
        level_rows[column] = added + np.pad(level_rows[column], (0, len(added) - len(level_rows[column])))
    encoding = replace(encoding, levels=levels, mappings=mappings, level_rows=level_rows, learning=learning)
    return encoding, dict(replays.values())


def forgotten(encoding: Encoding, weight_unit: float) -> Encoding:
    """As it was before its filters saw a row, for ``updated`` to start from."""
    blank = encoding.learning.blank_filters()
    learning = replace(encoding.learning.with_filters(blank), weight_unit=weight_unit, batches=())
    read = {column for learner in blank for column in learner.columns}
    level_rows = [0 * rows if column in read else rows for column, rows in enumerate(encoding.level_rows or ())]
    return replace(encoding, learning=learning, level_rows=level_rows)


def batch_checksum(entries: dict[Filter, Entries], latest: float) -> int:
    """The same for the same rows in any order, and for an engine's sums of them."""
    total = sum(learner.checksum(rows) for learner, rows in entries.items())
    return zlib.crc32(f"{total:.9e} {latest!r}".encode())


def _extended(levels: Levels, part: BatchPart, column: int) -> Levels:
    """New levels come last, so that every code keeps its meaning."""
    found = part.found[column].take(part.counts > 0)
    new = Levels.learn(levels.column, found.take(levels.codes(found) == len(levels)))
    return Levels(levels.column, levels.values + new.values) if len(new) else levels


def _for_more_levels(mapping: Mapping, sizes: Sequence[int]) -> Mapping:
    """A mapping that doesn't learn goes on treating the new levels as unseen."""
    if mapping.form == "order":
        table = mapping.operand.table
        return order_mapping(mapping.columns[0], np.pad(table, (0, sizes[mapping.columns[0]] + 1 - len(table)), "edge"))
    if isinstance(mapping.expressions, Indicators):
        return replace(mapping, expressions=replace(mapping.expressions, operand=_resized(mapping.operand, sizes)))
    return replace(mapping, expressions=tuple(_resized(node, sizes) for node in mapping.expressions))


def _resized(node: Any, sizes: Sequence[int]) -> Any:
    match node:
        case Lookup():
            key_sizes = tuple(sizes[column] for column in node.columns)
            keys = joint_keys(node.codes, key_sizes)
            return Lookup(node.columns, key_sizes, keys, node.values, _resized(node.fallback, sizes))
        case Add():
            return Add(tuple(_resized(term, sizes) for term in node.terms))
        case Compare():
            return replace(node, operand=_resized(node.operand, sizes))
    return node
