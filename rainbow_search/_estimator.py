"""RainbowSearch: the scikit-learn transformer around the search."""

from __future__ import annotations

import numbers
import warnings
import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.utils import check_random_state

from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.mappings import blocks
from rainbow_search._encoding.transformer import LevelTransformer, check_choice, training_table
from rainbow_search._input.table import Table
from rainbow_search._input.target import TASKS
from rainbow_search._report.build import build_evidence
from rainbow_search._report.evidence import Evidence
from rainbow_search._report.report import Report
from rainbow_search._report.summary import Summary, summarise
from rainbow_search._scoring.budget import Budget
from rainbow_search._scoring.folds import Split, scoring_folds
from rainbow_search._scoring.learner import Learner
from rainbow_search._scoring.metrics import make_metrics, named_scorers
from rainbow_search._scoring.scorer import Rules, Scorer
from rainbow_search._search import settings
from rainbow_search._search.problem import Problem, chosen_columns, read_problem
from rainbow_search._search.search import Options, Search
from rainbow_search.strategies._declared import declared_recipes, read_orders

_LEAK_SHARE = 0.02  # of the rows; below this, a column's cross-fitting hardly matters


class LeakWarning(UserWarning):
    """``transform`` was given the training table, whose own targets placed its levels."""


class RainbowSearch(LevelTransformer):
    """Find the best order of each categorical column's levels, and encode the column as one number.

    Use ``fit_transform`` for the training rows, since it cross-fits them, and ``transform`` for all others.

    Parameters
    ----------
    columns : "auto" or list, default "auto"
        Text, category and boolean columns, or the names or positions given. The rest pass through.
    strategies : list, optional
        Of "residual", "target_mean", "natural", "frequency", "context", "declared", "random" and
        "optuna" (by default all), or ``Strategy`` objects. One that is given alone is applied as asked.
    orders : dict, optional
        Your own order for a column, or a list of orders. They compete with the rest.
    estimator : scikit-learn classifier or regressor, optional
        The judge. By default a quick XGBoost model, or a linear one for ``output="rank_hot"``.
    scoring : str, scorer, or a list or dict of them, optional
        By default log loss or squared error. Of several, the first decides.
    cv : int, splitter or list of (train, test) rows, default 3
    task : {"auto", "regression", "classification", "binary", "multiclass"}, default "auto"
    max_orders : int, default 1
        The most orders per input column.
    max_pairs : int, default 0
        The most extra columns for pairs of columns.
    output : {"auto", "order", "rank_hot"}, default "auto"
        "auto" may emit one-hot where that is clearly better; "order" never does. "rank_hot" is for linear models.
    handle_unknown : {"neutral", "error"}, default "neutral"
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
    encoder_ : RainbowEncoder
        The fitted mappings alone, to save or export.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _leak: tuple[Hashable, tuple[int, int]] | None  # a cross-fitted column, and the fitted table's fingerprint

    def __init__(
        self,
        columns: Any = "auto",
        *,
        strategies: Any = None,
        orders: Any = None,
        estimator: Any = None,
        scoring: Any = None,
        cv: Any = 3,
        task: str = "auto",
        max_orders: int = 1,
        max_pairs: int = 0,
        output: str = "auto",
        handle_unknown: str = "neutral",
        n_trials: int | None = None,
        max_seconds: float | None = None,
        cross_fit: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int | None = None,
    ) -> None:
        self.columns = columns
        self.strategies = strategies
        self.orders = orders
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.task = task
        self.max_orders = max_orders
        self.max_pairs = max_pairs
        self.output = output
        self.handle_unknown = handle_unknown
        self.n_trials = n_trials
        self.max_seconds = max_seconds
        self.cross_fit = cross_fit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search the orders. Rows of ``y``, ``sample_weight`` and ``groups`` match X's by position."""
        self._fit(X, y, sample_weight, groups)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Any:
        """Search the orders, and return the training rows with cross-fitted positions."""
        table, encoded = self._fit(X, y, sample_weight, groups)
        return self._encoding.assemble(table, encoded)

    def _check_arguments(self) -> None:
        check_choice("task", self.task, TASKS)
        check_choice("output", self.output, ("auto", "order", "rank_hot"))
        self._check_handle_unknown()
        settings.check_integer("max_orders", self.max_orders, 1)
        settings.check_integer("max_pairs", self.max_pairs, 0)
        if self.n_trials is not None:
            settings.check_integer("n_trials", self.n_trials, 0)
        if isinstance(self.cv, str) or not (hasattr(self.cv, "split") or isinstance(self.cv, Iterable)):
            settings.check_integer("cv, unless it is a splitter,", self.cv, 2)
        if self.max_seconds is not None and not (isinstance(self.max_seconds, numbers.Real) and self.max_seconds >= 0):
            raise ValueError(f"max_seconds must be a number of seconds, or None; got {self.max_seconds!r}.")
        if not isinstance(self.cross_fit, bool | np.bool_):
            raise TypeError(f"cross_fit must be True or False; got {self.cross_fit!r}.")

    def _run(self, tasks: Iterable[Callable[[], Any]]) -> list[Any]:
        """In threads whatever joblib's backend is, since these tasks read the whole table."""
        return Parallel(self.n_jobs, backend="threading")(delayed(task)() for task in tasks)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[Table, np.ndarray]:
        self._forget()
        self._check_arguments()
        budget, table, scorers = Budget(self.max_seconds, self.verbose), training_table(X), named_scorers(self.scoring)
        strategies, orders = settings.resolve_strategies(self.strategies), read_orders(self.orders, table)
        names = chosen_columns(table, self.columns, orders)
        task = settings.resolve_task(self.task, self.estimator, scorers)
        problem = read_problem(table, names, y, task, sample_weight, groups, self._run)
        if not names:
            return table, self._pass_through(table, problem)
        problem, splits = problem.split_by(self.cv, X)
        target, seed = problem.dataset.target, int(check_random_state(self.random_state).randint(2**31 - 1))
        judge = settings.resolve_judge(self.estimator, self.output, problem.dataset, seed)
        metrics = make_metrics(scorers, target.classes, judge.has_probabilities, problem.dataset.weights is not None)
        declared = declared_recipes(orders, table, problem.dataset.levels, strategies)
        options = Options(strategies, declared, self.max_orders, self.max_pairs, self.output, self.n_trials)
        rules = Rules(judge, metrics, self.cross_fit, seed, self.n_jobs, budget)
        try:
            summary = self._search(problem, splits, rules, options)
            budget.enter("final orders", 1.0)
            return table, self._learn_final(table, problem, summary, rules)
        finally:
            budget.close()

    def _search(self, problem: Problem, splits: list[Split] | None, rules: Rules, options: Options) -> Summary:
        search = Search(Scorer(*scoring_folds(problem.dataset, self.cv, splits, rules.seed), rules), options)
        search.run()
        return summarise(search, len(problem.dataset))

    def _learn_final(self, table: Table, problem: Problem, summary: Summary, rules: Rules) -> np.ndarray:
        """Learn the winning plan from all rows, keep the results, and return the encoded training rows."""
        dataset, plan = problem.dataset, summary.plan
        learner = Learner(dataset, self.cross_fit, rules.seed)
        learner.prepare(plan, self._run)
        mappings = [learner.learn(feature).mapping for feature in plan]
        expected = self._run(partial(learner.expected_unseen, column) for column in range(len(dataset.levels)))
        encoding = Encoding(table.names, table.has_names, list(dataset.levels), mappings, self.handle_unknown, expected)
        encoded = encoding.allocate(len(dataset))
        self._run(partial(learner.write_training, *job) for job in zip(plan, blocks(mappings, encoded), strict=True))
        evidence = build_evidence(problem, summary, learner, encoding, encoded, rules.budget, self._run)
        cells = Cells(dataset.codes) if problem.kept is None else encoding.read(table)
        if problem.kept is not None:  # rows without weight taught nothing, so they are like new ones
            cross_fitted, encoded = encoded, encoding.encode(cells, table.n_rows)
            encoded[problem.kept] = cross_fitted
        leaky = [f.column for f in plan if len(learner.learn(f).rows) > _LEAK_SHARE * len(dataset)]
        self._leak = (dataset.levels[leaky[0]].column, _fingerprint(cells.codes)) if leaky else None
        self._keep(table, encoding, evidence)
        return encoded

    def _pass_through(self, table: Table, problem: Problem) -> np.ndarray:
        if isinstance(self.columns, str):
            warnings.warn(
                "columns='auto' found no text, category or boolean column, so there is nothing to encode. "
                "Name integer-coded columns in columns=.",
                stacklevel=5,
            )
        self._leak = None
        evidence = Evidence(problem.dataset.target.task, table.n_rows)
        self._keep(table, Encoding(table.names, table.has_names, [], [], self.handle_unknown), evidence)
        return np.empty((table.n_rows, 0), dtype=np.float32)

    def _keep(self, table: Table, encoding: Encoding, evidence: Evidence) -> None:
        self._adopt(encoding)
        self.encoder_ = RainbowEncoder._from_encoding(encoding)
        self.results_ = evidence.results
        self.report_ = Report(evidence, "polars" if table.is_polars else "pandas")

    def _transform(self, table: Table, cells: Cells) -> Any:
        if self._leak and self._leak[1][0] == table.n_rows and self._leak[1] == _fingerprint(cells.codes):
            warnings.warn(
                f"transform was given the table that was fitted, and its own targets placed the levels of column "
                f"{self._leak[0]!r}. A model trained or scored on this output is misled: use fit_transform.",
                LeakWarning,
                stacklevel=4,
            )
        return super()._transform(table, cells)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = isinstance(self.columns, str) and self.columns == "auto"
        return tags


def _fingerprint(codes: Sequence[np.ndarray]) -> tuple[int, int]:
    step = len(codes[0]) // 1000 + 1
    return len(codes[0]), zlib.crc32(b"".join(column[::step].tobytes() for column in codes))
