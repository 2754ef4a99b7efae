"""Binary grids: no single row can move a scale that is rounded to one, and sums on one are exact."""

from __future__ import annotations

from typing import Any

import numpy as np

_HAIR_AT_ZERO = 2.0**-120  # zero to LightGBM, which always cuts there; a normal float32, so no engine flushes it


def power_of_two(value: float) -> float:
    """The nearest one."""
    return float(2.0 ** np.round(np.log2(value))) if value > 0 else 1.0


def rounded(values: np.ndarray, steps: Any) -> np.ndarray:
    """To multiples of ``steps``, where those are positive."""
    return np.where(steps > 0, np.round(values / np.where(steps > 0, steps, 1.0)) * steps, values) + 0.0  # no -0.0


def untied(values: np.ndarray) -> np.ndarray:
    """Distinct float32 values in the same order. Of those that tie, the later ones move up by a hair."""
    order, steps = np.argsort(values, kind="stable"), np.arange(len(values))
    rising = values[order]
    rising[1:][(rising[1:] == 0) & (rising[:-1] == 0)] = _HAIR_AT_ZERO
    # Neighbouring floats have neighbouring bit patterns, so each tie moves by the least amount.
    bits = rising.view(np.int32).astype(np.int64)
    ranks = np.maximum.accumulate(np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) - steps) + steps
    distinct = np.empty_like(values)
    distinct[order] = np.where(ranks < 0, -ranks | 0x80000000, ranks).astype(np.uint32).view(np.float32)
    return distinct
