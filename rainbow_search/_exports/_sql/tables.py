"""The look-up tables of an encoding. None holds a NULL, which loaders would turn into NaN."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Constant, Lookup, WordSum, walk
from rainbow_search._exports._spelling import cuttings
from rainbow_search._exports._sql.keys import Keys

PREFIX = "rainbow"


@dataclass(eq=False)
class LookupTable:
    """Columns of ``keys`` and of ``values``. ``kind`` is that of the keys, and ``columns`` are those it serves."""

    name: str
    columns: tuple[int, ...]
    kind: str
    keys: dict[str, list[Any]]
    values: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, values: list[Any]) -> str:
        name = f"value_{len(self.values) + 1}"
        self.values[name] = values
        return name


class Tables:
    """``place`` has the table and column of each node that stores anything. Look-ups with equal keys share a table.

    A table of several columns is keyed by their level codes, which ``codes`` looks up. So each column's text is
    compared once, and a missing level needs no null-safe join, which engines run slowly.
    """

    def __init__(self, encoding: Encoding) -> None:
        self.keys = [Keys(levels) for levels in encoding.levels]
        self.all: list[LookupTable] = []
        self.place: dict[Lookup | WordSum, tuple[LookupTable, str]] = {}
        self.codes: dict[int, Lookup] = {}
        self._by_keys: dict[tuple[tuple[int, ...], bytes], LookupTable] = {}
        self.respellings = {
            column: self._new((column,), "number", {"number": list(found)}, {"level": list(found.values())})
            for column, keys in enumerate(self.keys)
            if (found := keys.respellings())
        }
        for node in dict.fromkeys(node for out in encoding.outputs if out.expression for node in walk(out.expression)):
            if isinstance(node, Lookup):
                self._add_lookup(node)
        self.cuttings = cuttings(encoding)
        for cutting in dict.fromkeys(self.cuttings.values()):
            table = self._new((cutting.column,), "text", {"piece": (pieces := cutting.pieces)})
            for each in cutting.sums:
                self.place[each] = table, table.add([each.pieces.get(piece, 0.0) for piece in pieces])

    def _add_lookup(self, node: Lookup) -> None:
        first, is_single = self.keys[node.columns[0]], len(node.columns) == 1
        listed = node.keys != first.missing_code if is_single else np.ones(len(node.keys), dtype=bool)
        if not listed.any():
            return
        identity = node.columns, node.keys.astype(np.int64).tobytes()
        if identity not in self._by_keys and is_single:
            levels = [first.keys[code] for code in node.keys[listed].tolist()]
            kind = {"truth": "number", "bytes": "text"}.get(first.kind, first.kind)
            self._by_keys[identity] = self._new(node.columns, kind, {"level": levels})
        elif identity not in self._by_keys:
            for column, size in zip(node.columns, node.sizes, strict=True):
                if column not in self.codes:
                    self.codes[column] = Lookup.by_code(column, np.arange(size), Constant(size))
                    self._add_lookup(self.codes[column])
            codes = {f"code_{place}": own.tolist() for place, own in enumerate(node.codes, 1)}
            self._by_keys[identity] = self._new(node.columns, "number", codes)
        table = self._by_keys[identity]
        self.place[node] = table, table.add(node.values[listed].tolist())

    def _new(self, columns: tuple[int, ...], kind: str, *content: dict[str, list[Any]]) -> LookupTable:
        words = re.findall("[a-z0-9]+", " ".join(str(self.keys[column].column) for column in columns).lower())
        self.all.append(LookupTable("_".join([str(len(self.all) + 1), *words])[:32], columns, kind, *content))
        return self.all[-1]
