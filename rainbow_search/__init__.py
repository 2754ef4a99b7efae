"""Encode a categorical column as one number, by searching the best order of its levels."""

from importlib import import_module
from typing import TYPE_CHECKING

from rainbow_search._encoding.drift import DriftWarning
from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.leaks import LeakWarning
from rainbow_search._encoding.rank_hot import RankHotEncoder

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

# What only fitting needs is imported on first use, so that a service starts quickly.
if TYPE_CHECKING:
    from rainbow_search import strategies, theory
    from rainbow_search._crossfit.plan_encoder import PlanEncoder
    from rainbow_search._estimator import RainbowSearch
    from rainbow_search._plan.plan import Plan
else:
    _HOMES = {
        "Plan": "._plan.plan",
        "PlanEncoder": "._crossfit.plan_encoder",
        "RainbowSearch": "._estimator",
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name not in _HOMES:
            return import_module(f".{name}", __name__)
        import_module("._estimator", __name__)  # and with it every class that a saved plan or report may name
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
