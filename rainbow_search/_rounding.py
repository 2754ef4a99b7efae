"""Binary grids: no single row can move a scale that is rounded to one, and sums on one are exact."""

from __future__ import annotations

from typing import Any

import numpy as np


def power_of_two(value: float) -> float:
    """The nearest one."""
    return float(2.0 ** np.round(np.log2(value))) if value > 0 else 1.0


def rounded(values: np.ndarray, steps: Any) -> np.ndarray:
    """To multiples of ``steps``, where those are positive."""
    return np.where(steps > 0, np.round(values / np.where(steps > 0, steps, 1.0)) * steps, values) + 0.0  # no -0.0
