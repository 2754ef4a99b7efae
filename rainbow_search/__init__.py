"""Encode a categorical column as one number, by searching the best order of its levels."""

from rainbow_search import _exports, strategies, theory  # noqa: F401 (adds the to_* methods)
from rainbow_search._crossfit.plan_encoder import PlanEncoder
from rainbow_search._crossfit.supervised import LeakWarning
from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.encoding import DriftWarning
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
