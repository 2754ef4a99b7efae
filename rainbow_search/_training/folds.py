"""Which rows each row may learn from. Scoring, cross-fitting, screens and trials all ask one ``Folds``."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import _safe_indexing

from rainbow_search._messages import Argument, Message
from rainbow_search._time.calendar import Calendar
from rainbow_search._time.times import Times
from rainbow_search._tuning import CROSS_FIT_FOLDS

Split = tuple[np.ndarray, np.ndarray]  # the rows to learn from, and those held out

_RUN_ROWS = 50  # enough that their mean says little of any one level


@dataclass(frozen=True, eq=False)
class Folds:
    """Every row has a random *shuffle key*, which its group shares. Its part among n is that key modulo n.

    In time order, row i may learn from row j only if ``known_from[j] <= period[i]``.
    ``given`` has the splits of the user's own splitter.
    """

    shuffle_keys: np.ndarray
    groups: np.ndarray | None = None
    period: np.ndarray | None = None
    known_from: np.ndarray | None = None
    given: Sequence[Split] = ()
    is_purged: bool = False  # whether the given splits leave a gap around each block of held-out rows
    calendar: Calendar | None = None  # if the periods come from the rows' times
    gap: int = 0  # in rows, if the periods come from their order

    @classmethod
    def shuffled(cls, n_rows: int, seed: int, groups: np.ndarray | None = None) -> Folds:
        return cls(np.arange(n_rows), groups).reshuffled(seed)

    def reshuffled(self, seed: int) -> Folds:
        """With new shuffle keys. Groups get theirs from the largest down, which evens out the parts."""
        rng = np.random.default_rng([seed, 2])
        if self.groups is None:
            return replace(self, shuffle_keys=rng.permutation(len(self.shuffle_keys)))
        _, group_of_row, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        turns = np.lexsort((rng.random(len(sizes)), -sizes))
        return replace(self, shuffle_keys=np.argsort(turns)[group_of_row])

    def following(self, splits: Sequence[Split]) -> Folds:
        """With a splitter's splits. If they only look forward, the rows are in time order, and its gap holds."""
        if self.calendar:
            return replace(self, given=[self._forward(train, test) for train, test in splits])
        n_rows, folds = len(self.shuffle_keys), replace(self, given=splits)
        if all(train.max() < test.min() for train, test in splits):
            return folds.in_row_order(gap=min(test.min() - train.max() - 1 for train, test in splits))
        growing = sorted(splits, key=lambda split: len(split[0]))
        trains = [as_mask(train, n_rows) for train, _ in growing]
        if len(trains) > 1 and all(a.sum() < b.sum() and b[a].all() for a, b in pairwise(trains)):
            # Unsorted rows: all we know of a row's time is when it is held out, and when it joins the training rows.
            joins = len(trains) - np.sum(trains, axis=0)
            period = joins.copy()
            for turn, (_, test) in reversed(list(enumerate(growing))):
                period[test] = turn + 2
            return replace(folds, period=period, known_from=joins + 2)
        is_partition = (np.bincount(np.concatenate([test for _, test in splits]), minlength=n_rows) == 1).all()
        has_gaps = any(len(train) + len(test) < n_rows for train, test in splits)
        return replace(folds, is_purged=bool(is_partition and has_gaps))

    def _forward(self, train: np.ndarray, test: np.ndarray) -> Split:
        """Keep only the training rows whose targets are known before the first held-out row."""
        assert self.period is not None and self.known_from is not None
        train = train[self.known_from[train] <= self.period[test].min()]
        if not len(train):
            cause = " has a fold with no known target before its held-out rows. Pass a number of folds."
            raise ValueError(Message("By ", Argument("time"), ", ", Argument("cv"), cause))
        return train, test

    def timed(self, times: np.ndarray, calendar: Calendar) -> Folds:
        return replace(self, period=calendar.period(times), known_from=calendar.known_from(times), calendar=calendar)

    def in_row_order(self, gap: int = 0) -> Folds:
        """Each row is a period, and its target is known ``gap`` rows after the next."""
        period = np.arange(len(self.shuffle_keys))
        return replace(self, period=period, known_from=period + 1 + gap, gap=int(gap))

    def keeping_together(self, copies: np.ndarray, seed: int) -> Folds:
        """With copies as groups. In a given split, each row goes to the side that its first copy is on."""
        firsts = np.unique(copies, return_index=True)[1][copies]
        return replace(self, groups=copies, given=self._given_for(firsts) or self.given).reshuffled(seed)

    def take(self, rows: np.ndarray) -> Folds:
        """The shuffle keys are numbered anew, so that what is left of a part can itself be parted evenly."""
        arrays = {"groups": self.groups, "period": self.period, "known_from": self.known_from}
        taken: dict[str, Any] = {name: array[rows] for name, array in arrays.items() if array is not None}
        shuffle_keys = np.unique(self.shuffle_keys[rows], return_inverse=True)[1]
        return replace(self, shuffle_keys=shuffle_keys, given=self._given_for(rows), **taken)

    def _given_for(self, rows: np.ndarray) -> list[Split]:
        splits = []
        for split in self.given:
            train, test = (np.flatnonzero(as_mask(side, len(self.shuffle_keys))[rows]) for side in split)
            if len(train) and len(test):
                splits.append((train, test))
        return splits

    @property
    def in_time_order(self) -> bool:
        return self.period is not None

    @property
    def is_refreshed(self) -> bool:
        """Whether held-out rows will learn from those before them, through ``update``."""
        return self.calendar is not None and self.calendar.is_refreshed

    @property
    def timing(self) -> tuple[str, ...]:
        """The arguments that decide how fresh a row's values are, if they were given."""
        has_delay = self.calendar is not None and (self.calendar.delay or self.calendar.delay_months)
        return ("refresh",) * self.is_refreshed + ("delay",) * bool(has_delay)

    @property
    def rows_are_independent(self) -> bool:
        """If so, a row needs hiding only from its own target, which hardly moves a large level."""
        return self.groups is None and not self.in_time_order and not self.is_purged

    def parts(self, n_parts: int) -> np.ndarray:
        """Each row's part, at random."""
        return (self.shuffle_keys % n_parts).astype(np.min_scalar_type(n_parts))

    @cached_property
    def blocks(self) -> np.ndarray:
        """Each row's block in cross-fitting. A block's rows all learn from those that are ``visible_to`` it."""
        if self.period is not None:
            return self._in_blocks.period(self.period).astype(np.uint8)
        if not self.is_purged:
            return self.parts(CROSS_FIT_FOLDS)
        blocks = np.full(len(self.shuffle_keys), len(self.given))
        for block, (_, test) in enumerate(self.given):
            blocks[test] = block
        return blocks

    @cached_property
    def _in_blocks(self) -> Calendar:
        assert self.period is not None
        return Calendar.of(Times(self.period, are_dates=False))

    @cached_property
    def steps(self) -> tuple[np.ndarray, np.ndarray]:
        """``period`` and ``known_from`` for a filter. Without a calendar, the blocks serve as periods."""
        assert self.period is not None and self.known_from is not None
        period, known_from = self.period, self.known_from
        if self.calendar is None:
            period, known_from = self._in_blocks.period(period), self._in_blocks.known_from(known_from - 1)
        return period, known_from if self.groups is None else at_end_of_group(known_from, self.groups)

    def runs(self) -> np.ndarray:
        """Each row's run: rows that are near in time, in whole periods."""
        period = self.steps[0]
        earlier_rows = np.searchsorted(np.sort(period), period)
        return np.unique(earlier_rows // _RUN_ROWS, return_inverse=True)[1]

    def visible_to(self, block: int) -> np.ndarray:
        """A mask of the rows that the block may learn from."""
        if self.period is not None:
            return self._known_before(self.blocks == block)
        if not self.is_purged:
            return self.blocks != block
        train = self.given[block][0] if block < len(self.given) else np.empty(0, int)
        return as_mask(train, len(self.shuffle_keys))

    def _known_before(self, later: np.ndarray) -> np.ndarray:
        """The rows that all of the ``later`` ones may learn from. Both are masks."""
        assert self.period is not None and self.known_from is not None
        if not later.any():
            return later
        known = self.known_from <= self.period[later].min()
        return known if self.groups is None else known & ~np.isin(self.groups, self.groups[later])

    def held_out(self, n_parts: int) -> Split:
        """One split that holds out about one of ``n_parts``: in time order, the last. A side may have no rows."""
        if self.period is not None:
            test = self.period > np.quantile(self.period, 1 - 1 / n_parts, method="lower")
            return np.flatnonzero(self._known_before(test)), np.flatnonzero(test)
        if self.is_purged and self.given:
            return self.given[-1]
        test = self.parts(n_parts) == 1
        return np.flatnonzero(~test), np.flatnonzero(test)

    def scoring_splits(self, n_folds: int, strata: np.ndarray) -> Sequence[Split]:
        """The splitter's, if there is one. Otherwise whole groups, or equal shares of each of the ``strata``."""
        if self.given:
            self._check_groups_are_whole()
            return self.given
        if self.period is not None:
            return self._forward_splits(n_folds)
        if self.groups is None:
            fold = np.argsort(np.lexsort((self.shuffle_keys, strata))) % n_folds
        else:
            fold = self.parts(n_folds)
            if fold.max() < n_folds - 1:
                cause = f"There are {fold.max() + 1} groups, too few for {n_folds} folds."
                raise ValueError(Message(f"{cause} Lower ", Argument("cv"), ", or add groups."))
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]

    def _forward_splits(self, n_folds: int) -> list[Split]:
        """The later half of the rows, in stretches of whole periods."""
        assert self.period is not None
        starts = np.unique(np.quantile(self.period, 0.5 + np.arange(n_folds) / (2 * n_folds), method="lower"))
        stretch = np.searchsorted(starts, self.period, side="right") - 1
        tests = [stretch == fold for fold in range(len(starts))]
        splits = [(np.flatnonzero(self._known_before(test)), np.flatnonzero(test)) for test in tests]
        if not any(len(train) for train, _ in splits):
            cause = (
                "No target is known before the later rows, so nothing can be scored on the future. Add earlier rows, "
            )
            raise ValueError(Message(cause, "or shorten ", Argument("refresh"), " or ", Argument("delay"), "."))
        return [split for split in splits if len(split[0])]

    def _check_groups_are_whole(self) -> None:
        if self.groups is None or self.in_time_order:
            return
        if any(np.isin(self.groups[test], self.groups[train]).any() for train, test in self.given):
            raise ValueError(
                "cv puts rows of one group on both sides of a fold. Pass a number of folds, or a splitter that "
                "takes groups, such as GroupKFold."
            )


