"""``transform`` and its checks, for a table that stays in its engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.expressions import Cells, Lookup
from rainbow_search._engines.engine import Frame
from rainbow_search._engines.joins import Joins
from rainbow_search._engines.table import LazyTable
from rainbow_search._input.columns import factorize
from rainbow_search._input.levels import Factorized


def transformed(encoding: Encoding, table: LazyTable) -> Any:
    """No row is read, unless unseen levels are to be refused."""
    if encoding.handle_unknown == "error":
        _refuse_unseen(encoding, table)
    joins = Joins(table, encoding.levels)
    return assembled(encoding, table, table.indexed(), joins, lambda out: joins.value(out.expression))


def assembled(encoding: Encoding, table: LazyTable, frame: Frame, joins: Joins, value_of: Callable[[Any], Any]) -> Any:
    """Put the encoded outputs among the columns that pass through."""

    def column(output: Output) -> nw.Expr:
        return value_of(output).cast(nw.Float32) if output.mapping else nw.col(table.alias(output.source))

    outputs = {output.name: column(output) for output in encoding.layout(table)}
    return table.finished(joins.applied(frame), outputs)


def _refuse_unseen(encoding: Encoding, table: LazyTable) -> None:
    """A query can't raise our error later, so this reads the table now."""
    found: list[Any] = [None] * len(encoding.levels)
    scalar = {column: levels for column, levels in enumerate(encoding.levels) if column not in encoding.list_columns}
    if scalar:
        joins = Joins(table, encoding.levels)
        flags = [joins.value(Lookup.by_code(c, np.append(np.zeros(len(levels)), 1))) for c, levels in scalar.items()]
        unseen = joins.applied(table.frame).filter(nw.sum_horizontal(flags) > 0)
        rows = table.collect(unseen.select(table.key(levels.column) for levels in scalar.values()).head(5))
        for column, values in zip(scalar, rows.iter_columns(), strict=True):
            found[column] = factorize(values)
    for column in encoding.list_columns:
        items = list(table.count_items(encoding.levels[column].column).rows)
        found[column] = Factorized(items, np.arange(len(items)))
    encoding.check_unseen(Cells([], found))
