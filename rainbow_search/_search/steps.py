"""The steps that propose each column's first order, and its form."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rainbow_search._plan.feature import Feature, Features, first_features, replaced
from rainbow_search._plan.order import CoarseOrder, OneHot, Order, RankHot, first_orders
from rainbow_search._proposals.extras import Extras
from rainbow_search._proposals.proposal import EVEN_CHANCE, FAVOURITE, LONG_SHOT, STRONG_FAVOURITE, Draft, Proposal
from rainbow_search._proposals.screens import uninformative_columns
from rainbow_search._scoring.judges import BoosterJudge
from rainbow_search._scoring.scorer import Scorer
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import FEW_LEVELS
from rainbow_search.strategies import Natural, Strategy
from rainbow_search.strategies._declared import DeclaredOrder
from rainbow_search.strategies._effects import EffectStrategy, columns_by_importance

FIRST_ORDERS = "first orders"  # the slot that every draft starts with
_SINGLY_FORMED_COLUMNS = 8  # a linear judge is cheap, and its form matters much


@dataclass(frozen=True)
class Search:
    """The fixed parts of one search. ``declared`` has the recipes for the user's ``orders``."""

    scorer: Scorer
    strategies: Sequence[Strategy]
    declared: Mapping[int, Sequence[Strategy]]
    extras: Extras
    n_rows: int  # of the table, of which the scorer may have a sample
    output: str = "auto"
    n_trials: int | None = None
    starts: Sequence[Proposal] = ()  # in place of the strategies' recipes for every column

    @property
    def columns(self) -> range:
        return range(self.scorer.sample.n_columns)

    def size(self, column: int) -> int:
        return len(self.scorer.sample.levels(column))

    def names(self, columns: Sequence[int]) -> str:
        if len(columns) > 3:
            return f"{len(columns)} columns"
        return ", ".join(str(self.scorer.sample.name(column)) for column in columns)

    def with_recipes(self, recipes: Mapping[int, Strategy], sample: Sample, plan: Features) -> Features:
        """A plan with other first orders. Without a plan, the other columns get their natural order."""
        if not plan:
            recipes = {column: recipes.get(column, Natural()) for column in self.columns}
        old, new = first_features(plan), dict[int, Feature]()
        for column, recipe in recipes.items():
            is_rank_hot = isinstance(old.get(column), RankHot) or (self.output == "rank_hot" and self.size(column) > 1)
            new[column] = (RankHot if is_rank_hot else Order)((column,), recipe.for_column(sample, column))
        return replaced(plan, new) if plan else tuple(new.values())


def orders_for_all(search: Search) -> list[Proposal]:
    """Each recipe, applied to every column: a choice for each column mostly fits noise."""
    if search.starts:
        return list(search.starts)
    sample, (first, *rivals) = search.scorer.sample, search.strategies
    recipes = first.rival_recipes(sample) if rivals else []
    proposals = _for_all(search, recipes or first.recipes(sample), first.name)
    for rival in rivals:
        proposals += _for_all(search, rival.rival_recipes(sample), rival.name)
    return proposals


def _for_all(search: Search, recipes: Sequence[Strategy], strategy_name: str) -> list[Proposal]:
    proposals = []
    for recipe, label in zip(recipes, _labels(search, recipes, search.columns), strict=True):
        change = partial(search.with_recipes, dict.fromkeys(search.columns, recipe))
        proposals.append(Proposal(label, change, FIRST_ORDERS, _margin(recipe), strategy_name))
    return proposals


def fallback_orders(search: Search) -> Proposal:
    """Where to start if no strategy has a recipe for every column."""
    for_some = orders_for_some(search, ())
    if for_some:
        return replace(for_some[0], slot=FIRST_ORDERS)
    change = partial(search.with_recipes, {})
    return Proposal("natural, as no order was proposed", change, FIRST_ORDERS, strategy=search.strategies[0].name)


def orders_for_some(search: Search, best: Draft) -> list[Proposal]:
    """Recipes that suit single columns: the user's ``orders``, then each strategy's own."""

    def offer(strategy: Strategy, sample: Sample, column: int) -> Sequence[Strategy]:
        # An order by name would displace the user's, which also places the levels that have no rows.
        is_outranked = isinstance(strategy, Natural) and search.declared.get(column)
        return () if is_outranked else strategy.column_recipes(sample, column)

    proposals = _by_turn(search, lambda sample, column: search.declared.get(column, ()))
    for strategy in search.strategies:
        proposals += _by_turn(search, partial(offer, strategy))
    return proposals


