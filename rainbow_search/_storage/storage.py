"""The saved encoder: a versioned JSON file. docs/file-format.md describes it."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._files import replacing
from rainbow_search._input.levels import Levels
from rainbow_search._input.lists import Items
from rainbow_search._input.typed_values import from_json, to_json
from rainbow_search._storage import version_1, version_2

FORMAT = "rainbow-search-encoder"
VERSION = 4


def save(encoding: Encoding, path: str | os.PathLike[str]) -> None:
    content = _describe(encoding, _version_for(encoding, least=1))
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
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
        raise ValueError(f"{path} is not a valid encoder ({error!r}). {fix}") from error


def pack(encoding: Encoding) -> dict[str, Any]:
    """For a pickle: the file's text, and the levels that it can't hold."""
    others: list[Any] = []
    content = _describe(encoding, _version_for(encoding, least=2), others)
    return {"text": json.dumps(content, separators=(",", ":")), "others": others}


def unpack(text: str, others: list[Any]) -> Encoding:
    content = json.loads(text)
    _check_version(content, "The pickled encoder")
    return _restore(content, others)


def _version_for(encoding: Encoding, least: int) -> int:
    """The oldest that can hold the encoding, so that older releases open the file."""
    if _needs_version_4(encoding):
        return 4
    if encoding.learning is not None:
        return 3
    return 1 if least == 1 and version_1.can_hold(encoding) else 2


def _needs_version_4(encoding: Encoding) -> bool:
    """Whether the third release would serve it or update it wrongly."""
    needs = (
        encoding.learning is not None and encoding.learning.needs_version_4,
        encoding.list_columns,
        any(mapping.has_unnamed_indicators for mapping in encoding.mappings),
    )
    return any(needs)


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
    stored_levels = [_stored_levels(levels, others) for levels in encoding.levels]
    columns = []
    for column, levels in enumerate(encoding.levels):
        expected_unseen = encoding.expected_unseen[column] if encoding.expected_unseen else None
        stored = {"name": to_json(levels.column, others), "expected_unseen": expected_unseen}
        stored["levels"] = stored_levels[column]
        if isinstance(levels, Items):
            stored["lists"] = {"n_rows": levels.n_rows, "n_empty": levels.n_empty}
        if encoding.level_rows:
            stored["rows"] = encoding.level_rows[column].tolist()
        columns.append(stored)
    if version == 1:
        mappings = [version_1.describe(mapping, encoding, stored_levels) for mapping in encoding.mappings]
    else:
        mappings = list(map(version_2.describe, encoding.mappings))
    content = {
        "format": FORMAT,
        "version": version,
        "input_columns": [to_json(name, others) for name in encoding.names],
        "named_columns": encoding.has_names,
        "handle_unknown": encoding.handle_unknown,
        "encoded_columns": columns,
        "mappings": mappings,
    }
    if encoding.blank_columns:
        content["blank_columns"] = [to_json(name, others) for name in encoding.blank_columns]
    if encoding.learning is not None:
        content["learning"] = encoding.learning.describe(others)
    return content


def _stored_levels(levels: Levels, others: list[Any] | None) -> list[Any]:
    try:
        return [to_json(level, others) for level in levels.values]
    except TypeError as error:
        raise TypeError(f"Column {levels.column!r} can't be saved: {error}. Convert it to text and refit.") from error


def _restore(content: dict[str, Any], others: Sequence[Any] = ()) -> Encoding:
    read, columns = partial(from_json, others=others), content["encoded_columns"]
    if content["version"] == 1:
        columns = version_1.with_levels(columns, content["mappings"])
    levels = [Levels(read(column["name"]), list(map(read, column["levels"]))) for column in columns]
    for place, column in enumerate(columns):
        if "lists" in column:
            levels[place] = Items(levels[place].column, levels[place].values, **column["lists"])
    if content["version"] == 1:
        mappings = [version_1.restore(stored, levels) for stored in content["mappings"]]
    else:
        mappings = [version_2.restore(stored, list(map(len, levels))) for stored in content["mappings"]]
    expected_unseen = [column["expected_unseen"] for column in columns]
    level_rows = [np.array(column["rows"], dtype=np.int64) for column in columns if "rows" in column]
    encoding = Encoding(
        names=list(map(read, content["input_columns"])),
        has_names=content["named_columns"],
        levels=levels,
        mappings=mappings,
        handle_unknown=content["handle_unknown"],
        expected_unseen=None if None in expected_unseen else expected_unseen,
        level_rows=level_rows if len(level_rows) == len(columns) else None,
        blank_columns=list(map(read, content.get("blank_columns", ()))),
    )
    if content["version"] == 3 or "learning" in content:
        from rainbow_search._storage import version_3  # other encoders should not wait for its imports

        return version_3.with_learning(encoding, content["learning"], others)
    return encoding
