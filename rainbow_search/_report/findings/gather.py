"""What the report says of the data. All of it is measured on rows that did not suggest it."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._plan.feature import Feature, first_features
from rainbow_search._proposals.proposal import Draft
from rainbow_search._proposals.screens import uninformative_columns
from rainbow_search._report.evidence import Chart, Driver
from rainbow_search._report.findings.effects import held_out_chart, stability
from rainbow_search._report.findings.held_out import HeldOut
from rainbow_search._report.findings.trees import SmallModel
from rainbow_search._report.findings.words import word_notes
from rainbow_search._scoring.scorer import Scorer, fixed
from rainbow_search._threads import in_threads
from rainbow_search._tuning import SURE_SIGNAL


class ColumnFindings(NamedTuple):
    chart: Chart
    stability: float | None
    notes: list[str]


class Findings(NamedTuple):
    drivers: list[Driver]
    uninformative: list[Hashable]
    columns: list[ColumnFindings]


def find(scorer: Scorer, draft: Draft, has_signal: bool) -> Findings:
    held_out = HeldOut(scorer, draft)
    trees = SmallModel(held_out) if has_signal and not scorer.rules.budget.is_overdue else None
    uninformative = [scorer.sample.name(column) for column in _uninformative(scorer, draft, trees)]
    drivers = trees.drivers(uninformative) if trees else []
    confirmed = {driver.name for driver in drivers if driver.share}
    other = CrossFitter(held_out.test.dataset, cross_fit=False)
    other.whole = held_out.test  # so that they share their sums

    def of_column(feature: Feature) -> ColumnFindings:
        name = held_out.test.name(feature.column)
        chart = held_out_chart(held_out, feature, trees if name in confirmed else None)
        notes = [] if name in uninformative else word_notes(held_out, feature.column)
        return ColumnFindings(chart, stability(held_out, other, feature), notes)

    firsts = first_features(held_out.plan)
    columns = in_threads(scorer.rules.n_jobs)(partial(of_column, firsts[column]) for column in sorted(firsts))
    return Findings(drivers, uninformative, list(columns))


def _uninformative(scorer: Scorer, draft: Draft, trees: SmallModel | None) -> list[int]:
    """The screens pick them. A model may see what the screens can't, such as three columns that only act together."""
    columns = uninformative_columns(scorer.sample)
    if trees is None:
        return columns
    columns = [column for column in columns if trees.z_score[scorer.sample.name(column)] < SURE_SIGNAL]
    if scorer.rules.budget.cut_short or scorer.rules.judge.points_at_columns:
        return columns
    is_worth_a_fit = len(columns) >= min(2, scorer.sample.n_columns)
    return [] if is_worth_a_fit and _judge_needs(scorer, draft, columns) else columns


def _judge_needs(scorer: Scorer, draft: Draft, columns: list[int]) -> bool:
    """Whether the better of the winner and one-hot surely does worse without these columns, on the last fold."""
    last = scorer.all_folds[-1]
    full = max(draft, scorer.one_hot, key=lambda each: scorer.score(each, [last]))
    reduced = fixed(tuple(each for each in scorer.plan(full, last) if set(each.columns).isdisjoint(columns)))
    scorer.run([reduced], [last], required=True)
    return scorer.difference(full, reduced, [last]).in_errors > SURE_SIGNAL
