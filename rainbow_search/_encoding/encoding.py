"""Everything that a fitted encoder knows: the input columns, their levels and the mappings."""

from __future__ import annotations

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rainbow_search import _limits
from rainbow_search._encoding.mappings import Mapping, OneHotMap, OrderMap, PairMap, RankHotMap, blocks
from rainbow_search._input.levels import Level, Levels, label, listing
from rainbow_search._input.table import Table

_MIN_DRIFT_ROWS = 100


class DriftWarning(UserWarning):
    """A batch has far more unseen levels than cross-validation led us to expect."""


@dataclass(frozen=True)
class Output:
    """One output column: part ``part`` of a mapping, or the input column ``source`` passed through."""

    name: Hashable
    source: Hashable
    mapping: Mapping | None = None
    part: int = 0


@dataclass(frozen=True, eq=False)
class Encoding:
    """``mappings`` stand in the order of their output. ``expected_unseen`` has a share per categorical column."""

    names: list[Hashable]
    has_names: bool
    levels: list[Levels]
    mappings: list[Mapping]
    handle_unknown: str = "neutral"
    expected_unseen: list[float] | None = None

    @cached_property
    def outputs(self) -> list[Output]:
        return self.named_outputs(self.names if self.has_names else [f"x{name}" for name in self.names])

    def named_outputs(self, shown_names: Sequence[Hashable]) -> list[Output]:
        """The output columns, if the input columns were called ``shown_names``. Pairs come last."""
        shown = dict(zip(self.names, shown_names, strict=True))
        namer = _Namer([shown[levels.column] for levels in self.levels], self.levels, shown_names)
        by_source: dict[Hashable, list[Output]] = defaultdict(list)
        pairs: list[Output] = []
        for mapping in self.mappings:
            source = self.levels[mapping.sources[0]].column
            (pairs if isinstance(mapping, PairMap) else by_source[source]).extend(
                Output(name, source, mapping, part) for part, name in enumerate(namer.names(mapping))
            )
        outputs = [output for name in self.names for output in by_source.get(name, [Output(shown[name], name)])]
        outputs += pairs
        if any(isinstance(output.name, str) for output in outputs):  # models refuse a mix of types
            return [Output(str(output.name), output.source, output.mapping, output.part) for output in outputs]
        return outputs

    def first_mapping(self, column: int) -> OrderMap | OneHotMap:
        return next(m for m in self.mappings if m.sources == (column,) and not isinstance(m, PairMap))

    def order_of(self, mapping: Mapping) -> list[Any]:
        """A mapping's levels, or pairs of levels, in order."""
        values = [self.levels[source].values for source in mapping.sources]
        if isinstance(mapping, PairMap):
            left, right, _ = mapping.combinations()
            return [(values[0][a], values[1][b]) for a, b in zip(left.tolist(), right.tolist(), strict=True)]
        return [values[0][code] for code in mapping.order().tolist()]

    def read_codes(self, table: Table) -> list[np.ndarray]:
        return [levels.codes(table.factorize(levels.column)) for levels in self.levels]

    def unseen_shares(self, codes: Sequence[np.ndarray]) -> list[float]:
        pairs = zip(self.levels, codes, strict=True)
        return [int(np.count_nonzero(column == len(levels))) / max(len(column), 1) for levels, column in pairs]

    def check_unseen(self, table: Table, codes: Sequence[np.ndarray]) -> None:
        """Refuse unseen levels if asked to, and otherwise warn of drift."""
        if self.handle_unknown == "error":
            for levels, share in zip(self.levels, self.unseen_shares(codes), strict=True):
                if share:
                    found = dict.fromkeys(table.factorize(levels.column).used_values())
                    unseen: list[Level] = [value for value in found if value not in levels.code_of]
                    raise ValueError(
                        f"Column {levels.column!r} has levels not seen at fit: {listing(unseen)}. "
                        "Fit on data that holds them, or pass handle_unknown='neutral'."
                    )
        elif self.expected_unseen is not None and table.n_rows >= _MIN_DRIFT_ROWS:
            for levels, share, expected in zip(
                self.levels, self.unseen_shares(codes), self.expected_unseen, strict=True
            ):
                chance = 3 * np.sqrt(expected * (1 - expected) / table.n_rows)
                if share > min(2 * expected + 0.05, (1 + expected) / 2) + chance:
                    message = (
                        f"Column {levels.column!r} has an unseen level in {share:.0%} of {table.n_rows:,} rows, "
                        f"where cross-validation expected {expected:.0%}. Check its spelling, or fit again."
                    )
                    warnings.warn(message, DriftWarning, stacklevel=5)

    def allocate(self, n_rows: int) -> np.ndarray:
        """Room for the mappings' output."""
        indicators = [m for m in self.mappings if isinstance(m, OneHotMap | RankHotMap)]
        if n_rows * sum(m.width for m in indicators) > _limits.MAX_INDICATOR_CELLS:
            widest = max(indicators, key=lambda m: m.width)
            raise ValueError(
                f"The dense output would pass the limit of {_limits.MAX_INDICATOR_CELLS:,} indicator cells: column "
                f"{self.levels[widest.sources[0]].column!r} alone gives {widest.width:,} columns of {n_rows:,} rows. "
                "Transform fewer rows at a time, or use output='order' (sparse_output=True in RankHotEncoder)."
            )
        return np.empty((n_rows, sum(m.width for m in self.mappings)), dtype=np.float32, order="F")

    def encode(self, codes: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
        numbers = self.allocate(n_rows)
        for mapping, block in zip(self.mappings, blocks(self.mappings, numbers), strict=True):
            mapping.write(codes, block)
        return numbers

    def assemble(self, table: Table, numbers: np.ndarray) -> Any:
        """Put the mappings' output among the columns that pass through."""
        if table.is_sparse:
            return table.data.copy()
        layout = [(out.name, None if out.mapping else table.column(out.source)) for out in self.outputs]
        return table.rebuild(layout, numbers)


class _Namer:
    """Makes output names that are unique, and that XGBoost and LightGBM accept."""

    def __init__(self, columns: Sequence[Hashable], levels: Sequence[Levels], taken: Sequence[Hashable]) -> None:
        self._columns = columns
        self._levels = levels
        self._taken = {str(name).replace(" ", "_").lower() for name in taken}  # as LightGBM and SQL compare them
        self._orders: Counter[int] = Counter()

    def names(self, mapping: Mapping) -> list[Hashable]:
        source = mapping.sources[0]
        column, values = self._columns[source], self._levels[source].values
        if isinstance(mapping, PairMap):
            return [self._fresh(f"{column}__x__{self._columns[mapping.sources[1]]}")]
        if isinstance(mapping, OneHotMap):
            return [self._fresh(f"{column}__is__{_word(values[code])}") for code in mapping.codes]
        if isinstance(mapping, RankHotMap):
            return [self._fresh(f"{column}__ge__{_word(values[code])}") for code in mapping.first_levels()]
        self._orders[source] += 1
        return [column if self._orders[source] == 1 else self._fresh(f"{column}__{self._orders[source]}")]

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
