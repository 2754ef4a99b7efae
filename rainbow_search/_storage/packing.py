"""Nested data and our private records as JSON text, so that a pickle or a registry imports none of their classes.

A record is known by its class's name alone, so the class may move. A field that it gains needs a plain default, and
one that it renames or reshapes needs a ``__setstate__`` that takes the old fields too.
"""

import json
import sys
from typing import Any

from rainbow_search._input.typed_values import from_json, to_json

_PRIVATE = "rainbow_search._"


def pack(value: Any) -> dict[str, Any]:
    """``others`` are left to the caller's serializer: arrays, and the user's own objects."""
    others: list[Any] = []

    def stored(value: Any) -> Any:
        kind = type(value)
        if isinstance(value, float):
            return float(value)
        if kind is list:
            return list(map(stored, value))
        if kind is tuple:
            return {"items": stored(list(value))}
        if kind is dict:
            return {"pairs": stored(list(map(list, value.items())))}
        if not _is_private(kind):
            return to_json(value, others)
        if isinstance(value, str):  # a message
            return str(value)
        fields = value._asdict() if isinstance(value, tuple) else vars(value)  # type: ignore[attr-defined]
        return {"record": [kind.__module__, kind.__name__], "fields": stored(fields)}

    return {"text": json.dumps(stored(value), separators=(",", ":")), "others": others}


def unpack(text: str, others: list[Any]) -> Any:
    """Imports nothing. Raises LookupError for a record that this release lacks."""

    def restored(stored: Any) -> Any:
        match stored:
            case list():
                return list(map(restored, stored))
            case {"items": items}:
                return tuple(restored(items))
            case {"pairs": pairs}:
                return dict(restored(pairs))
            case {"record": [_, name], "fields": fields}:
                return _record(_private_class(name), restored(fields))
        return from_json(stored, others)

    return restored(json.loads(text))


def _is_private(kind: Any) -> bool:
    return isinstance(kind, type) and kind.__module__.startswith(_PRIVATE)


def _private_class(name: str) -> type:
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith(_PRIVATE) and _is_private(getattr(module, name, None)):
            return getattr(module, name)
    raise LookupError(name)


def _record(kind: type, fields: dict[str, Any]) -> Any:
    if issubclass(kind, tuple):
        return kind(**fields)
    record: Any = object.__new__(kind)
    set_state = getattr(record, "__setstate__", vars(record).update)
    set_state(fields)
    return record
