"""Ways to order a column's levels, and the base class for your own."""

import importlib
import pkgutil

from rainbow_search._training.sample import Sample
from rainbow_search.strategies._base import Precision, Strategy
from rainbow_search.strategies._context import Context
from rainbow_search.strategies._cross_fitted import CrossFitted
from rainbow_search.strategies._declared import Declared
from rainbow_search.strategies._frequency import Frequency
from rainbow_search.strategies._interaction import Interaction
from rainbow_search.strategies._natural import Natural
from rainbow_search.strategies._optuna import OptunaSearch
from rainbow_search.strategies._random import RandomPermutations
from rainbow_search.strategies._residual import Residual
from rainbow_search.strategies._target_mean import TargetMean

for _module in pkgutil.iter_modules(__path__):  # a new file's @built_in strategy needs no line here
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = [
    "Context",
    "CrossFitted",
    "Declared",
    "Frequency",
    "Interaction",
    "Natural",
    "OptunaSearch",
    "Precision",
    "RandomPermutations",
    "Residual",
    "Sample",
    "Strategy",
    "TargetMean",
]
