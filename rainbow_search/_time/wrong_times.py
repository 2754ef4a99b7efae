"""Finds a mistyped time or a placeholder. After one in the future, all later rows would be too late to teach much."""

from __future__ import annotations

import numpy as np

from rainbow_search._messages import Argument, Message, warn
from rainbow_search._time.calendar import Calendar
from rainbow_search._time.times import DAY

_FEW = 0.01  # of the rows, or else one; more than that are no slip
_HOLIDAYS = 25 * DAY  # longer than any usual break, and shorter than a mistyped month
_MOST_OF_A_YEAR = 300 * DAY
_USUAL_PAUSE = 100  # periods; or the fit's span of time, if that is longer
_LONGEST_PAUSE = 50  # times the usual one
_FIX = "Check its unit, and look for a mistyped one or a placeholder. Mend or drop those rows."


def trusted_latest(calendar: Calendar, times: np.ndarray, counts: np.ndarray, latest: float = -np.inf) -> float:
    """The latest of these times that isn't suspect. Warns of a suspect one by name, and refuses a harmful one.

    ``counts`` has the rows at each time, and ``latest`` is that of the rows that were learnt before.
    """
    is_fit = latest == -np.inf
    earliest = times.min()
    times, place = np.unique(np.append(times.clip(min=latest), [] if is_fit else latest), return_inverse=True)
    rows = np.bincount(place[: len(counts)], counts, len(times))
    gaps, before, few = np.diff(times), np.cumsum(rows)[:-1], max(1, _FEW * rows.sum())
    is_tail = (rows.sum() - before <= few) & (before > few)
    is_head = (before <= few) & is_fit
    inner_gaps = gaps[~is_tail & ~is_head]

    span = float(inner_gaps.sum()) if is_fit else calendar.span
    step = calendar.step if calendar.is_refreshed else span / 10
    usual = max(span, _USUAL_PAUSE * calendar.step if calendar.is_refreshed else 10 * span)
    ordinary = max(min(span / 2, _USUAL_PAUSE * step), 10 * step)
    longest = _LONGEST_PAUSE * usual
    if calendar.of_dates:
        ordinary = max(_HOLIDAYS, 4 * step)
        longest = max(longest, ordinary)
        usual = max(min(usual, _MOST_OF_A_YEAR), ordinary)

    stands_apart = gaps > max(ordinary, 3 * inner_gaps.max(initial=0))
    is_wrong = is_tail & stands_apart
    is_harmful = is_wrong & (gaps > (max(_MOST_OF_A_YEAR, span * is_fit) if calendar.of_dates else longest))
    if not is_fit:
        is_wrong |= gaps > usual
        is_harmful |= gaps > longest
    if is_harmful.any() and (span or not is_fit):
        cause = f" holds {calendar.shown(times[1:][is_harmful][0])}, which lies far past that of all rows before it. "
        raise ValueError(Message(Argument("time"), cause, _FIX, " If it is right, fit again."))

    early = times[:-1][is_head & stands_apart & (gaps > span)] if is_fit else [earliest]
    suspects = [*times[1:][is_wrong], *(time for time in early if is_fit or latest - time > max(usual, span))]
    if suspects and (span or not is_fit):
        cause = f" holds {calendar.shown(suspects[0])}, which lies further from the latest rows than is usual here. "
        warn(Message(Argument("time"), cause, _FIX))
    is_doubtful = is_wrong | (is_tail & (gaps > step))
    return float(times[:-1][is_doubtful].min(initial=times[-1]))
