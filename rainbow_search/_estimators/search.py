"""RainbowSearch: the scikit-learn transformer around the search."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from rainbow_search._estimators.fitted import check_choice
from rainbow_search._estimators.plan_encoder import PlanEncoder
from rainbow_search._estimators.supervised import SupervisedTransformer
from rainbow_search._input.table import Table
from rainbow_search._objectives import Task
from rainbow_search._plan.plan import Plan, renamed
from rainbow_search._proposals.extras import Extras
from rainbow_search._proposals.extras_in_time import ExtrasInTime, first_plans
from rainbow_search._report.build import build_evidence
from rainbow_search._report.report import Report
from rainbow_search._report.summary import Summary, summarise
from rainbow_search._scoring.budget import Budget
from rainbow_search._scoring.implied import all_take_weights
from rainbow_search._scoring.metrics import make_metrics, named_scorers
from rainbow_search._scoring.scorer import Rules, Scorer
from rainbow_search._search import settings
from rainbow_search._search.search import run_search
from rainbow_search._search.steps import FIRST_ORDERS, Search
from rainbow_search._threads import in_threads
from rainbow_search._training.problem import Problem, chosen_columns
from rainbow_search._training.roles import values_of
from rainbow_search._training.sample import Dataset
from rainbow_search._training.target import is_numeric_task, target_columns
from rainbow_search.strategies._declared import DeclaredOrder, read_orders


class RainbowSearch(SupervisedTransformer):
    """Find the best order of each categorical column's levels, and encode the column as one number.

    Use ``fit_transform`` for the training rows, since it cross-fits them, and ``transform`` for all others.

    Parameters
    ----------
    columns : "auto", "all", list or callable, default "auto"
        Text, category and boolean columns; all; or those named, or picked by a function of X. The rest pass through.
    also_encode : list or callable, optional
        Further columns, such as codes that are stored as integers.
    strategies : list, optional
        By default "residual", "target_mean", "natural", "declared", "interaction", "random" and "optuna". Also
        "frequency", "context" or ``Strategy`` objects. The first is the one to beat.
    orders : dict, optional
        Your own order for a column, or a list of orders. They compete with the rest.
    estimator : scikit-learn classifier or regressor, optional
        The judge. By default a quick XGBoost model, or a linear one for ``output="rank_hot"``.
    scoring : str, scorer, or a list or dict of them, optional
        By default log loss or squared error. Of several, the first decides.
    cv : int, splitter or list of (train, test) rows, default 3
    task : str, default "auto"
        "regression", "classification", "binary", "multiclass", "poisson", "gamma", "tweedie", "quantile",
        "multioutput" or "multilabel". By default the judge, the metric or the target decides.
    wide : bool, default False
        Add any column that earns its place: sums of effects, spelling, counts, further orders and pairs.
    max_orders : int, optional
        The most orders per input column. Without ``wide``, 1 by default.
    max_pairs : int, optional
        The most extra columns for pairs of columns. Without ``wide``, none by default.
    output : {"auto", "order", "rank_hot"}, default "auto"
        "auto" may emit one-hot where that is clearly better; "order" never does. "rank_hot" is for linear models.
    refresh : str, timedelta or number, optional
        For a fit with ``time``: how often you will call ``update``, such as "1D" or "6h". By default never.
    delay : str, timedelta or number, optional
        How long after its time a row's target becomes known.
    lookback : str, timedelta or number, optional
        How far back ``update(..., replace_from=...)`` may correct rows, such as "14D". By default not at all.
    origin : time, optional
        A time at which some period starts, such as a Monday for weeks.
    handle_unknown : {"neutral", "nan", "error"}, default "neutral"
    n_trials : int, optional
        For each of "random" and "optuna". By default 3 beside other strategies, and 100 without.
    max_seconds : float, optional
        After this long, no further candidate is started.
    cross_fit : bool, default True
        Whether ``fit_transform`` gives each row a position that was learnt without it.
    n_jobs : int, optional
    random_state : int or RandomState, optional
    verbose : int, optional
        1 shows a progress bar and 0 none. By default one appears after five seconds.

    Attributes
    ----------
    orders_, all_orders_ : dict
        The levels in order: by input column, and by output column.
    results_ : dict of lists
        A row per candidate, for ``pandas.DataFrame``.
    report_ : Report
    plan_ : Plan
        How each output column is learnt, for ``PlanEncoder``.
    encoder_ : RainbowEncoder
        The fitted mappings alone, to save or export.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"shop": ["a", "b", "c"] * 20})
    >>> search = RainbowSearch(random_state=0)
    >>> train = search.fit_transform(X, [3.5, 1.0, 2.0] * 20)
    >>> search.orders_
    {'shop': ['b', 'c', 'a']}
    >>> search.transform(pd.DataFrame({"shop": ["a", "new"]})).shape
    (2, 1)
    """

    def __init__(
        self,
        columns: Any = "auto",
        *,
        also_encode: Any = None,
        strategies: Any = None,
        orders: Any = None,
        estimator: Any = None,
        scoring: Any = None,
        cv: Any = 3,
        task: str = "auto",
        wide: bool = False,
        max_orders: int | None = None,
        max_pairs: int | None = None,
        output: str = "auto",
        refresh: Any = None,
        delay: Any = None,
        lookback: Any = None,
        origin: Any = None,
        handle_unknown: str = "neutral",
        n_trials: int | None = None,
        max_seconds: float | None = None,
        cross_fit: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int | None = None,
    ) -> None:
        self.columns = columns
        self.also_encode = also_encode
        self.strategies = strategies
        self.orders = orders
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.task = task
        self.wide = wide
        self.max_orders = max_orders
        self.max_pairs = max_pairs
        self.output = output
        self.refresh = refresh
        self.delay = delay
        self.lookback = lookback
        self.origin = origin
        self.handle_unknown = handle_unknown
        self.n_trials = n_trials
        self.max_seconds = max_seconds
        self.cross_fit = cross_fit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_arguments(self) -> None:
        super()._check_arguments()
        settings.resolve_strategies(self.strategies)
        check_choice("output", self.output, ("auto", "order", "rank_hot"))
        for name, least in ("max_orders", 1), ("max_pairs", 0), ("n_trials", 0):
            if getattr(self, name) is not None:
                settings.check_integer(name, getattr(self, name), least)
        if isinstance(self.cv, str) or not (hasattr(self.cv, "split") or isinstance(self.cv, Iterable)):
            settings.check_integer("cv, unless it is a splitter,", self.cv, 2)
        if self.max_seconds is not None and not (isinstance(self.max_seconds, numbers.Real) and self.max_seconds >= 0):
            raise ValueError(f"max_seconds must be a number of seconds, or None; got {self.max_seconds!r}.")

    def _learn(self, table: Table, seed: int, X: Any, roles: dict[str, Any]) -> np.ndarray:
        with closing(Budget(self.max_seconds, self.verbose)) as budget:
            orders, run = read_orders(self.orders, table), in_threads(self.n_jobs)
            names = chosen_columns(table, self.columns, self.also_encode, orders)
            task = self._task_for(values_of(roles["y"], table))
            problem = self._read_problem(table, names, task, roles, seed)
            problem, summary = self._search(problem, X, orders, seed, budget) if names else (problem, None)
            features = renamed(summary.plan if summary else (), names.__getitem__)
            folds = problem.dataset.folds
            task_name = problem.dataset.objective.task
            plan = Plan(task_name, features, folds.in_time_order, task.parameter, folds.gap, folds.timing)

            budget.enter("final orders", 1.0)
            shared = {name: getattr(self, name) for name in ("columns", "handle_unknown", "cross_fit", "n_jobs")}
            final = PlanEncoder(plan, **shared)
            fitter, encoded = final._learn_plan(plan, table, problem, roles)
            evidence = build_evidence(problem, summary, fitter, final._encoding, budget, run)
        self._adopt(final._encoding)
        self.plan_, self.encoder_, self._leak = plan, final.encoder_, final._leak
        self.results_, self.report_ = evidence.results, Report(evidence, "polars" if table.is_polars else "pandas")
        return encoded

    def _drop_levels(self, column: Hashable, gone: set[Any]) -> None:
        super()._drop_levels(column, gone)
        if hasattr(self, "report_"):  # a pickle of another release may have lost it
            self.report_ = self.report_._without(column, gone)

    def _task_for(self, y: Any) -> Task:
        task = settings.resolve_task(self.task, self.estimator, named_scorers(self.scoring))
        if self.task == "auto" and is_numeric_task(task.name) and len(target_columns(y)) > 1:
            return Task("regression")  # the other losses are for one column, and the user asked for none
        return task

    def _search(self, problem: Problem, X: Any, orders: Any, seed: int, budget: Budget) -> tuple[Problem, Summary]:
        problem = problem.split_by(self.cv, X, seed)
        n_folds = len(problem.dataset.folds.given) or self.cv
        problem = problem.checked_for(min(n_folds, 10) if problem.dataset.folds.given else n_folds)
        dataset = problem.dataset
        if problem.is_topped_up and not all_take_weights(self.estimator, named_scorers(self.scoring).values()):
            notice = "The sample has more than its share of the rare classes, and the scores are for that mix."
            dataset = replace(dataset, weights=None)
            problem = replace(problem, notices=[*problem.notices, notice])
        if dataset.folds.period is not None:  # a user's model would get the time, whatever the encoding
            times = dataset.folds.period if problem.times is None else problem.times[problem.rows]
            dataset = replace(dataset, times=np.unique(times, return_inverse=True)[1])
        search = self._search_with(self._scorer(dataset, n_folds, seed, budget), orders, problem.n_learnt)
        return problem, summarise(search, run_search(search))

    def _scorer(self, dataset: Dataset, n_folds: int, seed: int, budget: Budget) -> Scorer:
        judge = settings.resolve_judge(self.estimator, self.output, dataset, seed, budget.deadline)
        has_weights = dataset.weights is not None
        metrics = make_metrics(named_scorers(self.scoring), dataset.objective, judge.has_probabilities, has_weights)
        if judge.points_at_columns:  # it has said which columns it reads
            dataset = replace(dataset, times=None)
        scored = dataset.subsampled(seed)
        splits = scored.folds.scoring_splits(n_folds, scored.objective.strata(scored.y))
        return Scorer(scored, splits, Rules(judge, metrics, self.cross_fit, seed, self.n_jobs, budget))

    def _search_with(self, scorer: Scorer, orders: Any, n_rows: int) -> Search:
        strategies = settings.resolve_strategies(self.strategies)
        declared = {
            column: [DeclaredOrder.of(levels, order) for order in orders.get(levels.column, ())]
            for column, levels in enumerate(scorer.dataset.levels)
        }
        output = "order" if self.output == "auto" and scorer.rules.judge.points_at_columns else self.output
        effects_move = scorer.dataset.folds.in_time_order and output != "rank_hot"
        extras = (ExtrasInTime if effects_move else Extras)(self.wide, self.max_orders, self.max_pairs)
        if self.strategies is not None:
            extras = replace(extras, strategies=strategies)
        starts = first_plans(FIRST_ORDERS) if effects_move and self.strategies is None else []
        return Search(scorer, strategies, declared, extras, n_rows, output, self.n_trials, starts)
