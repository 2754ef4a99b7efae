"""Ways to order a column's levels, and the base class for your own."""

from rainbow_search._input.sample import Sample
from rainbow_search.strategies._base import Strategy
from rainbow_search.strategies._context import Context
from rainbow_search.strategies._declared import Declared
from rainbow_search.strategies._frequency import Frequency
from rainbow_search.strategies._natural import Natural
from rainbow_search.strategies._optuna import OptunaSearch
from rainbow_search.strategies._random import RandomPermutations
from rainbow_search.strategies._residual import Residual
from rainbow_search.strategies._target_mean import TargetMean

__all__ = [
    "Context",
    "Declared",
    "Frequency",
    "Natural",
    "OptunaSearch",
    "RandomPermutations",
    "Residual",
    "Sample",
    "Strategy",
    "TargetMean",
]
