"""How much better the winner will be on new rows, allowing for its having been picked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from rainbow_search._plan.moving import forecast_z_score, moves
from rainbow_search._plan.order import is_one_hot
from rainbow_search._proposals.proposal import Draft
from rainbow_search._scoring.scorer import Difference, Scorer
from rainbow_search._search.selector import Selection, disagreement
from rainbow_search._training.sample import Sample
from rainbow_search.strategies._effects import columns_by_importance

_LEADING_COLUMNS = 3
_CLEAR_FORECAST = 4.0  # in standard errors; it allows for the columns' having been picked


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
        offset_gain = _offset_gain(scorer, selection.best, other, folds) / scale
        offset_gains = [_offset_gain(scorer, selection.best, other, [fold]) for fold in folds]
        leads = [scorer.difference(selection.best, other, [fold]) for fold in folds]
        of_folds = _error_between_folds(leads, offset_gains) / scale
        steady = _steady_offset_gain(scorer.sample, offset_gains) / scale
        low = gaps[0] - max(offset_gain - steady, 0) - quantile * np.hypot(of_rows, of_folds)
        high -= min(offset_gain, 0)
    return Gain(float(gaps[0]), float(low), float(min(high, 1.0) if is_relative else high), is_relative)


def _offset_gain(scorer: Scorer, draft: Draft, other: Draft, folds: Sequence[int]) -> float:
    """The gain that comes from the mean prediction alone, and not from telling rows apart.

    Where a target wanders, one plan's predictions may just happen to lie nearer to where it went.
    """
    return float(np.nan_to_num(scorer.flat_score(draft, folds) - scorer.flat_score(other, folds)))


def _steady_offset_gain(sample: Sample, offset_gains: Sequence[float]) -> float:
    """An offset gain in most folds comes from following a trend. It counts, unless the columns show nothing."""
    usual = float(np.median(offset_gains))
    leading = columns_by_importance(sample)[:_LEADING_COLUMNS]
    return usual if usual > 0 and any(forecast_z_score(sample, c) > _CLEAR_FORECAST for c in leading) else 0.0


def _error_between_folds(leads: Sequence[Difference], offset_gains: Sequence[float]) -> float:
    """The folds' disagreement in time order, beyond their offset gains.

    A gain that grows with the history is no cause for doubt, so only its falls count. Between folds that differ
    only by chance, the squared falls have the folds' variance as their mean.
    """
    if len(leads) < 2:
        return 0.0
    means, errors = np.transpose(leads)
    earned = means - offset_gains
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
