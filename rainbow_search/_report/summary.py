"""The evidence that lies in the scorer: candidates, gains, and the findings."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rainbow_search._messages import Argument, Message
from rainbow_search._plan.feature import Features
from rainbow_search._plan.moving import moves
from rainbow_search._plan.order import is_one_hot
from rainbow_search._proposals.proposal import Draft
from rainbow_search._report.advice import advice_on_wide, why_chosen
from rainbow_search._report.evidence import Comparison, MetricLabel
from rainbow_search._report.findings.gather import Findings, find
from rainbow_search._report.wording import relative_gains
from rainbow_search._scoring.judges import Outcome
from rainbow_search._scoring.scorer import CONSTANT, Scorer
from rainbow_search._search.gain import evidence_folds, gain_over, gain_without_updates
from rainbow_search._search.one_hot import is_for_strays
from rainbow_search._search.selector import Selection
from rainbow_search._search.steps import Search
from rainbow_search._tuning import FAIR_CAPPED_SHARE

_NEARLY = 0.02  # of the way; over the last rounds the loss hardly moves, and their number is chance


class Summary(NamedTuple):
    plan: Features
    comparison: Comparison
    results: dict[str, list[Any]]
    findings: Findings
    notices: list[str]
    next_steps: list[str]


def summarise(search: Search, selection: Selection) -> Summary:
    scorer = search.scorer
    folds = evidence_folds(scorer, selection)
    ours, theirs = ([scorer.outcomes[plan][fold] for fold in folds] for plan in (selection.best, scorer.one_hot))
    best_score = scorer.score(selection.best, scorer.scored_folds(selection.best))
    if not (np.isfinite(best_score) or scorer.rules.budget.cut_short):
        cause = f"The metric {scorer.rules.metrics[0].name!r} is undefined on these folds. Change "
        raise ValueError(Message(cause, Argument("scoring"), " or ", Argument("cv"), "."))
    over_constant = gain_over(scorer, selection, CONSTANT)
    plans, results = _results(scorer, selection)
    has_signal = over_constant.low > 0 or scorer.difference(scorer.one_hot, CONSTANT, folds).in_errors > 3
    plan, findings = scorer.plan(selection.best), find(scorer, selection.best, has_signal)
    comparison = Comparison(
        has_signal=has_signal,
        splits=_splits_needed(ours, theirs),
        is_one_hot=is_one_hot(plan),
        is_for_strays=is_for_strays(selection.best),
        is_fair=scorer.folds[-1].capped_share() <= FAIR_CAPPED_SHARE,
        is_hurried=any(outcome.is_hurried for outcome in ours + theirs),
        strays=scorer.dataset.strays,
        may_have_copies=scorer.dataset.may_have_copies,
        judge=scorer.rules.judge.name,
        metrics=[MetricLabel(metric.name, metric.title, metric.is_loss) for metric in scorer.rules.metrics],
        n_folds=len(scorer.folds),
        over_one_hot=gain_over(scorer, selection, scorer.one_hot),
        over_constant=over_constant,
        without_updates=gain_without_updates(scorer, selection),
        width=round(np.mean([outcome.width for outcome in ours])),
        one_hot_width=round(np.mean([outcome.width for outcome in theirs])),
        speed_up=sum(o.seconds for o in theirs) / max(sum(o.seconds for o in ours), 1e-9),
    )
    gains, _ = relative_gains(results, comparison)
    why = why_chosen(scorer, plans, gains.tolist(), results[comparison.metrics[0].name])
    notices = _notices(scorer, selection, search.n_rows)
    may_widen = not (search.extras.wide or scorer.rules.budget.cut_short or scorer.dataset.folds.in_time_order)
    advice = advice_on_wide(scorer.sample) if may_widen else []
    return Summary(plan, replace(comparison, why_chosen=why), results, findings, notices, advice)


def _results(scorer: Scorer, selection: Selection) -> tuple[list[Draft], dict[str, list[Any]]]:
    """The winner first, then by the difference from one-hot."""
    rows: dict[Draft, dict[str, Any]] = {}
    for plan in selection.tried:
        if not (folds := scorer.scored_folds(plan, scorer.one_hot)):
            continue
        outcomes = [scorer.outcomes[plan][fold] for fold in folds]
        difference = scorer.difference(plan, scorer.one_hot, folds)
        splits = [outcome.splits for outcome in outcomes if outcome.splits is not None]
        rows[plan] = {
            "strategy": [proposal.strategy for proposal in plan if proposal.strategy][-1],
            "plan": "; ".join(proposal.description for proposal in plan),
            "chosen": plan == selection.best,
            "folds": len(folds),
            **{metric.name: scorer.score(plan, folds, metric) for metric in scorer.rules.metrics},
            "vs_one_hot": difference.mean,
            "vs_one_hot_se": difference.error,
            "width": round(np.mean([outcome.width for outcome in outcomes])),
            "fit_time": float(np.mean([outcome.seconds for outcome in outcomes])),
            "splits": float(np.mean(splits)) if splits else float("nan"),
        }
    plans = sorted(rows, key=lambda plan: (plan != selection.best, -rows[plan]["folds"], -rows[plan]["vs_one_hot"]))
    return plans, {name: [rows[plan][name] for plan in plans] for name in rows[selection.best]}


def _splits_needed(ours: list[Outcome], theirs: list[Outcome]) -> tuple[int, int] | None:
    """In the mean fold, how many splits each model needs to get nearly all the way to the loss that both reach."""
    needed = []
    for pair in zip(ours, theirs, strict=True):
        curves = [outcome.curve for outcome in pair if outcome.curve]
        if len(curves) < 2:
            return None
        start, end = (max(curve.losses[place] for curve in curves) for place in (0, -1))
        needed.append([curve.splits_to_reach(end + _NEARLY * (start - end)) for curve in curves])
    with_ours, with_theirs = np.mean(needed, axis=0)
    return round(with_ours), round(with_theirs)


def _notices(scorer: Scorer, selection: Selection, n_rows: int) -> list[str]:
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
    if (fold := scorer.folds[0]).is_capped and not fold.is_sparse:
        notices.append(
            f"{scorer.rules.judge.name} can't take this table as a sparse matrix, so the one-hot baseline is dense, "
            f"capped at the {fold.dense_cap} commonest levels of each column."
        )
    if (judge := scorer.rules.judge).category_setting:
        notices.append(
            f"The encoded columns are numbers, so {judge.name} was not told that they are categories. Take them out "
            f"of its {judge.category_setting} when you train it."
        )
    if len(scorer.folds) > 1 and any(proposal.is_tuned for proposal in selection.best):
        notices.append("The winner's trials were run on all folds but one, so the gain comes from that one.")
    if scorer.dataset.folds.in_time_order:
        notices.append(
            "The folds are time-ordered, so each training row is encoded from earlier rows only."
            + " Both models also got the time as a number; give it to yours." * (scorer.dataset.times is not None)
        )
        if scorer.dataset.folds.is_refreshed and not any(map(moves, scorer.plan(selection.best))):
            notices.append("None of this plan's columns is an effect that moves, so updates will change nothing.")
    elif scorer.dataset.folds.groups is not None and not scorer.dataset.copied_columns:
        notices.append("Folds, cross-fitting and intervals keep groups whole.")
        if scorer.n_blocks < 20:
            notices.append(f"With only {scorer.n_blocks} groups, the intervals are rough.")
    if not scorer.rules.cross_fit:
        notices.append("Cross-fitting is off, so the training rows' encoding may carry their own targets.")
    return notices
