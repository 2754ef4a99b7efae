from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rainbow_search._input.levels import Level
from rainbow_search._tuning import MOST_CLASS_DIMENSIONS, RELIABLE_ROWS

OBJECTIVES: dict[str, type[Objective]] = {}


class Task(NamedTuple):
    """What is asked for, before the target is read. ``parameter`` is a Tweedie power or a quantile."""

    name: str
    parameter: float | None = None


@dataclass(frozen=True)
class Objective:
    """One kind of target. ``y`` holds floats, or indexes into ``classes``; classes are predicted in a column each."""

    task: ClassVar[str]
    default_metric: ClassVar[str]
    has_classes: ClassVar[bool] = False
    squares_errors: ClassVar[bool] = False  # if so, wild values would decide the judge's comparison
    weighs_exposure: ClassVar[bool] = False  # whether a row of twice the weight is twice as precise
    refinements: ClassVar[int] = 0  # the sweeps of ``left_over`` that follow least squares
    classes: tuple[Level, ...] = ()
    parameter: float | None = None
    n_columns: int = 1

    def __init_subclass__(cls) -> None:
        if "task" in vars(cls):
            OBJECTIVES[cls.task] = cls

    @property
    def n_scores(self) -> int:
        """How many numbers a model has to learn for a row."""
        return self.n_columns

    def detail(self) -> str:
        """What the task's name leaves open, in words."""
        return f"{self.n_columns} columns" if self.n_columns > 1 else ""

    def check(self, y: np.ndarray) -> None:
        """Refuse a target that this objective can't model."""
        if not self.has_classes and not np.ptp(y, axis=0).any():
            raise ValueError(f"The target is {y.flat[0]:g} in all {len(y):,} rows. Pass one that varies.")

    def working_target(self, y: np.ndarray) -> np.ndarray:
        """What recipes average by level: a row per dimension, and a column per row of the table."""
        return y[None] / self.divisors(y)

    def divisors(self, y: np.ndarray) -> np.ndarray:
        """What each column of the target is divided by, on its way into the working target."""
        return np.ones(self.n_columns)

    def left_over(
        self, target: np.ndarray, fit: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The Newton step from summed effects toward the uncentred working target, and its weight, for each row."""
        raise NotImplementedError

    def step(self, means: np.ndarray) -> np.ndarray:
        """How far to move the effects of levels whose rows have these mean steps."""
        return means

    def unit(self, y: np.ndarray) -> float:
        """What one unit of the working target is in the target."""
        return 1.0

    def reliable_rows(self, y: np.ndarray) -> float:
        """From this many rows on, no level needs cross-fitting."""
        return RELIABLE_ROWS

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Folds get equal shares of each value."""
        return np.zeros(len(y))

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """What a model without any column would predict."""
        raise NotImplementedError

    def booster_settings(self, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
        """XGBoost's parameters for these training rows."""
        raise NotImplementedError

    def to_booster(self, y: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        return y

    def from_booster(self, predictions: np.ndarray, train_y: np.ndarray) -> np.ndarray:
        return predictions

    def linear_model(self, penalty: float, n_rows: int) -> Any:
        raise NotImplementedError

    def row_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def subject(self, direction: np.ndarray) -> str:
        """In words, the mean of the working target along a direction."""
        raise NotImplementedError

    def modelled_subject(self, direction: np.ndarray) -> str:
        """In words, what the additive model's effects move."""
        return self.subject(direction)


class SeveralColumns(Objective):
    """``y`` and the predictions have ``n_columns`` columns."""

    def working_target(self, y: np.ndarray) -> np.ndarray:
        return np.array(pooled((y / self.divisors(y)).T))

    def subject(self, direction: np.ndarray) -> str:
        return "mean on a blend of the target's columns"


def pooled(columns: Any) -> list[Any]:
    """Columns past the limit are added to the first ones. They are arrays, or an engine's expressions."""
    size = min(len(columns), MOST_CLASS_DIMENSIONS)
    return [sum(columns[start::size]) for start in range(size)]
