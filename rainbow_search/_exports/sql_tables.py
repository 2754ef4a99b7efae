"""The look-up tables of an encoding. None holds a NULL, which loaders would turn into NaN."""

import datetime
import math
import re
import uuid
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Constant, Lookup, WordSum, walk
from rainbow_search._exports.cuttings import cuttings
from rainbow_search._input.levels import Level, Levels
from rainbow_search._input.lists import Items
from rainbow_search._input.matching import EXACT_DOUBLES, Matcher, fits_double, has_nanoseconds

_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d*", re.ASCII)
_KINDS = {"datetime": "date", "zoned datetime": "zoned date", "UUID": "text", "number": "text"}


class Keys:
    """A column's levels as the text or numbers that a table holds, with their ``codes``.

    ``kind`` names the dialect's template that makes the column comparable to them.
    """

    def __init__(self, levels: Levels) -> None:
        self.levels, self.missing_code = levels, levels.code_of.get(None)
        present = {level: code for level, code in levels.code_of.items() if level is not None}
        if isinstance(levels, Items):
            self.kind, keys = "list", dict[Any, int](present)
        elif len(levels.kinds) > 1:
            self.kind = "mixed"
            keys = {v if isinstance(v, int | float) else self._text(v): code for v, code in present.items()}
        elif levels.kinds == {"number"} and all(map(fits_double, present)):
            self.kind = "truth" if all(isinstance(level, bool) for level in present) else "number"
            keys = {key: code for key, code in levels.keys_as(nw.Float64()).items() if key is not None}
        else:
            [kind] = levels.kinds or ["text"]
            self.kind = _KINDS.get(kind, kind)
            keys = {self._text(level): code for level, code in present.items()}
        if len(set(keys.values())) < len(present):
            self.refuse("levels that SQL can't tell apart")
        self.keys: list[Any] = list(keys)
        self.codes = np.array(list(keys.values()), dtype=np.intp)
        self.texts = self.keys if self.kind == "text" else []
        self.by_meaning = Matcher(self.texts).texts_by_meaning
        self.by_number: dict[float, set[str]] = {}
        for meaning, texts in self.by_meaning.items():
            if isinstance(meaning, Decimal):
                self.by_number.setdefault(float(meaning), set()).update(texts)

    def refuse(self, what: str) -> NoReturn:
        raise TypeError(f"Column {self.levels.column!r} has {what}. Convert the column to text and fit again.")

    def _text(self, level: Level) -> str:
        match level:
            case str():
                return str.__str__(level)
            case int() | float() | Decimal():
                return str(int(level) if math.isfinite(level) and level == int(level) else level)
            case bytes():
                return level.hex()
            case datetime.datetime(tzinfo=datetime.tzinfo()) if not has_nanoseconds(level):
                return str(level.astimezone(datetime.UTC))
            case datetime.date() | datetime.time(tzinfo=None) | uuid.UUID() if not has_nanoseconds(level):
                return str(level)
        self.refuse(f"the level {level!r}, which SQL has no type for")

    def respellings(self) -> dict[float, str]:
        """The level that a number stands for, if that isn't its plain digits. Empty if several could be meant."""
        return {
            number: min(texts) if len(texts) == 1 else ""
            for number, texts in self.by_number.items()
            if abs(number) < EXACT_DOUBLES and not are_plain_integers(texts)
        }


def are_plain_integers(texts: set[str]) -> bool:
    return all(map(_PLAIN_INTEGER.fullmatch, texts))


@dataclass(eq=False)
class LookupTable:
    """Columns of ``keys`` and of ``values``. ``kind`` is that of the keys."""

    name: str
    kind: str
    keys: dict[str, list[Any]]
    values: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, values: list[Any]) -> str:
        name = f"value_{len(self.values) + 1}"
        self.values[name] = values
        return name


class LookupTables:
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
        self.respellings: dict[int, LookupTable] = {}
        for column, keys in enumerate(self.keys):
            if found := keys.respellings():
                self.respellings[column] = self._new((column,), "number", {"number": list(found)})
                self.respellings[column].values["level"] = list(found.values())
        nodes = [node for output in encoding.outputs if output.expression for node in walk(output.expression)]
        for node in dict.fromkeys(nodes):
            if isinstance(node, Lookup):
                self._add_lookup(node)
        self.cuttings = cuttings(encoding)
        for cutting in dict.fromkeys(self.cuttings.values()):
            table = self._new((cutting.column,), "text", {"piece": cutting.pieces})
            for each in cutting.sums:
                self.place[each] = table, table.add(each.values_of(table.keys["piece"]))

    def _add_lookup(self, node: Lookup) -> None:
        if len(node.columns) == 1:
            keys = self.keys[node.columns[0]]
            rows = np.flatnonzero(np.isin(keys.codes, node.keys))
            kind = {"truth": "number", "bytes": "text"}.get(keys.kind, keys.kind)
            content, values = {"level": [keys.keys[row] for row in rows.tolist()]}, node.table[keys.codes[rows]]
        else:
            kind, values = "number", node.values
            content = {f"code_{place}": codes.tolist() for place, codes in enumerate(node.codes, 1)}
            for column, size in zip(node.columns, node.sizes, strict=True):
                if len(values) and column not in self.codes:
                    self.codes[column] = Lookup.by_code(column, np.arange(size), Constant(size))
                    self._add_lookup(self.codes[column])
        if len(values):
            identity = node.columns, node.keys.astype(np.int64).tobytes()
            if identity not in self._by_keys:
                self._by_keys[identity] = self._new(node.columns, kind, content)
            self.place[node] = self._by_keys[identity], self._by_keys[identity].add(values.tolist())

    def _new(self, columns: tuple[int, ...], kind: str, keys: dict[str, list[Any]]) -> LookupTable:
        names = " ".join(str(self.keys[column].levels.column) for column in columns)
        name = "_".join([str(len(self.all) + 1), *re.findall("[a-z0-9]+", names.lower())])
        self.all.append(LookupTable(name[:32], kind, keys))
        return self.all[-1]
