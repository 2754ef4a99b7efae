"""The evidence that lies in the scorer: candidates, gains, and how the folds ordered the levels."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from rainbow_search._messages import Argument, Message
from rainbow_search._plan.feature import Features, first_features
from rainbow_search._plan.order import Order, SortedOneHot
from rainbow_search._report.advice import why_chosen
from rainbow_search._report.evidence import Comparison
from rainbow_search._report.wording import relative_gains
from rainbow_search._scoring.estimator_judge import EstimatorJudge
from rainbow_search._scoring.scorer import CONSTANT, Scorer
from rainbow_search._search.gain import evidence_folds, gain_over
from rainbow_search._search.race import beats
from rainbow_search._search.standing import Standing
from rainbow_search._tuning import FAIR_CAPPED_SHARE

_MOST_STABILITY_FOLDS = 5


class Summary(NamedTuple):
    plan: Features
    comparison: Comparison
    results: dict[str, list[Any]]
    fold_places: dict[int, np.ndarray]
    notices: list[str]
    next_steps: list[str]


def summarise(scorer: Scorer, standing: Standing, n_rows: int) -> Summary:
    folds = evidence_folds(scorer, standing)
    ours, theirs = ([scorer.outcomes[plan][fold] for fold in folds] for plan in (standing.best, scorer.one_hot))
    if not (
        np.isfinite(scorer.score(standing.best, scorer.scored_folds(standing.best))) or scorer.rules.budget.cut_short
    ):
        cause = f"The metric {scorer.rules.metrics[0].name!r} is undefined on these folds. Change "
        raise ValueError(Message(cause, Argument("scoring"), " or ", Argument("cv"), "."))
    over_constant = gain_over(scorer, standing, CONSTANT)
    plans, results = _results(scorer, standing)
    is_one_hot = all(isinstance(feature, SortedOneHot) for feature in standing.best)  # in another order of columns
    comparison = Comparison(
        has_signal=over_constant.low > 0 or beats(scorer, scorer.one_hot, CONSTANT, folds, margin=3),
        is_fair=scorer.folds[-1].capped_share() <= FAIR_CAPPED_SHARE,
        is_hurried=any(outcome.is_hurried for outcome in ours + theirs),
        strays=scorer.dataset.strays,
        may_have_copies=scorer.dataset.may_have_copies,
        judge=scorer.rules.judge.name,
        metrics=[metric.name for metric in scorer.rules.metrics],
        titles=[metric.title for metric in scorer.rules.metrics],
        n_folds=len(scorer.folds),
        over_one_hot=gain_over(scorer, standing, standing.best if is_one_hot else scorer.one_hot),
        over_constant=over_constant,
        width=round(np.mean([outcome.width for outcome in ours])),
        one_hot_width=round(np.mean([outcome.width for outcome in theirs])),
        speed_up=sum(o.seconds for o in theirs) / max(sum(o.seconds for o in ours), 1e-9),
    )
    gains, _ = relative_gains(results, comparison)
    why = why_chosen(scorer, plans, gains.tolist(), results[comparison.metrics[0]])
    firsts = first_features(standing.best)
    scored = scorer.scored_folds(standing.best)[-_MOST_STABILITY_FOLDS:]
    places = {c: _fold_places(scorer, scored, f) for c, f in firsts.items() if isinstance(f, Order)}
    notices = _notices(scorer, standing, n_rows)
    return Summary(standing.best, replace(comparison, why_chosen=why), results, places, notices, [*standing.next_steps])


def _results(scorer: Scorer, standing: Standing) -> tuple[list[Features], dict[str, list[Any]]]:
    """The winner first, then by the difference from one-hot."""
    rows: dict[Features, dict[str, Any]] = {}
    for plan, candidate in standing.candidates.items():
        if not (folds := scorer.scored_folds(plan, scorer.one_hot)):
            continue
        outcomes = [scorer.outcomes[plan][fold] for fold in folds]
        difference = scorer.difference(plan, scorer.one_hot, folds)
        splits = [outcome.splits for outcome in outcomes if outcome.splits is not None]
        rows[plan] = {
            "strategy": candidate.strategy,
            "plan": candidate.description,
            "chosen": plan == standing.best,
            "folds": len(folds),
            **{metric.name: scorer.score(plan, folds, metric) for metric in scorer.rules.metrics},
            "vs_one_hot": difference.mean,
            "vs_one_hot_se": difference.error,
            "width": round(np.mean([outcome.width for outcome in outcomes])),
            "fit_time": float(np.mean([outcome.seconds for outcome in outcomes])),
            "splits": float(np.mean(splits)) if splits else float("nan"),
        }
    plans = sorted(rows, key=lambda plan: (plan != standing.best, -rows[plan]["folds"], -rows[plan]["vs_one_hot"]))
    return plans, {name: [rows[plan][name] for plan in plans] for name in rows[standing.best]}


def _fold_places(scorer: Scorer, folds: tuple[int, ...], feature: Order) -> np.ndarray:
    """For each fold, every level's place in its order, from 0 to 1."""
    places = np.full((len(folds), len(scorer.dataset.levels[feature.column])), np.nan, dtype=np.float32)
    for row, fold in zip(places, folds, strict=True):
        fitter = scorer.folds[fold].fitter
        mapping, seen = fitter.learn(feature).mapping, np.flatnonzero(fitter.whole.counts(feature.column))
        assert mapping.positions is not None
        row[seen] = (rankdata(mapping.positions[seen]) - 0.5) / len(seen)
    return places


