"""Run with the second release (346bebe) on the path, this wrote ``files_2``: encoders, plans and pickles."""

import datetime as dt
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from rainbow_search import Plan, PlanEncoder, RainbowEncoder, RainbowSearch, RankHotEncoder, strategies

FILES = Path(__file__).parent / "files_2"
JOBS = [f"{rank} {trade}" for rank in ("chief", "senior", "junior") for trade in ("cook", "clerk", "nurse")]
NEW_ROWS = pd.DataFrame(
    {
        "job": [*JOBS[:4], "chief pilot", None],
        "x": 0.5,
        "shop": ["s1", "s2", None, "new", "s3", "s1"],
        "size": ["S", "M", "L", "S", "M", "XL"],
    }
)


def training_rows():
    rng = np.random.default_rng(0)
    job, shop, size = rng.integers([9, 6, 3], size=(600, 3)).T
    X = pd.DataFrame({"job": np.array(JOBS)[job], "x": rng.normal(size=600)})
    X["shop"], X["size"] = [f"s{i}" if i else None for i in shop], np.array(["S", "M", "L"])[size]
    return X, job // 3 + job % 3 + (shop % 2) * size + X["x"] + rng.normal(size=600)


def results(encoder):
    return {
        "names": list(encoder.get_feature_names_out()),
        "rows": np.asarray(encoder.transform(NEW_ROWS), float).tolist(),
    }


def facts(report):
    """What a report holds, whatever its wording."""
    return {
        "outcome": report.outcome,
        "task": report.task,
        "gains": [[g.estimate, g.low, g.high, g.is_relative] for g in (report.gain, report.gain_over_constant)],
        "strategies": report.to_frame()["strategy"].tolist(),
        "jobs": report.to_frame("job")[["level", "rows", "effect"]].to_numpy().tolist(),
    }


def plans():
    """Every kind of feature and strategy that a plan could hold."""
    from rainbow_search._plan.spelling_axis import SpellingAxis

    from rainbow_search._plan.combined import Combined
    from rainbow_search._plan.count import Count
    from rainbow_search._plan.order import OneHot, Order, RankHot, SortedOneHot
    from rainbow_search._plan.pair import Pair
    from rainbow_search.strategies._context import NumberMean
    from rainbow_search.strategies._declared import DeclaredOrder
    from rainbow_search.strategies._optuna import KeyOrder, ShiftedOrder
    from rainbow_search.strategies._random import Permutation

    residual = strategies.Residual(axis=0, less_cross_fitting=True, others_share=0.25)
    recipes = [
        strategies.TargetMean(axis=1, by_class=True),
        *(kind() for kind in (strategies.Natural, strategies.Frequency, strategies.Context, strategies.Interaction)),
        strategies.CrossFitted(NumberMean(0), like=residual),
        strategies.CrossFitted(strategies.Natural()),
        Permutation(7),
        KeyOrder(("s1", None), (0.5, -0.5, 0.1)),
        ShiftedOrder(("s1", None), (0.5, -0.5, 0.1), residual, (0.1, 0.0, -0.2)),
    ]
    firsts = (Order(("job",), residual), Order(("shop",), strategies.TargetMean()))
    declared = Order(("size",), DeclaredOrder(("S", "M", "L", dt.date(2020, 1, 2), None)))
    added = (SpellingAxis(("job",), 1), Count(("job",)), Count(("job", "shop")), Pair(("shop", "size")))
    summed = Combined(("job", "shop", "size"), joint=((1, 2), (0, 1, 2)), spelt=(0,), dimension=0)
    forms = (RankHot(("job",), residual), OneHot(("shop",)), SortedOneHot(("size",)))
    return {
        "orders": Plan("multiclass", (firsts[0], declared, *(Order(("shop",), recipe) for recipe in recipes))),
        "wide": Plan("regression", (*firsts, declared, *added, summed)),
        "forms": Plan("quantile", forms, parameter=0.9),
        "in_time": Plan("regression", (*firsts, declared, Count(("job",)), summed), is_time_ordered=True),
    }


def write():
    X, y = training_rows()
    by_name = plans()
    for name, plan in by_name.items():
        (FILES / f"{name}.plan.json").write_text(plan.to_json())
    scoring = {"mse": "neg_mean_squared_error", "miss": "neg_mean_absolute_error"}
    search = RainbowSearch(wide=True, scoring=scoring, strategies=["residual", strategies.TargetMean()], random_state=0)
    transformers = {
        "search": search.fit(X, y),
        "plan_encoder": PlanEncoder(by_name["wide"], random_state=0).fit(X, y),
        "forms": PlanEncoder(by_name["forms"], handle_unknown="nan", random_state=0).fit(X, y),
        "encoder": RainbowEncoder({"job": "natural", "shop": "natural", "size": ["S", "M", "L"]}).fit(X),
        "rank_hot": RankHotEncoder().fit(X),
    }
    for name in "plan_encoder", "forms":
        transformers[name].encoder_.save(FILES / f"{name}.json")
    unfitted = [RainbowSearch(strategies=[strategies.RandomPermutations(1), strategies.OptunaSearch(1)]), PlanEncoder()]
    for name, value in (transformers | {"plans": by_name, "report": search.report_, "unfitted": unfitted}).items():
        (FILES / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
    expected = {name: results(transformer) for name, transformer in transformers.items()}
    (FILES / "results.json").write_text(json.dumps(expected | {"report": facts(search.report_)}) + "\n")


if __name__ == "__main__":
    write()