def _by_turn(search: Search, offer: Callable[[Sample, int], Sequence[Strategy]]) -> list[Proposal]:
    """Every column's first recipe, then the second ones, and so on."""

    def change(turn: int, sample: Sample, plan: Features) -> Features:
        offers = {column: offer(sample, column) for column in search.columns}
        recipes = {column: offered[min(turn, len(offered) - 1)] for column, offered in offers.items() if offered}
        return search.with_recipes(recipes, sample, plan)

    sample, lists = search.scorer.sample, search.scorer.dataset.lists
    offers = [() if column in lists else offer(sample, column) for column in search.columns]
    longest = max(offers, key=len)
    columns = tuple(column for column in search.columns if offers[column])
    proposals = []
    for turn, (recipe, label) in enumerate(zip(longest, _labels(search, longest, columns), strict=True)):
        description = f"{label} for {search.names(columns)}"
        margin = STRONG_FAVOURITE if isinstance(recipe, DeclaredOrder) else _margin(recipe)
        proposals.append(Proposal(description, partial(change, turn), columns, margin, recipe.name))
    return proposals


def _margin(strategy: Strategy) -> float:
    return LONG_SHOT if strategy.is_long_shot else EVEN_CHANCE


def _labels(search: Search, recipes: Sequence[Strategy], columns: Sequence[int]) -> list[str]:
    """Numbered where siblings would read the same."""
    labels = []
    for recipe in recipes:
        names = {recipe.for_column(search.scorer.sample, column).describe() for column in columns}
        labels.append(" or ".join(sorted(names, reverse=True)))
    return [f"{label} ({n})" if labels.count(label) > 1 else label for n, label in enumerate(labels, 1)]


def coarse_orders(search: Search, best: Draft) -> list[Proposal]:
    """Trees cut an order of noise at every level, which harms them more than its one-hot columns would."""

    def change(sample: Sample, plan: Features) -> Features:
        firsts, coarse = first_features(plan), dict[int, Feature]()
        for column in uninformative_columns(sample):
            first, counts = firsts[column], sample.counts(column)
            has_unrounded_levels = len(counts) > 2 and counts.max() >= sample.reliable_rows
            if type(first) is Order and isinstance(first.recipe, EffectStrategy) and has_unrounded_levels:
                coarse[column] = CoarseOrder((column,), first.recipe)
        return replaced(plan, coarse)

    description = "like levels merged in columns that show nothing"
    return [Proposal(description, change, "merged levels", FAVOURITE)] if len(search.strategies) > 1 else []


def forms(search: Search, best: Draft) -> list[Proposal]:
    """One-hot in place of the position. A linear judge also gets rank-hot, and a choice for each leading column."""
    scorer, judge = search.scorer, search.scorer.rules.judge
    if search.output != "auto" or isinstance(judge, BoosterJudge):  # its picks of one-hot did not pay
        return []
    orders = first_orders(scorer.plan(best), scorer.sample)
    if not judge.is_linear:
        few = [column for column in orders if search.size(column) <= FEW_LEVELS]
        return [_in_form(search, OneHot, few, LONG_SHOT)] if len(search.strategies) > 1 else []
    ranked = [column for column in columns_by_importance(scorer.sample) if column in orders]
    groups = [[column] for column in ranked[:_SINGLY_FORMED_COLUMNS]] + [ranked[_SINGLY_FORMED_COLUMNS:]]
    return [_in_form(search, form, columns, EVEN_CHANCE) for columns in groups for form in (RankHot, OneHot)]


def _in_form(search: Search, form: type[RankHot | OneHot], columns: list[int], margin: float) -> Proposal:
    slot = "form", *columns
    if form is OneHot:
        columns = [column for column in columns if search.size(column) <= search.scorer.folds[0].dense_cap]

    def change(sample: Sample, plan: Features) -> Features:
        if form is OneHot:
            return replaced(plan, {column: OneHot((column,)) for column in columns})
        orders = first_orders(plan, sample)
        return replaced(plan, {column: RankHot((column,), orders[column]) for column in columns})

    name, strategy = ("one-hot", "one_hot") if form is OneHot else ("rank-hot", None)
    return Proposal(f"{name} for {search.names(columns)}", change, slot, margin, strategy)
