"""The fit command."""

from __future__ import annotations

import functools
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from rainbow_search._cli import column_types
from rainbow_search._cli.arguments import UsageError, with_options
from rainbow_search._cli.cells import Spelling, is_text
from rainbow_search._cli.layout import Layout
from rainbow_search._cli.reading import Source, open_table
from rainbow_search._cli.writing import check_outputs, write_table
from rainbow_search._estimator import RainbowSearch
from rainbow_search._files import replacing
from rainbow_search._input.table import Table
from rainbow_search._messages import warn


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
    check_outputs(outputs, {"the input table": options.table})
    with open_table(options.table, options) as source:
        roles = _assign_roles(source, options)
        rows = _read_rows(source)
    spelling = Spelling(options.decimal, options.missing, options.thousands)
    y, weights, groups = _read_target_weights_groups(rows, roles.targets, options, spelling)
    X = pa.table({name: _read_feature(name, rows, source, roles, spelling) for name in roles.features})
    search = _make_search(_columns_to_encode(X, source, roles, is_automatic=not options.columns), options)
    encoded = search.fit_transform(X, y, sample_weight=weights, groups=groups)
    search.report_ = search.report_._spelt(with_options)
    _write_outputs(search, rows.drop_columns(roles.dropped), encoded, options)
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


def _read_rows(source: Source) -> pa.Table:
    rows = pa.Table.from_batches(source.batches, source.schema)
    filled = rows.filter(functools.reduce(pc.or_, map(pc.is_valid, rows.columns))) if source.is_text else rows
    if not len(filled):
        raise ValueError(f"{source.path} has no rows of data. Export it again, or check --skip-rows.")
    if n_empty := len(rows) - len(filled):
        warn(f"Left out {n_empty:,} empty row{'s' * (n_empty > 1)} of {source.path}.")
    return filled


def _read_target_weights_groups(
    rows: pa.Table, targets: list[str], options: Namespace, spelling: Spelling
) -> tuple[pa.Table, pa.ChunkedArray | None, pa.ChunkedArray | None]:
    weights, groups, *columns = (
        None if name is None else spelling.without_markers(rows[name])
        for name in (options.weights, options.groups, *targets)
    )
    y = {
        name: column_types.as_target(name, column, spelling, options.task) if is_text(column) else column
        for name, column in zip(targets, columns, strict=True)
    }
    if weights is not None and is_text(weights):
        weights = column_types.as_quantity(options.weights, weights, spelling)
    return pa.table(y), weights, groups


def _read_feature(name: str, rows: pa.Table, source: Source, roles: _Roles, spelling: Spelling) -> pa.ChunkedArray:
    column = spelling.without_markers(rows[name])
    if not source.is_text:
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


def _make_search(columns: list[str], options: Namespace) -> RainbowSearch:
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
        verbose=0 if options.quiet else None,
    )


def _write_outputs(search: RainbowSearch, rows: pa.Table, encoded: pa.Table, options: Namespace) -> None:
    """No file takes its name until all are written."""
    with ExitStack() as stack:
        if options.encoder:
            search.encoder_.save(stack.enter_context(replacing(options.encoder)))
        if options.report:
            search.report_.to_html(stack.enter_context(replacing(options.report)))
        if options.output:
            layout = Layout(search.encoder_._fitted(), {name: name for name in rows.column_names}, rows.schema)
            table = layout.fill(rows, [encoded[name] for name in layout.encoded_names])
            with stack.enter_context(replacing(options.output)).open("wb") as file:
                write_table(file, layout.schema, [table], options)
