"""``forget``: a new encoding that lacks some levels. The others keep their numbers, and the output its width."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from rainbow_search._encoding.cuts import Cut
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, ItemSum, Lookup, WordSum, joint_keys
from rainbow_search._encoding.mappings import Indicators
from rainbow_search._input.levels import Factorized, Level, Levels, as_level, as_levels, listing
from rainbow_search._input.lists import Items
from rainbow_search._messages import warn


def forget_levels(encoding: Encoding, name: Hashable, levels: Any) -> tuple[Encoding, set[Level]]:
    """From the user's arguments. Also gives every value that stood for one of the levels."""
    names = [known.column for known in encoding.levels]
    if name not in names:
        raise ValueError(f"Column {name!r} is not encoded, so it has no levels. Name one of {listing(names, 20)}.")
    column = names.index(name)
    known = encoding.levels[column]
    given = as_levels([levels] if isinstance(levels, str | bytes) or not isinstance(levels, Iterable) else list(levels))
    if isinstance(known, Items):  # items are kept as text
        given = [str(item) if type(item) is int else item for item in given]
    codes = known.lookup(Factorized(given, np.arange(len(given))))
    is_kept = ~np.isin(np.arange(len(known)), codes)
    if not is_kept.any():
        raise ValueError(f"Column {name!r} would have no level left. Fit again without the column.")
    if unknown := list(compress(given, codes == len(known))):
        warn(
            f"Column {name!r} has no level {listing(unknown)} to forget. Check the spelling, unless it is gone already."
        )
    smaller = without_levels(encoding, column, is_kept)
    if renamed := [
        new.name for old, new in zip(encoding.outputs, smaller.outputs, strict=True) if old.name != new.name
    ]:
        warn(
            f"Output columns that were named after a forgotten level are now {listing(renamed)}. "
            "They keep their places, so rename them in a model that checks names."
        )
    return smaller, {*given, *(value for value, code in known.keys.items() if not is_kept[code])}


def without_levels(encoding: Encoding, column: int, is_kept: np.ndarray) -> Encoding:
    """``is_kept`` is by level code. Words that no other level has go too."""
    levels, known = list(encoding.levels), encoding.levels[column]
    kept = list(compress(known.values, is_kept))
    levels[column] = Levels(known.column, kept)
    if isinstance(known, Items):
        levels[column] = Items(known.column, kept, known.n_rows, known.n_empty)
    new_codes = np.cumsum(is_kept) - 1

    @cache
    def pieces_left(cut: Cut) -> set[str]:
        return {_caseless(piece) for level in kept if isinstance(level, str) for piece in cut.pieces(level)}

    def pruned(node: Any) -> Any:
        match node:
            case Lookup() if column in node.columns:
                place, codes = node.columns.index(column), np.array(node.codes)
                stays = is_kept[codes[place]]
                codes[place] = new_codes[codes[place]]
                sizes = tuple(len(levels[each]) for each in node.columns)
                keys = joint_keys(list(codes[:, stays]), sizes)
                return Lookup(node.columns, sizes, keys, node.values[stays], pruned(node.fallback))
            case ItemSum() if node.column == column:
                return ItemSum(
                    column, None, {item: v for item, v in node.values.items() if item in levels[column].keys}
                )
            case WordSum() if node.column == column:
                left = pieces_left(node.cut)
                return replace(node, values={piece: v for piece, v in node.values.items() if _caseless(piece) in left})
            case Compare() | Indicators():
                return replace(node, operand=pruned(node.operand))
            case Add():
                return Add(pruned(node.terms))
            case tuple():
                return tuple(map(pruned, node))
        return node

    mappings = [replace(mapping, expressions=pruned(mapping.expressions)) for mapping in encoding.mappings]
    level_rows = encoding.level_rows and [r[is_kept] if c == column else r for c, r in enumerate(encoding.level_rows)]
    learning = encoding.learning and encoding.learning.without_levels(column, is_kept)
    return replace(encoding, levels=levels, mappings=mappings, level_rows=level_rows, learning=learning)


def _caseless(piece: str) -> str:
    return piece.upper().casefold()  # a sum lists each piece in several cases


def orders_without(orders: dict[Any, Any], names: list[Hashable], name: Hashable, gone: set[Level]) -> dict[Any, Any]:
    """A copy of the ``orders`` argument, whose keys are names, or else positions."""

    def pruned(order: Any) -> Any:
        if isinstance(order, str):
            return order
        items = list(order)
        if items and all(hasattr(item, "__len__") and not isinstance(item, str | bytes) for item in items):
            return list(map(pruned, items))
        return [level for level in items if as_level(level) not in gone]

    place = names.index(name)
    keys = {name} | {place, place - len(names)}.difference(names)
    return {key: pruned(order) if key in keys else order for key, order in orders.items()}
