"""The fit command."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import pyarrow as pa

from rainbow_search._cli.arguments import UsageError, as_option, with_options
from rainbow_search._cli.column_types import ColumnType, Kind, are_dates, is_text
from rainbow_search._cli.parts import Parts
from rainbow_search._cli.streaming import beside_input, typed_table
from rainbow_search._cli.writing import OutputColumns, check_outputs, lock_of, write_table
from rainbow_search._estimators.plan_encoder import PlanEncoder
from rainbow_search._estimators.search import RainbowSearch
from rainbow_search._files import replacing
from rainbow_search._input.levels import listing
from rainbow_search._input.matching import blurred
from rainbow_search._input.table import Table
from rainbow_search._messages import Argument, printable, warn
from rainbow_search._training.target import is_numeric_task

Roles = dict[str, str]  # for each column that an option names, that option
_ENCODED = ("--columns", "--also-encode")
_KIND_OF: dict[str | None, Kind] = {"--groups": "as stored", "--weights": "numbers", "--time": "time"}
_FIT_OPTIONS = ("task", "wide", "refresh", "delay", "lookback", "origin", "n_jobs")
_SEARCH_OPTIONS = ("scoring", "cv", "max_orders", "max_pairs", "n_trials", "max_seconds")


def fit(options: Namespace) -> None:
    search_arguments = _search_arguments(options)
    parts = Parts(options)
    check_outputs({"--encoder": options.encoder, "--report": options.report, "--output": options.output}, parts.files)
    roles = _roles(parts, options)
    targets = [name for name, role in roles.items() if role == "--target"]
    kept = pa.schema([field for field in parts.schema if roles.get(field.name) != "--drop"], parts.schema.metadata)
    used = [name for name in kept.names if name in roles or name not in parts.first.no_features]
    types = {name: ColumnType(name, _kind(name, roles.get(name), parts, options.task), options) for name in used}

    with ExitStack() as stack:  # no file takes its name until all are written
        X, head = stack.enter_context(typed_table(parts, types, options))
        if not len(head):
            raise ValueError(f"{parts.first.path} has no rows of data. Export it again, or check --skip-rows.")
        columns = _columns_to_encode(head, types, roles, options)
        if not columns:
            problem = f"{parts.first.path} has no text or boolean column to encode."
            raise ValueError(f"{problem} Name coded ones in --columns.")
        fitter = _make_fitter(columns, search_arguments, options, is_streamed=X is not head)
        y = targets if len(targets) > 1 else targets[0]
        encoded = fitter.fit_transform(X, y, options.weights, options.groups, options.time)
        if options.no_search:
            report: Any = f"Encoded {listing(columns, 20)} with no search. Task: {fitter.plan_.task}."
        else:
            report = fitter.report_._spelt(with_options)
        if options.encoder:
            if options.encoder.exists():  # or an update that is under way would undo this fit
                stack.enter_context(lock_of(options.encoder))
            fitter.encoder_.save(stack.enter_context(replacing(options.encoder)))
        if options.report:
            report.to_html(stack.enter_context(replacing(options.report)))
        if options.output:
            output = OutputColumns(fitter.encoder_._fitted(), {name: name for name in kept.names}, kept)
            pairs = beside_input(parts, encoded, output.encoded_names, options)
            tables = (output.fill(rows, numbers.columns) for rows, numbers in pairs)
            with stack.enter_context(replacing(options.output)).open("wb") as file:
                write_table(file, output.schema, tables, options)
    if not options.quiet:
        print(*map(printable, str(report).split("\n")), sep="\n")


def split_names(entries: Sequence[str], known: Sequence[str] = ()) -> list[str]:
    """Split at commas, except those inside a known name."""
    names = []
    for entry in entries:
        pieces = entry.split(",")
        while pieces:
            length = next((n for n in range(len(pieces), 0, -1) if ",".join(pieces[:n]) in known), None)
            names.append(",".join(pieces[:length]) if length else pieces[0].strip())
            pieces = pieces[length or 1 :]
    return list(dict.fromkeys(filter(None, names)))


def _roles(parts: Parts, options: Namespace) -> Roles:
    names = parts.schema.names
    claims = {
        "--target": split_names([options.target], names) or [options.target],
        "--groups": [options.groups],
        "--weights": [options.weights],
        "--time": [options.time],
        "--columns": split_names(options.columns, names),
        "--also-encode": split_names(options.also_encode, names),
        "--drop": split_names(options.drop, names),
    }
    roles: Roles = {}
    for option, claimed in claims.items():
        for name in (name for name in claimed if name is not None):
            parts.require(name, option)
            earlier = roles.setdefault(name, option)
            if earlier != option and (earlier, option) != _ENCODED:
                raise ValueError(f"Column {name!r} is named by both {earlier} and {option}. Remove it from one.")
    return roles


def _kind(name: str, role: str | None, parts: Parts, task: str) -> Kind:
    if role == "--target":
        return "numbers" if is_numeric_task(task) else "target" if task == "auto" else "classes"
    if role in _KIND_OF:
        return _KIND_OF[role]
    if parts.is_parquet or name not in parts.first.schema.names:  # subfolders' names stay text
        return "as stored"
    return "levels" if role in _ENCODED else "feature"


def _columns_to_encode(X: pa.Table, types: dict[str, ColumnType], roles: Roles, options: Namespace) -> list[str]:
    names = [name for name, role in roles.items() if role in _ENCODED]
    if not options.columns:
        found = [name for name in map(str, Table(X).categorical_names()) if name not in roles]
        dates = [name for name in found if types[name].kind == "feature" and is_text(X[name]) and are_dates(X[name])]
        names = [name for name in X.column_names if name in names or (name in found and name not in dates)]
    for name in names:
        if is_text(X[name]):
            _warn_of_lookalikes(name, X[name])
    return names


def _warn_of_lookalikes(name: str, text: pa.Array) -> None:
    """Levels that look alike stay apart, as they do in Python and SQL, so the user should know."""
    first_spelling: dict[object, str] = {}
    for level in text.unique().drop_null().to_pylist():
        twin = first_spelling.setdefault(blurred(level), level)
        if twin != level:
            warn(
                f"Column {name!r} has levels that differ only in spaces, case or Unicode form, such as {twin!a} and "
                f"{level!a}. They count as different levels; respell them if they are one."
            )
            return


def _search_arguments(options: Namespace) -> dict[str, Any]:
    """Those that the user gave, and that only a search takes."""
    arguments = {name: getattr(options, name) for name in _SEARCH_OPTIONS}
    arguments |= {"strategies": split_names(options.strategies) or None, "output": options.form}
    given = {name: value for name, value in arguments.items() if value is not None}
    if options.no_search and (given or options.report):
        option = as_option(Argument(next(iter(given), "report")))
        raise UsageError(f"{option} needs the search. Leave it out, or --no-search.")
    return given


def _make_fitter(columns: list[str], search_arguments: dict[str, Any], options: Namespace, is_streamed: bool) -> Any:
    shared = {name: value for name in _FIT_OPTIONS if (value := getattr(options, name)) is not None}
    shared |= {"columns": columns, "random_state": options.seed}
    if options.no_search:
        return PlanEncoder(**shared)
    verbose = 0 if options.quiet else 1 if is_streamed else None
    return RainbowSearch(**shared, **search_arguments, verbose=verbose)
