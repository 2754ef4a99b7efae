"""Pieces of a query as sqlglot trees. Users' text enters only as a literal or a quoted name."""

import math
import re
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import sqlglot
from sqlglot import exp

from rainbow_search._exports._sql.dialects import COMMON, Dialect

Sql = Any  # a sqlglot tree
# What some engine, its settings or sqlglot would read as an escape or a variable, even inside quotes.
_UNSAFE = re.compile(r"([\x00-\x1f\\]|\$(?=\{)|_(?=_SQLGLOT))")


def fill(template: str, read: str | None = None, /, **parts: Sql) -> Sql:
    """Parse a template, and put the ``parts`` in the place of the columns named after them."""

    def swap(node: Sql) -> Sql:
        return parts[node.name].copy() if isinstance(node, exp.Column) and node.name in parts else node

    return _parsed(template, read).transform(swap)


@cache
def _parsed(template: str, read: str | None) -> Sql:
    return sqlglot.parse_one(template, read=read)


def idiom(dialect: Dialect, name: str, /, **parts: Sql) -> Sql:
    """The dialect's own template, or else the common one."""
    own = dialect.templates.get(name)
    return fill(own, dialect.name, **parts) if own else fill(COMMON[name], **parts)


def literal(dialect: Dialect, value: str | float) -> Sql:
    if isinstance(value, str):
        if not _UNSAFE.search(value):
            return exp.Literal.string(value)
        parts: list[Sql] = [
            exp.Chr(expressions=[exp.Literal.number(ord(part))]) if place % 2 else exp.Literal.string(part)
            for place, part in enumerate(_UNSAFE.split(value))
        ]
        return exp.Paren(this=reduce(lambda left, right: exp.DPipe(this=left, expression=right), parts))
    if isinstance(value, int):
        return exp.Literal(this=str(int(value)), is_string=False)
    if math.isfinite(value):  # with an exponent, or it would be read as a decimal
        return exp.Literal(this=text if "e" in (text := repr(float(value))) else f"{text}e0", is_string=False)
    if math.isnan(value):
        return exp.Null()
    return idiom(dialect, "infinity") if value > 0 else exp.Neg(this=idiom(dialect, "infinity"))


def inline_table(dialect: Dialect, columns: list[list[Any]]) -> tuple[Sql, list[Sql]]:
    """A ``VALUES`` list, and its columns."""
    rows: Any = (
        exp.Tuple(expressions=[literal(dialect, value) for value in row]) for row in zip(*columns, strict=True)
    )
    if dialect.name != "bigquery":  # for which sqlglot rewrites the rows
        # Each is written at once: a tree of them all would keep the garbage collector busy.
        write = sqlglot.Dialect.get_or_raise(dialect.name).generator().sql
        rows = [exp.Var(this=",\n".join(map(write, rows)))]
    names = [f"column{place + 1}" for place in range(len(columns))]  # SQLite's own, since it takes no others
    listed = [] if dialect.name == "sqlite" else list(map(exp.to_identifier, names))
    alias = exp.TableAlias(this=exp.to_identifier("entries"), columns=listed)
    return exp.Values(expressions=list(rows), alias=alias), list(map(exp.column, names))


def quoted(name: str) -> Sql:
    return exp.Identifier(this=name, quoted=True)


def table_named(parts: Sequence[str], alias: str) -> Sql:
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"A table is named by one to three parts, as in (catalog, schema, name); got {parts!r}.")
    named = dict(zip(["this", "db", "catalog"], map(quoted, reversed(parts)), strict=False))
    return exp.Table(**named, alias=exp.TableAlias(this=exp.to_identifier(alias)))
