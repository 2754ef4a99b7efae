"""Gathers the evidence of a finished fit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from rainbow_search._crossfit.cross_fitter import CrossFitter
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._input.levels import listing
from rainbow_search._lazy_fit.engine_fitter import EngineFitter
from rainbow_search._proposals.screens import has_effects
from rainbow_search._report.advice import advice_on_dates, next_steps
from rainbow_search._report.columns import column_notice, describe_column, history_of
from rainbow_search._report.evidence import ColumnEvidence, Evidence
from rainbow_search._report.findings.codes import advice_on_codes
from rainbow_search._report.summary import Summary
from rainbow_search._scoring.budget import Budget
from rainbow_search._threads import Run
from rainbow_search._training.problem import Problem
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import FEWEST_SCORED_ROWS


def build_evidence(
    problem: Problem,
    summary: Summary | None,
    fitter: CrossFitter,
    encoding: Encoding,
    budget: Budget,
    run: Run,
) -> Evidence:
    dataset = problem.dataset
    if summary is None:
        return Evidence(dataset.objective.task, problem.n_rows, next_steps=advice_on_codes(dataset))
    findings, of_column = summary.findings, defaultdict(list)
    for feature in summary.plan:
        of_column[feature.columns].append(feature)
    importance = {driver.name: driver.share for driver in findings.drivers}
    uninformative = _also_on_all_rows(findings.uninformative, fitter.whole.in_memory)

    def describe(column: int, expected_unseen: float) -> ColumnEvidence:
        features, name = of_column[(column,)], fitter.whole.name(column)
        described = describe_column(features, fitter, findings.columns[column], expected_unseen)
        values = None if name in uninformative else fitter.learn(features[0]).values
        history = None if values is None else history_of(problem, column, values)
        return replace(
            described, importance=importance.get(name, 0.0), history=history, is_uninformative=name in uninformative
        )

    columns = run(partial(describe, *pair) for pair in enumerate(encoding.expected_unseen or []))
    comparison = replace(summary.comparison, columns_show_nothing=len(uninformative) == len(columns))
    feature_of = {fitter.learn(feature).mapping: feature for feature in summary.plan}
    joint = [output for output in encoding.outputs if output.is_joint]
    extras = [f"{output.name}: {feature_of[output.mapping].describe()}" for output in joint if output.mapping]
    notices = [*summary.notices, *problem.notices, *filter(None, map(column_notice, columns))]
    if isinstance(fitter, EngineFitter):
        notices += fitter.notices(summary.plan)
    if budget.is_overdue:
        notices.append(
            f"The fit took {budget.seconds:.0f} s, which is past the time limit. Reading the table, one fit of "
            "the model for the chosen plan and one for one-hot, and the final orders can't be left out."
        )
    one_hot = listing([column.name for column in columns if column.positions is None], 20)
    if comparison.is_for_strays:
        notices.append(f"The output is one-hot for {one_hot}: trees spread a stray target over neighbouring levels.")
    elif any(column.positions is None for column in columns) and not comparison.is_one_hot:
        notices.append(f"One-hot was chosen over any order for {one_hot}, so the output is one-hot there.")
    codes = [] if budget.cut_short else advice_on_codes(dataset)
    return Evidence(
        dataset.objective.task,
        problem.n_learnt,
        budget.seconds,
        comparison,
        summary.results,
        columns,
        extras,
        notices,
        [
            *codes,
            *advice_on_dates(problem),
            *summary.next_steps,
            *next_steps(comparison, columns, budget.cut_short, problem.n_learnt),
        ],
        dataset.objective.detail(),
        findings.drivers,
    )


def _also_on_all_rows(uninformative: list[Hashable], sample: Sample) -> list[Hashable]:
    """The search reads only a sample of a large table, in which the effects of rare levels may not show."""
    if len(sample.y) <= FEWEST_SCORED_ROWS:
        return uninformative
    columns = [column for column in range(sample.n_columns) if sample.name(column) in uninformative]
    return [sample.name(c) for c in columns if c in sample.dataset.lists or not has_effects(sample, c)]
