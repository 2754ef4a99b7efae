"""What the transformers share that learn from a target."""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from rainbow_search._encoding.encoding import HANDLE_UNKNOWN, Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._engines.table import LazyTable, is_lazy
from rainbow_search._estimators.encoder import RainbowEncoder
from rainbow_search._estimators.fitted import check_choice, training_table
from rainbow_search._estimators.updatable import UpdatableTransformer
from rainbow_search._input.table import Table
from rainbow_search._lazy_fit.fit import LazyFit, check_folds
from rainbow_search._messages import Argument, Message, warn
from rainbow_search._objectives import TASKS, Task
from rainbow_search._plan.forget import plan_without
from rainbow_search._plan.plan import Plan
from rainbow_search._threads import in_threads
from rainbow_search._training.problem import Problem, Timing, read_problem
from rainbow_search._training.roles import names_in, set_roles_aside, values_of
from rainbow_search._update.leaks import LeakWarning

# A lazy frame is known by its identity, since a fingerprint would take a pass. That can't be pickled with the rest.
_FITTED_FRAMES: weakref.WeakKeyDictionary[Any, weakref.ref[Any]] = weakref.WeakKeyDictionary()


class SupervisedTransformer(UpdatableTransformer, auto_wrap_output_keys=None):
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True, "time": True}
    task: str
    cv: Any
    refresh: Any
    delay: Any
    lookback: Any = None
    origin: Any = None
    wide: bool
    cross_fit: bool
    n_jobs: int | None
    random_state: Any
    plan_: Plan
    encoder_: RainbowEncoder
    _leak: tuple[Hashable, tuple[int, int]] | None  # a cross-fitted column, and the fitted table's fingerprint

    def _learn(self, table: Table, seed: int, X: Any, roles: dict[str, Any]) -> np.ndarray:
        """Set the fitted attributes, and return the encoded training rows. ``roles`` has the other arguments of fit."""
        raise NotImplementedError

    def _read_problem(
        self, table: Table, names: list[Hashable], task: Task, roles: dict[str, Any], seed: int
    ) -> Problem:
        y, sample_weight, groups, time = (values_of(given, table) for given in roles.values())
        timing = None if time is None else Timing(time, self.refresh, self.delay, self.lookback, self.origin)
        return read_problem(table, names, y, task, sample_weight, groups, seed, in_threads(self.n_jobs), timing)

    def _check_arguments(self) -> None:
        check_choice("task", self.task, TASKS)
        check_choice("handle_unknown", self.handle_unknown, HANDLE_UNKNOWN)
        for name, flag in ("wide", self.wide), ("cross_fit", self.cross_fit):
            if not isinstance(flag, bool | np.bool_):
                raise TypeError(f"{name} must be True or False; got {flag!r}.")

    def _fit(self, X: Any, **roles: Any) -> tuple[Table, np.ndarray]:
        self._reset()
        self._check_arguments()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        for name in "refresh", "delay", "lookback", "origin":
            if roles["time"] is None and getattr(self, name) is not None:
                fix = " to fit: the name of the column that has each row's time."
                raise ValueError(Message(Argument(name), " is for rows in time order. Pass ", Argument("time"), fix))
            if name in ("lookback", "origin") and getattr(self, name) is not None and self.refresh is None:
                raise ValueError(Message(Argument(name), " is for updates. Pass ", Argument("refresh"), " too."))
        _FITTED_FRAMES.pop(self, None)
        if is_lazy(X):
            plan = getattr(self, "plan", None)
            check_folds(self.cv, plan, has_time=roles["time"] is not None)
            table: Table = LazyFit(X, plan.task if plan else self.task, seed, **roles)
            _FITTED_FRAMES[self] = weakref.ref(X)
            X = table.data
        else:
            table = training_table(X)
            set_roles_aside(table, **roles)
        with threadpool_limits(1):  # n_jobs alone says how many threads run
            encoded = self._learn(table, seed, X, roles)
            if isinstance(table, LazyFit):
                self._encoding = table.followed_through_time(self._encoding)
                self.encoder_ = RainbowEncoder._from_encoding(self._encoding)
        for transformer in self, self.encoder_:
            transformer._aside = table.aside
            transformer._targets = [table.resolve(name, "y") for name in names_in(roles["y"], table)]
        return table, encoded

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None) -> Self:
        """Learn the orders. For rows to train a model on, use ``fit_transform``.

        Parameters
        ----------
        X : table
            In memory, or a lazy frame of polars, DuckDB or Spark.
        y, sample_weight, groups, time : values or names of columns
            Only ``y`` is needed. Named columns pass through, and ``transform`` doesn't need them. With ``time``
            (dates, timestamps or numbers), a row learns from earlier targets alone, and a missing one is not known yet.

        Returns
        -------
        self

        Examples
        --------
        >>> import pandas as pd
        >>> from rainbow_search import PlanEncoder
        >>> X = pd.DataFrame({"shop": ["a", "b", "c"] * 20})
        >>> PlanEncoder().fit(X, [3.0, 1.0, 2.0] * 20).orders_
        {'shop': ['b', 'c', 'a']}
        """
        self._fit(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Any:
        """Learn the orders, and give each training row the positions that were learnt without it.

        Parameters
        ----------
        X : table
            In memory, or a lazy frame of polars, DuckDB or Spark.
        y, sample_weight, groups, time : values or names of columns
            Only ``y`` is needed. Named columns pass through, and ``transform`` doesn't need them. With ``time``
            (dates, timestamps or numbers), a row learns from earlier targets alone, and a missing one is not known yet.

        Returns
        -------
        table
            Of the same kind as X.

        Examples
        --------
        >>> import pandas as pd
        >>> from rainbow_search import PlanEncoder
        >>> X = pd.DataFrame({"shop": ["a", "b", "c"] * 20})
        >>> PlanEncoder().fit_transform(X, [3.0, 1.0, 2.0] * 20).shape
        (60, 1)
        """
        table, encoded = self._fit(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
        if isinstance(table, LazyFit):
            return table.output(self._encoding, encoded)
        return self._as_asked(self._encoding, table, self._encoding.assemble(table, encoded))

    def _drop_levels(self, column: Hashable, gone: set[Any]) -> None:
        super()._drop_levels(column, gone)
        for name in "plan", "plan_":
            if plan := getattr(self, name, None):
                setattr(self, name, plan_without(plan, column, gone))

    def _transform(self, encoding: Encoding, table: Table, cells: Cells) -> Any:
        if self._leak and self._leak[1][0] == table.n_rows and self._leak[1] == fingerprint(cells.codes):
            _warn_of_leak(self._leak[0])
        return super()._transform(encoding, table, cells)

    def _transform_lazily(self, encoding: Encoding, table: LazyTable) -> Any:
        if self._leak and self in _FITTED_FRAMES and _FITTED_FRAMES[self]() is table.data:
            _warn_of_leak(self._leak[0])
        return super()._transform_lazily(encoding, table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        columns = self.get_params(deep=False)["columns"]
        tags.target_tags.required = True
        tags.input_tags.sparse = isinstance(columns, str) and columns == "auto"
        return tags


def _warn_of_leak(column: Hashable) -> None:
    warn(
        f"transform was given the table that was fitted, and its own targets placed the levels of column "
        f"{column!r}. A model trained or scored on this output is misled: use fit_transform.",
        LeakWarning,
    )


def fingerprint(codes: Sequence[np.ndarray]) -> tuple[int, int]:
    step = len(codes[0]) // 1000 + 1
    return len(codes[0]), zlib.crc32(b"".join(column[::step].tobytes() for column in codes))
