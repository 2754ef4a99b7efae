"""Recognises rows that were learnt before: by the checksum of a whole batch, and by those of its periods."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from rainbow_search._input.levels import Levels
from rainbow_search._time.learning import Learning
from rainbow_search._time.ledger import RECORD
from rainbow_search._time.window import Rows


def periods_to_skip(learning: Learning, levels: Sequence[Levels], rows: Rows, checksum: int) -> np.ndarray:
    entries, ledger = next(iter(rows.values())), learning.ledger
    if checksum in learning.batches:
        return np.unique(entries.period)
    is_later = entries.times[entries.counts > 0] > ledger.latest
    if is_later.all():
        return entries.period[:0]
    return ledger.periods_to_skip(learning.calendar, records(learning, levels, rows, ledger.latest), is_later.any())


def batch_checksum(learning: Learning, rows: Rows) -> int:
    """The same for the same rows in any order, and for an engine's sums of them."""
    total = sum(learner.checksum(rows[learner.columns]) for learner in learning.filters)
    entries = next(iter(rows.values()))
    latest = float(entries.times.max(where=entries.counts > 0, initial=-np.inf))
    return zlib.crc32(f"{total:.9e} {latest!r}".encode())


def records(learning: Learning, levels: Sequence[Levels], rows: Rows, until: float = np.inf) -> np.ndarray:
    """For the ledger, by period. A checksum is a sum over rows, so that an engine's sums give it too."""
    checksums: Any = 0.0
    for entries in dict.fromkeys(rows.values()):
        counted = np.flatnonzero((entries.counts > 0) & (entries.times <= until))
        marks = {column: _marks(levels[column], codes[counted]) for column, codes in entries.codes.items()}
        of_levels = sum(math.prod(map(marks.__getitem__, columns)) for columns in rows if rows[columns] is entries)
        of_target = learning.filters[0].marks(entries.y[counted])
        periods, place = np.unique(entries.period[counted], return_inverse=True)
        checksums += np.bincount(place, entries.weights[counted] * of_levels * of_target)
    records = np.full(len(periods), -np.inf, RECORD)
    np.maximum.at(records["latest"], place, entries.times[counted])
    records["rows"], records["checksum"] = np.bincount(place, entries.counts[counted]), checksums
    return records


def _marks(levels: Levels, codes: np.ndarray) -> np.ndarray:
    """An arbitrary number from 1 to 2 for each row's level. It goes by the name, since ``forget`` changes codes."""
    used, marks = np.flatnonzero(np.bincount(codes)), np.empty(len(levels))
    marks[used] = [zlib.crc32(str(levels.values[code]).encode(errors="replace")) for code in used.tolist()]
    return 1 + marks[codes] / 2**32
