"""An encoder as plain dicts."""

from typing import Any

from rainbow_search._encoding import cuts
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, ItemSum, Lookup, WordSum


def entry(encoding: Encoding, node: Expression) -> dict[str, Any]:
    match node:
        case Constant():
            return {"columns": [], "values": {}, "unseen": node.value}
        case Add():
            return {"columns": [], "values": {}, "parts": [entry(encoding, term) for term in node.terms]}
        case ItemSum():
            return {"columns": [encoding.levels[node.column].column], "values": {}, "items": dict(node.values)}
        case WordSum():
            column = encoding.levels[node.column].column
            return {"columns": [column], "values": {}, "cut": cuts.describe(node.cut), "pieces": dict(node.pieces)}
        case Lookup():
            columns = [encoding.levels[column].column for column in node.columns]
            fallback = node.fallback if isinstance(node.fallback, Constant | Add) else Add((node.fallback,))
            return entry(encoding, fallback) | {"columns": columns, "values": encoding.entries(node)}
        case Compare():
            compared = entry(encoding, node.operand)
            values = {level: float(node.test(value, node.threshold)) for level, value in compared["values"].items()}
            return compared | {"values": values, "unseen": float(node.test(compared["unseen"], node.threshold))}
