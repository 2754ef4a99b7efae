"""The fit command."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from rainbow_search._cli import column_types
from rainbow_search._cli.arguments import UsageError, with_options
from rainbow_search._cli.cells import Spelling, is_text
from rainbow_search._cli.layout import Layout
from rainbow_search._cli.parts import find_parts, open_parts
from rainbow_search._cli.reading import Source
from rainbow_search._cli.streaming import is_large, streaming
from rainbow_search._cli.writing import check_outputs, write_table
from rainbow_search._estimator import RainbowSearch
from rainbow_search._files import replacing
from rainbow_search._input.table import Table

_HEAD_BATCHES = 2  # of a streamed table, for its types and the choice of columns


@dataclass(frozen=True)
class _Roles:
    """``named`` holds the features that --columns or --also-encode asks to encode."""

    targets: list[str]
    features: list[str]
    named: list[str]
    dropped: list[str]


def run(options: Namespace) -> None:
    if options.thousands == options.decimal:
        raise UsageError(f"{options.decimal!r} can't be both marks. Pass --decimal too, with the other one.")
    outputs = {"--encoder": options.encoder, "--report": options.report, "--output": options.output}
    parts = find_parts(options.table)
    for path in parts:
        check_outputs(outputs, {"the input table": path})
    with open_parts(parts, options) as source:
        roles, is_streamed = _assign_roles(source, options), options.memory_limit or is_large(parts)
        rows = _read_rows(source, _HEAD_BATCHES if is_streamed else None)
    used = rows.select([*roles.targets, *filter(None, [options.weights, options.groups]), *roles.features])
    read = partial(_read_column, source, roles, options)
    with streaming(parts, options) if is_streamed else nullcontext() as stream:
        if stream:
            X, head = stream.relation(used, read)
        else:
            X = head = pa.table({name: read(name, used[name]) for name in used.column_names})
        columns = _columns_to_encode(head.select(roles.features), source, roles, is_automatic=not options.columns)
        search = _make_search(columns, options, is_streamed)
        encoded = search.fit_transform(
            X, roles.targets if roles.targets[1:] else roles.targets[0], options.weights, options.groups
        )
        search.report_ = search.report_._spelt(with_options)
        beside_input = partial(stream.beside_input, encoded) if stream else lambda names: [(rows, encoded)]
        _write_outputs(search, rows.drop_columns(roles.dropped).schema, beside_input, options)
    if not options.quiet:
        print(search.report_)


def _split(entries: Sequence[str], known: Sequence[str] = ()) -> list[str]:
    """Split at commas, except those inside a known name."""
    names = []
    for entry in entries:
        pieces = entry.split(",")
        while pieces:
            length = next((n for n in range(len(pieces), 0, -1) if ",".join(pieces[:n]) in known), None)
            names.append(",".join(pieces[:length]) if length else pieces[0].strip())
            pieces = pieces[length or 1 :]
    return list(dict.fromkeys(filter(None, names)))


def _assign_roles(source: Source, options: Namespace) -> _Roles:
    names = source.schema.names
    targets = [options.target] if options.target in names else _split([options.target], names) or [options.target]
    only, also, dropped = (_split(entries, names) for entries in (options.columns, options.also_encode, options.drop))
    named = list(dict.fromkeys(only + also))
    claims = [("--target", name) for name in targets] + [("--groups", options.groups), ("--weights", options.weights)]
    claims += [("--columns" if name in only else "--also-encode", name) for name in named]
    claims += [("--drop", name) for name in dropped]
    role_of: dict[str, str] = {}
    for option, name in claims:
        if name is not None and role_of.setdefault(source.require(name, option), option) != option:
            raise ValueError(f"Column {name!r} is named by both {role_of[name]} and {option}. Remove it from one.")
    features = [name for name in names if name in named or not (name in role_of or name in source.index)]
    if not features:
        raise ValueError(f"{source.path} has no column left to encode. Drop fewer, or check --separator.")
    return _Roles(targets, features, named, dropped)


def _read_rows(source: Source, most_batches: int | None) -> pa.Table:
    rows = pa.Table.from_batches(islice(filter(len, source.batches), most_batches), source.schema)
    if not len(rows):
        raise ValueError(f"{source.path} has no rows of data. Export it again, or check --skip-rows.")
    return rows


def _read_column(
    source: Source, roles: _Roles, options: Namespace, name: str, cells: pa.Array, stays_text: bool = False
) -> pa.Array:
    """The values of a column, by its role."""
    spelling = Spelling(options.decimal, options.missing, options.thousands)
    column = spelling.without_markers(cells)
    if stays_text or not is_text(column) or name == options.groups:
        return column
    if name in roles.targets:
        return column_types.as_target(name, column, spelling, options.task)
    if name == options.weights:
        return column_types.as_quantity(name, column, spelling)
    if name not in source.detected:
        return column
    return column_types.as_feature(name, column, source.detected[name], spelling, name in roles.named)


def _columns_to_encode(X: pa.Table, source: Source, roles: _Roles, is_automatic: bool) -> list[str]:
    names = roles.named
    if is_automatic:
        dates = {name for name, detected in source.detected.items() if column_types.is_temporal(detected)}
        found = set(Table(X).categorical_names()) - dates
        names = [name for name in X.column_names if name in found or name in roles.named]
    if not names:
        raise ValueError(f"{source.path} has no text or boolean column to encode. Name coded ones in --columns.")
    for name in names:
        if is_text(X[name]):
            column_types.warn_of_twins(name, X[name])
    return names


def _make_search(columns: list[str], options: Namespace, is_streamed: bool) -> RainbowSearch:
    return RainbowSearch(
        columns,
        strategies=_split(options.strategies) or None,
        scoring=options.scoring,
        cv=options.cv,
        task=options.task,
        wide=options.wide,
        max_orders=options.max_orders,
        max_pairs=options.max_pairs,
        output=options.form,
        n_trials=options.n_trials,
        max_seconds=options.max_seconds,
        n_jobs=options.n_jobs,
        random_state=options.seed,
        verbose=0 if options.quiet else 1 if is_streamed else None,
    )


def _write_outputs(
    search: RainbowSearch, schema: pa.Schema, beside_input: Callable[..., Any], options: Namespace
) -> None:
    """No file takes its name until all are written. ``beside_input`` gives rows with their encoded columns."""
    with ExitStack() as stack:
        if options.encoder:
            search.encoder_.save(stack.enter_context(replacing(options.encoder)))
        if options.report:
            search.report_.to_html(stack.enter_context(replacing(options.report)))
        if options.output:
            layout = Layout(search.encoder_._fitted(), {name: name for name in schema.names}, schema)
            names = layout.encoded_names
            tables = (layout.fill(rows, encoded.select(names).columns) for rows, encoded in beside_input(names))
            with stack.enter_context(replacing(options.output)).open("wb") as file:
                write_table(file, layout.schema, tables, options)
