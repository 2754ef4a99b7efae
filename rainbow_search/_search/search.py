"""The search: a sequence of races, each of which may replace the best plan so far."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rainbow_search._scoring.plans import OneHot, Order, Plan, RankHot, arranged, first_features, replaced
from rainbow_search._scoring.scorer import Scorer
from rainbow_search._search.arena import TrialArena, trial_scorers
from rainbow_search._search.further import FEW_LEVELS, further_orders
from rainbow_search._search.race import beats, race, stages
from rainbow_search._search.screening import columns_by_importance, promising_pairs
from rainbow_search.strategies import Context, Declared, Frequency, Natural, Strategy
from rainbow_search.strategies._base import Tuner
from rainbow_search.strategies._held_out import HeldOut

# How many standard errors a challenger must win by.
_SLIGHTLY = 0.5
_FAIRLY = 1.0
_CLEARLY = 2.0

_TUNED_COLUMNS = 3
_SINGLY_TRIED_COLUMNS = 8
_TRIALS_WARM = 3
_TRIALS_COLD = 100


@dataclass(frozen=True)
class Options:
    strategies: Sequence[Strategy]
    declared: Mapping[int, Sequence[Strategy]]
    max_orders: int = 1
    max_pairs: int = 0
    output: str = "auto"
    n_trials: int | None = None


class Candidate(NamedTuple):
    strategy: str
    description: str


class Search:
    """After ``run``: the ``best`` plan, all ``candidates``, and the ``clean_folds`` that can vouch for the best."""

    def __init__(self, scorer: Scorer, options: Options) -> None:
        self.scorer, self.options = scorer, options
        self.candidates: dict[Plan, Candidate] = {scorer.one_hot: Candidate("one_hot", "one-hot")}
        self.best: Plan = ()
        self.clean_folds = scorer.all_folds
        self._sample = scorer.folds[-1].learner.whole
        self._sizes = [len(levels) for levels in scorer.dataset.levels]
        self._is_contest = len(options.strategies) > 1
        self._tuners = [strategy for strategy in options.strategies if isinstance(strategy, Tuner)]

    def run(self) -> None:
        steps = [
            ("orders", 0.3, self._choose_orders),
            ("declared orders", 0.33, self._try_declared),
            ("output forms", 0.4, self._try_forms),
            ("further orders", 0.55, self._add_orders),
            ("pairs", 0.65, self._add_pairs),
            ("trials", 0.75, self._tune),
            ("one-hot", 0.95, lambda: self.scorer.run([self.best], self.scorer.all_folds)),
        ]
        with self.scorer.one_hot_meanwhile():
            for name, share, step in steps:
                if not self.best or self.scorer.rules.budget.allows_more():
                    self.scorer.rules.budget.enter(name, share)
                    step()
        # However short the time, there is a comparison with one-hot to report.
        self.scorer.run([self.scorer.one_hot, self.best], stages(self.scorer)[0], required=True)

    def _feature(self, column: int, recipe: Strategy) -> Order:
        return (RankHot if self.options.output == "rank_hot" and self._sizes[column] > 1 else Order)(column, recipe)

    def _with_recipes(self, recipes: Mapping[int, Strategy]) -> Plan:
        """The best plan with other first orders. Before there is one, the other columns get their natural order."""
        if not self.best:
            return tuple(self._feature(c, recipes.get(c, Natural())) for c in range(len(self._sizes)))
        old = first_features(self.best)
        forms = {column: RankHot if isinstance(old[column], RankHot) else Order for column in recipes}
        return replaced(self.best, {column: forms[column](column, recipe) for column, recipe in recipes.items()})

    def _enter(self, plan: Plan, strategy: str | None, change: str) -> Plan:
        """Name a plan: the best one so far with a change, due to a strategy or to none."""
        base = self.candidates[self.best] if self.best else Candidate("", "")
        description = f"{base.description}; {change}" if self.best else change
        self.candidates.setdefault(plan, Candidate(strategy or base.strategy, description))
        return plan

    def _challenge(self, plans: Sequence[Plan], margin: float) -> bool:
        previous, self.best = self.best, race(self.scorer, self.best, plans, margin)
        return self.best != previous

    def _names(self, columns: Sequence[int]) -> str:
        return ", ".join(str(self._sample.name(c)) for c in columns) if len(columns) <= 3 else f"{len(columns)} columns"

    def _orders(self) -> dict[int, Order]:
        """The best plan's first orders, for the columns in which the order matters."""
        return {c: f for c, f in first_features(self.best).items() if isinstance(f, Order) and self._sizes[c] > 2}

    def _by_importance(self, columns: Sequence[int]) -> list[int]:
        return [column for column in columns_by_importance(self._sample) if column in columns]

    def _choose_orders(self) -> None:
        """Race the recipes, each applied to every column. A choice per column mostly fits noise."""
        plans: list[Plan] = []
        long_shots: list[Plan] = []
        for strategy in self.options.strategies:
            for recipe in self._first_recipes(strategy):
                plan = self._with_recipes(dict.fromkeys(range(len(self._sizes)), recipe))
                # These say least about the target, so a narrow win of theirs is mostly luck.
                is_long_shot = bool(plans) and isinstance(strategy, Frequency | Context)
                (long_shots if is_long_shot else plans).append(self._enter(plan, strategy.name, recipe._label))
        if not plans and any(isinstance(strategy, Declared) for strategy in self.options.strategies):
            declared = self._declared_plans() or [(self._with_recipes({}), "natural, as no order was declared")]
            plans = [self._enter(plan, "declared", label) for plan, label in declared]
        if plans:
            self.best = plans[0]
            self._challenge(plans[1:], _FAIRLY)
            self._challenge(long_shots, _CLEARLY)
        else:
            self._start_cold(self._tuners.pop(0))

    def _first_recipes(self, strategy: Strategy) -> Sequence[Strategy]:
        if not self._is_contest:
            return strategy.recipes(self._sample)
        if type(strategy) in (Natural, Context):
            return [HeldOut(strategy)]
        return strategy._rival_recipes(self._sample)

    def _declared_plans(self) -> list[tuple[Plan, str]]:
        """Every column's first declared order together, then the second ones, and so on."""
        declared, plans = self.options.declared, []
        for n in range(max(map(len, declared.values()), default=0)):
            recipes = {c: orders[min(n, len(orders) - 1)] for c, orders in declared.items()}
            plans.append((self._with_recipes(recipes), f"declared order {n + 1} for {self._names(list(recipes))}"))
        return plans

    def _try_declared(self) -> None:
        declared = self.options.declared
        self._challenge([self._enter(plan, "declared", label) for plan, label in self._declared_plans()], 0.0)
        if len(declared) > 1:
            for column in self._by_importance(list(declared))[:_TUNED_COLUMNS]:
                changes = {
                    f"{recipe._label} for {self._names([column])}": {column: recipe} for recipe in declared[column]
                }
                plans = [self._enter(self._with_recipes(new), "declared", label) for label, new in changes.items()]
                self._challenge(plans, _SLIGHTLY)

    def _try_forms(self) -> None:
        """Let one-hot, and for a linear judge rank-hot, stand in for the position."""
        orders = self._orders()
        few = [column for column in orders if self._sizes[column] <= min(FEW_LEVELS, self.scorer.folds[0].dense_cap)]
        if self.options.output == "rank_hot":
            plan = replaced(self.best, {c: Order(c, f.recipe) for c, f in orders.items()})
            self.scorer.run([self._enter(plan, None, "as rank index")], self.scorer.all_folds)
        elif self.options.output == "auto" and self.scorer.rules.judge.is_linear:
            self._choose_linear_forms(orders)
        elif self.options.output == "auto" and self._is_contest and few:
            plan = replaced(self.best, {column: OneHot(column) for column in few})
            self._challenge([self._enter(plan, "one_hot", f"one-hot for {self._names(few)}")], _CLEARLY)

    def _choose_linear_forms(self, orders: dict[int, Order]) -> None:
        """For all columns at once, and then one by one for those that matter most."""
        singles = [[column] for column in self._by_importance(list(orders))[:_SINGLY_TRIED_COLUMNS]]
        for columns in [list(orders)] * (len(orders) > 1) + singles:
            forms: dict[str, dict[int, Order | OneHot]] = {
                "rank index": {c: orders[c] for c in columns},
                "rank-hot": {c: RankHot(c, orders[c].recipe) for c in columns},
                "one-hot": {c: OneHot(c) for c in columns if self._sizes[c] <= self.scorer.folds[0].dense_cap},
            }
            plans = [
                self._enter(
                    replaced(self.best, new),
                    "one_hot" if form == "one-hot" else None,
                    f"{form} for {self._names(list(new))}",
                )
                for form, new in forms.items()
            ]
            self._challenge(plans, _SLIGHTLY)

    def _add_orders(self) -> None:
        firsts, plans = {column: feature.recipe for column, feature in self._orders().items()}, []
        for recipes, columns in further_orders(
            firsts, self.options.strategies, self._sample, self.options.max_orders - 1
        ):
            extra = [Order(column, HeldOut(recipe, firsts[column])) for recipe in recipes for column in columns]
            change = "plus " + ", ".join(recipe._label for recipe in recipes)
            if len(columns) < len(firsts):
                change += f" for {self._names(columns)}"
            plans.append(self._enter(arranged((*self.best, *extra)), None, change))
        # On columns of many levels, further orders gain more than the folds show, so that plan is the one to beat.
        if self.scorer.run(plans[:1], stages(self.scorer)[0]):
            self.best = race(self.scorer, plans[0], [self.best, *plans[1:]], _FAIRLY)

    def _add_pairs(self) -> None:
        if not self.options.max_pairs:
            return
        pairs = promising_pairs(self.scorer.folds[-1], self.best, self.options.max_pairs)
        plans = []
        for count in sorted({len(pairs), min(1, len(pairs)), (len(pairs) + 1) // 2} - {0}, reverse=True):
            names = [f"{self._sample.name(pair.column)} x {self._sample.name(pair.other)}" for pair in pairs[:count]]
            plans.append(self._enter((*self.best, *pairs[:count]), None, "plus " + ", ".join(names)))
        # The screening saw every row but those that the last fold holds out, so those may veto.
        last = self.scorer.all_folds[-1:]
        finished = self.scorer.run([self.best, *plans], last)
        if self._challenge(
            [p for p in plans if p in finished and beats(self.scorer, p, self.best, last, -_FAIRLY)], _SLIGHTLY
        ):
            self.clean_folds = last

    def _trials(self, tuner: Tuner, scorers: list[Scorer], columns: Sequence[int]) -> Plan:
        n_trials = tuner.n_trials or self.options.n_trials or (_TRIALS_WARM if self._has_recipes() else _TRIALS_COLD)
        recipes = tuner._tune(TrialArena(scorers, self.best or None, self._with_recipes, columns, n_trials))
        return self._enter(self._with_recipes(recipes), tuner.name, f"{tuner.name} for {self._names(list(recipes))}")

    def _has_recipes(self) -> bool:
        return not all(isinstance(strategy, Tuner) for strategy in self.options.strategies)

    def _start_cold(self, tuner: Tuner) -> None:
        scorers = trial_scorers(self.scorer, is_cold=True)
        if not scorers:
            raise ValueError(f"There are too few rows or groups for {tuner.name} trials. Use another strategy.")
        self.best = self._trials(tuner, scorers, range(len(self._sizes)))
        self.clean_folds = self.scorer.all_folds[-1:]

    def _tune(self) -> None:
        """A trial's winner must win again, and clearly, on rows that no trial saw."""
        orders = list(self._orders())
        if not self._tuners or not orders or (self.options.n_trials == 0 and not any(t.n_trials for t in self._tuners)):
            return
        scorers, last = trial_scorers(self.scorer, is_cold=False), self.scorer.all_folds[-1:]
        for tuner in self._tuners:
            if not scorers or not self.scorer.rules.budget.allows_more():
                return
            plan = self._trials(tuner, scorers, self._by_importance(orders)[:_TUNED_COLUMNS])
            finished = self.scorer.run([self.best, plan], last)
            if len(finished) == 2 and beats(self.scorer, plan, self.best, last, _CLEARLY):
                self.best, self.clean_folds = plan, last
