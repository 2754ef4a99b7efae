"""The selector's rule, on scores that are given."""

import numpy as np
import pytest

from rainbow_search._proposals.proposal import EVEN_CHANCE, FAVOURITE, LONG_SHOT, Proposal
from rainbow_search._scoring.scorer import Difference
from rainbow_search._search.selector import Selection, select

BASE = Proposal("base", None, "first")


class GivenScores:
    """Each proposal has a lead on each fold. The rows' error is 1 over all three folds."""

    all_folds = (0, 1, 2)

    def __init__(self, leads):
        self.leads, self.trained = {BASE: (0, 0, 0), **leads}, set()

    def plan(self, draft):
        return draft

    def run(self, drafts, folds):
        self.trained |= {(draft[-1], fold) for draft in drafts for fold in folds}
        return True

    def score(self, draft, folds):
        return np.take(self.leads[draft[-1]], folds).mean()

    def difference(self, draft, other, folds):
        return Difference(self.score(draft, folds) - self.score(other, folds), np.sqrt(3 / len(folds)))


def chosen(scorer):
    return select(scorer, Selection((BASE,), ()), list(scorer.leads)[1:]).best


@pytest.mark.parametrize(
    ("margin", "leads", "wins"),
    [
        (EVEN_CHANCE, (2, 2, 2), True),
        (EVEN_CHANCE, (-30, 0, 36), False),  # the same mean, from one lucky fold
        (LONG_SHOT, (2.9, 2.9, 2.9), False),
        (LONG_SHOT, (5, 5, 5), True),
        (FAVOURITE, (-0.5, -0.5, -0.5), True),
        (FAVOURITE, (-2, -2, -2), False),
    ],
)
def test_a_proposal_wins_by_its_margin(margin, leads, wins):
    proposal = Proposal("rival", None, "first", margin)
    assert chosen(GivenScores({proposal: leads})) == ((proposal,) if wins else (BASE,))


def test_a_slot_gets_its_best_and_slots_add_up():
    good, better, extra = Proposal("good", None, "first"), Proposal("better", None, "first"), Proposal("x", None, "x")
    assert chosen(GivenScores({good: (2, 2, 2), better: (3, 3, 3), extra: (2, 2, 2)})) == (better, extra)


def test_a_proposal_far_behind_costs_one_fold():
    poor = Proposal("poor", None, "first")
    scorer = GivenScores({poor: (-3, -3, -3)})
    assert chosen(scorer) == (BASE,) and [fold for each, fold in scorer.trained if each is poor] == [2]
