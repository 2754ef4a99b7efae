"""Expressions on a lazy table. Look-ups become joins, one for each set of key columns."""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.cuts import Cut
from rainbow_search._encoding.expressions import (
    Add,
    Cells,
    Compare,
    Constant,
    Expression,
    ItemSum,
    Lookup,
    WordSum,
    all_pieces,
)
from rainbow_search._engines.engine import Frame
from rainbow_search._engines.table import LazyTable
from rainbow_search._input.levels import Factorized, Levels

FOLD = "fold"
ByFold = dict[int | None, Any]  # nodes by the row's fold, or under None one node for every row


class Joins:
    """Ask for the ``value`` of each expression, then evaluate those on the frame that ``applied`` gives."""

    def __init__(self, table: LazyTable, levels: Sequence[Levels]) -> None:
        self._table, self._levels = table, levels
        self._lookups: dict[tuple[int, ...], dict[str, Lookup]] = defaultdict(dict)
        self._word_sums: dict[tuple[int, Cut | None], dict[str, WordSum]] = defaultdict(dict)
        self._names: dict[tuple[Any, ...], str] = {}

    def value(self, node: Expression) -> nw.Expr:
        return self._sum({None: node})

    def training_value(self, nodes: ByFold) -> nw.Expr:
        """For rows whose levels are all known. If there is a node per fold, the frame needs the column ``FOLD``."""
        return self._sum({fold: self._for_known_levels(node) for fold, node in nodes.items()})

    def _for_known_levels(self, node: Expression) -> Expression:
        match node:
            case WordSum(column=column) if not isinstance(node, ItemSum):
                values, codes = self._levels[column].values, np.arange(len(self._levels[column]))
                cells = Cells([codes] * (column + 1), [Factorized(values, codes)] * (column + 1))
                return Lookup.by_code(column, node.evaluate(cells), Constant(0.0))
            case Lookup() if not isinstance(node.fallback, Constant):
                return replace(node, fallback=Add(()) if node.is_complete else self._for_known_levels(node.fallback))
            case Add():
                return Add(tuple(map(self._for_known_levels, node.terms)))
            case Compare():
                return replace(node, operand=cast(Lookup, self._for_known_levels(node.operand)))
        return node

    def _sum(self, nodes: ByFold) -> nw.Expr:
        """The folds' sums can have different terms, so terms are matched by kind, and a missing one is 0."""
        alike: dict[Any, ByFold] = defaultdict(dict)
        for fold, node in nodes.items():
            seen: Counter[Any] = Counter()
            for term in _terms(node):
                kind = type(term), getattr(term, "columns", None), getattr(term, "column", None)
                seen[kind] += 1
                alike[kind, seen[kind]][fold] = term
        return _total([self._term(terms) for terms in alike.values()])

    def _term(self, nodes: ByFold) -> nw.Expr:
        first = next(iter(nodes.values()))
        if isinstance(first, Constant):
            return _by_fold({fold: _number(node.value) for fold, node in nodes.items() if node.value}, _number(0))
        if isinstance(first, Compare):
            test = operator.eq if first.test is np.equal else operator.ge
            threshold = _by_fold({fold: _number(node.threshold) for fold, node in nodes.items()}, _number(np.inf))
            return test(self._sum({fold: node.operand for fold, node in nodes.items()}), threshold).cast(nw.Float32)
        name = self._names.setdefault(tuple(nodes.items()), f"v{len(self._names)}")
        if isinstance(first, WordSum):
            self._word_sums[first.column, first.cut] |= {f"{name}_{fold}": node for fold, node in nodes.items()}
            return _by_fold({fold: _sum_of_pieces(f"{name}_{fold}", node) for fold, node in nodes.items()}, _number(0))
        self._lookups[first.columns] |= {f"{name}_{fold}": node for fold, node in nodes.items()}
        found = _by_fold({fold: nw.col(f"{name}_{fold}") for fold in nodes}, nw.lit(None, nw.Float32))
        return nw.coalesce(found, self._sum({fold: node.fallback for fold, node in nodes.items()}))

    def applied(self, frame: Frame) -> Frame:
        table = self._table
        used = sorted(set().union(*self._lookups, (column for column, _ in self._word_sums)))
        keys = {column: self._key_table(column) for column in used if (column, None) not in self._word_sums}
        if used:
            frame = frame.with_columns(self._key(column).alias(f"k{column}") for column in used)
        lookups = [self._lookup_table(columns, keys) for columns in self._lookups]
        sums = [self._sums_by_text(column, cut) for column, cut in self._word_sums]
        return table.joined(frame, *lookups, *sums)

    def _key(self, column: int) -> nw.Expr:
        name = self._levels[column].column
        return self._table.list_key(name) if (column, None) in self._word_sums else self._table.key(name)

    def _key_table(self, column: int) -> nw.DataFrame[Any]:
        keys, codes = self._table.keys_of(self._levels[column])
        return self._table.new_table({"key": keys, f"code{column}": codes})

    def _lookup_table(self, columns: tuple[int, ...], key_tables: dict[int, Any]) -> tuple[Any, dict[str, str]]:
        """A row for every key that any of the look-ups has, and a column for each of them. Then what to join on."""
        lookups = self._lookups[columns]
        widest = max(lookups.values(), key=lambda node: len(node.keys))
        keys = widest.keys if widest.is_complete else np.unique(np.concatenate([n.keys for n in lookups.values()]))
        codes = dict(zip(columns, replace(widest, keys=keys).codes, strict=True))
        cells = Cells([codes.get(column, keys) for column in range(max(columns) + 1)])
        values = {name: replace(node, fallback=Constant(np.nan)).evaluate(cells) for name, node in lookups.items()}
        rows = self._new_table({f"code{column}": codes[column] for column in columns}, values)
        on = {}
        for column in columns:
            key = on[f"k{column}"] = f"{next(iter(lookups))}_key{column}"
            rows = rows.join(key_tables[column].rename({"key": key}), on=f"code{column}").drop(f"code{column}")
        return rows, on

    def _sums_by_text(self, column: int, cut: Cut | None) -> tuple[Any, dict[str, str]]:
        """The engine cuts each distinct text or list once, which takes one more scan of that column."""
        table, sums = self._table, self._word_sums[column, cut]
        key = f"{next(iter(sums))}_key"
        texts = table.frame.select(self._key(column).alias(key)).unique()
        found = table.exploded(texts, key) if cut is None else self._cut(texts, key, cut)
        pieces = all_pieces(sums.values()) or [""]  # an empty column would have no type
        values = {name: np.array(node.values_of(pieces), np.float32) for name, node in sums.items()}
        found = table.joined(found, (self._new_table({"known": pieces}, values), {"piece": "known"}))
        return found.group_by(key).agg(nw.col(*values).sum().cast(nw.Float32)), {f"k{column}": key}

    def _cut(self, texts: Frame, key: str, cut: Cut) -> Frame:
        patterns = {}
        for place, (start, pattern) in enumerate(cut.patterns()):
            texts = texts.with_columns(nw.col(key).cast(nw.String).str.slice(start).alias(f"rest{place}"))
            patterns[f"rest{place}"] = pattern
        return nw.from_native(self._table.engine.matches(texts.to_native(), key, patterns))

    def _new_table(self, keys: dict[str, Any], values: dict[str, Any]) -> nw.DataFrame[Any]:
        return self._table.new_table(keys | values).with_columns(nw.col(*values).fill_nan(None))


def _sum_of_pieces(name: str, node: WordSum) -> nw.Expr:
    found = nw.coalesce(name, _number(0))
    if isinstance(node, ItemSum) and node.missing:
        return nw.when(nw.col(f"k{node.column}").is_null()).then(_number(node.missing)).otherwise(found)
    return found


def _terms(node: Expression) -> Iterator[Expression]:
    if isinstance(node, Add):
        for term in node.terms:
            yield from _terms(term)
    elif not isinstance(node, WordSum) or node.values:
        yield node


def _total(terms: list[nw.Expr]) -> nw.Expr:
    """By halves, since engines limit the depth of an expression."""
    if len(terms) < 2:
        return terms[0] if terms else _number(0)
    return _total(terms[::2]) + _total(terms[1::2])


def _number(value: float) -> nw.Expr:
    return nw.lit(float(value) if np.isfinite(value) else str(value).replace("nan", "NaN")).cast(nw.Float32)


def _by_fold(values: dict[int | None, nw.Expr], otherwise: nw.Expr) -> nw.Expr:
    if None in values:
        return values[None]
    for fold, value in values.items():
        otherwise = nw.when(nw.col(FOLD) == fold).then(value).otherwise(otherwise)
    return otherwise
