"""The search's last step: hand back one-hot itself, where that is the better encoding."""

from __future__ import annotations

import numpy as np

from rainbow_search._plan.feature import Feature, Features, replaced
from rainbow_search._plan.order import SortedOneHot
from rainbow_search._proposals.extras import ranked_columns
from rainbow_search._proposals.proposal import Draft, Proposal, extended
from rainbow_search._scoring.judges import BoosterJudge
from rainbow_search._scoring.scorer import Scorer
from rainbow_search._search.gain import evidence_folds, gain_over
from rainbow_search._search.selector import Selection
from rainbow_search._search.steps import Search
from rainbow_search._training.sample import Sample

_FOR_STRAYS = "one-hot, to contain stray target values"
# The output is dense. Past these sizes, columns of many levels keep their order.
_MOST_COLUMNS, _MOST_CELLS = 2_000, 500_000_000
_CLEAR_LEAD = 2.0  # in standard errors
# Of the loss. Under the default judge, smaller leads of one-hot did not carry over: LightGBM lost up to 16% by them.
WIDE_LEAD = 0.03


def with_one_hot_if_better(search: Search, selection: Selection) -> Selection:
    scorer = search.scorer
    if search.output != "auto" or len(search.strategies) == 1 or not (columns := _columns_that_fit(search)):
        return selection
    strays_would_spread = _strays_would_spread(scorer, columns)
    description = _FOR_STRAYS if strays_would_spread else "one-hot, which beat every order"
    if not (strays_would_spread or _clearly_wins(scorer, selection)):
        return selection

    def change(sample: Sample, plan: Features) -> Features:
        kept = tuple(feature for feature in plan if len(feature.columns) == 1)
        one_hot: dict[int, Feature] = {column: SortedOneHot((column,)) for column in columns}
        return tuple(f for f in replaced(kept, one_hot) if f.column not in one_hot or f == one_hot[f.column])

    if len(columns) < len(search.columns):
        description += f", for {search.names(columns)}"
    draft = extended(selection.best, Proposal(description, change, "one-hot", strategy="one_hot"))
    folds = evidence_folds(scorer, selection)
    scorer.run([draft], folds, required=True)
    if strays_would_spread or scorer.difference(draft, selection.best, folds).in_errors > _CLEAR_LEAD:
        return Selection(draft, (*selection.tried, draft))
    return selection


def is_for_strays(draft: Draft) -> bool:
    return draft[-1].description.startswith(_FOR_STRAYS)


def _columns_that_fit(search: Search) -> list[int]:
    """Of those that show something, as many as there is room for, the narrowest first."""
    columns = np.array(sorted(ranked_columns(search.scorer.sample), key=search.size), dtype=int)
    widths = np.cumsum([search.size(column) for column in columns])
    return sorted(columns[widths <= min(_MOST_COLUMNS, _MOST_CELLS // search.n_rows)].tolist())


def _clearly_wins(scorer: Scorer, selection: Selection) -> bool:
    gain = gain_over(scorer, selection, scorer.one_hot)
    is_own_model = not isinstance(scorer.rules.judge, BoosterJudge)
    return gain.high < (0 if is_own_model or not gain.is_relative else -WIDE_LEAD)


def _strays_would_spread(scorer: Scorer, columns: list[int]) -> bool:
    """The scores leave stray targets out, but the user's model won't.

    Trees that need several rows in a leaf spread a stray over its neighbours in any order, even the true one, at
    several times one-hot's loss. A stray with a level of its own, as in a row of totals, lies among no neighbours.
    """
    dataset = scorer.dataset
    if not dataset.strays or scorer.rules.judge.is_linear:
        return False
    rows = scorer.stray_rows  # none if the sample missed them
    return not len(rows) or all((scorer.sample.counts(c)[dataset.codes[c][rows]] > 1).any() for c in columns)
