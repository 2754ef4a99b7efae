"""An encoder as plain dicts."""

from collections.abc import Hashable
from typing import Any

from rainbow_search._encoding import cuts
from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, Lookup, WordSum


def to_dict(encoder: RainbowEncoder) -> dict[Hashable, dict[str, Any]]:
    """Each encoded output column as plain data: its ``columns``, ``values`` by level, and ``unseen``."""
    encoding = encoder._fitted()
    return {output.name: _entry(encoding, output.expression) for output in encoding.outputs if output.expression}


def _entry(encoding: Encoding, node: Expression) -> dict[str, Any]:
    match node:
        case Constant():
            return {"columns": [], "values": {}, "unseen": node.value}
        case Add():
            return {"columns": [], "values": {}, "parts": [_entry(encoding, term) for term in node.terms]}
        case WordSum():
            column = encoding.levels[node.column].column
            return {"columns": [column], "values": {}, "cut": cuts.describe(node.cut), "pieces": dict(node.pieces)}
        case Lookup():
            columns = [encoding.levels[column].column for column in node.columns]
            fallback = node.fallback if isinstance(node.fallback, Constant | Add) else Add((node.fallback,))
            return _entry(encoding, fallback) | {"columns": columns, "values": encoding.entries(node)}
        case Compare():
            entry = _entry(encoding, node.operand)
            values = {level: float(node.test(value, node.threshold)) for level, value in entry["values"].items()}
            return entry | {"values": values, "unseen": float(node.test(entry["unseen"], node.threshold))}
