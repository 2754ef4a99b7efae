"""What differs between tasks. An objective is found by being in a module here."""

import importlib
import pkgutil

from rainbow_search._objectives._base import OBJECTIVES, Objective, Task

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

TASKS = ("auto", "classification", *sorted(OBJECTIVES))
__all__ = ["OBJECTIVES", "TASKS", "Objective", "Task"]
