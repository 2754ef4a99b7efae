"""A change to a plan, as a step of the search proposes it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from rainbow_search._plan.feature import Features
from rainbow_search._plan.twins import suited_to
from rainbow_search._training.sample import Sample

# The standard errors by which a proposal must lead. They were fitted to what won on the test rows of 62 tables:
# see benchmarks/selection.py.
LONG_SHOT = 3.0  # its narrow wins have not held on new rows
EVEN_CHANCE = 0.5
FAVOURITE = -1.0  # it helps a full model more than the judge's quick one shows, so it stays unless it falls behind
# Not fitted there. At FAVOURITE, chance overrules one in six changes that are exactly right, such as a declared order.
STRONG_FAVOURITE = -2.0


@dataclass(frozen=True, eq=False)
class Proposal:
    """``change`` takes a training set and the plan so far. Any screen in it thus runs anew inside each fold.

    Proposals for one ``slot`` are rivals, and those for different slots add up.
    """

    description: str
    change: Callable[[Sample, Features], Features]
    slot: Hashable
    margin: float = EVEN_CHANCE
    strategy: str | None = None
    is_tuned: bool = False  # on the last fold's training rows, so that only its held-out rows can vouch for it


Draft = tuple[Proposal, ...]


def extended(draft: Draft, *proposals: Proposal) -> Draft:
    slots = {proposal.slot for proposal in proposals}
    return (*(earlier for earlier in draft if earlier.slot not in slots), *proposals)


def plan_of(draft: Draft, sample: Sample) -> Features:
    if not draft:
        return ()
    earlier = plan_of(draft[:-1], sample)
    return sample.cached(draft, lambda: suited_to(sample.dataset, draft[-1].change(sample, earlier)))
