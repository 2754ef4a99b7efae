"""Encode a categorical column as one number, by searching the best order of its levels."""

import sys

from rainbow_search import _exports, strategies, theory  # noqa: F401 (adds the to_* methods)
from rainbow_search._crossfit.plan_encoder import PlanEncoder
from rainbow_search._crossfit.supervised import LeakWarning
from rainbow_search._encoding.drift import DriftWarning
from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.rank_hot import RankHotEncoder
from rainbow_search._estimator import RainbowSearch
from rainbow_search._plan.plan import Plan

__all__ = [
    "DriftWarning",
    "LeakWarning",
    "Plan",
    "PlanEncoder",
    "RainbowEncoder",
    "RainbowSearch",
    "RankHotEncoder",
    "strategies",
    "theory",
]

# Pickles and model registries record a class's module, and private modules may move.
for _module in sys.modules[__name__], strategies:
    for _name in _module.__all__:
        if isinstance(_public := getattr(_module, _name), type):
            _public.__module__ = _module.__name__
