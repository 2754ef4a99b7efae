"""``update``: a new encoding from the old one and a batch. The old one is never changed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Cells, Compare, Lookup, joint_keys
from rainbow_search._encoding.forget import without_levels
from rainbow_search._encoding.mappings import Indicators, Mapping, blocks, order_mapping
from rainbow_search._engines.table import LazyTable
from rainbow_search._engines.transform import transformed
from rainbow_search._input.levels import Levels
from rainbow_search._input.table import Table
from rainbow_search._messages import Argument, Message, warn
from rainbow_search._time.entries import Entries
from rainbow_search._time.learning import Learning
from rainbow_search._time.ledger import Ledger
from rainbow_search._time.window import Rows, Window
from rainbow_search._time.wrong_times import check_batch_times, check_fit_times
from rainbow_search._training.roles import check_named, names_in, values_of
from rainbow_search._update.batch import Batch, BatchPart, read_batch
from rainbow_search._update.engine_batch import LazyBatch
from rainbow_search._update.leaks import LeakWarning
from rainbow_search._update.repeats import batch_checksum, periods_to_skip, records

REMEMBERED_BATCHES = 200  # half a year of nights; a bound, so that the state doesn't grow with the history


class Update(NamedTuple):
    encoding: Encoding
    rows: Rows
    served: list[np.ndarray]  # by each filter, to its entries in ``rows``
    has_skipped: bool = False


def updated_with(
    encoding: Encoding, table: Table, given: dict[str, Any], replace_from: Any, owner: str, serves: bool
) -> tuple[Encoding, Any]:
    """The new encoding. If it ``serves``, also each row's values in its own period: as numbers, or as a lazy table."""
    roles = _roles(encoding, table, given)
    named = {role: names_in(argument, table) for role, argument in roles.items()}
    table.set_aside([*chain(*encoding.learning.roles.values(), *named.values())])
    table.align(encoding.names, encoding.has_names, owner)
    if not encoding.learning.follows_groups:
        roles["groups"], named["groups"] = None, []
    if not encoding.learning.readouts:
        warn("None of this encoder's columns is an effect that moves, so the update changes nothing.")
        if serves and isinstance(table, LazyTable):
            return encoding, transformed(encoding, table)
        return encoding, served_numbers(encoding, encoding.read(table), table.n_rows, []) if serves else None

    first_period = None if replace_from is None else _period_to_replace(encoding.learning, replace_from)
    if isinstance(table, LazyTable):
        check_named(table, roles)
        summed = LazyBatch(encoding, table, named)
        batch = summed.batch
    else:
        batch = read_batch(encoding, table, **{role: values_of(argument, table) for role, argument in roles.items()})
    update = _updated(encoding, batch, first_period)
    new = update.encoding if first_period is None else _without_emptied_levels(encoding, update.encoding)
    if not serves:
        return new, None
    served = _as_served(encoding.learning, update)
    if isinstance(table, LazyTable):
        return new, summed.served_rows(new, served)
    return new, served_numbers(new, new.read(table), table.n_rows, served)


