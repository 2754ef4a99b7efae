"""Everything that a fitted encoder knows: the input columns, their levels and the mappings."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from rainbow_search import _limits
from rainbow_search._encoding.expressions import Add, Cells, Constant, Expression, ItemSum, Lookup, WordSum
from rainbow_search._encoding.mappings import Indicators, Mapping, blocks
from rainbow_search._input.columns import is_categorical
from rainbow_search._input.levels import Level, Levels, label, listing
from rainbow_search._input.lists import Items, Lists, MultiHot
from rainbow_search._input.matching import kinds_of
from rainbow_search._input.table import Table
from rainbow_search._messages import Argument, Message

HANDLE_UNKNOWN = ("neutral", "nan", "error")


@dataclass(frozen=True)
class Output:
    """One output column: one expression of a mapping, or the input column ``source`` passed through."""

    name: Hashable
    source: Hashable
    mapping: Mapping | None = None
    expression: Expression | None = None

    @property
    def is_joint(self) -> bool:
        return self.mapping is not None and len(self.mapping.columns) > 1


@dataclass(frozen=True, eq=False)
class Encoding:
    """``mappings`` stand in the order of their output.

    For each categorical column, ``expected_unseen`` has the share of rows whose level cross-fitting found unseen, and
    ``level_rows`` has the training rows by level code.
    """

    names: list[Hashable]
    has_names: bool
    levels: list[Levels]
    mappings: list[Mapping]
    handle_unknown: str = "neutral"
    expected_unseen: list[float] | None = None
    level_rows: list[np.ndarray] | None = None
    learning: Any = None  # what ``update`` goes on from
    blank_columns: Sequence[Hashable] = ()  # at fit; they pass through, as long as they hold no text

    @property
    def text_names(self) -> dict[Hashable, str]:
        """What a query calls each input column."""
        return {name: str(name) if self.has_names else f"x{name}" for name in self.names}

    @cached_property
    def outputs(self) -> list[Output]:
        return self.named_outputs(self.names if self.has_names else list(self.text_names.values()))

    def named_outputs(self, shown_names: Sequence[Hashable]) -> list[Output]:
        """The output columns, if the input columns were called ``shown_names``. Those of several columns come last."""
        shown = dict(zip(self.names, shown_names, strict=True))
        namer = _Namer([shown[levels.column] for levels in self.levels], self.levels, shown_names)
        by_source: dict[Hashable, list[Output]] = defaultdict(list)
        joint: list[Output] = []
        for mapping in self.mappings:
            source = self.levels[mapping.columns[0]].column
            destination = joint if len(mapping.columns) > 1 else by_source[source]
            for name, expression in zip(namer.names(mapping), self._expressions(mapping), strict=True):
                destination.append(Output(name, source, mapping, expression))
        outputs = []
        for name in self.names:
            outputs += by_source.get(name, [Output(shown[name], name)])
        outputs += joint
        if any(isinstance(output.name, str) for output in outputs):  # models refuse a mix of types
            return [replace(output, name=str(output.name)) for output in outputs]
        return outputs

    def _expressions(self, mapping: Mapping) -> Iterable[Expression]:
        """With ``handle_unknown`` written into them, so that no export has to know of it."""
        if self.handle_unknown != "nan":
            return mapping.expressions
        if mapping.form == "order":
            return [replace(mapping.operand, fallback=Constant(np.nan))]
        guards = [self._nan_if_unseen[column] for column in mapping.columns if column not in self.list_columns]
        return [Add((expression, *guards)) for expression in mapping.expressions]

    @cached_property
    def _nan_if_unseen(self) -> list[Lookup]:
        return [Lookup.by_code(c, np.append(np.zeros(len(levels)), np.nan)) for c, levels in enumerate(self.levels)]

    @cached_property
    def spelt_columns(self) -> set[int]:
        """The columns whose text is cut into pieces, and those of lists."""
        return {node.column for mapping in self.mappings for node in mapping.nodes() if isinstance(node, WordSum)}

    @cached_property
    def list_columns(self) -> list[int]:
        return [column for column, levels in enumerate(self.levels) if isinstance(levels, Items)]

    def by_item(self) -> "Encoding":
        """As it is delivered: of a column of lists it keeps the items, and not the training rows' lists."""
        assert self.level_rows is not None and self.expected_unseen is not None
        levels, level_rows, unseen = list(self.levels), list(self.level_rows), list(self.expected_unseen)
        for column, lists in enumerate(self.levels):
            if isinstance(lists, Lists):
                rows = level_rows[column]
                n_empty = rows[lists.code_of[()]] if () in lists.code_of else 0
                levels[column] = Items(lists.column, lists.multi_hot.values, int(rows.sum()), int(n_empty))
                rows = level_rows[column] = lists.item_rows(rows)
                unseen[column] = float(np.count_nonzero(rows == 1) / max(rows.sum(), 1))  # Good and Turing's estimate
        return replace(self, levels=levels, level_rows=level_rows, expected_unseen=unseen)

    def first_mapping(self, column: int) -> Mapping:
        return next(mapping for mapping in self.mappings if mapping.columns == (column,))

    def entries(self, lookup: Lookup | ItemSum) -> dict[Any, float]:
        """A look-up's values, rising, by level or by tuple of levels."""
        if isinstance(lookup, ItemSum):
            effects = {item: lookup.values.get(item, 0.0) for item in self.levels[lookup.column].values}
            return dict(sorted(effects.items(), key=lambda entry: entry[1]))
        codes, values = lookup.rising()
        keys = [
            map(self.levels[c].values.__getitem__, column_codes)
            for c, column_codes in zip(lookup.columns, codes, strict=True)
        ]
        return dict(zip(keys[0] if len(keys) == 1 else zip(*keys, strict=True), values, strict=True))

    def check_one_type(self, export: str) -> None:
        for levels in self.levels:
            if len(levels.kinds) > 1:
                raise TypeError(
                    f"Column {levels.column!r} mixes {' and '.join(sorted(levels.kinds))} levels, which a {export} "
                    "column can't hold. Convert it to one type and fit again."
                )

    def refuse_lists(self, export: str) -> None:
        if names := [self.levels[column].column for column in self.list_columns]:
            raise TypeError(
                f"Column {names[0]!r} holds lists, which the export to {export} can't read. Encode them with "
                "transform, to_polars, or SQL on DuckDB, PostgreSQL or Spark. Or join each list's sorted items into "
                "text, and fit that with wide=True."
            )

    def read(self, table: Table) -> Cells:
        codes, values = [], []
        for column, levels in enumerate(self.levels):
            found: Any = table.lists(levels.column) if isinstance(levels, Items) else table.factorize(levels.column)
            codes.append(levels.codes(found))
            is_newly_missing = None not in levels.code_of and None in found.values
            is_needed = self.handle_unknown == "error" or column in self.spelt_columns or is_newly_missing
            values.append(found if is_needed else None)  # far larger than the codes
        return Cells(codes, values)

    def unseen_row(self) -> Cells:
        no_items = MultiHot([], sp.csr_matrix((1, 0), dtype=np.float32))
        values = [no_items if isinstance(levels, Items) else None for levels in self.levels]
        return Cells([np.array([len(levels)]) for levels in self.levels], values)

    def check_unseen(self, cells: Cells) -> None:
        """Refuse unseen levels, if asked to."""
        if self.handle_unknown == "error":
            for levels, found in zip(self.levels, cells.values or (), strict=True):
                if unseen := found and [v for v in dict.fromkeys(found.used_values()) if v not in levels.keys]:
                    text = f"Column {levels.column!r} has levels not seen at fit: {listing(unseen)}. "
                    fix = "Fit on data that holds them, or pass "
                    raise ValueError(Message(text, fix, Argument("handle_unknown", "neutral"), "."))

    def check_blank_columns(self, table: Table) -> None:
        for name in self.blank_columns:
            if is_categorical(table.column(name)) and "text" in kinds_of(table.factorize(name).used_values()):
                cause = f"Column {name!r} was blank at fit and holds text now, which a model can't read. "
                raise TypeError(Message(cause, "Drop it, or fit again with it in ", Argument("also_encode"), "."))

    def allocate(self, n_rows: int) -> np.ndarray:
        """Room for the mappings' output."""
        indicators = [m for m in self.mappings if isinstance(m.expressions, Indicators)]
        if n_rows * sum(m.width for m in indicators) > _limits.MAX_INDICATOR_CELLS:
            widest = max(indicators, key=lambda m: m.width)
            raise ValueError(
                f"The dense output would pass the limit of {_limits.MAX_INDICATOR_CELLS:,} indicator cells: column "
                f"{self.levels[widest.columns[0]].column!r} alone gives {widest.width:,} columns of {n_rows:,} rows. "
                "Transform fewer rows at a time, or use output='order' (sparse_output=True in RankHotEncoder)."
            )
        return np.empty((n_rows, sum(m.width for m in self.mappings)), dtype=np.float32, order="F")

    def encode(self, cells: Cells, n_rows: int) -> np.ndarray:
        numbers = self.allocate(n_rows)
        for mapping, block in zip(self.mappings, blocks(self.mappings, numbers), strict=True):
            mapping.write(cells, block)
            if self.handle_unknown == "nan":
                for column in mapping.columns:
                    block[cells.codes[column] == len(self.levels[column])] = np.nan
        return numbers

    def assemble(self, table: Table, numbers: np.ndarray) -> Any:
        """Put the mappings' output among the columns that pass through."""
        if table.is_sparse:
            return table.data.copy()
        layout = [(out.name, None if out.mapping else table.column(out.source)) for out in self.layout(table)]
        return table.rebuild(layout, numbers)

    def layout(self, table: Table) -> list[Output]:
        """The outputs, and among them the columns that the table has set aside, each after its left neighbour."""
        if len(table.names) == len(table.all_names):
            return self.outputs
        outputs, place = list(self.outputs), 0
        for name in table.all_names:
            if name in table.names:
                places = (i for i, out in enumerate(outputs) if out.source == name and not out.is_joint)
                place = max(places, default=place - 1) + 1
                continue
            if any(out.name == name for out in outputs):
                raise ValueError(f"Column {name!r} has the name of an output column. Rename it.")
            outputs.insert(place, Output(name, name))
            place += 1
        return outputs


