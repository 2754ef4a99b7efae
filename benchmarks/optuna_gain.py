"""Where do Optuna trials gain on test rows? The judge and the final model are one small tree."""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
import pandas as pd
import tables
from encoders import fitted_search
from joblib import Parallel, delayed
from sklearn.metrics import get_scorer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rainbow_search.strategies import OptunaSearch


def measure(args: argparse.Namespace, name: str, seed: int) -> list[dict[str, Any]]:
    problem, records = tables.load(args.tables, name, seed), []
    is_regression = problem.task == "regression"
    tree = (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(max_depth=3, random_state=0)
    for metric in ["neg_mean_squared_error"] if is_regression else ["neg_log_loss", "f1_macro"]:
        scores = []
        for trials in [], [OptunaSearch(args.trials)]:
            settings = {"strategies": ["residual", "target_mean", *trials], "estimator": tree, "scoring": metric}
            search, (train, _, test) = fitted_search(problem, seed, output="order", **settings)
            scores.append(get_scorer(metric)(tree.fit(train, problem.train.y), test, problem.test.y))
        won, gain = search.results_["strategy"][0] == "optuna", 100 * (scores[1] - scores[0]) / np.abs(scores[0])
        records.append({"table": name, "metric": metric, "optuna won": won, "test gain, %": gain})
    return records


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--trials", type=int, default=100)
    args = parser.parse_args()
    runs = Parallel(args.jobs)(delayed(measure)(args, n, seed) for seed in args.seeds for n in tables.table_names(args))
    results = pd.DataFrame([record for run in runs for record in run])
    print(results[results["optuna won"]].round(1).to_string(index=False))
    summary = results.groupby("metric").agg(
        fits=("table", "size"), won=("optuna won", "sum"), mean=("test gain, %", "mean")
    )
    print(summary.round(2).to_string())


if __name__ == "__main__":
    main()
