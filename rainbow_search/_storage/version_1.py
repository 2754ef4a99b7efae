"""The mappings in format version 1, which has four kinds of them."""

from typing import Any

import numpy as np

from rainbow_search._encoding import mappings
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import joint_keys
from rainbow_search._input.levels import Levels
from rainbow_search._input.typed_values import from_json, to_json


def can_hold(encoding: Encoding) -> bool:
    """A column's levels are read from its first mapping, which must therefore list them all."""
    return (
        encoding.handle_unknown != "nan"
        and not encoding.spelt_columns
        and all(mapping.form in ("order", "rank_hot", "one_hot", "pair") for mapping in encoding.mappings)
        and all(len(mapping.operand.keys) for mapping in encoding.mappings)
        and all(encoding.first_mapping(column).operand.is_complete for column in range(len(encoding.levels)))
    )


def describe(mapping: mappings.Mapping, encoding: Encoding, stored_levels: list[list[Any]]) -> dict[str, Any]:
    def rows(lookup: Any) -> list[list[Any]]:
        codes, values = lookup.rising()
        keys = [
            [stored_levels[c][code] for code in column_codes]
            for c, column_codes in zip(lookup.columns, codes, strict=True)
        ]
        return list(map(list, zip(*keys, values, strict=True)))

    def positions(lookup: Any) -> dict[str, Any]:
        return {"unseen": lookup.fallback.value, "positions": rows(lookup)}

    head = {"kind": mapping.form, "columns": [to_json(encoding.levels[column].column) for column in mapping.columns]}
    lookup = mapping.operand
    if mapping.form == "one_hot":
        return head | {"levels": [level for level, _ in rows(lookup)]}
    if mapping.form == "pair":
        return head | {"positions": rows(lookup), "parts": list(map(positions, lookup.fallback.terms))}
    if isinstance(mapping.expressions, mappings.Indicators):
        head["thresholds"] = mapping.expressions.thresholds.tolist()
    return head | positions(lookup)


def with_levels(columns: list[dict[str, Any]], stored_mappings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Earlier releases listed a column's levels only in its first mapping."""
    read_columns = [stored["columns"] for stored in stored_mappings]
    completed = []
    for column in columns:
        first = stored_mappings[read_columns.index([column["name"]])]
        listed = first["levels"] if "levels" in first else [row[0] for row in first["positions"]]
        completed.append({"levels": listed} | column)
    return completed


def restore(stored: dict[str, Any], all_levels: list[Levels]) -> mappings.Mapping:
    names = [levels.column for levels in all_levels]
    columns = tuple(names.index(from_json(name)) for name in stored["columns"])
    levels = [all_levels[column] for column in columns]
    match stored["kind"]:
        case "order":
            return mappings.order_mapping(columns[0], _positions(levels[0], stored))
        case "rank_hot":
            return mappings.rank_hot_mapping(columns[0], _positions(levels[0], stored), np.array(stored["thresholds"]))
        case "one_hot":
            return mappings.one_hot_mapping(columns[0], _codes(levels[0], stored["levels"]), len(levels[0]))
        case "pair":
            *sides, positions = zip(*stored["positions"], strict=True)
            keys = joint_keys(list(map(_codes, levels, sides)), list(map(len, levels)))
            order, parts = np.argsort(keys), list(map(_positions, levels, stored["parts"]))
            return mappings.pair_mapping(columns, keys[order], np.array(positions)[order], parts)
    raise ValueError(f"unknown kind of mapping {stored['kind']!r}")


def from_pickle(old: Any) -> Encoding:
    """The first release pickled its objects as they were, with what they had cached."""
    levels = [Levels(each.column, each.values) for each in old.levels]

    def mapping(fields: Any) -> mappings.Mapping:
        column = fields.sources[0]
        if hasattr(fields, "parts"):
            return mappings.pair_mapping(fields.sources, fields.keys, fields.positions, fields.parts)
        if hasattr(fields, "codes"):
            return mappings.one_hot_mapping(column, fields.codes, len(levels[column]))
        if hasattr(fields, "thresholds"):
            return mappings.rank_hot_mapping(column, fields.positions, fields.thresholds)
        return mappings.order_mapping(column, fields.positions)

    converted = list(map(mapping, old.mappings))
    return Encoding(old.names, old.has_names, levels, converted, old.handle_unknown, old.expected_unseen)


def _codes(levels: Levels, stored: Any) -> np.ndarray:
    return np.array([levels.code_of[from_json(level)] for level in stored], dtype=np.int64)


def _positions(levels: Levels, stored: dict[str, Any]) -> np.ndarray:
    stored_levels, numbers = zip(*stored["positions"], strict=True)
    positions = np.full(len(levels) + 1, stored["unseen"], dtype=np.float32)
    positions[_codes(levels, stored_levels)] = numbers
    return positions
