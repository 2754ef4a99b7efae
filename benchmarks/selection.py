"""The evidence behind the selector's margins, and behind each heuristic of the default plan.

    python benchmarks/selection.py replay                    from selection.jsonl, in seconds
    python benchmarks/selection.py record --tables FOLDER    writes that file anew

The record has a line per table. For each candidate it holds its lead over PlanEncoder's plan in the search's folds,
and its test loss under XGBoost and LightGBM. It holds no data.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import tables
from encoders import encoded_by
from joblib import Parallel, delayed
from models import lgbm, xgb
from threadpoolctl import threadpool_limits

from rainbow_search import Plan, PlanEncoder, RainbowSearch
from rainbow_search._plan.feature import Features, replaced
from rainbow_search._plan.order import DEFAULT_RECIPE, OneHot
from rainbow_search._plan.plan import renamed
from rainbow_search._proposals import extras
from rainbow_search._proposals.proposal import Proposal, extended
from rainbow_search._search import steps as proposals
from rainbow_search._search import trials
from rainbow_search._search.selector import GIVE_UP_BEHIND, stages
from rainbow_search._tuning import FEW_LEVELS
from rainbow_search.strategies import Context, CrossFitted, Frequency, Natural, TargetMean

RECORD = Path(__file__).with_suffix(".jsonl")
MARGINS = (np.inf, 3, 2, 1, 0.5, 0, -1, -np.inf)  # from never to always; of equals, the stricter wins
LEAST_SUM_GAINS = (np.inf, 0.2, 0.1, 0.05, 0.03, 0.02, 0.01, 0, -np.inf)

FIRST_ORDERS = {
    "residual, cautious": DEFAULT_RECIPE.with_settings(less_cross_fitting=False),
    "residual, own effect alone": DEFAULT_RECIPE.with_settings(others_share=0.0),
    "target mean": TargetMean(less_cross_fitting=True),
    "target mean, cautious": TargetMean(),
    "natural": CrossFitted(Natural()),
    "frequency": CrossFitted(Frequency()),
    "context": CrossFitted(Context()),
}
# Each heuristic, with a constant and the value that switches it off.
SWITCHES = {
    "rounding": ("strategies._effects.ROUNDING_STEP", 1e-6),
    "at most 250 values": ("_plan.placement._KNOTS_FROM", np.inf),
    "class scales": ("_objectives.classes.RARE_CLASS_SHARE", 1e6),
    "fence for wild targets": ("_objectives._tails.WILD_SHARE", np.inf),
    "adjusting for numbers": ("_training.additive.binned_numbers", lambda sample: []),
}


def opened_search(problem: tables.Problem, seed: int) -> proposals.Search:
    """The scorer and the settings of a default search on the training rows, before it has tried anything."""
    with (
        mock.patch("rainbow_search._estimators.search.run_search", side_effect=StopIteration) as run,
        suppress(StopIteration),
    ):
        RainbowSearch(random_state=seed, verbose=0).fit(*problem.train)
    return run.call_args.args[0]


def first_order(search: proposals.Search, recipe: Any) -> Proposal:
    change = partial(search.with_recipes, dict.fromkeys(search.columns, recipe))
    return Proposal(recipe.describe(), change, proposals.FIRST_ORDERS)


def candidates(search: proposals.Search, base: Proposal) -> dict[str, Proposal]:
    """What the search proposes, and what it could."""
    found = {name: first_order(search, recipe) for name, recipe in FIRST_ORDERS.items()}
    if search.scorer.sample.n_scores > 1:
        found["likeliest class"] = first_order(search, TargetMean(less_cross_fitting=True, by_class=True))
    few = {column: OneHot((column,)) for column in search.columns if 2 < search.size(column) <= FEW_LEVELS}
    found["one-hot for few levels"] = Proposal("", lambda sample, plan: replaced(plan, few), "form")
    for proposal in *proposals.orders_for_some(search, (base,)), *trials.tuned_orders(search, (base,)):
        found[proposal.strategy] = proposal
    for proposal in extras.Extras(wide=True).proposals():
        found[proposal.description] = proposal
    found["plus pairs that act together"] = extras.Extras(max_pairs=4).proposals()[1]
    return found


def measure(folder: Path | None, name: str, seed: int) -> dict[str, Any]:
    problem, known = tables.load(folder, name, seed), dict[bytes, list[float]]()

    def test_losses(features: Features) -> list[float]:
        plan = Plan(problem.task, renamed(features, scorer.sample.name))
        matrices = encoded_by(PlanEncoder(plan, random_state=seed), problem)
        key = matrices[0].tobytes()
        if key not in known:
            known[key] = [_short(model(problem, matrices).mean()) for model in (xgb, lgbm)]
        return known[key]

    with threadpool_limits(1):
        search = opened_search(problem, seed)
        scorer, base = search.scorer, (first_order(search, DEFAULT_RECIPE),)
        record = {"table": name, "test": test_losses(scorer.plan(base)), "candidates": {}, "without": {}}
        for label, proposal in candidates(search, base[0]).items():
            draft, folds, leads = extended(base, proposal), [], []
            if scorer.plan(draft) == scorer.plan(base):
                continue
            for stage in stages(scorer)[: 1 if proposal.is_tuned else None]:
                scorer.run([base, draft], stage)
                folds += stage
                leads.append(list(map(_short, scorer.difference(draft, base, folds))))
            record["candidates"][label] = {"leads": leads, "test": test_losses(scorer.plan(draft))}
        for label, (constant, value) in SWITCHES.items():
            with mock.patch(f"rainbow_search.{constant}", value):
                record["without"][label] = test_losses(scorer.plan(base))
        for label, least in ("screened", np.inf), ("screened with the sum", -np.inf):
            with mock.patch.object(extras, "_LEAST_SUM_GAIN", least):
                record[label] = test_losses(extras.Extras(wide=True).screened(scorer.sample, scorer.plan(base)))
        sums = extras.sums_of_effects(scorer.sample)
        record["sum's screen"] = _short(sums[0].held_out_gain(scorer.sample)) if sums else 0.0
    return record


def _short(value: float) -> float:
    return float(f"{value:.5g}")


def change(losses: Sequence[float], base: Sequence[float]) -> np.ndarray:
    """In percent of the log loss ratio, for XGBoost and LightGBM."""
    return 100 * np.log(np.divide(losses, base))


def lead_after(stages_so_far: list[list[float]]) -> float:
    """In standard errors, the folds' disagreement included. Each stage has the pooled lead and its rows' error."""
    (mean, error), n_folds = stages_so_far[-1], len(stages_so_far)
    by_fold = np.diff([0, *(n * pooled for n, (pooled, _) in enumerate(stages_so_far, 1))])
    between_folds = by_fold.std(ddof=1) / np.sqrt(n_folds) if n_folds > 1 else 0.0
    return mean / max(error, between_folds, 1e-300)


def change_by_margin(label: str, record: dict[str, Any], margin: float) -> np.ndarray:
    """What the selector would get from one candidate."""
    candidate = record["candidates"].get(label)
    if candidate is None:
        return np.zeros(2)
    leads = [lead_after(candidate["leads"][: stage + 1]) for stage in range(len(candidate["leads"]))]
    wins = min(leads) > margin - GIVE_UP_BEHIND and leads[-1] > margin
    return wins * change(candidate["test"], record["test"])


def change_by_screen(record: dict[str, Any], least_gain: float) -> np.ndarray:
    return (record["sum's screen"] > least_gain) * change(record["screened with the sum"], record["screened"])


def judged(
    records: list[dict[str, Any]], rule: Callable[[dict[str, Any], float], np.ndarray], settings: Sequence[float]
) -> dict[str, float]:
    """Each setting's mean change. Then that of the setting which is best on all other tables, table by table."""
    changes = np.array([[rule(record, setting).mean() for setting in settings] for record in records])
    picked = (changes.sum(axis=0) - changes).argmin(axis=1)
    held_out = changes[np.arange(len(records)), picked]
    row = {f"{setting:g}": mean for setting, mean in zip(settings, changes.mean(axis=0), strict=True)}
    return row | {"held out": held_out.mean(), "s.e.": held_out.std() / len(records) ** 0.5, "worst": held_out.max()}


