"""Pieces of a query as sqlglot trees. Users' text enters only as a literal or a quoted name."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from rainbow_search._exports.sql_dialects import COMMON, Dialect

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
    template = dialect.templates.get(name)
    return fill(template, dialect.name, **parts) if template else fill(COMMON[name], **parts)


def literal(dialect: Dialect, value: str | float) -> Sql:
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int):
        return exp.Literal(this=str(int(value)), is_string=False)
    if math.isfinite(value):  # with an exponent, or it would be read as a decimal
        digits = repr(float(value))
        return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
    if math.isnan(value):
        return exp.Null()
    return idiom(dialect, "infinity") if value > 0 else exp.Neg(this=idiom(dialect, "infinity"))


def _text(value: str) -> Sql:
    first, *rest = _UNSAFE.split(value)
    text: Sql = exp.Literal.string(first)
    for unsafe, safe in zip(rest[::2], rest[1::2], strict=True):
        text = exp.DPipe(this=text, expression=exp.Chr(expressions=[exp.Literal.number(ord(unsafe))]))
        text = exp.DPipe(this=text, expression=exp.Literal.string(safe))
    return exp.Paren(this=text) if rest else text


def inline_table(dialect: Dialect, columns: list[list[Any]]) -> tuple[Sql, list[Sql]]:
    """A list of rows to select from, and its columns."""
    # Each cell is written at once: a tree of them all would keep the garbage collector busy.
    write = sqlglot.Dialect.get_or_raise(dialect.name).generator().sql
    names = [f"column{place + 1}" for place in range(len(columns))]  # SQLite's own, since it takes no others
    cells = [[write(literal(dialect, value)) for value in column] for column in columns]
    if dialect.name == "bigquery":  # which has no VALUES. The first row names the fields.
        for column, name in zip(cells, names, strict=True):
            column[0] += f" AS {name}"
    rows = ",\n".join(f"({', '.join(row)})" for row in zip(*cells, strict=True))
    forms = {"bigquery": f"UNNEST([STRUCT{rows}])", "sqlite": f"(VALUES {rows}) AS entries"}
    source = forms.get(dialect.name) or f"(VALUES {rows}) AS entries({', '.join(names)})"
    return exp.Var(this=source), list(map(exp.column, names))


def quoted(name: str) -> Sql:
    return exp.Identifier(this=name, quoted=True)


def table_named(dialect: Dialect, parts: Sequence[str], alias: str) -> Sql:
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"A table is named by one to three parts, as in (catalog, schema, name); got {parts!r}.")
    names = [quoted(dialect.stored_name(part)) for part in reversed(parts)]
    named = dict(zip(["this", "db", "catalog"], names, strict=False))
    return exp.Table(**named, alias=exp.TableAlias(this=exp.to_identifier(alias)))
