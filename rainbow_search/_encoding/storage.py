"""The saved encoder: a versioned JSON file. docs/file-format.md describes it."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rainbow_search._encoding import version_1, version_2
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.typed_values import from_json, to_json
from rainbow_search._files import replacing
from rainbow_search._input.levels import Levels

FORMAT = "rainbow-search-encoder"
VERSION = 2


def save(encoding: Encoding, path: str | os.PathLike[str]) -> None:
    content = _describe(encoding, 1 if version_1.can_hold(encoding) else 2)  # older releases open version 1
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
    _check_version(content, path)
    if content.pop("sha256", None) != _checksum(content):
        raise ValueError(f"{path} was edited or damaged after it was saved: its checksum differs. {fix}")
    try:
        return _restore(content)
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise ValueError(f"{path} is not a valid encoder ({error!r}). {fix}") from error


def pack(encoding: Encoding) -> dict[str, Any]:
    """For a pickle: the file's text, and the levels that it can't hold. Version 2 keeps each level's code."""
    others: list[Any] = []
    return {"text": json.dumps(_describe(encoding, 2, others), separators=(",", ":")), "others": others}


def unpack(text: str, others: list[Any]) -> Encoding:
    content = json.loads(text)
    _check_version(content, "The pickled encoder")
    return _restore(content, others)


def _check_version(content: dict[str, Any], source: Any) -> None:
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{source} has format version {version}, newer than the version {VERSION} that this release reads. "
            "Upgrade rainbow-search."
        )


def _checksum(content: dict[str, Any]) -> str:
    """Of the content and not the bytes, so that reindenting or new line endings do no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _layout(value: Any, indent: str = "") -> str:
    """JSON with a line per item of any list that holds lists or objects."""
    inner = indent + "  "
    if isinstance(value, dict) and any(isinstance(item, list) for item in value.values()):
        lines = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        lines = [inner + (_layout(item, inner) if isinstance(item, dict) else _line(item)) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return _line(value)


_line = json.JSONEncoder(ensure_ascii=False).encode


def _describe(encoding: Encoding, version: int, others: list[Any] | None = None) -> dict[str, Any]:
    levels = [_stored_levels(column, others) for column in encoding.levels]
    expected: list[Any] = encoding.expected_unseen or [None] * len(levels)
    columns = [
        {"name": to_json(column.column, others), "expected_unseen": share} | ({"levels": own} if version > 1 else {})
        for column, share, own in zip(encoding.levels, expected, levels, strict=True)
    ]
    describe = version_2.describe if version > 1 else lambda mapping: version_1.describe(mapping, encoding, levels)
    return {
        "format": FORMAT,
        "version": version,
        "input_columns": [to_json(name, others) for name in encoding.names],
        "named_columns": encoding.has_names,
        "handle_unknown": encoding.handle_unknown,
        "encoded_columns": columns,
        "mappings": list(map(describe, encoding.mappings)),
    }


def _stored_levels(levels: Levels, others: list[Any] | None) -> list[Any]:
    try:
        return [to_json(level, others) for level in levels.values]
    except TypeError as error:
        raise TypeError(f"Column {levels.column!r} can't be saved: {error}. Convert it to text and refit.") from error


def _restore(content: dict[str, Any], others: Sequence[Any] = ()) -> Encoding:
    read, columns = partial(from_json, others=others), content["encoded_columns"]
    if content["version"] == 1:
        levels, mappings = version_1.restore(content)
    else:
        levels = [Levels(read(column["name"]), list(map(read, column["levels"]))) for column in columns]
        mappings = [version_2.restore(stored, list(map(len, levels))) for stored in content["mappings"]]
    names, expected = list(map(read, content["input_columns"])), [column["expected_unseen"] for column in columns]
    shares = None if None in expected else expected
    return Encoding(names, content["named_columns"], levels, mappings, content["handle_unknown"], shares)
