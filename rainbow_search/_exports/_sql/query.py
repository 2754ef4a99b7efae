"""The query: a chain of steps that add columns to the input's rows, by equality joins on unique keys."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np
from sqlglot import exp

from rainbow_search._encoding.cuts import Cut, Grams, Prefixes, Words
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, Lookup, WordSum
from rainbow_search._exports._spelling import Cutting
from rainbow_search._exports._sql import retyping
from rainbow_search._exports._sql.dialects import COMMON, Dialect
from rainbow_search._exports._sql.syntax import Sql, fill, idiom, inline_table, literal, quoted, table_named
from rainbow_search._exports._sql.tables import LookupTable, Tables
from rainbow_search._input.levels import listing

_MOST_JOINS = 60  # in a step; SQLite allows 64 tables
_MOST_CASES = 24  # up to here a CASE beats a join, which also takes long to plan


class Query:
    """Selects the columns in ``keep`` and the outputs. Tables are inline, or stored under the prefix ``stored``."""

    def __init__(
        self, encoding: Encoding, dialect: Dialect, source: Sequence[str], keep: Sequence[str], stored: Sequence[str]
    ) -> None:
        if dialect.name != "sqlite" or encoding.spelt_columns:
            encoding.check_one_type(dialect.name)
        self._dialect, self._stored, self._tables = dialect, stored, Tables(encoding)
        self._steps: list[Sql] = []
        self._joins: list[tuple[str, Sql]] = []
        self._defined: dict[LookupTable, str] = {}
        self._joined: set[LookupTable] = set()

        names = encoding.text_names
        inputs = {name: f"_input_{place}" for place, name in enumerate(dict.fromkeys([*names.values(), *keep]))}
        output_names = [*keep, *(str(output.name) for output in encoding.outputs)]
        _check_names(dialect, list(inputs))
        _check_names(dialect, output_names)
        # Qualified, or SQLite would read an absent column's quoted name as text.
        columns = [exp.column(quoted(name), "input_rows").as_(alias) for name, alias in inputs.items()]
        # Where a join may reorder the rows, the dialect numbers them.
        row = [idiom(dialect, "row").as_("_row")] if "row" in dialect.templates else []
        self._rows = self._define(exp.select(*columns, *row).from_(table_named(source, "input_rows")))
        self._add_keys([exp.column(inputs[names[levels.column]]) for levels in encoding.levels])
        self._keyed_rows = self._rows
        values = [exp.column(inputs[name]) for name in keep] + [
            exp.cast(self._render(out.expression), "FLOAT") if out.expression else exp.column(inputs[names[out.source]])
            for out in encoding.outputs
        ]
        self._outputs = [exp.Alias(this=v, alias=quoted(name)) for v, name in zip(values, output_names, strict=True)]

    def sql(self) -> str:
        query = self._select(self._outputs)
        query.set("with_", exp.With(expressions=self._steps))
        if "row" in self._dialect.templates and self._defined:
            query.order_by("_row", copy=False)
        return query.sql(self._dialect.name, pretty=True, copy=False)

    def _define(self, select: Sql, is_table: bool = False) -> str:
        """Name a step. SQLite indexes only the tables that it has materialized."""
        name, materialized = f"_step_{len(self._steps) + 1}", (is_table and self._dialect.name == "sqlite") or None
        alias = exp.TableAlias(this=exp.to_identifier(name))
        self._steps.append(exp.CTE(this=select, alias=alias, materialized=materialized))
        return name

    def _select(self, columns: list[Sql]) -> Sql:
        """From the rows so far, with the joins that are waiting."""
        select = exp.Select(expressions=columns).from_(self._rows, copy=False)
        for name, condition in self._joins:
            select.join(name, on=condition, join_type="left", copy=False)
        if self._joins and self._dialect.name == "spark":  # no shuffle, so the rows stay where they are
            select.hint(exp.func("BROADCAST", *(exp.var(name) for name, _ in self._joins)), copy=False)
        self._joins = []
        return select

    def _extend(self, columns: dict[str, Sql]) -> None:
        is_full = len(self._joins) == _MOST_JOINS
        self._rows = self._define(self._select([exp.Star(), *(v.as_(k) for k, v in columns.items())]), is_full)

    def _join(self, name: str, condition: Sql) -> None:
        self._joins.append((name, condition))
        if len(self._joins) == _MOST_JOINS:
            self._extend({})

    def _table(self, table: LookupTable) -> str:
        """The step that holds a table, with typed columns whose names are unique in the query."""
        if table not in self._defined:
            content = table.keys | table.values
            if self._stored:
                source = table_named([*self._stored[:-1], f"{self._stored[-1]}_{table.name}"], "entries")
                cells = [exp.column(quoted(name), "entries") for name in content]
            else:
                source, cells = inline_table(self._dialect, list(content.values()))
            columns = []
            for (name, values), cell in zip(content.items(), cells, strict=True):
                kind = table.kind if name in table.keys else "text" if isinstance(values[0], str) else "number"
                typed = exp.cast(cell, "DOUBLE") if kind == "number" else idiom(self._dialect, kind, x=cell)
                columns.append(typed.as_(_column(table, name).name))
            select = exp.select(*columns).from_(source, copy=False)
            if self._dialect.name == "sqlite":  # it miscounts long VALUES, and would then scan them for every row
                select.group_by(*map(exp.convert, range(1, len(table.keys) + 1)), copy=False)
            self._defined[table] = self._define(select, is_table=True)
        return self._defined[table]

    def _add_keys(self, inputs: list[Sql]) -> None:
        """Give each encoded column its key: comparable to the levels in its tables, and NULL if missing."""
        dialect, all_keys = self._dialect, list(enumerate(self._tables.keys))
        if numbers := {f"_number_{c}": retyping.as_number(dialect, inputs[c]) for c, k in all_keys if k.by_number}:
            self._extend(numbers)
        added = {}
        for column, keys in all_keys:
            if not (COMMON | dialect.templates).get(keys.kind):
                keys.refuse(f"{keys.kind} levels, which {dialect.name} can't match")
            number, respelt = exp.column(f"_number_{column}"), None
            if table := self._tables.respellings.get(column):
                self._join(self._table(table), number.eq(_column(table, "number")))
                respelt = _column(table, "level")
            if keys.kind == "text":
                added[_key(column).name] = retyping.spelling(dialect, keys, inputs[column], number, respelt)
            else:
                added[_key(column).name] = idiom(dialect, keys.kind, x=inputs[column])
        self._extend(added)

    def _render(self, node: Expression) -> Sql:
        match node:
            case Constant():
                return literal(self._dialect, float(node.value))
            case Add():
                terms = [self._render(term) for term in node.terms or [Constant(0)]]
                return exp.Paren(this=reduce(lambda left, right: exp.Add(this=left, expression=right), terms))
            case Compare():
                template = f"CASE WHEN x {'=' if node.test is np.equal else '>='} threshold THEN 1 ELSE 0 END"
                return fill(template, x=self._render(node.operand), threshold=self._render(Constant(node.threshold)))
            case WordSum():
                return self._word_sum(node) if node.pieces else exp.Literal.number(0)
            case Lookup():
                return self._look_up(node)

    def _look_up(self, node: Lookup) -> Sql:
        table, name = self._tables.place.get(node, (None, ""))
        is_single, key = len(node.columns) == 1, _key(node.columns[0])
        found = self._render(node.fallback)
        if table and is_single and self._is_short(table):
            rows = zip(table.keys["level"], table.values[name], strict=True)
            cases = [exp.If(this=literal(self._dialect, k), true=literal(self._dialect, v)) for k, v in rows]
            found = exp.cast(exp.Case(this=key.copy(), ifs=cases, default=found), "DOUBLE", copy=False)
        elif table:
            if table not in self._joined:
                self._joined.add(table)
                keys = [key] if is_single else [self._render(self._tables.codes[column]) for column in node.columns]
                matches = (key.eq(_column(table, each)) for key, each in zip(keys, table.keys, strict=True))
                self._join(self._table(table), exp.and_(*matches))
            found = exp.Coalesce(this=_column(table, name), expressions=[found])
        if is_single and (own := node.values[node.keys == self._tables.keys[node.columns[0]].missing_code]).size:
            missing = self._render(Constant(own[0]))
            return fill("CASE WHEN x IS NULL THEN missing ELSE found END", x=key, missing=missing, found=found)
        return found

    def _is_short(self, table: LookupTable) -> bool:
        return not self._stored and table.kind in ("text", "number") and len(table.keys["level"]) <= _MOST_CASES

    def _word_sum(self, node: WordSum) -> Sql:
        table, name = self._tables.place[node]
        if table not in self._joined:
            self._joined.add(table)
            self._join_sums(self._tables.cuttings[node], table)
        return fill("COALESCE(x, 0)", x=_column(table, f"sum_of_{name}"))

    def _join_sums(self, cutting: Cutting, table: LookupTable) -> None:
        """Each distinct text is cut once, and its sums are joined back to the rows."""
        key, text = _key(cutting.column), _column(table, "text")
        words, piece, is_start = self._cutting(cutting.cut, key)
        texts = exp.select(key.as_("_text"), words.as_("_words")).distinct().from_(self._keyed_rows)
        texts = texts.where(fill("LENGTH(x) > 0", x=key))
        if cutting.known and cutting.known in self._tables.place:
            known = self._tables.place[cutting.known][0]
            level = _column(known, "level")
            texts = texts.join(self._table(known), on=key.eq(level), join_type="left").where(level.is_(exp.Null()))
        places = exp.replace_tables(idiom(self._dialect, "places"), {"_texts": self._define(texts)})
        pieces = exp.select("_text", idiom(self._dialect, "text", x=piece).as_("_piece"))
        pieces = pieces.from_(self._define(places)).where(is_start)
        totals = [exp.Sum(this=_column(table, v)).as_(_column(table, f"sum_of_{v}").name) for v in table.values]
        sums = exp.select(exp.column("_text").as_(text.name), *totals).from_(self._define(pieces)).group_by("_text")
        sums = sums.join(self._table(table), on=exp.column("_piece").eq(_column(table, "piece")))
        self._join(self._define(sums, is_table=True), key.eq(text))

    def _cutting(self, cut: Cut, text: Sql) -> tuple[Sql, Sql, Sql]:
        """The text as ``_words``, the piece at ``_place``, and whether there is one."""
        match cut:
            case Prefixes():
                return text, fill("SUBSTRING(_text, 1, _place)"), exp.column("_place") <= cut.longest
            case Grams():
                n = exp.convert(cut.length)
                return text, fill("SUBSTRING(_text, _place, n)", n=n), fill("_place + n - 1 <= LENGTH(_text)", n=n)
            case Words():  # with one kind of gap, and a gap at both ends
                gap, *others = (literal(self._dialect, separator) for separator in cut.separators)
                for other in others:
                    text = fill("REPLACE(x, other, gap)", x=text, other=other, gap=gap)
                word = "SUBSTRING(_words, _place + 1, STR_POSITION(SUBSTRING(_words, _place + 1), gap) - 1)"
                is_start = "SUBSTRING(_words, _place, 1) = gap"
                return fill("gap || x || gap", x=text, gap=gap), fill(word, gap=gap), fill(is_start, gap=gap)


def _key(column: int) -> Sql:
    return exp.column(f"_key_{column}")


def _column(table: LookupTable, name: str) -> Sql:
    return exp.column(f"_table_{table.name.partition('_')[0]}_{name}")


def _check_names(dialect: Dialect, names: Sequence[str]) -> None:
    folded = Counter(name.lower() if dialect.ignores_case_of_names else name for name in names)
    if clashing := [name for name in names if folded[name.lower() if dialect.ignores_case_of_names else name] > 1]:
        raise ValueError(f"The columns {listing(clashing)} have one name to {dialect.name}. Rename all but one.")
    longest = dialect.longest_name or np.inf
    if unfit := [name for name in names if len(name.encode()) > longest or (dialect.name == "spark" and "${" in name)]:
        raise ValueError(
            f"The column names {listing(unfit)} would be changed by {dialect.name}. "
            "Give the columns short, plain names, and fit again."
        )
