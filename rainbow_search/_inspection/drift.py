"""How a batch differs from the training rows, column by column. docs/deployment.md gives the rules."""

from __future__ import annotations

import math
import operator
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.stats import hypergeom

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells, Lookup
from rainbow_search._engines.joins import Joins
from rainbow_search._engines.table import LazyTable
from rainbow_search._input.levels import Levels
from rainbow_search._input.lists import ItemCounts, Items
from rainbow_search._messages import warn

_FEWEST_WARNED_ROWS = 100  # a smaller batch is often one customer's, and so no fair sample
_LEAST_MOVED = 0.1  # of the rows, beyond what chance moves
_LEAST_SURGE = 0.05  # of the rows, beyond twice the share at fit
_CHANCE = 1e-5  # of a false alarm, for one rule in one column of one batch
_ASSUMED_TRAINING_ROWS = 10**6  # for a file that doesn't say


class DriftWarning(UserWarning):
    """A column of a batch went blank, stuck on one value, or otherwise differs from the training rows.

    ``transform`` raises it for a batch of 100 rows or more, wherever ``drift`` says ``drifted``.

    Examples
    --------
    >>> import warnings
    >>> warnings.simplefilter("error", DriftWarning)  # stop rather than serve such a batch
    >>> warnings.simplefilter("default", DriftWarning)
    """


class LevelCounts(NamedTuple):
    """A batch's rows in one column. If the fit had no missing value, the missing rows are also unseen."""

    by_code: np.ndarray  # the unseen rows come last
    missing: int
    n_lists: int = 0  # in a column of lists, where a row counts once for each of its items
    n_empty: int = 0

    @classmethod
    def of_items(cls, items: Items, found: ItemCounts) -> LevelCounts:
        by_code = np.bincount(items.item_codes(list(found.rows)), list(found.rows.values()), len(items) + 1)
        return cls(by_code.astype(np.int64), found.rows.get(None, 0), found.n_rows, found.n_empty)

    def plus(self, other: LevelCounts) -> LevelCounts:
        return LevelCounts(*map(operator.add, self, other))

    @property
    def n_rows(self) -> int:
        return self.n_lists or int(self.by_code.sum())

    @property
    def unseen_share(self) -> float:
        return int(self.by_code[-1]) / max(int(self.by_code.sum()), 1)


class ColumnDrift(NamedTuple):
    """A row of the table that ``drift`` returns. What the encoder doesn't know is NaN."""

    column: Hashable
    drifted: bool
    moved: float
    unseen_then: float
    unseen_now: float
    missing_then: float
    missing_now: float
    finding: str


def count_cells(encoding: Encoding, cells: Cells) -> list[LevelCounts]:
    counts = []
    for column, levels in enumerate(encoding.levels):
        found: Any = cells.values[column] if cells.values else None
        if isinstance(levels, Items):
            counts.append(LevelCounts.of_items(levels, found.counts()))
            continue
        by_code = np.bincount(cells.codes[column], minlength=len(levels) + 1)
        if None in levels.code_of:
            missing = by_code[levels.code_of[None]]
        elif found and by_code[-1]:
            missing = np.equal(np.fromiter(found.values, object), None)[found.index].sum()  # type: ignore[call-overload]
        else:
            missing = 0
        counts.append(LevelCounts(by_code, int(missing)))
    return counts


def count_lazily(encoding: Encoding, table: LazyTable) -> list[LevelCounts]:
    columns = [column for column in range(len(encoding.levels)) if column not in encoding.list_columns]
    counts = iter(_count_in_one_pass(encoding, columns, table) if columns else [])
    return [
        LevelCounts.of_items(levels, table.count_items(levels.column)) if isinstance(levels, Items) else next(counts)
        for levels in encoding.levels
    ]


