"""What each update has brought to each period, as a checksum. So rows that are sent again are not learnt again."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rainbow_search._messages import Argument, Message, warn
from rainbow_search._time.calendar import Calendar

# Over a year of nights. The file always has room for them all, so its size doesn't depend on the history.
_SLOTS = 400
_TOLERANCE = 1e-11  # of a period's checksum; an engine adds the rows in another order
_RESENT_SHARE = 0.8  # of a period's rows; late ones are far fewer
RECORD = np.dtype([("latest", "<f8"), ("rows", "<f8"), ("checksum", "<f8")])


@dataclass(frozen=True, eq=False)
class Ledger:
    """Its records are sorted by period, and within one as they came."""

    records: np.ndarray = field(default_factory=lambda: np.empty(0, RECORD))
    complete_from: float = -np.inf  # earlier periods may have rows that it has no record of

    @property
    def latest(self) -> float:
        return float(self.records["latest"].max(initial=-np.inf))

    def including(self, calendar: Calendar, new: np.ndarray) -> Ledger:
        records = np.concatenate([self.records, new])
        periods = calendar.period(records["latest"])
        order = np.argsort(periods, kind="stable")
        complete_from = (periods[order[:-_SLOTS]] + 1.0).max(initial=self.complete_from)
        return Ledger(records[order[-_SLOTS:]], float(complete_from))

    def before(self, calendar: Calendar, period: int) -> Ledger:
        is_kept = calendar.period(self.records["latest"]) < period
        return Ledger(self.records[is_kept], min(self.complete_from, period))

    def periods_to_skip(self, calendar: Calendar, batch: np.ndarray, has_later_rows: bool) -> np.ndarray:
        """``batch`` has a record for each period of the rows that are no later than all those learnt.

        If some period's rows are recognised, the batch was sent before, and no period is learnt a second time.
        Otherwise its rows are late ones.
        """
        periods, recorded = calendar.period(batch["latest"]), calendar.period(self.records["latest"])
        learnt = [self.records[recorded == period] for period in periods]
        is_repeat = np.array(list(map(_is_among, batch, learnt)), dtype=bool)
        learnt_rows = np.array([records["rows"].sum() for records in learnt])
        is_changed = (learnt_rows > 0) & ~is_repeat & (periods >= self.complete_from)
        fix = "To correct or complete a period, fit with ", Argument("lookback"), " and pass ", Argument("replace_from")
        if not is_repeat.any():
            # A window of days brings its periods whole, though the first may be cut. Late rows are far fewer.
            is_whole = (batch["rows"] >= _RESENT_SHARE * learnt_rows)[is_changed]
            ends_alike = np.isin(batch["latest"], self.records["latest"]) & (batch["rows"] == learnt_rows)
            if has_later_rows and is_whole[1:].all() and (is_whole.sum() > 1 or (ends_alike & (learnt_rows > 1)).any()):
                cause = "The batch seems to repeat earlier periods with changes. If so, those rows now count twice. "
                warn(Message(cause, *fix, "."))
            return periods[:0]
        if is_changed.any():
            cause = (
                f"The batch repeats rows that were learnt already, but differs in {is_changed.sum():,} period(s), "
                f"first in that of {calendar.shown(batch['latest'][is_changed][0])}. Those were left as they were. "
            )
            warn(Message(cause, *fix, ". Late rows may also come in a batch of their own."))
        return periods[(learnt_rows > 0) | (periods < self.complete_from)]

    def describe(self) -> dict[str, Any]:
        slots = self.records.tobytes().ljust(_SLOTS * RECORD.itemsize, b"\0")
        complete_from = None if self.complete_from == -np.inf else self.complete_from
        return {"complete_from": complete_from, "records": base64.b64encode(slots).decode()}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Ledger:
        slots = np.frombuffer(base64.b64decode(stored["records"]), RECORD)
        complete_from = -np.inf if stored["complete_from"] is None else float(stored["complete_from"])
        return cls(slots[slots["rows"] > 0], complete_from)


def _is_among(record: Any, learnt: np.ndarray) -> bool:
    """Whether a period's rows are those of one update, or of several in a row."""
    rows, checksums = (np.append(0, np.cumsum(learnt[name])) for name in ("rows", "checksum"))
    has_rows = np.subtract.outer(rows, rows) == record["rows"]
    has_checksum = np.abs(np.subtract.outer(checksums, checksums) - record["checksum"]) <= _TOLERANCE * checksums[-1]
    return bool(record["latest"] in learnt["latest"] and (has_rows & has_checksum).any())
