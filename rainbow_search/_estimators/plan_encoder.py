from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._crossfit.in_time import learning_of, served_to_all_rows
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._estimators.encoder import RainbowEncoder
from rainbow_search._estimators.supervised import SupervisedTransformer, fingerprint
from rainbow_search._input.table import Table
from rainbow_search._lazy_fit.fit import LazyFit
from rainbow_search._messages import Argument, Message, warn
from rainbow_search._objectives import Task
from rainbow_search._plan.feature import arranged, replaced
from rainbow_search._plan.lists import ItemEffects
from rainbow_search._plan.moving import Moving
from rainbow_search._plan.order import DEFAULT_RECIPE, Order, declared_features, with_declared_levels
from rainbow_search._plan.plan import Plan, renamed
from rainbow_search._plan.twins import suited_to
from rainbow_search._proposals.extras import Extras
from rainbow_search._proposals.extras_in_time import ExtrasInTime, first_plans
from rainbow_search._proposals.proposal import plan_of
from rainbow_search._threads import in_threads
from rainbow_search._training.problem import Problem, chosen_columns
from rainbow_search._training.sample import Dataset, Sample
from rainbow_search._tuning import SURE_SIGNAL
from rainbow_search.strategies._declared import read_orders
from rainbow_search.strategies._interaction import synergies

_LEAK_SHARE = 0.02  # of the rows; below this, a column's cross-fitting hardly matters
_JOINT_SHARE = 0.25  # of the unexplained variance; of fourteen logs, eleven have no pair above 0.07