def replay() -> None:
    records = [json.loads(line) for line in RECORD.read_text().splitlines()]
    labels = dict.fromkeys(label for record in records for label in record["candidates"])
    by_margin = {label: judged(records, partial(change_by_margin, label), MARGINS) for label in labels}
    by_screen = {"plus a sum of effects": judged(records, change_by_screen, LEAST_SUM_GAINS)}
    without = {label: [change(each["without"][label], each["test"]).mean() for each in records] for label in SWITCHES}
    print(f"The change in test loss on {len(records)} tables, in percent, as the mean of XGBoost and LightGBM.")
    for title, table in {
        "By the standard errors that a candidate must lead by": pd.DataFrame(by_margin).T,
        "In PlanEncoder(wide=True), by the gain that the screen must show": pd.DataFrame(by_screen).T,
        "Without each heuristic": pd.DataFrame(without).agg(["mean", "sem", "min", "max"]).T,
    }.items():
        print(f"\n{title}\n{table.round(2).to_string()}")


def record_all(args: argparse.Namespace) -> None:
    jobs = (delayed(measure)(args.tables, name, args.seeds[0]) for name in tables.table_names(args))
    with RECORD.open("w") as file:
        for record in Parallel(args.jobs, return_as="generator")(jobs):
            print(json.dumps(record, separators=(",", ":")), file=file, flush=True)


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("action", choices=["replay", "record"])
    args = parser.parse_args()
    if args.action == "record":
        record_all(args)
    replay()


if __name__ == "__main__":
    main()
