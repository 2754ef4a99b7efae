"""The saved encoder: a versioned JSON file. docs/file-format.md describes it."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from rainbow_search._encoding import version_1
from rainbow_search._encoding.encoding import Encoding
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
        "mappings": [version_1.describe(mapping, encoding, levels) for mapping in encoding.mappings],
    }


def _stored_levels(levels: Levels) -> list[Any]:
    try:
        return [to_json(level) for level in levels.values]
    except TypeError as error:
        raise TypeError(f"Column {levels.column!r} can't be saved: {error}. Convert it to text and refit.") from error


def _restore(content: dict[str, Any]) -> Encoding:
    names = [from_json(name) for name in content["input_columns"]]
    expected = [column["expected_unseen"] for column in content["encoded_columns"]]
    levels, mappings = version_1.restore(content)
    shares = None if None in expected else expected
    return Encoding(names, content["named_columns"], levels, mappings, content["handle_unknown"], shares)
