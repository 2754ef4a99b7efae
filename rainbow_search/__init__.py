"""Encode a categorical column as one number, by searching the best order of its levels."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from rainbow_search._estimators.encoder import RainbowEncoder
from rainbow_search._estimators.rank_hot import RankHotEncoder
from rainbow_search._inspection.drift import DriftWarning
from rainbow_search._update.leaks import LeakWarning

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

# The first release's pickles look for its transformers in these modules.
for _former in "_estimator", "_encoding.encoder", "_encoding.rank_hot":
    sys.modules[f"{__name__}.{_former}"] = sys.modules[__name__]

# What only fitting needs is imported on first use, so that a service starts quickly.
if TYPE_CHECKING:
    from rainbow_search import strategies, theory
    from rainbow_search._estimators.plan_encoder import PlanEncoder
    from rainbow_search._estimators.search import RainbowSearch
    from rainbow_search._plan.plan import Plan
else:
    _HOMES = {
        "Plan": "._plan.plan",
        "PlanEncoder": "._estimators.plan_encoder",
        "RainbowSearch": "._estimators.search",
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name not in _HOMES:
            return import_module(f".{name}", __name__)
        import_module("._estimators.search", __name__)  # and with it every class that a saved plan or report may name
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
