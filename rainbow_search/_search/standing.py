"""What the steps of a search read, and what each hands to the next."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rainbow_search._plan.feature import Features, first_features, replaced
from rainbow_search._plan.order import Order, RankHot
from rainbow_search._scoring.scorer import Scorer
from rainbow_search._search.race import race
from rainbow_search._training.sample import Sample
from rainbow_search.strategies import Natural, Strategy
from rainbow_search.strategies._effects import columns_by_importance


class Candidate(NamedTuple):
    """A plan, named by the strategy that it is due to and by how it differs from the best one so far."""

    plan: Features
    strategy: str | None
    description: str


@dataclass(frozen=True)
class Standing:
    """The ``best`` plan, all ``candidates`` so far, and the ``clean_folds`` that can vouch for the best."""

    clean_folds: tuple[int, ...]
    best: Features = ()
    candidates: Mapping[Features, Candidate] = field(default_factory=dict)
    next_steps: Sequence[str] = ()  # advice for the report

    def entering(self, challengers: Iterable[Candidate]) -> Standing:
        base, candidates = self.candidates.get(self.best), dict(self.candidates)
        for plan, strategy, change in challengers:
            named = (strategy or base.strategy, f"{base.description}; {change}") if base else (strategy, change)
            candidates.setdefault(plan, Candidate(plan, *named))
        return replace(self, candidates=candidates)


@dataclass(frozen=True)
class Search:
    """The fixed parts of one search. ``declared`` has the recipes for the user's ``orders``."""

    scorer: Scorer
    strategies: Sequence[Strategy]
    declared: Mapping[int, Sequence[Strategy]]
    wide: bool = False
    max_orders: int | None = None
    max_pairs: int | None = None
    output: str = "auto"
    n_trials: int | None = None

    @property
    def sample(self) -> Sample:
        """Rows to guess from. The last fold's held-out rows are not among them, and so can check the guess."""
        return self.scorer.folds[-1].fitter.whole

    @property
    def columns(self) -> range:
        return range(self.sample.n_columns)

    @property
    def is_contest(self) -> bool:
        return len(self.strategies) > 1

    def size(self, column: int) -> int:
        return len(self.sample.levels(column))

    def names(self, columns: Sequence[int]) -> str:
        return ", ".join(str(self.sample.name(c)) for c in columns) if len(columns) <= 3 else f"{len(columns)} columns"

    def by_importance(self, columns: Iterable[int]) -> list[int]:
        return sorted(columns, key=columns_by_importance(self.sample).index)

    def orders(self, plan: Features) -> dict[int, Order]:
        """A plan's first orders, for the columns in which the order matters."""
        return {c: f for c, f in first_features(plan).items() if isinstance(f, Order) and self.size(c) > 2}

    def with_recipes(self, plan: Features, recipes: Mapping[int, Strategy]) -> Features:
        """A plan with other first orders. Without a plan, the other columns get their natural order."""
        if not plan:
            forms = [RankHot if self.output == "rank_hot" and self.size(c) > 1 else Order for c in self.columns]
            return tuple(form((c,), recipes.get(c, Natural())) for c, form in enumerate(forms))
        old = first_features(plan)
        return replaced(plan, {c: (RankHot if type(old[c]) is RankHot else Order)((c,), r) for c, r in recipes.items()})

    def challenge(self, standing: Standing, challengers: Sequence[Candidate], margin: float) -> Standing:
        best = race(self.scorer, standing.best, [each.plan for each in challengers], margin)
        return replace(standing.entering(challengers), best=best)