class PlanEncoder(SupervisedTransformer):
    """Learn a plan on any rows, cross-fitted, with no search and no model.

    Search once, then refit every night or in every fold. Use ``fit_transform`` for the training rows.

    Parameters
    ----------
    plan : Plan, optional
        A search's ``plan_``. By default, each column is ordered by its effect beside the other columns.
    columns, also_encode, task : as in ``RainbowSearch``
        For the default plan. A plan has its own.
    orders : dict, optional
        For some columns, the levels in order, or ``"natural"``. These orders are used as they are.
    wide : bool, default False
        Add the columns that cheap screens pick: further orders, the likeness of names, and a sum of effects.
    cv : splitter, optional
        Only tells whether the rows are in time order. A plan that was searched on such rows assumes so.
    refresh, delay, lookback, origin, handle_unknown, cross_fit, n_jobs, random_state : as in ``RainbowSearch``

    Attributes
    ----------
    plan_ : Plan
    orders_, all_orders_ : dict
    encoder_ : RainbowEncoder

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"shop": ["a", "b", "c"] * 20, "price": range(60)})
    >>> encoder = PlanEncoder(random_state=0)
    >>> list(encoder.fit_transform(X, [3.5, 1.0, 2.0] * 20))
    ['shop', 'price']
    >>> encoder.orders_
    {'shop': ['b', 'c', 'a']}
    """

    def __init__(
        self,
        plan: Plan | None = None,
        *,
        columns: Any = "auto",
        also_encode: Any = None,
        task: str = "auto",
        orders: Any = None,
        wide: bool = False,
        cv: Any = None,
        refresh: Any = None,
        delay: Any = None,
        lookback: Any = None,
        origin: Any = None,
        handle_unknown: str = "neutral",
        cross_fit: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.plan = plan
        self.columns = columns
        self.also_encode = also_encode
        self.task = task
        self.orders = orders
        self.wide = wide
        self.cv = cv
        self.refresh = refresh
        self.delay = delay
        self.lookback = lookback
        self.origin = origin
        self.handle_unknown = handle_unknown
        self.cross_fit = cross_fit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if not isinstance(self.plan, Plan | None):
            raise TypeError(f"plan must be a search's plan_, or come from Plan.from_json; got {self.plan!r:.80}.")
        is_plain = isinstance(self.columns, str) and self.columns == self.task == "auto" and self.also_encode is None
        if self.plan and (self.wide or self.orders or not is_plain):
            raise ValueError(
                "A plan has its own columns, width and task, and its orders. Leave those out, or the plan."
            )
        for name in self.plan.searched_with if self.plan else ():
            if getattr(self, name) is None:
                cause = ", and is now learnt without. Its training rows then differ from those that it was chosen on. "
                warn(Message("The plan was searched with ", Argument(name), cause, "Pass the search's value."))

    def _learn(self, table: Table, seed: int, X: Any, roles: dict[str, Any]) -> np.ndarray:
        plan = self.plan
        if plan:
            plan = replace(plan, features=renamed(plan.features, partial(table.resolve, argument="The plan")))
        orders = read_orders(self.orders, table)
        names = chosen_columns(table, plan.columns if plan else self.columns, self.also_encode, orders)
        if plan:
            table.list_names = {feature.column for feature in plan.features if isinstance(feature, ItemEffects)}
        task = Task(plan.task, plan.parameter) if plan else Task(self.task)
        problem = self._read_problem(table, names, task, roles, seed)
        if plan:
            problem = problem.split_by(self.cv, X, seed, plan.is_time_ordered, plan.gap)
        else:
            problem = problem.split_by(self.cv, X, seed)
            plan = self._default_plan(problem.dataset, names, orders, seed)
        return self._learn_plan(plan, table, problem, roles)[1]

    def _default_plan(self, dataset: Dataset, names: list[Hashable], orders: Any, seed: int) -> Plan:
        folds = dataset.folds
        first = Moving if folds.in_time_order else partial(Order, recipe=DEFAULT_RECIPE)
        features = suited_to(dataset, tuple(first((column,)) for column in range(len(names))))
        if names and (self.wide or folds.calendar or orders):
            sample = Sample(dataset.subsampled(seed))
            if folds.calendar:  # without a time, no update could follow a trend
                features = plan_of((first_plans("first")[0],), sample)
            features = replaced(features, declared_features(orders, dataset))
            if self.wide:
                features = (ExtrasInTime if folds.in_time_order else Extras)(wide=True).screened(sample, features)
            elif folds.calendar:
                _warn_of_joint_effects(sample)
        features = renamed(features, names.__getitem__)
        return Plan(dataset.objective.task, features, folds.in_time_order, None, folds.gap, folds.timing)

    def _learn_plan(
        self, plan: Plan, table: Table, problem: Problem, roles: dict[str, Any]
    ) -> tuple[CrossFitter, np.ndarray]:
        """Set the fitted attributes. Returns what learnt them, and the encoded training rows."""
        run = in_threads(self.n_jobs)
        place = {levels.column: column for column, levels in enumerate(problem.dataset.levels)}
        features = suited_to(problem.dataset, arranged(renamed(plan.features, place.get)))
        problem = replace(problem, dataset=with_declared_levels(problem.dataset, features))
        in_engine = None
        if isinstance(table, LazyFit):
            in_engine = table.engine_fitter(problem.dataset, features, self.cross_fit)
        fitter = in_engine or CrossFitter(problem.dataset, self.cross_fit)

        mappings = fitter.mappings(features, run)
        learnt = [fitter.learn(feature) for feature in features]
        readouts = {output: each.readout for output, each in enumerate(learnt) if each.readout}
        encoding = Encoding(
            names=table.names,
            has_names=table.has_names,
            levels=list(fitter.dataset.levels),
            mappings=mappings,
            handle_unknown=self.handle_unknown,
            expected_unseen=run(partial(fitter.expected_unseen, column) for column in place.values()),
            level_rows=[fitter.whole.counts(column).astype(np.int64) for column in place.values()],
            learning=learning_of(readouts, problem, table, roles),
            blank_columns=table.blank_names(place) if isinstance(self.columns, str) and self.columns == "auto" else (),
        ).by_item()

        encoded = encoding.allocate(len(fitter.dataset))
        fitter.write_training(features, encoded, run)
        cells = Cells(fitter.dataset.codes)
        is_incomplete = problem.kept is not None or (encoding.learning and self.handle_unknown == "nan")
        if is_incomplete or encoding.list_columns:
            cells = encoding.read(table)
        if is_incomplete:
            encoded = self._for_all_rows(encoded, encoding, problem, cells)

        leaky = [each.mapping for each in learnt if each.cross_fitted_rows > _LEAK_SHARE * problem.n_learnt]
        self._leak = (encoding.levels[leaky[0].columns[0]].column, fingerprint(cells.codes)) if leaky else None
        self._adopt(encoding)
        self.plan_, self.encoder_ = plan, RainbowEncoder._from_encoding(encoding)
        return fitter, encoded

    def _for_all_rows(self, taught: np.ndarray, encoding: Encoding, problem: Problem, cells: Cells) -> np.ndarray:
        """Rows without a weight or a target are encoded like new ones. In time, a level is unseen until it is known."""
        if encoding.learning and self.cross_fit:
            encoded = served_to_all_rows(encoding, problem, cells)
        else:
            encoded = encoding.encode(cells, problem.n_rows)
        encoded[problem.rows] = np.where(np.isnan(encoded[problem.rows]), np.nan, taught)
        return encoded


def _warn_of_joint_effects(sample: Sample) -> None:
    """A moving effect doesn't tell a tree which level a row has, so the tree can't learn a pair's effect by itself."""
    for pair, synergy in synergies(sample).items():
        if max(pair) < sample.n_columns and synergy.share > _JOINT_SHARE and synergy.z_score > 2 * SURE_SIGNAL:
            names = " and ".join(repr(sample.name(column)) for column in sorted(pair))
            cause = f"Columns {names} act together, which a model can hardly learn from a moving effect for each. Pass "
            warn(Message(cause, Argument("wide", True), ", which adds the effects of pairs."))
            return
