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
# What some engine or its settings would read as an escape or a variable, even inside quotes.
_UNSAFE = re.compile(r"([\x00-\x08\x0b-\x1f\\]|\$(?=\{))")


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


def quoted(name: str) -> Sql:
    return exp.Identifier(this=name, quoted=True)


def table_named(parts: Sequence[str], alias: str) -> Sql:
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"A table is named by one to three parts, as in (catalog, schema, name); got {parts!r}.")
    named = dict(zip(["this", "db", "catalog"], map(quoted, reversed(parts)), strict=False))
    return exp.Table(**named, alias=exp.TableAlias(this=exp.to_identifier(alias)))
