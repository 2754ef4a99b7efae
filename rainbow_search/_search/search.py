"""The search: steps propose changes to the best plan so far, and the selector decides."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rainbow_search._proposals.proposal import Draft, Proposal
from rainbow_search._search import steps, trials
from rainbow_search._search.one_hot import with_one_hot_if_better
from rainbow_search._search.selector import Selection, select, stages
from rainbow_search._search.steps import Search

Step = Callable[[Search, Draft], Sequence[Proposal]]

# Each with its name on the progress bar, and how full that is at its end.
_STEPS: Sequence[tuple[str, float, Step]] = (
    ("orders of single columns", 0.35, steps.orders_for_some),
    ("columns that show nothing", 0.38, steps.coarse_orders),
    ("output forms", 0.4, steps.forms),
    ("trials", 0.5, trials.tuned_orders),
    ("extra columns", 0.8, lambda search, best: search.extras.proposals()),
)


def run_search(search: Search) -> Selection:
    scorer, budget = search.scorer, search.scorer.rules.budget
    budget.enter("orders", 0.3)
    starts = trials.tuned_orders(search, ()) if trials.runs_only_trials(search) else steps.orders_for_all(search)
    first, *rivals = starts or [steps.fallback_orders(search)]
    selection = select(scorer, Selection((first,), (scorer.one_hot,)), rivals)
    for name, share, step in _STEPS:
        if budget.allows_more():
            budget.enter(name, share)
            selection = select(scorer, selection, step(search, selection.best))
    budget.enter("one-hot", 0.95)
    for stage in stages(scorer):
        # However short the time, there is a comparison with one-hot to report.
        scorer.run([selection.best, scorer.one_hot], stage, required=scorer.all_folds[-1] in stage)
    return with_one_hot_if_better(search, selection)
