"""``transform`` and its checks, for a table that stays in its engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.expressions import Cells, Lookup
from rainbow_search._encoding.joins import Joins
from rainbow_search._engines.engine import Frame
from rainbow_search._engines.table import LazyTable
from rainbow_search._input.columns import factorize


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


def _flagged(encoding: Encoding, table: LazyTable) -> tuple[Frame, list[str]]:
    """The frame with a column for each encoded one, which is 1 where the level is unseen."""
    joins = Joins(table, encoding.levels)
    lookups = [Lookup.by_code(c, np.append(np.zeros(len(levels)), 1)) for c, levels in enumerate(encoding.levels)]
    flags = {f"unseen{column}": joins.value(lookup) for column, lookup in enumerate(lookups)}
    return joins.applied(table.frame).with_columns(**flags), list(flags)


def _refuse_unseen(encoding: Encoding, table: LazyTable) -> None:
    """A query can't raise our error later, so this reads the table now."""
    frame, flags = _flagged(encoding, table)
    if flags:
        keys = [table.key(levels.column) for levels in encoding.levels]
        rows = table.collect(frame.filter(nw.sum_horizontal(*flags) > 0).select(*keys).head(5))
        encoding.check_unseen(Cells([], [factorize(column) for column in rows.iter_columns()]))
