"""How much better the winner will be on new rows, allowing for its having been picked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from rainbow_search._plan.moving import foresight, moves
from rainbow_search._plan.order import is_one_hot
from rainbow_search._plan.proposal import Draft
from rainbow_search._scoring.scorer import Difference, Scorer
from rainbow_search._search.selector import Selection, disagreement
from rainbow_search._training.sample import Sample
from rainbow_search.strategies._effects import columns_by_importance

_LEADING_COLUMNS = 3
_CLEAR_FORESIGHT = 4.0  # in standard errors; it allows for the columns' having been picked


@dataclass(frozen=True)
class Gain:
    """An estimate with its 95% interval, positive if the winner is better.

    For a loss it is a share of the other plan's loss, and otherwise a difference in the metric.
    """

    estimate: float
    low: float
    high: float
    is_relative: bool


def evidence_folds(scorer: Scorer, selection: Selection) -> tuple[int, ...]:
    """The folds that can vouch for the winner."""
    scored = scorer.scored_folds(selection.best, scorer.one_hot)
    return scored[-1:] if any(proposal.is_tuned for proposal in selection.best) else scored


def gain_over(scorer: Scorer, selection: Selection, other: Draft) -> Gain:
    folds = evidence_folds(scorer, selection)
    theirs = scorer.replicates(other, folds)
    is_relative = scorer.rules.metrics[0].is_loss and bool(theirs[0] < 0)
    plans = scorer.plan(selection.best), scorer.plan(other)
    if plans[0] == plans[1] or all(map(is_one_hot, plans)):
        return Gain(0.0, 0.0, 0.0, is_relative)
    gaps = scorer.replicates(selection.best, folds) - theirs - _optimism(scorer, selection, folds)
    scale = -theirs[0] if is_relative else 1.0
    if is_relative:
        gaps = np.where(theirs < 0, gaps / np.where(theirs < 0, -theirs, 1), gaps[0] / scale)
    units = len(np.unique(np.concatenate([scorer.folds[fold].blocks for fold in folds])))
    quantile, of_rows = stats.t.ppf(0.975, max(units - 1, 1)), gaps[1:].std()
    reach = quantile * np.hypot(of_rows, disagreement(scorer, selection.best, other, folds) / scale)
    low, high = gaps[0] - reach, gaps[0] + reach
    if scorer.dataset.folds.in_time_order:
        luck = _luck(scorer, selection.best, other, folds) / scale
        luck_by_fold = [_luck(scorer, selection.best, other, [fold]) for fold in folds]
        leads = [scorer.difference(selection.best, other, [fold]) for fold in folds]
        setbacks = _setbacks(leads, luck_by_fold) / scale
        steady = _steady_luck(scorer.sample, luck_by_fold) / scale
        low = gaps[0] - max(luck - steady, 0) - quantile * np.hypot(of_rows, setbacks)
        high -= min(luck, 0)
    return Gain(float(gaps[0]), float(low), float(min(high, 1.0) if is_relative else high), is_relative)


def _luck(scorer: Scorer, draft: Draft, other: Draft, folds: Sequence[int]) -> float:
    """Where a target wanders, one plan's predictions happen to lie nearer to where it went, in all of a fold's rows."""
    return float(np.nan_to_num(scorer.flat_score(draft, folds) - scorer.flat_score(other, folds)))


def _steady_luck(sample: Sample, luck_by_fold: Sequence[float]) -> float:
    """What comes in most folds is a followed trend. It counts, unless the columns themselves tell nothing."""
    usual = float(np.median(luck_by_fold))
    leading = columns_by_importance(sample)[:_LEADING_COLUMNS]
    return usual if usual > 0 and any(foresight(sample, c) > _CLEAR_FORESIGHT for c in leading) else 0.0


def _setbacks(leads: Sequence[Difference], luck_by_fold: Sequence[float]) -> float:
    """The folds' disagreement in time order, beyond luck. A gain that grows with the history is no cause for doubt.

    Between folds that differ only by chance, the squared falls have the folds' variance as their mean.
    """
    if len(leads) < 2:
        return 0.0
    means, errors = np.transpose(leads)
    earned = means - luck_by_fold
    beyond_rows = max((np.diff(earned).clip(max=0) ** 2).mean() - (errors**2).mean(), 0.0)
    return float(np.sqrt(beyond_rows / len(leads)))


def gain_without_updates(scorer: Scorer, selection: Selection) -> Gain | None:
    """Over one-hot. None unless the scores counted on updates, or if there is no time left."""
    if not (scorer.dataset.folds.is_refreshed and any(map(moves, scorer.plan(selection.best)))):
        return None
    stale = scorer.without_updates()
    if not stale.run([selection.best], evidence_folds(scorer, selection)):
        return None
    return gain_over(stale, Selection(selection.best, (selection.best,)), stale.one_hot)


def _optimism(scorer: Scorer, selection: Selection, folds: tuple[int, ...]) -> float:
    """By how much the winner's score flatters it.

    Adding a bootstrap draw's noise to the scores, and subtracting it, gives two independent
    versions of them. Picking the best on one and reading it on the other is free of selection.
    """
    finalists = [draft for draft in selection.tried if set(folds) <= set(scorer.scored_folds(draft))]
    replicates = np.array([scorer.replicates(draft, folds) for draft in finalists if draft != scorer.one_hot])
    scores, noise = replicates[:, :1], replicates[:, 1:] - replicates[:, :1]
    picked = (scores + noise).argmax(axis=0)
    honest = (scores - noise + noise.mean(axis=1, keepdims=True))[picked, np.arange(len(picked))].mean()
    return max(float(scorer.replicates(selection.best, folds)[0] - honest), 0.0)
