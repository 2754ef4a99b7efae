"""What a fit with ``time`` adds: the state to go on from, and values for the rows that had no target."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.learning import Learning, Readout
from rainbow_search._encoding.mappings import blocks
from rainbow_search._encoding.update import batch_checksum
from rainbow_search._input.columns import factorize
from rainbow_search._input.levels import Level, Levels
from rainbow_search._input.table import Table
from rainbow_search._plan.moving import entries_of
from rainbow_search._time.filter import Entries
from rainbow_search._training.problem import Problem
from rainbow_search._training.roles import names_in, values_of
from rainbow_search._training.target import target_parts


def learning_of(readouts: dict[int, Readout], problem: Problem, table: Table, roles: dict[str, Any]) -> Learning | None:
    calendar = problem.dataset.folds.calendar
    if calendar is None or problem.times is None:
        return None
    named = {role: names_in(given, table) for role, given in roles.items()}
    classes = _classes(problem, values_of(roles["y"], table))
    learning = Learning(calendar, readouts, named, classes, problem.weight_unit)
    entries = dict.fromkeys(learning.filters, entries_of(problem.dataset))
    return replace(learning, batches=(batch_checksum(entries, float(problem.times[problem.rows].max())),))


def _classes(problem: Problem, y: Any) -> list[list[Level]]:
    objective = problem.dataset.objective
    if objective.n_columns == 1:
        return [list(objective.classes)]
    if not objective.has_classes:
        return [[] for _ in range(objective.n_columns)]
    found = [Levels.learn("y", factorize(part).take(problem.rows)).values for part in target_parts(y, problem.n_rows)]
    return [[0, 1] if set(labels) <= {0, 1} else labels for labels in found]


def write_rows_left_out(encoding: Encoding, problem: Problem, cells: Cells, encoded: np.ndarray) -> None:
    """Rows without a target or a weight teach nothing, but they too get the values of their own period."""
    assert problem.times is not None
    learning, taught = encoding.learning, entries_of(problem.dataset)

    def among_all_rows(values: np.ndarray) -> np.ndarray:
        spread = np.zeros((problem.n_rows, *values.shape[1:]), values.dtype)
        spread[problem.rows] = values
        return spread

    known_from, weights, y = map(among_all_rows, (taught.known_from, taught.weights, taught.y))
    entries = Entries(dict(enumerate(cells.codes)), learning.calendar.period(problem.times), known_from, weights, y)
    served = {learner: blank.replay(entries)[1] for learner, blank in learning.blank_filters().items()}
    outputs = blocks(encoding.mappings, encoded)
    for place, readout in learning.readouts.items():
        outputs[place][:, 0] = readout.values(served[readout.filter])
