"""The evidence for a column of lists, in which the items take the place of levels."""

from __future__ import annotations

import numpy as np

from rainbow_search._plan.combined import rows_by_name
from rainbow_search._plan.feature import Feature
from rainbow_search._plan.lists import ItemEffects
from rainbow_search._report.evidence import ColumnEvidence
from rainbow_search._report.wording import quoted
from rainbow_search._training.sample import Sample

_MOST_NAMED = 5
_SURE = 3.0  # standard errors of an effect that is already shrunk, so that noise names no item


def describe_lists(sample: Sample, features: list[Feature], expected_unseen: float) -> ColumnEvidence:
    column, objective = features[0].column, sample.dataset.objective
    items, rows = sample.dataset.lists[column].multi_hot.values, rows_by_name(sample, column)
    positions, direction, noise = ItemEffects((column,)).effects(sample, sample)
    order, unit = np.argsort(positions, kind="stable"), objective.unit(sample.y)
    subject = objective.subject(direction)

    pulls, clauses = positions * np.sqrt(rows), []  # a common item counts for more
    for sign, verb in (1, "raised"), (-1, "lowered"):
        leading = np.argsort(-sign * pulls, kind="stable")[:_MOST_NAMED]
        leading = leading[sign * pulls[leading] > max(0.2 * np.abs(pulls).max(initial=0), _SURE * noise)]
        if len(leading):
            clauses.append(f"{verb} by {', '.join(quoted(items[code]) for code in leading)}")
    return ColumnEvidence(
        name=sample.name(column),
        encoding=" + ".join(dict.fromkeys(feature.describe() for feature in features)),
        levels=[items[code] for code in order.tolist()],
        positions=positions[order],
        rows=rows[order],
        effects=unit * positions[order],
        errors=unit * noise / np.sqrt(rows[order]),
        effect_meaning=f"what the item adds to a list's {subject}, shrunk toward 0",
        unseen_place=int(np.count_nonzero(positions < 0)),
        expected_unseen=expected_unseen,
        fold_places=np.empty((0, len(items))),
        stability=None,
        cuts=[],
        notes=[f"The leading items: a list's {subject} is {', and '.join(clauses)}."] if clauses else [],
        is_list=True,
    )
