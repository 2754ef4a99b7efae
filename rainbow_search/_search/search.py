"""The search: a sequence of steps, each of which may replace the best plan so far."""

from __future__ import annotations

from rainbow_search._search import forms, further, orders, trials, wide
from rainbow_search._search.race import stages
from rainbow_search._search.standing import Candidate, Search, Standing

# Each with its name on the progress bar, and how full that is at its end.
_ORDER_STEPS = (
    ("orders", 0.3, orders.choose_orders),
    ("orders of single columns", 0.33, orders.try_column_recipes),
    ("output forms", 0.4, forms.try_forms),
)
_NARROW_STEPS = (
    ("further orders", 0.55, further.add_orders),
    ("pairs", 0.65, further.add_pairs),
    ("trials", 0.75, trials.tune),
    ("screens", 0.77, wide.advice),
)
_WIDE_STEPS = (("trials", 0.45, trials.tune), ("extra columns", 0.85, wide.add_extras))


def run_search(search: Search) -> Standing:
    scorer, budget = search.scorer, search.scorer.rules.budget
    standing = Standing(scorer.all_folds).entering([Candidate(scorer.one_hot, "one_hot", "one-hot")])
    for name, share, step in (*_ORDER_STEPS, *(_WIDE_STEPS if search.wide else _NARROW_STEPS)):
        if not standing.best or budget.allows_more():
            budget.enter(name, share)
            standing = step(search, standing)
    budget.enter("one-hot", 0.95)
    scorer.run([standing.best, scorer.one_hot], scorer.all_folds)
    # However short the time, there is a comparison with one-hot to report.
    scorer.run([scorer.one_hot, standing.best], stages(scorer)[0], required=True)
    return standing