def _count_in_one_pass(encoding: Encoding, columns: list[int], table: LazyTable) -> list[LevelCounts]:
    """The engine groups by code, so unseen values are never collected."""
    counted = [encoding.levels[column] for column in columns]
    joins = Joins(table, encoding.levels)
    keys = {}
    for column, levels in zip(columns, counted, strict=True):
        keys[f"code{column}"] = joins.value(Lookup.by_code(column, np.arange(len(levels) + 1)))
        keys[f"missing{column}"] = table.key(levels.column).is_null()
    frame = joins.applied(table.frame).select(**keys)
    groupings = [[f"code{column}", f"missing{column}"] for column in columns]
    tallies = table.tally(frame, groupings, [], rows=nw.len())
    counts = []
    for levels, tally, (code, is_missing) in zip(counted, tallies, groupings, strict=True):
        by_code = np.bincount(tally[code].to_numpy().astype(np.intp), tally["rows"].to_numpy(), len(levels) + 1)
        counts.append(LevelCounts(by_code.astype(np.int64), int(tally.filter(nw.col(is_missing))["rows"].sum() or 0)))
    return counts


def drift_table(encoding: Encoding, counts: Sequence[LevelCounts]) -> dict[str, list[Any]]:
    """A list for each field of ``ColumnDrift``."""
    if encoding.level_rows is None:
        checked = "only unseen levels are" if encoding.expected_unseen else "nothing is"
        warn(
            f"This encoder was saved by an earlier release and lacks its levels' shares at fit, so {checked} "
            "checked for drift. Fit it again to check for blank, stuck and shifted columns."
        )
    rows = [_compared(encoding, column, batch) for column, batch in enumerate(counts)]
    return {name: [getattr(row, name) for row in rows] for name in ColumnDrift._fields}


def warn_of_drift(encoding: Encoding, cells: Cells) -> None:
    if encoding.levels and len(cells.codes[0]) >= _FEWEST_WARNED_ROWS:
        for message in messages_of(encoding, count_cells(encoding, cells)).values():
            warn(message, DriftWarning)


def messages_of(encoding: Encoding, counts: Sequence[LevelCounts]) -> dict[Hashable, str]:
    """The text of a ``DriftWarning`` for each column that has drifted."""
    enough = [(column, batch) for column, batch in enumerate(counts) if batch.n_rows >= _FEWEST_WARNED_ROWS]
    rows = [_compared(encoding, column, batch) for column, batch in enough]
    fix = "Check where its values come from, or fit again."
    return {row.column: f"Column {row.column!r} {row.finding}. {fix}" for row in rows if row.drifted}


def _compared(encoding: Encoding, column: int, batch: LevelCounts) -> ColumnDrift:
    levels = encoding.levels[column]
    fitted = encoding.level_rows[column] if encoding.level_rows else None
    n_then = _ASSUMED_TRAINING_ROWS if fitted is None else int(fitted.sum())
    if isinstance(levels, Items):
        n_then = levels.n_rows
    unseen_then = encoding.expected_unseen[column] if encoding.expected_unseen else _share_of_singletons(fitted)
    missing_then = _missing_share(levels, fitted, n_then)
    n_now = batch.n_rows
    if n_now == 0:
        return ColumnDrift(levels.column, False, math.nan, unseen_then, math.nan, missing_then, math.nan, "")

    # Each event has its rows now, its share then, and its chance of a false alarm. The first to surge is the finding.
    events = {
        "is missing": (batch.missing, missing_then, _CHANCE),
        "has an unseen level": (round(batch.unseen_share * n_now), unseen_then, _CHANCE),
    }
    if isinstance(levels, Items):
        events["is an empty list"] = batch.n_empty, levels.n_empty / n_then, _CHANCE
    verb = "holds" if isinstance(levels, Items) else "is"
    moved, finding = math.nan, ""
    if fitted is not None and fitted.any() and batch.by_code.any():
        recent = _recent_rows(encoding, column, fitted)
        large = np.flatnonzero(batch.by_code[:-1] > _LEAST_SURGE * n_now)
        for code in sorted(large, key=lambda code: -batch.by_code[code]):
            share_then = max(fitted[code] / n_then, 0 if recent is fitted else recent[code] / recent.sum())
            chance = _CHANCE * max(share_then, 1 / n_then)  # any level could have surged, so they share it
            events[f"{verb} {levels.values[code]!r:.80}"] = batch.by_code[code], share_then, chance
        moved, is_shifted = _moved(fitted, unseen_then, batch)
        if is_shifted and _moved(recent, unseen_then, batch)[1]:
            finding = f"has another mix of levels than at fit: {moved:.0%} of {n_now:,} rows have moved"
    for event, (rows, share_then, chance) in events.items():
        if _has_surged(rows, n_now, share_then, n_then, chance):
            finding = f"{event} in {rows / n_now:.0%} of {n_now:,} rows, where the fit expected {share_then:.0%}"
            break
    shares = unseen_then, batch.unseen_share, missing_then, batch.missing / n_now
    return ColumnDrift(levels.column, bool(finding), moved, *shares, finding)


