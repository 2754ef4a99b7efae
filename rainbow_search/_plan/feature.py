"""A feature is one entry of a plan: its input columns, its recipe and its form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rainbow_search._encoding.mappings import Mapping
from rainbow_search._time.learning import Readout
from rainbow_search._training.sample import Sample


class Learnt(NamedTuple):
    """The mapping for new rows, and if it is cross-fitted, how to get that for the rows outside a fold."""

    mapping: Mapping
    from_fold: Callable[[Sample], Mapping] | None = None
    cross_fitted_rows: int = 0
    readout: Readout | None = None  # if it follows a filter through time
    values: np.ndarray | None = None  # those of the training rows, which then need no folds


@dataclass(frozen=True)
class Feature:
    """``columns`` are names in a ``Plan``, and numbers of the dataset's categorical columns while it is learnt."""

    columns: tuple[Any, ...]
    reads_combinations: ClassVar[bool] = False  # whether an engine should sum by its columns' joint levels

    @property
    def column(self) -> Any:
        return self.columns[0]

    def describe(self) -> str:
        raise NotImplementedError

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        raise NotImplementedError


Features = tuple[Feature, ...]


def arranged(features: Features) -> Features:
    """In output order: column by column, then those of several columns."""
    return tuple(sorted(features, key=lambda f: f.column if len(f.columns) == 1 else np.inf))


def first_features(features: Features) -> dict[int, Feature]:
    return {feature.column: feature for feature in reversed(features) if len(feature.columns) == 1}


def replaced(features: Features, new: dict[int, Feature]) -> Features:
    """With some columns' first features changed."""
    old = first_features(features)
    return tuple(dict.fromkeys(new.get(f.column, f) if f is old[f.column] else f for f in features))


def unreliable(sample: Sample, rows: np.ndarray, reliable_rows: float) -> np.ndarray:
    """The levels to cross-fit. Both orders of two levels are the same to a model, so those are only in time."""
    is_settled = (rows >= reliable_rows) & sample.dataset.folds.rows_are_independent
    return (rows > 0) & (len(rows) > 2 or sample.dataset.folds.in_time_order) & ~is_settled