class _Namer:
    """Makes output names that are unique, and that XGBoost and LightGBM accept."""

    def __init__(self, columns: Sequence[Hashable], levels: Sequence[Levels], taken: Sequence[Hashable]) -> None:
        self._columns = columns
        self._levels = levels
        self._taken = {str(name).replace(" ", "_").lower() for name in taken}  # as LightGBM and SQL compare them
        self._orders: Counter[int] = Counter()

    def names(self, mapping: Mapping) -> list[Hashable]:
        source = mapping.columns[0]
        column, values = self._columns[source], self._levels[source].values
        if isinstance(mapping.expressions, Indicators):
            relation = "is" if mapping.form == "one_hot" else "ge"
            words = ["forgotten" if code < 0 else _word(values[code]) for code in mapping.first_levels()]
            return [self._fresh(f"{column}__{relation}__{word}") for word in words]
        if mapping.form == "multi_hot":
            sums: Any = mapping.expressions
            words = [_word(item) for each in sums for item in each.values or ["forgotten"]]
            return [self._fresh(f"{column}__has__{word}") for word in words]
        if mapping.form in ("order", "items"):
            self._orders[source] += 1
            return [column if self._orders[source] == 1 else self._fresh(f"{column}__{self._orders[source]}")]
        sources = "__x__".join(str(self._columns[each]) for each in mapping.columns)
        if mapping.form == "pair":
            return [self._fresh(sources)]
        most_named = 1 if mapping.form == "combined" else 3
        return [self._fresh(mapping.form if len(mapping.columns) > most_named else f"{sources}__{mapping.form}")]

    def _fresh(self, wanted: str) -> str:
        base = name = re.sub(r"[^\w.+-]", "_", wanted)
        copy = 1
        while name.lower() in self._taken:
            copy += 1
            name = f"{base}_{copy}"
        self._taken.add(name.lower())
        return name


def _word(level: Level) -> str:
    return label(level).strip('()"')[:60]
