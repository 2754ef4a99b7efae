"""The plans for rows in time order: each column's moving effect, and the columns that may be added to those."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from rainbow_search._plan.feature import Features, arranged
from rainbow_search._plan.moving import Moving, MovingSum, Seen
from rainbow_search._plan.order import CommonLevels
from rainbow_search._proposals.extras import Extras, adding, crowded_columns, likeness_of_names, novel, ranked_columns
from rainbow_search._proposals.proposal import FAVOURITE, LONG_SHOT, STRONG_FAVOURITE, Proposal
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import MOST_SUMMED_COLUMNS, MOST_SUMS

_LEAST_TREND = 0.005  # of the target's variance, between quarters of the rows; with less, the overall level is noise
_PAIRED_COLUMNS = 4
_INDICATORS = 64
_MOST_JOINT_ROWS = 20_000_000  # net effects read all columns at once, which an engine's sums hardly make smaller


def first_plans(slot: str) -> list[Proposal]:
    """The one to beat, and its rival."""

    def change(net: bool, sample: Sample, plan: Features) -> Features:
        net, with_overall = net and _can_be_joint(sample), _has_trend(sample)
        return tuple(Moving((column,), net, with_overall) for column in range(sample.n_columns))

    return [
        Proposal("moving effects", partial(change, False), slot, strategy="target_mean"),
        Proposal("moving effects net of other columns", partial(change, True), slot, LONG_SHOT, "residual"),
    ]


class ExtrasInTime(Extras):
    def proposals(self) -> list[Proposal]:
        proposals = []
        if self.wide:
            proposals.append(Proposal("plus a sum of effects", self._with_sums, "sum", STRONG_FAVOURITE))
            proposals.append(adding("how often and how lately levels were seen", self._sightings, LONG_SHOT))
            proposals.append(adding("the likeness of names", lambda sample, _: likeness_of_names(sample)))
            proposals.append(adding("indicators of the commonest levels", _indicators, FAVOURITE))
        if self.max_orders != 1 and (self.wide or self.max_orders):
            proposals.append(adding("further effects", self._further_effects))
        if self.max_pairs:
            proposals.append(adding("leading pairs", lambda sample, _: tuple(map(Moving, self._leading_pairs(sample)))))
        return proposals

    def screened(self, sample: Sample, plan: Features) -> Features:
        return self._with_sums(sample, plan)

    def _with_sums(self, sample: Sample, plan: Features) -> Features:
        """The other effects get the overall level too. Or trees would read the time from their gap to the sum."""
        columns = tuple(sorted(ranked_columns(sample)[:MOST_SUMMED_COLUMNS]))
        if len(columns) < 2 or not _can_be_joint(sample):
            return plan
        joint = tuple(tuple(map(columns.index, pair)) for pair in self._leading_pairs(sample))
        sums = (MovingSum(columns, joint, dimension) for dimension in range(min(sample.n_scores, MOST_SUMS)))
        return arranged((*(replace(f, with_overall=True) if isinstance(f, Moving) else f for f in plan), *sums))

    def _leading_pairs(self, sample: Sample) -> list[tuple[int, ...]]:
        return novel(sample, list(combinations(ranked_columns(sample)[:_PAIRED_COLUMNS], 2)))[: self.max_pairs]

    def _sightings(self, sample: Sample, plan: Features) -> Features:
        """Without updates they would stay as they were on the last day, which the model has never met."""
        columns = crowded_columns(sample)[:_PAIRED_COLUMNS] if sample.dataset.folds.is_refreshed else []
        return tuple(Seen((column,), quantity) for column in columns for quantity in ("count", "recency"))

    def _further_effects(self, sample: Sample, plan: Features) -> Features:
        """With several classes or targets, the second axis. Otherwise the net effect beside the plain one."""
        firsts = [f for f in plan if isinstance(f, Moving) and f.column in ranked_columns(sample)]
        if sample.n_scores > 1:
            return tuple(replace(first, axis=1) for first in firsts)
        return tuple(replace(f, net=not f.net) for f in firsts if sample.n_columns > 1 and _can_be_joint(sample))


def _indicators(sample: Sample, plan: Features) -> Features:
    """A moving effect doesn't tell a tree which level a row has. These do, for the table's commonest levels."""
    counts = {column: sample.counts(column) for column in sorted(ranked_columns(sample))}
    if not counts:
        return ()
    owners = np.repeat(list(counts), [len(each) for each in counts.values()])
    commonest = np.argsort(-np.concatenate(list(counts.values())), kind="stable")[:_INDICATORS]
    columns, sizes = np.unique(owners[commonest], return_counts=True)
    return tuple(CommonLevels((column,), size) for column, size in zip(columns.tolist(), sizes.tolist(), strict=True))


def _can_be_joint(sample: Sample) -> bool:
    return sample.dataset.share == 1 or len(sample.dataset) / sample.dataset.share <= _MOST_JOINT_ROWS


def _has_trend(sample: Sample) -> bool:
    period, values = sample.dataset.folds.steps[0], sample.working_target()
    quarter = np.searchsorted(np.quantile(period, [0.25, 0.5, 0.75], method="lower"), period)
    sums = np.array([np.bincount(quarter, row) for row in values - values.mean(axis=1, keepdims=True)])
    between = (sums**2 / np.bincount(quarter).clip(min=1)).sum() / len(period)
    by_chance = 10 / len(period)  # which three degrees of freedom seldom pass
    return bool(between > (_LEAST_TREND + by_chance) * values.var(axis=1).sum())
