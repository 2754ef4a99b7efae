"""Nested data and our private records as JSON text, so that a pickle or a registry names none of their classes."""

import json
import sys
from typing import Any

from rainbow_search._encoding.typed_values import from_json, to_json

_PRIVATE = "rainbow_search._"


def pack(value: Any) -> dict[str, Any]:
    """``others`` are left to the caller's serializer: arrays, and the user's own objects."""
    others: list[Any] = []

    def stored(value: Any) -> Any:
        kind = type(value)
        if kind in (str, float):
            return value
        if isinstance(value, str) and kind.__module__.startswith(_PRIVATE):  # a message
            return str(value)
        if kind is list:
            return list(map(stored, value))
        if kind in (tuple, dict):
            return (
                {"items": stored(list(value))} if kind is tuple else {"pairs": stored(list(map(list, value.items())))}
            )
        if kind.__module__.startswith(_PRIVATE):
            fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
            return {"record": [kind.__module__, kind.__name__], "fields": stored(fields)}
        return float(value) if isinstance(value, float) else to_json(value, others)

    return {"text": json.dumps(stored(value), separators=(",", ":")), "others": others}


def unpack(text: str, others: list[Any]) -> Any:
    """Imports nothing and calls no constructor. Raises LookupError for a record that this release lacks."""

    def restored(stored: Any) -> Any:
        match stored:
            case list():
                return list(map(restored, stored))
            case {"items": items}:
                return tuple(restored(items))
            case {"pairs": pairs}:
                return dict(restored(pairs))
            case {"record": [module, name], "fields": fields}:
                kind = vars(sys.modules[module])[name]
                if not (isinstance(kind, type) and kind.__module__.startswith(_PRIVATE)):
                    raise LookupError(name)
                if issubclass(kind, tuple):
                    return tuple.__new__(kind, restored(fields).values())
                record = object.__new__(kind)
                vars(record).update(restored(fields))
                return record
        return from_json(stored, others)

    return restored(json.loads(text))
