"""The query: a chain of steps that add columns to the input's rows, by equality joins on unique keys."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np
from sqlglot import exp

from rainbow_search._encoding.cuts import Cut, Grams, Prefixes, Words
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, ItemSum, Lookup, WordSum
from rainbow_search._exports.cuttings import Cutting
from rainbow_search._exports.sql_dialects import COMMON, Dialect
from rainbow_search._exports.sql_syntax import Sql, fill, idiom, inline_table, literal, quoted, table_named
from rainbow_search._exports.sql_tables import Keys, LookupTable, LookupTables, are_plain_integers
from rainbow_search._input.levels import listing
from rainbow_search._input.matching import EXACT_DOUBLES

_MOST_JOINS = 60  # in a step; SQLite allows 64 tables
_MOST_CASES = 24  # up to here a CASE beats a join, which also takes long to plan
# The first four letters of every engine's names for these types.
_FLOATS = "'doub', 'floa', 'real'"
_NUMBERS = _FLOATS + ", 'int', 'int6', 'inte', 'tiny', 'smal', 'bigi', 'huge', 'deci', 'nume', 'bign', "
_NUMBERS += "'utin', 'usma', 'uint', 'ubig', 'uhug'"
_MOMENT = re.compile(r"\d{1,4}([-/. ])\d\d?\1\d{1,4}([ T].*)?|\d{4}-\d\d|\d\d?:\d\d.*")
_AS_ENGINES_PRINT = ("0000-00-00", "00:00:00", "0000-00-00 00:00:00")


class Query:
    """Selects the columns in ``keep`` and the outputs. Tables are inline, or stored under the prefix ``stored``."""

    def __init__(
        self, encoding: Encoding, dialect: Dialect, source: Sequence[str], keep: Sequence[str], stored: Sequence[str]
    ) -> None:
        if dialect.name != "sqlite" or encoding.spelt_columns:
            encoding.check_one_type(dialect.name)
        if "list" not in dialect.templates:
            encoding.refuse_lists(dialect.name)
        self._dialect, self._tables = dialect, LookupTables(encoding)
        self._stored = stored
        self._steps: list[Sql] = []
        self._joins: list[tuple[str, Sql]] = []
        self._defined: dict[LookupTable, str] = {}
        self._joined: set[LookupTable] = set()

        names = encoding.text_names
        inputs = {name: f"_input_{place}" for place, name in enumerate(dict.fromkeys([*names.values(), *keep]))}
        input_names = _checked_names(dialect, [dialect.stored_name(name) for name in inputs])
        # Qualified, or SQLite would read an absent column's quoted name as text.
        columns: list[Sql] = [exp.column(quoted(name), "input_rows") for name in input_names]
        columns = [column.as_(alias) for column, alias in zip(columns, inputs.values(), strict=True)]
        # A join may reorder the rows, unless it is a broadcast.
        self._is_numbered = "row" in dialect.templates and (dialect.name != "spark" or bool(self._tables.cuttings))
        if self._is_numbered:
            columns.append(idiom(dialect, "row").as_("_row"))
        self._rows = self._define(exp.select(*columns).from_(table_named(dialect, source, "input_rows")))
        self._add_keys([exp.column(inputs[names[levels.column]]) for levels in encoding.levels])
        self._keyed_rows = self._rows

        values: list[Sql] = [exp.column(inputs[name]) for name in keep]
        for output in encoding.outputs:
            passed = exp.column(inputs[names[output.source]])
            values.append(exp.cast(self._render(output.expression), "FLOAT") if output.expression else passed)
        output_names = _checked_names(dialect, [*keep, *(str(output.name) for output in encoding.outputs)])
        self._outputs = [exp.Alias(this=v, alias=quoted(name)) for v, name in zip(values, output_names, strict=True)]

    def sql(self) -> str:
        dialect, query = self._dialect, self._select(self._outputs)
        query.set("with_", exp.With(expressions=self._steps))
        if self._is_numbered and self._defined:
            query.order_by("_row", copy=False)
        text = query.sql(dialect.name, pretty=True, copy=False)
        if dialect.longest_query and len(text) > dialect.longest_query:
            fix = "Load the tables of to_tables(), and call to_sql with stored=True."
            raise ValueError(
                f"The query has {len(text):,} characters, and {dialect.name} takes {dialect.longest_query:,}. "
                + ("Encode fewer columns in one encoder." if self._stored else fix)
            )
        return text

    def _define(self, select: Sql, is_table: bool = False) -> str:
        """Name a step. SQLite indexes only the tables that it has materialized."""
        name = f"_step_{len(self._steps) + 1}"
        materialized = True if is_table and self._dialect.name == "sqlite" else None
        alias = exp.TableAlias(this=exp.to_identifier(name))
        self._steps.append(exp.CTE(this=select, alias=alias, materialized=materialized))
        return name

    def _select(self, columns: list[Sql]) -> Sql:
        """From the rows so far, with the joins that are waiting."""
        select = exp.Select(expressions=columns).from_(self._rows, copy=False)
        for name, condition in self._joins:
            select.join(name, on=condition, join_type="left", copy=False)
        # Spark obeys the hint whatever the size, and the sums over the rows' own texts may have any.
        small = [exp.var(name) for name, _ in self._joins if name in self._defined.values()]
        if small and self._dialect.name == "spark":
            select.hint(exp.func("BROADCAST", *small), copy=False)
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
                *schema, prefix = self._stored
                source = table_named(self._dialect, [*schema, f"{prefix}_{table.name}"], "entries")
                cells = [exp.column(quoted(self._dialect.stored_name(name)), "entries") for name in content]
            else:
                source, cells = inline_table(self._dialect, list(content.values()))
            columns = []
            for (name, values), cell in zip(content.items(), cells, strict=True):
                kind_of_values = "text" if isinstance(values[0], str) else "number"
                kind = table.kind if name in table.keys else kind_of_values
                typed = exp.cast(cell, "DOUBLE") if kind == "number" else idiom(self._dialect, kind, x=cell)
                columns.append(typed.as_(_column(table, name).name))
            select = exp.select(*columns).from_(source, copy=False)
            if self._dialect.name == "sqlite":  # it miscounts long VALUES, and would then scan them for every row
                select.group_by(*map(exp.convert, range(1, len(table.keys) + 1)), copy=False)
            self._defined[table] = self._define(select, is_table=True)
        return self._defined[table]

    def _add_keys(self, inputs: list[Sql]) -> None:
        """Give each encoded column its key: comparable to the levels in its tables, and NULL if missing."""
        dialect, numbers = self._dialect, {}
        for column, keys in enumerate(self._tables.keys):
            if not (COMMON | dialect.templates).get(keys.kind):
                keys.refuse(f"{keys.kind} levels, which {dialect.name} can't match")
            if keys.by_number:
                number, type_name = idiom(dialect, "loaded number", x=inputs[column]), _type_of(dialect, inputs[column])
                template = f"CASE WHEN type IN ({_NUMBERS}) THEN number END"
                numbers[f"_number_{column}"] = fill(template, type=type_name, number=number)
        if numbers:
            self._extend(numbers)
        self._extend({_key(column).name: self._key_of(column, given) for column, given in enumerate(inputs)})

    def _key_of(self, column: int, given: Sql) -> Sql:
        dialect, keys = self._dialect, self._tables.keys[column]
        if keys.kind == "number" and set(keys.keys) <= {0, 1} and not dialect.casts_booleans:
            return idiom(dialect, "truth", x=given)
        if keys.kind != "text":
            return idiom(dialect, keys.kind, x=given)
        number, respelt = exp.column(f"_number_{column}"), None
        if table := self._tables.respellings.get(column):
            self._join(self._table(table), number.eq(_column(table, "number")))
            respelt = _column(table, "level")
        return _text_key(dialect, keys, given, number, respelt)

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
                found = self._word_sum(node) if node.pieces else exp.Literal.number(0)
                if isinstance(node, ItemSum) and node.missing:
                    return self._unless_missing(_key(node.column), node.missing, found)
                return found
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
        if_missing = node.values[node.keys == self._tables.keys[node.columns[0]].missing_code]
        if is_single and if_missing.size:
            return self._unless_missing(key, if_missing[0], found)
        return found

    def _unless_missing(self, key: Sql, value: float, found: Sql) -> Sql:
        missing = self._render(Constant(value))
        return fill("CASE WHEN x IS NULL THEN missing ELSE found END", x=key, missing=missing, found=found)

    def _is_short(self, table: LookupTable) -> bool:
        return not self._stored and table.kind in ("text", "number") and len(table.keys["level"]) <= _MOST_CASES

    def _word_sum(self, node: WordSum) -> Sql:
        table, name = self._tables.place[node]
        if table not in self._joined:
            self._joined.add(table)
            self._join_sums(self._tables.cuttings[node], table)
        return fill("COALESCE(x, 0)", x=_column(table, f"sum_of_{name}"))

    def _join_sums(self, cutting: Cutting, table: LookupTable) -> None:
        """Each distinct text or list is cut once, and its sums are joined back to the rows."""
        key, text = _key(cutting.column), _column(table, "text")
        pieces = self._items(key) if cutting.cut is None else self._pieces(cutting, cutting.cut, key)
        totals = [exp.Sum(this=_column(table, v)).as_(_column(table, f"sum_of_{v}").name) for v in table.values]
        sums = exp.select(exp.column("_text").as_(text.name), *totals).from_(self._define(pieces)).group_by("_text")
        sums = sums.join(self._table(table), on=exp.column("_piece").eq(_column(table, "piece")))
        self._join(self._define(sums, is_table=True), key.eq(text))

    def _items(self, key: Sql) -> Sql:
        lists = exp.select(key.as_("_text")).distinct().from_(self._keyed_rows)
        items = exp.replace_tables(idiom(self._dialect, "items"), {"_texts": self._define(lists)})
        piece = idiom(self._dialect, "text", x=exp.column("_item")).as_("_piece")
        return exp.select("_text", piece).distinct().from_(self._define(items))

    def _pieces(self, cutting: Cutting, cut: Cut, key: Sql) -> Sql:
        words, piece, is_start = self._cutting(cut, key)
        texts = exp.select(key.as_("_text"), words.as_("_words")).distinct().from_(self._keyed_rows)
        texts = texts.where(fill("LENGTH(x) > 0", x=key))
        if cutting.known and cutting.known in self._tables.place:
            known = self._tables.place[cutting.known][0]
            level = _column(known, "level")
            texts = texts.join(self._table(known), on=key.eq(level), join_type="left").where(level.is_(exp.Null()))
        places = exp.replace_tables(idiom(self._dialect, "places"), {"_texts": self._define(texts)})
        pieces = exp.select("_text", idiom(self._dialect, "text", x=piece).as_("_piece"))
        return pieces.from_(self._define(places)).where(is_start)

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


def _type_of(dialect: Dialect, column: Sql) -> Sql:
    return fill("SUBSTRING(LOWER(name), 1, 4)", name=idiom(dialect, "type", x=column))


def _text_key(dialect: Dialect, keys: Keys, column: Sql, number: Sql, respelt: Sql | None) -> Sql:
    """The text level that ``column`` stands for, even if a loader took it for a ``number``, a boolean or a date.

    The level's spelling is restored where only one can be meant. Otherwise the query fails.
    """
    is_padded = len(set(map(len, keys.texts))) == 1 and any(level.endswith(" ") for level in keys.texts)
    text = idiom(dialect, "padded text" if is_padded and "padded text" in dialect.templates else "text", x=column)
    message = f"Column {keys.levels.column!r} was text at fit. Load it as text, since its level can't be told from: "
    parts = {"type": _type_of(dialect, column), "text": text, "number": number, "respelt": respelt}
    parts["fail"] = idiom(dialect, "fail", message=literal(dialect, message), x=exp.paren(text))
    cases = ["WHEN respelt = '' THEN fail WHEN respelt <> '' THEN respelt"] if respelt else []
    if keys.by_number:
        digits = "CASE WHEN number = CAST(number AS BIGINT) THEN CAST(CAST(number AS BIGINT) AS TEXT) ELSE text END"
        cases.append(f"WHEN ABS(number) < {EXACT_DOUBLES} THEN {digits}")
    huge = [texts for value, texts in keys.by_number.items() if abs(value) >= EXACT_DOUBLES]
    if huge:
        lossy = _FLOATS if all(map(are_plain_integers, huge)) else _NUMBERS
        cases.append(f"WHEN ABS(number) >= {EXACT_DOUBLES} AND type IN ({lossy}) THEN fail")
    for truth in True, False:
        if words := keys.by_meaning.get(("truth", truth)):
            parts[f"{truth}_word"] = literal(dialect, words[0]) if len(words) == 1 else parts["fail"]
            cases.append(f"WHEN type = 'bool' AND text = '{str(truth).lower()}' THEN {truth}_word")
    shapes = {re.sub(r"\d", "0", level) for level in filter(_MOMENT.fullmatch, keys.texts)}
    if shapes:
        length = len(min(shapes)) if len(shapes) == 1 and min(shapes) in _AS_ENGINES_PRINT else 0
        cases.append(f"WHEN type IN ('date', 'time') AND LENGTH(text) <> {length} THEN fail")
    return idiom(dialect, "text", x=fill(f"CASE {' '.join(cases)} ELSE text END", **parts)) if cases else text


def _checked_names(dialect: Dialect, wanted: Sequence[str]) -> list[str]:
    """What these columns are called in the dialect."""
    names = list(map(dialect.column_name, wanted))
    compared = [name.lower() if dialect.ignores_case_of_names else name for name in names]
    counts = Counter(compared)
    clashing = [name for name, key in zip(wanted, compared, strict=True) if counts[key] > 1]
    if clashing:
        raise ValueError(f"The columns {listing(clashing)} have one name to {dialect.name}. Rename all but one.")
    longest = dialect.longest_name or math.inf
    unfit = [name for name in names if len(name.encode()) > longest or (dialect.name == "spark" and "${" in name)]
    if unfit:
        raise ValueError(
            f"The column names {listing(unfit)} would be changed by {dialect.name}. "
            "Give the columns short, plain names, and fit again."
        )
    return names
