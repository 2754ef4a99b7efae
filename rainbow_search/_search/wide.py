"""The step for ``wide=True``, and the default's advice to try it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rainbow_search._messages import Argument, Message
from rainbow_search._plan.feature import Features, arranged
from rainbow_search._search.extras import Extra, extras
from rainbow_search._search.gain import optimism
from rainbow_search._search.race import race, stages
from rainbow_search._search.screening import joint_columns, spelt_columns
from rainbow_search._search.standing import Candidate, Search, Standing
from rainbow_search._tuning import CLEARLY, HOPELESS, NOTABLE_SHARE


def add_extras(search: Search, standing: Standing) -> Standing:
    """Try each group of extra columns alone, then all that gained together. A useless one costs about 1%."""
    scorer, base, folds = search.scorer, standing.best, list[int]()
    offered = {group: _with(base, [group]) for group in extras(search, base)}
    alive, gainers = list(offered), []
    for stage in stages(scorer):
        finished = scorer.run([base, *(offered[group].plan for group in alive)], [*folds, *stage])
        if base not in finished or (folds and len(finished) <= len(alive)):
            break  # out of time: the earlier stages' result stands
        folds += stage
        # The base has won races on these rows, partly by luck, and any change to it loses that luck.
        luck = optimism(scorer, standing, tuple(folds))
        gaps = {g: scorer.difference(offered[g].plan, base, folds) for g in alive if offered[g].plan in finished}
        alive = [group for group, gap in gaps.items() if gap.mean + luck > -HOPELESS * gap.error]
        gainers = [group for group in alive if gaps[group].mean + luck > group.margin * gaps[group].error]
    standing = standing.entering(offered.values())
    if not gainers:
        return standing
    together, leader = (
        _with(base, gainers),
        max((offered[g].plan for g in gainers), key=lambda p: scorer.score(p, folds)),
    )
    best = race(scorer, together.plan, [leader], CLEARLY) if scorer.run([together.plan], folds) else leader
    return replace(standing.entering([together]), best=best)


def _with(base: Features, groups: Sequence[Extra]) -> Candidate:
    plan = arranged((*base, *(feature for group in groups for feature in group.features)))
    return Candidate(plan, None, "plus " + ", ".join(group.description for group in groups))


def advice(search: Search, standing: Standing) -> Standing:
    """Say where the screens, which train no model, see something that one order per column can't hold."""
    sample = search.sample
    pairs = [
        " and ".join(repr(sample.name(c)) for c in sorted(pair)) for pair in joint_columns(sample, NOTABLE_SHARE)[:3]
    ]
    reasons = [f"{pair} act together" for pair in pairs]
    if spelt := spelt_columns(sample):
        reasons.insert(0, f"levels spelt alike act alike in {', '.join(repr(sample.name(c)) for c in spelt)}")
    steps = [Message("Try ", Argument("wide", True), f", which adds columns: {'; '.join(reasons)}.")] * bool(reasons)
    return replace(standing, next_steps=steps)
