"""Running tasks on no more threads than ``n_jobs`` allows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

Run = Callable[[Iterable[Callable[[], Any]]], list[Any]]


def in_turn(tasks: Iterable[Callable[[], Any]]) -> list[Any]:
    return [task() for task in tasks]


def in_threads(n_jobs: int | None) -> Run:
    """In threads whatever joblib's backend is, for tasks that read the whole table."""
    return lambda tasks: Parallel(n_jobs, backend="threading")(delayed(lambda t: t())(task) for task in tasks)
