"""The features for rows in time order. A training row gets what its level stood at in the row's own period."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rainbow_search._plan.feature import Feature, Learnt
from rainbow_search._time.entries import Columns, Entries
from rainbow_search._time.filter import Filter
from rainbow_search._time.learning import Readout
from rainbow_search._training.sample import Dataset, Sample
from rainbow_search._training.sums import Grouping
from rainbow_search.strategies import TargetMean
from rainbow_search.strategies._effects import columns_by_importance

# Times the distance from the median that nine targets in ten keep to. It leaves room for years of a trend.
_TARGET_REACH = 8.0


@dataclass(frozen=True)
class Moving(Feature):
    """The moving effect of a level, or of a pair of levels.

    ``net`` takes out what the other columns explain. ``with_overall`` adds the level that all rows share, which
    carries a trend past what trees have seen. With several classes or targets, ``axis`` picks a principal one.
    """

    net: bool = False
    with_overall: bool = False
    axis: int = 0

    def describe(self) -> str:
        effect = "moving effect net of other columns" if self.net else "moving effect"
        return f"{effect}, with the target's trend" if self.with_overall else effect

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        terms: list[Columns] = [(column,) for column in range(sample.n_columns)] if self.net else [self.columns]
        leader = columns_by_importance(sample)[0] if self.net and sample.n_scores > 1 else self.column
        axis = TargetMean(axis=self.axis).direction(sample, leader)
        track = 1 + terms.index(self.columns)
        form = "order" if len(self.columns) == 1 else "pair"
        return _followed(sample, cross_fit, terms, axis, (0, track) if self.with_overall else (track,), form)


@dataclass(frozen=True)
class MovingSum(Feature):
    """The overall level and the net effects of the columns, and of the pairs in ``joint``, as in ``Combined``."""

    joint: tuple[tuple[int, ...], ...] = ()
    dimension: int = 0

    def describe(self) -> str:
        return "sum of the moving effects of levels" + (" and pairs" if self.joint else "")

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        terms = [(column,) for column in self.columns] + [(self.columns[a], self.columns[b]) for a, b in self.joint]
        n_dimensions = len(sample.dataset.objective.working_target(sample.y))
        axis = np.eye(n_dimensions)[self.dimension % n_dimensions]
        return _followed(sample, cross_fit, terms, axis, tuple(range(len(terms) + 1)), "combined")


@dataclass(frozen=True)
class Seen(Feature):
    """How often ("count") or how lately ("recency") rows of the level have come in."""

    quantity: str = "count"

    def describe(self) -> str:
        return "recent count" if self.quantity == "count" else "how lately it was seen"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        axis = TargetMean().direction(sample, self.column)
        return _followed(sample, cross_fit, [self.columns], axis, (1,), self.quantity)


def moves(feature: Feature) -> bool:
    return isinstance(feature, Moving | MovingSum | Seen)


def forecast_z_score(sample: Sample, column: int) -> float:
    """In standard errors, how well the levels' past effects tell apart the targets of rows that are near in time."""
    learnt = Moving((column,)).learn(sample, cross_fit=True)
    assert learnt.readout is not None and learnt.values is not None
    run = sample.dataset.folds.runs()
    both = np.array([learnt.values, learnt.readout.filter.followed(sample.y)])
    within_runs = both - Grouping(run, run.max() + 1, sample.weights).means(both)[:, run]
    products = within_runs.prod(axis=0) * (1.0 if sample.weights is None else sample.weights)
    return float(products.sum() / max(np.linalg.norm(products), 1e-300))


def entries_of(dataset: Dataset) -> Entries:
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    return Entries(dict(enumerate(dataset.codes)), *dataset.folds.steps, weights, dataset.y)


def _followed(
    sample: Sample, cross_fit: bool, terms: list[Columns], axis: np.ndarray, tracks: tuple[int, ...], form: str
) -> Learnt:
    quantity = form if form in ("count", "recency") else "effect"

    def replay() -> tuple[Filter, np.ndarray]:
        bounds = sample.cached("target bounds", lambda: _bounds(sample.dataset))
        blank = Filter.blank(
            terms, _direction(sample.dataset, axis), bounds, quantity, sample.dataset.folds.is_refreshed
        )
        return blank.replay(sample.cached("entries", lambda: entries_of(sample.dataset)))

    learnt, served = sample.cached(("filter", *terms, axis.tobytes(), quantity), replay)
    readout = Readout(learnt, tracks, form)
    mapping = readout.mapping([len(levels) for levels in sample.dataset.levels])
    if not cross_fit:
        return Learnt(mapping, readout=readout)
    return Learnt(mapping, cross_fitted_rows=len(sample.y), readout=readout, values=readout.values(served))


def _direction(dataset: Dataset, axis: np.ndarray) -> np.ndarray:
    """An axis of the working target, as a number for each class or each column of the target itself."""
    objective, y = dataset.objective, dataset.y
    if objective.n_scores == 1:  # the target's own unit, which no row can move
        return np.array([0.0, 1.0] if objective.has_classes else [1.0])
    along_axis = axis @ objective.working_target(y)
    if y.ndim > 1:
        return np.linalg.lstsq(y - y.mean(axis=0), along_axis - along_axis.mean(), rcond=None)[0]
    by_class = np.zeros(objective.n_scores)
    by_class[y] = along_axis
    return by_class


def _bounds(dataset: Dataset) -> np.ndarray:
    """The lowest and the highest value to believe, for each column of the target. One typo must not stay for years."""
    bounds = []
    for values in dataset.y.reshape(len(dataset), -1).T:
        centre = np.median(values)
        distances = np.abs(values - centre)
        reach = _TARGET_REACH * np.quantile(distances[distances > 0], 0.9, method="lower") if distances.any() else 1.0
        bounds.append((centre - reach, centre + reach))
    return np.transpose(bounds)
