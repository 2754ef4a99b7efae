"""Gathers the evidence of a finished fit."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._crossfit.engine_fitter import EngineFitter, spread_over
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._report.advice import advice_on_dates, next_steps
from rainbow_search._report.codes import advice_on_codes
from rainbow_search._report.columns import LearntPlan, column_notice, describe_column
from rainbow_search._report.evidence import Evidence
from rainbow_search._report.history import history_of
from rainbow_search._report.summary import Summary
from rainbow_search._report.trees import SmallModel
from rainbow_search._scoring.budget import Budget
from rainbow_search._threads import Run
from rainbow_search._training.problem import Problem
from rainbow_search._training.sample import Dataset


def build_evidence(
    problem: Problem,
    summary: Summary | None,
    fitter: CrossFitter,
    encoding: Encoding,
    encoded: np.ndarray,
    budget: Budget,
    run: Run,
) -> Evidence:
    dataset = problem.dataset
    if summary is None:
        return Evidence(dataset.objective.task, problem.n_rows, next_steps=advice_on_codes(dataset))
    if isinstance(fitter, EngineFitter):
        summary = _for_all_rows(summary, dataset, fitter)
    encoded = encoded if problem.kept is None else encoded[problem.kept]
    trees, drivers = None, []
    if summary.comparison.has_signal and not budget.is_overdue:  # what trees make of noise means nothing
        trees = SmallModel(fitter.dataset, encoded)
        drivers = trees.drivers(encoding)
    plan, importance = LearntPlan(summary.plan, fitter), {driver.name: driver.share for driver in drivers}
    unseen = enumerate(encoding.expected_unseen or [])
    columns = run(partial(describe_column, column, summary, plan, fitter, trees, share) for column, share in unseen)
    columns = [replace(column, importance=importance.get(column.name, 0.0)) for column in columns]
    for column, described in enumerate(columns):
        values = fitter.learn(plan.features_of[(column,)][0]).values
        if values is not None:
            columns[column] = replace(described, history=history_of(problem, column, values))
    feature_of = {fitter.learn(feature).mapping: feature for feature in summary.plan}
    joint = [output for output in encoding.outputs if output.is_joint]
    extras = [f"{output.name}: {feature_of[output.mapping].describe()}" for output in joint if output.mapping]
    notices = [*summary.notices, *problem.notices, *filter(None, map(column_notice, columns))]
    if budget.is_overdue:
        notices.append(
            f"The fit took {budget.seconds:.0f} s, which is past the time limit. Reading the table, one fit of "
            "the model for the chosen plan and one for one-hot, and the final orders can't be left out."
        )
    if one_hot := [repr(column.name) for column in columns if column.positions is None]:
        notices.append(
            f"One-hot was chosen over any order for {', '.join(one_hot)}, so the transformer emits it there."
        )
    codes = [] if budget.cut_short else advice_on_codes(dataset)
    return Evidence(
        dataset.objective.task,
        problem.n_learnt,
        budget.seconds,
        summary.comparison,
        summary.results,
        columns,
        extras,
        notices,
        [
            *codes,
            *advice_on_dates(problem),
            *summary.next_steps,
            *next_steps(summary.comparison, columns, budget.cut_short),
        ],
        dataset.objective.detail(),
        drivers,
    )


def _for_all_rows(summary: Summary, sample: Dataset, fitter: EngineFitter) -> Summary:
    """The search knew only the levels of a lazy table's sample."""
    levels = fitter.dataset.levels
    places = {
        c: spread_over(in_sample, sample.levels[c], levels[c], np.nan) for c, in_sample in summary.fold_places.items()
    }
    return summary._replace(fold_places=places, notices=[*summary.notices, *fitter.notices(summary.plan)])
