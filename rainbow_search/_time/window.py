"""The lookback: filters that have *settled*, and the sums of the *open* periods, which each update replays.

So within the lookback it can't matter in which order rows came, or in which batches.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rainbow_search._time.entries import Columns, Entries
from rainbow_search._time.filter import Filter

Rows = dict[Columns, Entries]  # by the columns that a filter reads


@dataclass(frozen=True, eq=False)
class Window:
    start: int  # the first open period; ``settled`` has the targets that were known by then
    settled: Sequence[Filter]
    rows: Rows

    @classmethod
    def opened(cls, fitted: Sequence[Filter], blank: Sequence[Filter], rows: Rows, start: int) -> Window:
        """For a fit's rows. To repeat the fit's numbers, it keeps each candidate that led in an open period."""
        open_rows = {columns: each.take(each.known_from > start).summed(columns) for columns, each in rows.items()}
        settled = []
        for final, learner in zip(fitted, blank, strict=True):
            entries = rows[learner.columns]
            learner = replace(learner, origin=final.origin, usual_level=final.usual_level, tuned_until=final.now)
            learner = learner.replay(entries.take(entries.known_from <= start), keeps_candidates=True)[0]
            ahead = learner.replay(open_rows[learner.columns], keeps_candidates=True)[0]
            tracks = [old.narrowed(sorted(new.leaders)) for old, new in zip(learner.tracks, ahead.tracks, strict=True)]
            settled.append(replace(learner, tracks=tracks))
        return cls(start, settled, open_rows)

    def before(self, period: int) -> Window:
        return replace(self, rows={columns: each.take(each.period < period) for columns, each in self.rows.items()})

    def replay(self, batch: Rows, start: int) -> tuple[Window, list[tuple[Filter, np.ndarray]]]:
        """The window from a new start on; and each filter after all rows, with what it served to the batch."""
        start = max(start, self.start)
        rows = {columns: each.followed_by(batch[columns]) for columns, each in self.rows.items()}
        replays, settled = [], []
        for learner in self.settled:
            entries = rows[learner.columns]
            learnt, served = learner.replay(entries)
            replays.append((learnt, served[:, len(self.rows[learner.columns].period) :]))
            leaving = entries.take(entries.known_from <= start)
            settled.append(learner.replay(leaving, keeps_candidates=start < learner.tuned_until)[0])
        open_rows = {columns: each.take(each.known_from > start).summed(columns) for columns, each in rows.items()}
        return Window(start, settled, open_rows), replays

    def without_levels(self, column: int, is_kept: np.ndarray) -> Window:
        settled = [learner.without_levels(column, is_kept) for learner in self.settled]
        return Window(self.start, settled, {c: each.without_levels(column, is_kept) for c, each in self.rows.items()})

    def describe(self) -> dict[str, Any]:
        settled = [learner.describe() for learner in self.settled]
        return {"start": self.start, "settled": settled, "open": [each.describe() for each in self.rows.values()]}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Window:
        rows = {tuple(each["columns"]): Entries.restore(each) for each in stored["open"]}
        return cls(int(stored["start"]), [Filter.restore(each) for each in stored["settled"]], rows)
