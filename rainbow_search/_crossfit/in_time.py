"""What a fit with ``time`` adds: the state to go on from, and each row's values in its own period."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._input.columns import factorize
from rainbow_search._input.levels import Level, Levels
from rainbow_search._input.table import Table
from rainbow_search._plan.moving import entries_of
from rainbow_search._time.entries import Entries
from rainbow_search._time.learning import Learning, Readout
from rainbow_search._training.problem import Problem
from rainbow_search._training.roles import names_in, values_of
from rainbow_search._training.target import target_parts
from rainbow_search._update.update import after_fit, served_numbers


def learning_of(readouts: dict[int, Readout], problem: Problem, table: Table, roles: dict[str, Any]) -> Learning | None:
    calendar = problem.dataset.folds.calendar
    if calendar is None or problem.times is None:
        return None
    named = {role: names_in(given, table) for role, given in roles.items()}
    classes = _classes(problem, values_of(roles["y"], table))
    dataset, follows_groups = problem.dataset, problem.dataset.folds.groups is not None
    learning = Learning(calendar, readouts, named, classes, problem.weight_unit, follows_groups=follows_groups)
    if not readouts:
        return learning
    y = dataset.y if len(classes) == 1 and classes[0] else learning.filters[0].bounded(dataset.y)
    entries = replace(entries_of(dataset), y=y, counts=np.ones(len(y), np.int64), times=problem.times[problem.rows])
    return after_fit(learning, dataset.levels, {each.columns: entries for each in learning.filters}, problem.latest)


def _classes(problem: Problem, y: Any) -> list[list[Level]]:
    objective = problem.dataset.objective
    if objective.n_columns == 1:
        return [list(objective.classes)]
    if not objective.has_classes:
        return [[] for _ in range(objective.n_columns)]
    found = [Levels.learn("y", factorize(part).take(problem.rows)).values for part in target_parts(y, problem.n_rows)]
    return [[0, 1] if set(labels) <= {0, 1} else labels for labels in found]


def served_to_all_rows(encoding: Encoding, problem: Problem, cells: Cells) -> np.ndarray:
    """Rows without a target or a weight teach nothing, but they too get the values of their own period."""
    assert problem.times is not None
    learning, taught = encoding.learning, entries_of(problem.dataset)

    def among_all_rows(values: np.ndarray) -> np.ndarray:
        spread = np.zeros((problem.n_rows, *values.shape[1:]), values.dtype)
        spread[problem.rows] = values
        return spread

    known_from, weights, y = map(among_all_rows, (taught.known_from, taught.weights, taught.y))
    entries = Entries(dict(enumerate(cells.codes)), learning.calendar.period(problem.times), known_from, weights, y)
    return served_numbers(
        encoding, cells, problem.n_rows, [each.replay(entries)[1] for each in learning.blank_filters()]
    )
