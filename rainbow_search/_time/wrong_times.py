"""Finds a mistyped time or a placeholder. After one in the future, all later rows would be too late to teach much.

Each check takes times and the number of rows at each. It returns the latest time that is beyond doubt, from which
the lookback is counted.
"""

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


def check_fit_times(calendar: Calendar, times: np.ndarray, counts: np.ndarray) -> float:
    times, gaps, is_head, is_tail = _gaps(times, counts)
    inner = gaps[~is_head & ~is_tail]
    if not (span := inner.sum()):
        return float(times[-1])
    step = calendar.step if calendar.is_refreshed else span / 10
    stands_apart = gaps > max(_ordinary_pause(calendar, step, span), 3 * inner.max())
    is_wrong = is_tail & stands_apart
    far = max(_MOST_OF_A_YEAR, span) if calendar.of_dates else _LONGEST_PAUSE * max(span, _USUAL_PAUSE * step)
    placeholders = times[:-1][is_head & stands_apart & (gaps > span)]
    _complain(calendar, times[1:][is_wrong & (gaps > far)], [*times[1:][is_wrong], *placeholders])
    return float(times[:-1][is_tail & (gaps > step)].min(initial=times[-1]))


def check_batch_times(calendar: Calendar, times: np.ndarray, counts: np.ndarray, latest: float) -> float:
    """``latest`` is the time of the latest row that was learnt before."""
    earliest, last = times.min(), times.max()
    times, gaps, _, is_tail = _gaps(np.append(times.clip(min=latest), latest), np.append(counts, 0))
    ordinary = _ordinary_pause(calendar, calendar.step, calendar.span)
    usual = max(calendar.span, _USUAL_PAUSE * calendar.step, ordinary)
    longest = _LONGEST_PAUSE * usual
    stands_apart = is_tail & (gaps > max(ordinary, 3 * gaps[~is_tail].max(initial=0)))
    is_harmful = (gaps > longest) | (stands_apart & (gaps > _MOST_OF_A_YEAR) & calendar.of_dates)
    if calendar.of_dates:
        usual = max(min(usual, _MOST_OF_A_YEAR), ordinary)
    is_wrong = stands_apart | (gaps > usual)
    placeholders = [earliest] if latest - earliest > max(usual, calendar.span + ordinary) else []
    _complain(calendar, times[1:][is_harmful], [*times[1:][is_wrong], *placeholders])
    return float(times[:-1][is_wrong | (is_tail & (gaps > calendar.step))].min(initial=last))


def _gaps(times: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times, the gaps between them, and whether each has only a few rows before it, or after it."""
    times, place = np.unique(times, return_inverse=True)
    before, few = np.cumsum(np.bincount(place, counts))[:-1], max(1, _FEW * counts.sum())
    return times, np.diff(times), before <= few, (counts.sum() - before <= few) & (before > few)


def _ordinary_pause(calendar: Calendar, step: float, span: float) -> float:
    if calendar.of_dates:
        return max(_HOLIDAYS, 4 * step)
    return max(min(span / 2, _USUAL_PAUSE * step), 10 * step)


def _complain(calendar: Calendar, harmful: np.ndarray, suspect: list[float]) -> None:
    fix = "Check its unit, and look for a mistyped one or a placeholder."
    if len(harmful):
        cause = f" holds {calendar.shown(harmful[0])}, which lies far past that of all rows before it. "
        raise ValueError(Message(Argument("time"), cause, fix, " Mend or drop such rows, or fit again on them."))
    if suspect:
        cause = f" holds {calendar.shown(suspect[0])}, which lies further from the latest rows than is usual here. "
        warn(Message(Argument("time"), cause, fix))
