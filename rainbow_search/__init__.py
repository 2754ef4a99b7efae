"""Encode a categorical column as one number, by searching the best order of its levels."""

from rainbow_search import _exports, strategies, theory  # noqa: F401 (adds the to_* methods)
from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.encoding import DriftWarning
from rainbow_search._encoding.rank_hot import RankHotEncoder
from rainbow_search._estimator import LeakWarning, RainbowSearch

__all__ = ["DriftWarning", "LeakWarning", "RainbowEncoder", "RainbowSearch", "RankHotEncoder", "strategies", "theory"]