def _roles(encoding: Encoding, table: Table, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments, and for those left out, the columns that the fit named."""
    if encoding.learning is None:
        cause = (
            "This encoder was fitted without a time, so it can't be updated. Fit a RainbowSearch or a PlanEncoder with "
        )
        raise ValueError(Message(cause, Argument("time"), ", or fit again on all rows."))
    roles = dict(given)
    for role, names in encoding.learning.roles.items():
        if roles[role] is None and names and (role != "groups" or names[0] in table.all_names):
            roles[role] = names if len(names) > 1 else names[0]
    for role, argument in roles.items():
        if argument is None and role in ("y", "time"):
            raise ValueError(Message("The update needs ", Argument(role), ": its values, or the name of its column."))
        for name in names_in(argument, table):
            table.resolve(name, role)
    return roles


def _period_to_replace(learning: Learning, replace_from: Any) -> int:
    calendar, argument = learning.calendar, Argument("replace_from", replace_from)
    if learning.window is None:
        fix = ". Fit again with one that is as long as the rows that you send again."
        raise ValueError(Message(argument, " needs an encoder that was fitted with ", Argument("lookback"), fix))
    moment = calendar.moment(replace_from, "replace_from")
    period = int(calendar.period(moment + 1e-9 * calendar.step * (not calendar.of_dates)))  # 0.3 / 0.1 is below 3
    if not math.isclose(calendar.start(period), moment, rel_tol=0, abs_tol=1e-9 * calendar.step):
        starts = " or ".join(calendar.shown(calendar.start(each)) for each in (period, period + 1))
        raise ValueError(
            Message(argument, f" is not the start of a period. Pass {starts}, or fit with ", Argument("origin"), ".")
        )
    if period < learning.window.start:
        start = calendar.shown(calendar.start(learning.window.start))
        fix = f", which begins at {start}. Replace from there, or fit again."
        raise ValueError(Message(argument, " reaches further back than the ", Argument("lookback"), fix))
    return period


def _check_replacement(learning: Learning, entries: Entries, first_period: int) -> None:
    calendar, latest, argument = learning.calendar, learning.ledger.latest, Argument("replace_from")
    if (entries.period < first_period).any():
        cause = f"The batch has a row of {calendar.shown(entries.times.min())}, which is before "
        raise ValueError(Message(cause, argument, ". Leave such rows out, or replace from earlier."))
    if len(entries.times) and latest >= calendar.start(int(entries.period.max()) + 1):  # an old job, run again?
        cause = f"The batch ends at {calendar.shown(entries.times.max())}, so "
        loss = f" takes back the later rows, up to {calendar.shown(latest)}. To keep those, send them again."
        warn(Message(cause, argument, loss))


def _updated(encoding: Encoding, batch: Batch, replace_from: int | None) -> Update:
    calendar = encoding.learning.calendar
    if replace_from is not None:
        _check_replacement(encoding.learning, next(iter(batch.values())).entries, replace_from)
        encoding = _taken_back(encoding, replace_from)
    learning = encoding.learning
    levels, rows = _coded(encoding.levels, batch)
    checksum = batch_checksum(learning, rows)
    if len(skipped := periods_to_skip(learning, levels, rows, checksum)):
        until = np.inf if checksum in learning.batches else learning.ledger.latest
        parts = {part: part.skipping(skipped, until) for part in set(batch.values())}
        levels, rows = _coded(encoding.levels, {columns: parts[part] for columns, part in batch.items()})

    entries = next(iter(rows.values()))
    times, counts = entries.times[entries.counts > 0], entries.counts[entries.counts > 0]
    start = learning.window.start if learning.window else 0
    if len(times):
        latest = check_batch_times(calendar, times, counts, _latest(learning, times.min()))
        start = calendar.first_open(latest)
        learning = replace(
            learning,
            batches=(*learning.batches, checksum)[-REMEMBERED_BATCHES:],
            ledger=learning.ledger.including(calendar, records(learning, levels, rows)),
            updated=(min([float(times.min()), *learning.updated[:1]]), max([latest, *learning.updated[1:]])),
        )
    elif len(skipped):
        warn("These rows have been learnt already, so the update changes nothing.")

    if learning.window:
        window, replays = learning.window.replay(rows, start)
        learning = replace(learning, window=window)
    else:
        replays = [learner.replay(rows[learner.columns]) for learner in learning.filters]
    filters, served = zip(*replays, strict=True)
    if len(times) or replace_from is not None:
        encoding = _with_state(encoding, learning.with_filters(filters), levels, rows)
    return Update(encoding, rows, list(served), len(skipped) > 0)


def refitted(encoding: Encoding, batch: Batch) -> Update:
    """With the filters started anew on a batch, which has all of the fit's rows."""
    levels, rows = _coded(encoding.levels, batch)
    replays = [blank.replay(rows[blank.columns]) for blank in encoding.learning.blank_filters()]
    filters, served = zip(*replays, strict=True)
    learning = encoding.learning.with_filters(filters)
    entries = next(iter(rows.values()))
    latest = check_fit_times(learning.calendar, entries.times[entries.counts > 0], entries.counts[entries.counts > 0])
    read = set(chain(*rows))
    level_rows = [0 * counts if column in read else counts for column, counts in enumerate(encoding.level_rows or ())]
    learning = after_fit(learning, levels, rows, latest)
    return Update(_with_state(replace(encoding, level_rows=level_rows), learning, levels, rows), rows, list(served))


def after_fit(learning: Learning, levels: Sequence[Levels], rows: Rows, latest: float) -> Learning:
    """With what later updates need to know of the fit's rows."""
    calendar, window = learning.calendar, None
    if calendar.has_lookback:
        window = Window.opened(learning.filters, learning.blank_filters(), rows, calendar.first_open(latest))
    return replace(learning, ledger=Ledger().including(calendar, records(learning, levels, rows)), window=window)


def served_numbers(encoding: Encoding, cells: Cells, n_rows: int, served: Sequence[np.ndarray]) -> np.ndarray:
    """The mappings' output, with the moving columns as a replay of each filter served them."""
    numbers = encoding.encode(cells, n_rows)
    outputs = blocks(encoding.mappings, numbers)
    for place, values in encoding.learning.outputs(served).items():
        outputs[place][:, 0] = values
    if encoding.handle_unknown == "nan":
        for column, (_, is_unseen) in encoding.learning.unseen(served).items():
            for mapping, output in zip(encoding.mappings, outputs, strict=True):
                output[is_unseen & (column in mapping.columns)] = np.nan
    return numbers


def _as_served(before: Learning, update: Update) -> list[np.ndarray]:
    """A new row was served all that the encoder had learnt, also targets that its delay would have held back."""
    latest, entries = before.ledger.latest, next(iter(update.rows.values()))
    if before.window:
        is_leaky = bool((entries.period < before.window.start).any())
        for learner, served in zip(before.filters, update.served, strict=True):
            entries = update.rows[learner.columns]
            is_early = (entries.times > latest) & (entries.period < learner.now)
            served[:, is_early] = learner.replay(entries.take(is_early).teaching(False))[1]
    else:
        is_leaky = update.has_skipped or (entries.times < latest).any()
    if is_leaky:
        warn(
            "update_transform was given rows from before the latest that the encoder has learnt, so they see their "
            "own targets or later ones. Leave them out of a model's training rows, or load an earlier encoder.",
            LeakWarning,
        )
    return update.served


def _latest(learning: Learning, otherwise: float) -> float:
    """The latest time that was learnt. Files of the third release have only its period."""
    calendar, ledger = learning.calendar, learning.ledger
    if len(ledger.records):
        return ledger.latest
    return calendar.start(int(ledger.complete_from)) - calendar.delay if ledger.complete_from > -np.inf else otherwise


def _taken_back(encoding: Encoding, period: int) -> Encoding:
    """Without the rows from this period on. The filters and mappings follow with the next replay."""
    learning = encoding.learning
    removed = {columns: each.take(each.period >= period) for columns, each in learning.window.rows.items()}
    ledger = learning.ledger.before(learning.calendar, period)
    updated = learning.updated and (learning.updated[0], min(learning.updated[1], ledger.latest))
    updated = updated if updated and updated[0] <= updated[1] else ()
    learning = replace(learning, window=learning.window.before(period), ledger=ledger, batches=(), updated=updated)
    return replace(encoding, learning=learning, level_rows=_level_rows(encoding, encoding.levels, removed, sign=-1))


def _without_emptied_levels(before: Encoding, encoding: Encoding) -> Encoding:
    """A level whose rows were all taken back is unseen again, unless a column that doesn't move knows it."""
    still = [mapping for place, mapping in enumerate(before.mappings) if place not in before.learning.readouts]
    lookups = [node for mapping in still for node in mapping.nodes() if isinstance(node, Lookup)]
    for column, rows in enumerate(encoding.level_rows or ()):
        is_kept = rows > 0
        for lookup in lookups:
            if column in lookup.columns:
                has_own_value = lookup.values != getattr(lookup.fallback, "value", np.nan)
                is_kept[lookup.codes[lookup.columns.index(column)][has_own_value]] = True
        if is_kept.any() and not is_kept.all():
            encoding = without_levels(encoding, column, is_kept)
    return encoding


def _with_state(encoding: Encoding, learning: Learning, levels: list[Levels], rows: Rows) -> Encoding:
    sizes = [len(known) for known in levels]
    mappings = [
        learning.readouts[place].mapping(sizes) if place in learning.readouts else _for_more_levels(mapping, sizes)
        for place, mapping in enumerate(encoding.mappings)
    ]
    level_rows = _level_rows(encoding, levels, rows, sign=1)
    return replace(encoding, levels=levels, mappings=mappings, level_rows=level_rows, learning=learning)


def _level_rows(encoding: Encoding, levels: Sequence[Levels], rows: Rows, sign: int) -> list[np.ndarray]:
    level_rows = list(encoding.level_rows or ())
    for column, entries in {c: rows[columns] for columns in sorted(rows, key=len)[::-1] for c in columns}.items():
        changed = sign * np.bincount(entries.codes[column], entries.counts, len(levels[column]) + 1)[:-1]
        changed[: len(level_rows[column])] += level_rows[column]
        level_rows[column] = changed.astype(np.int64)
    return level_rows


def _coded(known: Sequence[Levels], batch: Batch) -> tuple[list[Levels], Rows]:
    """The levels with the batch's new ones, and its entries with their codes."""
    part_with = {column: part for part in batch.values() for column in part.found}
    levels = [_extended(each, part_with[c], c) if c in part_with else each for c, each in enumerate(known)]
    coded = {part: part.coded(levels) for part in set(batch.values())}
    return levels, {columns: coded[part] for columns, part in batch.items()}


def _extended(levels: Levels, part: BatchPart, column: int) -> Levels:
    """New levels come last, so that every code keeps its meaning."""
    found = part.found[column].take(part.entries.counts > 0)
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
