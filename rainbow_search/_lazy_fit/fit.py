"""A fit on a lazy table: its sample goes the way of any table in memory, and its output is a query."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.expressions import Constant
from rainbow_search._engines.joins import Joins
from rainbow_search._engines.table import LazyTable
from rainbow_search._engines.transform import assembled, transformed
from rainbow_search._input.levels import listing
from rainbow_search._lazy_fit.engine_fitter import EngineFitter
from rainbow_search._lazy_fit.sampling import CHANGING, LazySample, Population, Roles
from rainbow_search._plan.feature import Features
from rainbow_search._plan.plan import Plan
from rainbow_search._time.ledger import Ledger
from rainbow_search._training.roles import check_named, names_in, set_roles_aside
from rainbow_search._training.sample import Dataset, Sample
from rainbow_search._update.engine_batch import LazyBatch
from rainbow_search._update.update import refitted

_NO_TIME = (
    "A lazy table's folds are drawn by a hash of each row, so they can't keep a row from seeing later ones. "
    "Pass time, which names the column that has each row's time, and a number of folds."
)


def check_folds(cv: Any, plan: Plan | None, has_time: bool) -> None:
    """scikit-learn's other splitters work, on the sample."""
    if plan and plan.is_time_ordered and not has_time:
        raise ValueError(f"The plan is for rows in time order. {_NO_TIME}")
    if isinstance(cv, TimeSeriesSplit):
        raise ValueError(f"cv is for rows in time order. {_NO_TIME}")
    is_stock = type(cv).__module__.startswith("sklearn.") and not isinstance(cv, PredefinedSplit)
    if not (cv is None or isinstance(cv, Integral) or is_stock):
        raise ValueError("cv may pick rows by position, which a lazy table's rows don't have. Pass a number of folds.")


class LazyFit(LazySample):
    """The table that an estimator is fitted on. If the sample has all rows, only the output needs the engine."""

    def __init__(self, X: Any, task: str, seed: int, **roles: Any) -> None:
        table = LazyTable(X)
        check_named(table, roles)
        set_roles_aside(table, **roles)
        named = Roles(names_in(roles["y"], table), roles["sample_weight"], roles["groups"], roles["time"])
        super().__init__(Population(table, named, seed), task)
        self._fitter: EngineFitter | None = None
        self._in_time: Callable[[Encoding], Any] | None = None  # gives the training rows

    def engine_fitter(self, dataset: Dataset, features: Features, cross_fit: bool) -> EngineFitter | None:
        """None if the sample is all there is to learn from, or if ``followed_through_time`` is to come."""
        if self.population.fits_in_sample or not features:
            return None
        self._features, self._dataset, self._cross_fit = features, dataset, cross_fit
        if dataset.folds.calendar is None:
            self._fitter = EngineFitter(self, dataset, features, cross_fit)
        return self._fitter

    def followed_through_time(self, encoding: Encoding) -> Encoding:
        """Learn the moving effects again from all rows. The periods and the target's scale stay the sample's."""
        if self.population.fits_in_sample or self.population.roles.time is None or not encoding.mappings:
            return encoding
        still = [f for place, f in enumerate(self._features) if place not in encoding.learning.readouts]
        sample = Sample(self._dataset)
        # Only a moving effect has a value for each period. Any other that is cross-fitted would leak.
        if cross_fitted := [feature.describe() for feature in still if feature.learn(sample, True).from_fold]:
            raise ValueError(
                "A large lazy table in time order is learnt from sums by period, which give moving effects alone. "
                f"Collect the table, or use a plan without: {listing(cross_fitted)}."
            )
        table = self.population.table
        self._in_time = lambda encoding: transformed(encoding, table)
        if not encoding.learning.readouts:
            return encoding
        learning = replace(encoding.learning, weight_unit=self.population.mean_weight, ledger=Ledger())
        encoding = replace(encoding, learning=learning)
        summed = LazyBatch(encoding, table, learning.roles | ({} if learning.follows_groups else {"groups": []}))
        update = refitted(encoding, summed.batch)
        if self._cross_fit:
            self._in_time = lambda encoding: summed.served_rows(encoding, update.served)
        return update.encoding

    def output(self, encoding: Encoding, encoded: np.ndarray) -> Any:
        """The training rows, cross-fitted. ``encoded`` has the sample's."""
        if self._in_time:
            return self._in_time(encoding)
        return self._joined_by_fold(encoding, self._fitter) if self._fitter else self._joined_by_row(encoding, encoded)

    def _joined_by_row(self, encoding: Encoding, encoded: np.ndarray) -> Any:
        table, is_numbered = self.population.table, self.population.fits_in_sample and self.hashes["copy"].max() > 1
        frame = self.population.hashed(table.indexed(is_numbered), is_numbered)
        names = {name: f"e{place}" for place, name in enumerate(_encoded_names(encoding))}
        values = {"sampled_row": self.hashes["row"], **dict(zip(names.values(), encoded.T, strict=True))}
        frame = table.joined(frame, (table.new_table(values), {"row": "sampled_row"}))
        # A row that the fit never saw stops the query, with an error that quotes the text that is no number.
        zero = nw.when(nw.col("e0").is_null()).then(nw.lit(CHANGING)).otherwise(nw.lit("0")).cast(nw.Float32)
        joins = Joins(table, encoding.levels)
        return assembled(encoding, table, frame, joins, lambda out: nw.col(names[out.name]) + zero)

    def _joined_by_fold(self, encoding: Encoding, fitter: EngineFitter) -> Any:
        population, table = self.population, self.population.table
        if fitter.checksum != population.checksum:  # rows would change folds, and see their own targets
            raise ValueError(CHANGING)
        joins, names, values = Joins(table, encoding.levels), _encoded_names(encoding), {}
        unseen = encoding.unseen_row()
        for whole, folds in zip(encoding.mappings, fitter.fold_mappings(self._features), strict=True):
            for place, expression in enumerate(whole.expressions):
                nothing_seen = Constant(float(expression.evaluate(unseen)[0]))
                nodes = {
                    fold: in_fold.expressions[place] if in_fold else nothing_seen for fold, in_fold in folds.items()
                }
                values[next(names)] = joins.training_value(nodes)

        def value_of(output: Output) -> nw.Expr:
            if population.n_counted == population.n_rows:
                return values[output.name]
            assert output.expression  # rows without weight taught nothing, so they are like new ones
            return nw.when(population.weight > 0).then(values[output.name]).otherwise(joins.value(output.expression))

        return assembled(encoding, table, fitter.with_folds(table.indexed(fitter.is_numbered)), joins, value_of)


def _encoded_names(encoding: Encoding) -> Iterator[Hashable]:
    return (output.name for output in encoding.outputs if output.mapping)