def _notices(scorer: Scorer, standing: Standing, n_rows: int) -> list[str]:
    notices: list[str] = []
    if scorer.rules.budget.cut_short:
        notices.append("The time limit ended the search early; this is the best plan found so far.")
    if len(scorer.dataset) < n_rows:
        notices.append(
            f"Candidates were scored on a sample of {len(scorer.dataset):,} rows, so the gain is for a model of that "
            f"size. The final orders were learnt from all {n_rows:,}."
        )
    if scorer.n_tamed:
        notices.append(
            "Some target values lie so far from the rest that they would decide everything, so the orders and the "
            f"scores pull in the furthest {scorer.n_tamed:,}. Your model will see them as they are: look for typing "
            "errors and rows of totals, or model the logarithm."
        )
    if isinstance(standing.best[0], SortedOneHot):
        cause = "Under any order, trees would spread those values over other levels, so the output is one-hot. "
        notices.append(Message(cause, "Mend them and fit again, or pass ", Argument("output", "order"), "."))
    if (fold := scorer.folds[0]).is_capped and not fold.is_sparse:
        notices.append(
            f"{scorer.rules.judge.name} can't take this table as a sparse matrix, so the one-hot baseline is dense, "
            f"capped at the {fold.dense_cap} commonest levels of each column."
        )
    if isinstance(judge := scorer.rules.judge, EstimatorJudge) and judge.category_setting:
        notices.append(
            f"The encoded columns are numbers, so {judge.name} was not told that they are categories. Take them out "
            f"of its {judge.category_setting} when you train it."
        )
    if len(standing.clean_folds) < len(scorer.folds):
        notices.append(
            "The winner's pairs or trials were picked on all folds but one, so the gain comes from that one."
        )
    if scorer.dataset.folds.in_time_order:
        notices.append("The folds are time-ordered, so each training row is encoded from earlier rows only.")
    elif scorer.dataset.folds.groups is not None and not scorer.dataset.copied_columns:
        notices.append("Folds, cross-fitting and intervals keep groups whole.")
        if scorer.n_blocks < 20:
            notices.append(f"With only {scorer.n_blocks} groups, the intervals are rough.")
    if not scorer.rules.cross_fit:
        notices.append("Cross-fitting is off, so the training rows' encoding may carry their own targets.")
    return notices
