"""The mappings in format version 2: each column's levels once, and expressions over their codes."""

from typing import Any

import numpy as np

from rainbow_search._encoding import cuts
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, ItemSum, Lookup, WordSum
from rainbow_search._encoding.mappings import Indicators, Mapping

_TESTS: dict[str, np.ufunc] = {"equal": np.equal, "greater_equal": np.greater_equal}


def describe(mapping: Mapping) -> dict[str, Any]:
    head, each = {"form": mapping.form, "columns": list(map(int, mapping.columns))}, mapping.expressions
    if isinstance(each, Indicators):
        return head | {"test": each.test.__name__, "thresholds": each.thresholds.tolist(), "of": _node(each.operand)}
    return head | {"expressions": list(map(_node, each))}


def _node(node: Expression) -> Any:
    match node:
        case Constant():
            return float(node.value)
        case Add():
            return {"add": list(map(_node, node.terms))}
        case Compare():
            return {"test": node.test.__name__, "threshold": float(node.threshold), "of": _node(node.operand)}
        case ItemSum():
            return {"list": int(node.column), "items": list(node.values), "values": list(node.values.values())}
        case WordSum():
            return {"text": int(node.column), "cut": cuts.describe(node.cut), "pieces": node.pieces}
        case Lookup():
            keys = {} if node.is_complete else {"codes": [codes.tolist() for codes in node.codes]}
            columns = list(map(int, node.columns))
            return {"look_up": columns, **keys, "values": node.values.tolist(), "else": _node(node.fallback)}


def restore(stored: dict[str, Any], sizes: list[int]) -> Mapping:
    """``sizes`` has each encoded column's number of levels."""
    expressions: Any
    if "thresholds" in stored:
        thresholds = np.array(stored["thresholds"], dtype=np.float32)
        expressions = Indicators(_lookup(stored["of"], sizes), _TESTS[stored["test"]], thresholds)
    else:
        expressions = tuple(_expression(each, sizes) for each in stored["expressions"])
    return Mapping(tuple(stored["columns"]), expressions, stored["form"])


def _expression(stored: Any, sizes: list[int]) -> Expression:
    match stored:
        case {"look_up": _}:
            return _lookup(stored, sizes)
        case {"add": terms}:
            return Add(tuple(_expression(term, sizes) for term in terms))
        case {"test": test, "threshold": threshold, "of": operand}:
            return Compare(_lookup(operand, sizes), _TESTS[test], threshold)
        case {"list": column, "items": items, "values": values}:
            return ItemSum(column, None, dict(zip(items, map(float, values), strict=True)))
        case {"text": column, "cut": cut, "pieces": pieces}:
            [(kind, setting)] = cut.items()
            return WordSum(column, cuts.CUTS[kind](setting), pieces)
    return Constant(float(stored))


def _lookup(stored: dict[str, Any], sizes: list[int]) -> Lookup:
    columns, values = tuple(stored["look_up"]), np.array(stored["values"], dtype=np.float32)
    key_sizes = tuple(sizes[column] for column in columns)
    codes = np.array(stored["codes"] if "codes" in stored else [range(key_sizes[0])], dtype=np.int64)
    keys = np.ravel_multi_index(tuple(codes), [size + 1 for size in key_sizes])
    order = np.argsort(keys)
    return Lookup(columns, key_sizes, keys[order], values[order], _expression(stored["else"], sizes))