def _recent_rows(encoding: Encoding, column: int, fitted: np.ndarray) -> np.ndarray:
    """In a log, levels come and go, and updates follow them. So a batch is also set against the latest periods."""
    if not (encoding.learning and encoding.learning.calendar.is_refreshed):
        return fitted
    recent = encoding.learning.recent_rows(column, len(fitted))
    return recent if recent.sum() >= 1 else fitted


def _share_of_singletons(fitted: np.ndarray | None) -> float:
    """The rows that are alone in their level. As large a share of new rows will be unseen (Good and Turing)."""
    if fitted is None or not fitted.any():  # ``forget`` can take every level that had rows
        return math.nan
    return float(np.count_nonzero(fitted == 1) / fitted.sum())


def _missing_share(levels: Levels, fitted: np.ndarray | None, n_rows: int) -> float:
    if None not in levels.code_of:
        return 0.0
    return math.nan if fitted is None or n_rows == 0 else float(fitted[levels.code_of[None]] / n_rows)


def _has_surged(rows: int, n_now: int, share_then: float, n_then: int, chance: float) -> bool:
    """Whether a share has risen by enough to matter, and by more than chance in Fisher's exact test."""
    matters_from = min(2 * share_then + _LEAST_SURGE, (1 + share_then) / 2)
    if math.isnan(share_then) or rows / n_now <= matters_from:
        return False
    all_such_rows = rows + round(share_then * n_then)
    return hypergeom.sf(rows - 1, n_then + n_now, all_such_rows, n_now) < chance


def _moved(fitted: np.ndarray, unseen_then: float, batch: LevelCounts) -> tuple[float, bool]:
    """The share of rows that would have to change level to give the fit's mix, and whether that raises an alarm.

    Chance alone moves nearly every row of a rare level, so those are pooled with their neighbours by code. Only gains
    are added up, since rare levels always lose rows to unseen ones.
    """
    n_then, n_now = int(fitted.sum()), int(batch.by_code.sum())
    noise = math.sqrt(1 / n_then + 1 / n_now)
    marks = np.linspace(0, n_then, math.ceil(2 / noise), endpoint=False, dtype=np.int64)
    common = np.flatnonzero(np.maximum(fitted / n_then, batch.by_code[:-1] / n_now) > noise / 2)  # never pooled
    starts = np.union1d(np.searchsorted(np.cumsum(fitted), marks, side="right"), [0, *common, *(common + 1)])
    starts = starts[starts < len(fitted)]
    then = np.append(np.add.reduceat(fitted, starts) / n_then, unseen_then)
    now = np.append(np.add.reduceat(batch.by_code[:-1], starts) / n_now, batch.unseen_share)
    moved = np.maximum(now - then, 0).sum()
    usual = noise * np.sqrt(then * (1 - then) / (2 * np.pi)).sum()
    return float(moved), moved > usual + max(2 * noise, _LEAST_MOVED)  # its standard deviation is at most noise / 2
