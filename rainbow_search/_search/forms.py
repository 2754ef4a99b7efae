"""The step that lets one-hot, and for a linear judge rank-hot, stand in for the position."""

from __future__ import annotations

from rainbow_search._plan.feature import Feature, replaced
from rainbow_search._plan.order import OneHot, Order, RankHot
from rainbow_search._search.standing import Candidate, Search, Standing
from rainbow_search._tuning import CLEARLY, FEW_LEVELS, SINGLY_FORMED_COLUMNS, SLIGHTLY


def try_forms(search: Search, standing: Standing) -> Standing:
    scorer, orders = search.scorer, search.orders(standing.best)
    if search.output == "rank_hot":
        plan = replaced(standing.best, {c: Order((c,), order.recipe) for c, order in orders.items()})
        scorer.run([plan], scorer.all_folds)
        return standing.entering([Candidate(plan, None, "as one number each")])
    if search.output == "auto" and scorer.rules.judge.is_linear:
        return _choose_linear_forms(search, standing, orders)
    few = [column for column in orders if search.size(column) <= min(FEW_LEVELS, scorer.folds[0].dense_cap)]
    if search.output == "auto" and search.is_contest and few:
        plan = replaced(standing.best, {column: OneHot((column,)) for column in few})
        return search.challenge(standing, [Candidate(plan, "one_hot", f"one-hot for {search.names(few)}")], CLEARLY)
    return standing


def _choose_linear_forms(search: Search, standing: Standing, orders: dict[int, Order]) -> Standing:
    """For all columns at once, and then one by one for those that matter most."""
    singles = [[column] for column in search.by_importance(orders)[:SINGLY_FORMED_COLUMNS]]
    for columns in [list(orders)] * (len(orders) > 1) + singles:
        forms: dict[str, dict[int, Feature]] = {
            "one number": {c: orders[c] for c in columns},
            "rank-hot": {c: RankHot((c,), orders[c].recipe) for c in columns},
            "one-hot": {c: OneHot((c,)) for c in columns if search.size(c) <= search.scorer.folds[0].dense_cap},
        }
        challengers = [
            Candidate(
                replaced(standing.best, new),
                "one_hot" if form == "one-hot" else None,
                f"{form} for {search.names(list(new))}",
            )
            for form, new in forms.items()
        ]
        standing = search.challenge(standing, challengers, SLIGHTLY)
    return standing
