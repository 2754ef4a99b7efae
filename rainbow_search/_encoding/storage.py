"""The saved encoder: a versioned JSON file. docs/file-format.md describes it."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.mappings import Mapping, OneHotMap, OrderMap, PairMap, RankHotMap, joint_keys
from rainbow_search._encoding.typed_values import from_json, to_json
from rainbow_search._files import replacing
from rainbow_search._input.levels import Levels

FORMAT = "rainbow-search-encoder"
VERSION = 1


def save(encoding: Encoding, path: str | os.PathLike[str]) -> None:
    content = {"format": FORMAT, "version": VERSION, **_describe(encoding)}
    text = _layout({**content, "sha256": _checksum(content)}) + "\n"
    with replacing(path) as scratch:
        # A lone surrogate has no UTF-8 form; its backslash escape is valid JSON.
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def load(path: str | os.PathLike[str]) -> Encoding:
    fix = "Restore it from a copy, or save the encoder again."
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated or is not a saved encoder ({error}). {fix}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved encoder. Pass a file that RainbowEncoder.save wrote.")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, newer than the version {VERSION} that this release reads. "
            "Upgrade rainbow-search."
        )
    if content.pop("sha256", None) != _checksum(content):
        raise ValueError(f"{path} was edited or damaged after it was saved: its checksum differs. {fix}")
    try:
        return _restore(content)
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise ValueError(f"{path} is not a valid encoder ({error!r}). {fix}") from error


def _checksum(content: dict[str, Any]) -> str:
    """Of the content and not the bytes, so that reindenting or new line endings do no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _layout(value: Any, indent: str = "") -> str:
    """JSON with a line per level."""
    inner = indent + "  "
    if isinstance(value, dict) and any(isinstance(item, list) for item in value.values()):
        lines = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        lines = [inner + (_layout(item, inner) if isinstance(item, dict) else _line(item)) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return _line(value)


_line = json.JSONEncoder(ensure_ascii=False).encode


def _describe(encoding: Encoding) -> dict[str, Any]:
    levels = [_stored_levels(column) for column in encoding.levels]
    expected: list[Any] = encoding.expected_unseen or [None] * len(levels)
    return {
        "input_columns": [to_json(name) for name in encoding.names],
        "named_columns": encoding.has_names,
        "handle_unknown": encoding.handle_unknown,
        "encoded_columns": [
            {"name": to_json(column.column), "expected_unseen": share}
            for column, share in zip(encoding.levels, expected, strict=True)
        ],
        "mappings": [_describe_mapping(mapping, encoding, levels) for mapping in encoding.mappings],
    }


def _stored_levels(levels: Levels) -> list[Any]:
    try:
        return [to_json(level) for level in levels.values]
    except TypeError as error:
        raise TypeError(f"Column {levels.column!r} can't be saved: {error}. Convert it to text and refit.") from error


def _describe_mapping(mapping: Mapping, encoding: Encoding, levels: list[list[Any]]) -> dict[str, Any]:
    names = [to_json(encoding.levels[source].column) for source in mapping.sources]
    own = levels[mapping.sources[0]]
    if isinstance(mapping, OneHotMap):
        return {"kind": "one_hot", "columns": names, "levels": [own[code] for code in mapping.codes]}
    if isinstance(mapping, PairMap):
        other = levels[mapping.sources[1]]
        rows = zip(*(array.tolist() for array in mapping.combinations()), strict=True)
        return {
            "kind": "pair",
            "columns": names,
            "positions": [[own[a], other[b], position] for a, b, position in rows],
            "parts": [_describe_positions(*side) for side in zip((own, other), mapping.parts, strict=True)],
        }
    if isinstance(mapping, RankHotMap):
        head = {"kind": "rank_hot", "columns": names, "thresholds": mapping.thresholds.tolist()}
    else:
        head = {"kind": "order", "columns": names}
    return head | _describe_positions(own, mapping.positions)


def _describe_positions(levels: list[Any], positions: np.ndarray) -> dict[str, Any]:
    numbers = positions.tolist()
    order = np.argsort(positions[:-1], kind="stable").tolist()
    return {"unseen": numbers[-1], "positions": [[levels[code], numbers[code]] for code in order]}


def _restore(content: dict[str, Any]) -> Encoding:
    encoded = [from_json(column["name"]) for column in content["encoded_columns"]]
    sources = [tuple(encoded.index(from_json(name)) for name in stored["columns"]) for stored in content["mappings"]]
    levels = []
    for column, name in enumerate(encoded):
        first = content["mappings"][sources.index((column,))]
        stored_levels = first["levels"] if first["kind"] == "one_hot" else [row[0] for row in first["positions"]]
        levels.append(Levels(name, [from_json(level) for level in stored_levels]))
    expected = [column["expected_unseen"] for column in content["encoded_columns"]]
    return Encoding(
        [from_json(name) for name in content["input_columns"]],
        content["named_columns"],
        levels,
        [_restore_mapping(*entry, levels) for entry in zip(content["mappings"], sources, strict=True)],
        content["handle_unknown"],
        None if None in expected else expected,
    )


def _restore_mapping(stored: dict[str, Any], sources: Any, levels: list[Levels]) -> Mapping:
    kind, own = stored["kind"], levels[sources[0]]
    if kind == "one_hot":
        return OneHotMap(sources, _codes(own, stored["levels"]))
    if kind == "pair":
        other = levels[sources[1]]
        left, right, positions = zip(*stored["positions"], strict=True)
        keys = joint_keys(_codes(own, left), _codes(other, right), len(other))
        order = np.argsort(keys)
        parts = _restore_positions(own, stored["parts"][0]), _restore_positions(other, stored["parts"][1])
        return PairMap(sources, keys[order], np.array(positions, dtype=np.float32)[order], parts)
    if kind == "rank_hot":
        return RankHotMap(sources, _restore_positions(own, stored), np.array(stored["thresholds"], dtype=np.float32))
    if kind == "order":
        return OrderMap(sources, _restore_positions(own, stored))
    raise ValueError(f"unknown kind of mapping {kind!r}")


def _codes(levels: Levels, stored: Any) -> np.ndarray:
    return np.array([levels.code_of[from_json(level)] for level in stored], dtype=np.int64)


def _restore_positions(levels: Levels, stored: dict[str, Any]) -> np.ndarray:
    stored_levels, numbers = zip(*stored["positions"], strict=True)
    positions = np.full(len(levels) + 1, stored["unseen"], dtype=np.float32)
    positions[_codes(levels, stored_levels)] = numbers
    return positions
