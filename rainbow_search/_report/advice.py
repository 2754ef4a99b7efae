"""What a reader asks after the verdict: why this plan, and what now."""

from __future__ import annotations

from collections.abc import Sequence

from rainbow_search._input.levels import listing
from rainbow_search._messages import Argument, Message
from rainbow_search._proposals.proposal import FAVOURITE, Draft
from rainbow_search._proposals.screens import joint_columns, partners_of_items, spelt_columns
from rainbow_search._report.evidence import ColumnEvidence, Comparison
from rainbow_search._report.wording import counted
from rainbow_search._scoring.judges import BoosterJudge
from rainbow_search._scoring.scorer import Scorer
from rainbow_search._search.one_hot import WIDE_LEAD, is_for_strays
from rainbow_search._training.problem import Problem
from rainbow_search._training.sample import Sample

_NOTABLE_SHARE = 0.02  # of the unexplained variance; a weaker interaction is not pointed out
_FEW_ROWS = 200  # with fewer, columns that have a sizeable effect have often looked like noise


def why_chosen(scorer: Scorer, plans: Sequence[Draft], gains: Sequence[float], scores: Sequence[float]) -> str:
    """Why the first of the table's ``plans`` was chosen over the best of each kind of row that scores better."""
    n_folds = len(scorer.scored_folds(plans[0]))
    ahead = [row for row in range(len(plans)) if gains[row] > gains[0] or scores[row] > scores[0]]
    best_of_kind = {
        (plans[row] == scorer.one_hot, len(scorer.scored_folds(plans[row])) < n_folds): row
        for row in sorted(ahead, key=lambda row: (gains[row], -row))
    }
    rows = sorted(best_of_kind.values())
    return " ".join(f"Plan {row + 1} scores better, but {_objection(scorer, plans[row], plans[0])}." for row in rows)


def _objection(scorer: Scorer, rival: Draft, chosen: Draft) -> str:
    folds = scorer.scored_folds(rival, chosen)
    lead = scorer.difference(rival, chosen, folds)
    if lead.mean <= 0:
        return f"on other rows: on the {counted(len(folds), 'fold')} that both ran on, it had no lead"
    if rival == scorer.one_hot:
        return "it is the baseline, which is returned only for a clear lead, where the arguments and its width allow"
    if is_for_strays(chosen):
        return "the scores leave out the stray targets, which harm a model more under an order"
    favourites = [each for each in chosen if each.margin <= FAVOURITE and each not in rival]
    if any(each.strategy == "declared" for each in favourites):
        return "an order that you declared wins unless it is clearly behind"
    if any(each.slot == "merged levels" for each in favourites):
        return "levels that show nothing stay merged unless that is clearly behind, since trees would fit their noise"
    if favourites:
        return (
            "the chosen plan's added columns stay unless they are clearly behind: they have helped full-size models "
            "more than they help the quick one that judges here"
        )
    if scorer.rules.budget.cut_short:
        return "time ran out before that could be confirmed"
    return (
        f"its lead of {lead.in_errors:.1f} standard errors is less than the search asks of such a plan, "
        "because smaller leads have seldom held on new rows"
    )


def advice_on_wide(sample: Sample) -> list[str]:
    """Where the screens see something that one order for each column can't hold."""
    reasons = []
    if spelt := spelt_columns(sample):
        reasons.append(f"levels spelt alike act alike in {listing([sample.name(column) for column in spelt])}")
    for pair in joint_columns(sample, _NOTABLE_SHARE)[:3]:
        left, right = map(sample.name, sorted(pair))
        reasons.append(f"{left!r} and {right!r} act together")
    names = [*map(sample.name, range(sample.n_columns)), *sample.dataset.header.numeric]
    for column in sample.dataset.lists:
        if partners := [names[other] for other in partners_of_items(sample, column)]:
            reasons.append(f"items of {names[column]!r} act together with {listing(partners, 3)}")
    if not reasons:
        return []
    return [Message("Try ", Argument("wide", True), f", which adds columns: {'; '.join(reasons)}.")]


def advice_on_dates(problem: Problem) -> list[str]:
    if not problem.dates or problem.dataset.folds.in_time_order:
        return []
    cause = (
        f"Column {problem.dates[0]!r} holds dates. The gain above is for rows from the same period, and may not "
        "last. If the model will serve later rows, pass "
    )
    return [Message(cause, Argument("time", problem.dates[0]), " to fit, and the search will score on the future.")]


def next_steps(result: Comparison, columns: Sequence[ColumnEvidence], cut_short: bool, n_rows: int) -> list[str]:
    steps: list[str] = []
    verdict = result.outcome
    if result.strays:
        values = listing([float(f"{value:.7g}") for value in result.strays], 3)
        steps.append(
            f"Mend or drop the {counted(len(result.strays), 'row')} with a stray target ({values}), and fit again. "
            "The scores leave such values out, and they can harm a model more under an order than under one-hot."
        )
    if not (result.has_signal or result.is_hurried):
        steps.append("Check that the target belongs to these rows, or add columns or rows: this model found no signal.")
    elif verdict == "worse":
        steps.append(f"Keep one-hot for this model, unless its {result.one_hot_width:,} columns are too many.")
        if result.judge == BoosterJudge.name and result.over_one_hot.high > -WIDE_LEAD:
            cause = "So small a lead may not hold for another model. To find out, pass yours as "
            steps.append(Message(cause, Argument("estimator"), "."))
    if idle := [column.name for column in columns if column.is_uninformative]:
        shows = "it shows" if len(idle) == 1 else "they show"
        step = f"You can drop {listing(idle, 10)}: {shows} no more effect than noise, alone or with another column."
        steps.append(step + f" But {n_rows} rows are few, and a real effect may not show." * (n_rows < _FEW_ROWS))
    if cut_short:
        steps.append(Message("Raise ", Argument("max_seconds"), " to let the search finish."))
    if result.has_signal and verdict != "worse" and not result.columns_show_nothing:
        reasons = {"better": "Use this encoding", "tied": "Neither encoding is clearly better. To use this one"}
        reason = "To use it" if result.is_one_hot else reasons.get(verdict, "To use it")
        steps.append(f"{reason}: train on the rows from fit_transform (or fit --output), and transform all others.")
        if result.without_updates:
            steps.append("At every refresh, update the encoder with the targets that have come in. Keep the model.")
    return steps
