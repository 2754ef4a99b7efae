"""A column's *members*: its levels, or its items if it holds lists. A row has one level, but any number of items."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from rainbow_search._input.levels import Level
from rainbow_search._plan.ridge import indicators
from rainbow_search._training.sample import Sample


def member_names(sample: Sample, column: int) -> list[Level]:
    lists = sample.dataset.lists.get(column)
    return lists.multi_hot.values if lists else sample.levels(column)


def member_rows(sample: Sample, column: int) -> np.ndarray:
    """How many rows have each member."""
    lists = sample.dataset.lists.get(column)
    return lists.item_rows(sample.counts(column)) if lists else sample.counts(column)


def member_matrix(sample: Sample, column: int) -> sp.csr_matrix:
    """A column of 0 and 1 for each member, which tells the rows that have it."""
    lists, codes = sample.dataset.lists.get(column), sample.codes(column)
    return lists.multi_hot.matrix[codes] if lists else indicators(codes, len(sample.levels(column)))


def commonest(rows: np.ndarray, most: int | None) -> np.ndarray:
    """The codes of the members with the most ``rows``, in falling order. Those without any are left out."""
    return np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)][:most]
