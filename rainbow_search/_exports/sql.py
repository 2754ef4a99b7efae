"""An encoding as one SQL query.

Lookups are CASE expressions, since a join may reorder the rows. Long ones are nested as a search
tree, so that a row meets a few dozen comparisons and not one per level.
"""

import datetime
import math
import uuid
from collections import defaultdict
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np

from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, Lookup
from rainbow_search._encoding.transformer import check_choice
from rainbow_search._input.levels import Level
from rainbow_search._input.matching import TRUTH

DIALECTS = ("duckdb", "sqlite")
_BRANCHES = 24


def to_sql(encoder: RainbowEncoder, table: str | tuple[str, ...], dialect: str = "duckdb") -> str:
    """A ``SELECT`` of the output columns from ``table``: a name, or a tuple such as (schema, name)."""
    check_choice("dialect", dialect, DIALECTS)
    encoding = encoder._fitted()
    writer = _Writer(encoding, dialect)
    values = [writer.output(o.expression) if o.expression else writer.column(o.source) for o in encoding.outputs]
    columns = [f"{value} AS {_quoted(str(out.name))}" for value, out in zip(values, encoding.outputs, strict=True)]
    source = ".".join(map(_quoted, (table,) if isinstance(table, str) else table))
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source} AS input_rows"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _number(value: float) -> str:
    """With an exponent, because DuckDB reads a plain 0.1 as a DECIMAL."""
    if math.isnan(value):
        return "NULL"
    if math.isinf(value):
        return "9e999" if value > 0 else "-9e999"
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def _truth_words(levels: list[Level]) -> dict[bool, str]:
    """The level that stands for each truth value, if all levels are such words."""
    words = [level for level in levels if level is not None]
    return (
        {TRUTH[word.lower()]: word for word in words}
        if all(str(w).lower() in TRUTH and isinstance(w, str) for w in words)
        else {}
    )


class _Writer:
    def __init__(self, encoding: Encoding, dialect: str) -> None:
        self._encoding, self._names = encoding, encoding.text_names
        self._is_duckdb = dialect == "duckdb"
        self._kinds = {levels.column: levels.kinds for levels in encoding.levels}
        self._truth_words = {levels.column: _truth_words(levels.values) for levels in encoding.levels}
        if self._is_duckdb:
            encoding.check_one_type("DuckDB")

    def column(self, name: Hashable) -> str:
        # Qualified, or SQLite would read an absent column's quoted name as text.
        return f"input_rows.{_quoted(self._names[name])}"

    def output(self, node: Expression) -> str:
        return f"CAST({self._render(node)} AS {'FLOAT' if self._is_duckdb else 'REAL'})"

    def _render(self, node: Expression) -> str:
        match node:
            case Constant():
                return _number(node.value)
            case Add():
                return " + ".join(map(self._render, node.terms))
            case Compare():
                sign = "=" if node.test is np.equal else ">="
                return f"{self._render(node.operand)} {sign} {_number(node.threshold)}"
            case Lookup():
                names = [self._encoding.levels[column].column for column in node.columns]
                return f"COALESCE({self._nested(names, self._encoding.entries(node))}, {self._render(node.fallback)})"
        raise ValueError("SQL can't place unseen levels by their spelling. Use to_polars.")

    def _nested(self, names: list[Hashable], values: dict[Any, float]) -> str:
        if len(names) == 1:
            return self._lookup(names[0], {level: _number(value) for level, value in values.items()})
        by_first: dict[Level, dict[Any, float]] = defaultdict(dict)
        for key, value in values.items():
            by_first[key[0]][key[1:] if len(key) > 2 else key[1]] = value
        return self._lookup(names[0], {first: self._nested(names[1:], rest) for first, rest in by_first.items()})

    def _lookup(self, name: Hashable, results: dict[Level, str]) -> str:
        """The result for the row's level, or NULL."""
        column, kinds = self.column(name), self._kinds[name]
        is_missing = f"{column} IS NULL"
        if self._is_duckdb and kinds == {"number"}:
            is_missing += f" OR isnan(CAST({column} AS DOUBLE))"
        if self._is_duckdb and kinds == {"text"}:
            column = self._as_text(name)
        present = [level for level in results if level is not None]
        is_sortable = kinds in ({"text"}, {"number"})
        branches = [
            (self._literal(name, level), results[level]) for level in (sorted(present) if is_sortable else present)
        ]
        found = _search_tree(column, branches) if is_sortable else _flat_case(column, branches)
        return f"CASE WHEN {is_missing} THEN {results[None]} ELSE {found} END" if None in results else found

    def _as_text(self, name: Hashable) -> str:
        """For DuckDB, where an ENUM compares in its own order, and a yes/no column is loaded as BOOLEAN."""
        column = self.column(name)
        text, words = f"CAST({column} AS VARCHAR)", self._truth_words[name]
        if not words:
            return text
        spelt = _flat_case(text, [(f"'{truth}'".lower(), self._literal(name, word)) for truth, word in words.items()])
        return f"CASE WHEN typeof({column}) = 'BOOLEAN' THEN {spelt} ELSE {text} END"

    def _literal(self, name: Hashable, level: Level) -> str:
        if isinstance(level, str):
            text = "'" + level.replace("'", "''") + "'"
            return text.replace("\0", f"' || {'chr' if self._is_duckdb else 'char'}(0) || '")
        if isinstance(level, bool | int | Decimal):
            return str(level).upper()
        if isinstance(level, float):
            return _number(level)
        if isinstance(level, bytes):
            return f"unhex('{level.hex()}')" if self._is_duckdb else f"X'{level.hex()}'"
        for level_type, sql_type in _TYPED_TEXT.items():
            if isinstance(level, level_type):
                zone = "TZ" if getattr(level, "tzinfo", None) else ""
                return f"{sql_type}{zone} '{level}'" if self._is_duckdb else f"'{level}'"
        raise TypeError(
            f"Column {name!r} has the level {level!r}, and SQL has no {type(level).__name__} type. "
            "Convert the column to text and fit again."
        )


_TYPED_TEXT = {datetime.datetime: "TIMESTAMP", datetime.date: "DATE", datetime.time: "TIME", uuid.UUID: "UUID"}


def _flat_case(column: str, branches: list[tuple[str, str]]) -> str:
    whens = " ".join(f"WHEN {literal} THEN {result}" for literal, result in branches)
    return f"CASE {column} {whens} END" if branches else "NULL"


def _search_tree(column: str, branches: list[tuple[str, str]]) -> str:
    if len(branches) <= _BRANCHES:
        return _flat_case(column, branches)
    size = max(_BRANCHES, math.ceil(len(branches) / _BRANCHES))
    chunks = [branches[start : start + size] for start in range(0, len(branches), size)]
    whens = "".join(f"\n    WHEN {column} <= {chunk[-1][0]} THEN {_search_tree(column, chunk)}" for chunk in chunks)
    return f"CASE{whens} END"
