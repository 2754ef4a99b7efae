"""What differs between tasks. Each module here defines one objective, and is found by being here."""

import importlib
import pkgutil

from rainbow_search._objectives._base import OBJECTIVES, Objective, Task

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

TASKS = ("auto", "classification", *OBJECTIVES)
__all__ = ["OBJECTIVES", "TASKS", "Objective", "Task"]
