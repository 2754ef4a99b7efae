"""The one rule that chooses between plans."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from rainbow_search._proposals.proposal import Draft, Proposal, extended
from rainbow_search._scoring.scorer import Difference, Scorer

# In standard errors. A proposal this far short of its margin is not scored on further folds.
GIVE_UP_BEHIND = 1.0


class Selection(NamedTuple):
    best: Draft
    tried: tuple[Draft, ...]


def stages(scorer: Scorer) -> list[list[int]]:
    """The folds in up to three batches. The last fold leads: in time order it is the largest."""
    batches = np.array_split(np.array(scorer.all_folds[::-1]), 3)
    return [batch.tolist() for batch in batches if len(batch)]


def disagreement(scorer: Scorer, draft: Draft, other: Draft, folds: Sequence[int]) -> float:
    """The error that the folds add to that of their rows: each model, and each stretch of time, gains more or less."""
    batches = [batch for batch in stages(scorer) if set(batch) <= set(folds)]
    if len(batches) < 2:
        return 0.0
    means, errors = np.transpose([scorer.difference(draft, other, batch) for batch in batches])
    beyond_rows = max(means.var(ddof=1) - (errors**2).mean(), 0.0)
    return float(np.sqrt(beyond_rows / len(batches)))


def _lead(scorer: Scorer, draft: Draft, other: Draft, folds: Sequence[int]) -> float:
    """In standard errors."""
    mean, error = scorer.difference(draft, other, folds)
    return Difference(mean, np.hypot(error, disagreement(scorer, draft, other, folds))).in_errors


def select(scorer: Scorer, selection: Selection, proposals: Sequence[Proposal]) -> Selection:
    """Judge each proposal alone against the best plan. Of those that lead by their margin, each slot gets its best."""
    best = selection.best
    drafts = _distinct_drafts(scorer, best, proposals)
    is_tuned = any(proposal.is_tuned for proposal in proposals)
    running, winners, folds = list(drafts), list[Proposal](), list[int]()
    for stage in [list(scorer.all_folds[-1:])] if is_tuned else stages(scorer):
        if not running or not scorer.run([best, *(drafts[each] for each in running)], stage):
            break  # if time has run out, the earlier stages decide
        folds += stage
        leads = {each: _lead(scorer, drafts[each], best, folds) for each in running}
        winners = [each for each in running if leads[each] > each.margin]
        running = [each for each in running if leads[each] > each.margin - GIVE_UP_BEHIND]
    by_slot: dict[Hashable, Proposal] = {}
    for winner in sorted(winners, key=lambda each: -scorer.score(drafts[each], folds)):
        by_slot.setdefault(winner.slot, winner)
    chosen = extended(best, *(winner for winner in winners if by_slot[winner.slot] is winner))
    return Selection(chosen, tuple(dict.fromkeys([*selection.tried, *drafts.values(), chosen])))


def _distinct_drafts(scorer: Scorer, best: Draft, proposals: Sequence[Proposal]) -> dict[Proposal, Draft]:
    """Without those whose screens find nothing, or that repeat another."""
    plans, drafts = {scorer.plan(best)}, {}
    for proposal in proposals:
        draft = extended(best, proposal)
        if scorer.plan(draft) not in plans:
            plans.add(scorer.plan(draft))
            drafts[proposal] = draft
    return drafts