def at_end_of_group(known_from: np.ndarray, groups: Any) -> np.ndarray:
    """A group's targets come in together, so none of its rows sees another."""
    of_group = np.full(int(groups.max()) + 1, known_from.min())
    np.maximum.at(of_group, groups, known_from)
    return of_group[groups]


def as_mask(rows: np.ndarray, n_rows: int) -> np.ndarray:
    mask = np.zeros(n_rows, dtype=bool)
    mask[rows] = True
    return mask


def splits_of(cv: Any, X: Any, y: np.ndarray, groups: Any, n_rows: int, kept: np.ndarray | None) -> list[Split]:
    """A splitter's splits, among the ``kept`` rows of a table of ``n_rows``. A number of folds has none."""
    if cv is None or isinstance(cv, numbers.Integral):
        return []
    if isinstance(X, Mapping):  # a splitter would take its columns for rows
        X = np.empty((n_rows, 0))
    if isinstance(cv, PredefinedSplit) or not hasattr(cv, "split"):  # these count all rows of the table
        splits = _checked(cv.split() if hasattr(cv, "split") else cv, n_rows)
        if kept is not None:
            splits = [(np.flatnonzero(np.isin(kept, a)), np.flatnonzero(np.isin(kept, b))) for a, b in splits]
    else:
        splits = _checked(cv.split(X if kept is None else _safe_indexing(X, kept), y, groups), len(y))
    if not splits or any(len(train) == 0 or len(test) == 0 for train, test in splits):
        raise ValueError(
            "cv gave no folds, or a fold without rows. Pass a splitter, or a list and not a spent generator."
        )
    return splits


def _checked(splits: Iterable[Any], n_rows: int) -> list[Split]:
    rows, checked = np.arange(n_rows), []
    for train, test in splits:
        try:
            train, test = rows[np.asarray(train)], rows[np.asarray(test)]
        except IndexError as error:
            raise ValueError(f"cv's folds must be positions among the {n_rows:,} rows ({error}).") from error
        if as_mask(train, n_rows)[test].any():
            raise ValueError("cv gave a fold that tests on rows it trains on. Pass disjoint rows.")
        checked.append((train, test))
    return checked
