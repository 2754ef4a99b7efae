"""The step that keeps a few stray target values from harming a model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rainbow_search._plan.order import SortedOneHot
from rainbow_search._search.standing import Candidate, Search, Standing


def contain_strays(search: Search, standing: Standing) -> Standing:
    """The scores leave strays out, but the user's model won't.

    Trees that need several rows in a leaf spread a stray over its neighbours in any order, even the true one, at
    several times one-hot's loss. A stray with a level of its own, as in a row of totals, lies among no neighbours.
    """
    scorer, columns = search.scorer, search.columns
    may_widen = search.output == "auto" and search.is_contest and not scorer.rules.judge.is_linear
    if not (may_widen and len(scorer.strays)) or scorer.folds[0].is_capped:
        return standing
    if not all((np.bincount(codes)[codes[scorer.strays]] > 1).any() for codes in scorer.dataset.codes):
        return standing
    plan = tuple(SortedOneHot((column,)) for column in columns)
    candidate = Candidate(plan, "one_hot", "one-hot, to contain stray target values")
    return replace(standing, best=plan, candidates={**standing.candidates, plan: candidate})
