"""Does the gain that the report states hold on test rows? And do more Optuna trials gain anything there?

An interval agrees with the test gain if they differ by less than both uncertainties allow: the
stated half-width and 1.96 standard errors of the test gain, added in quadrature.
"""

from __future__ import annotations

import argparse
import json
from typing import Any

import numpy as np
import pandas as pd
import tables
from encoders import fitted_search, one_hot
from joblib import Parallel, delayed
from models import xgb
from threadpoolctl import threadpool_limits

from rainbow_search.strategies import OptunaSearch


def search_arguments(args: argparse.Namespace) -> dict[str, Any]:
    if not args.optuna_trials:
        return args.params
    others = ["residual", "target_mean", "natural", "frequency", "context", "declared", "interaction", "random"]
    return args.params | {"strategies": [*others, OptunaSearch(args.optuna_trials)]}


def measure(args: argparse.Namespace, name: str, seed: int) -> dict[str, Any]:
    problem = tables.load(args.tables, name, seed)
    with threadpool_limits(1):
        search, matrices = fitted_search(problem, seed, **search_arguments(args))
        ours, theirs = xgb(problem, matrices), xgb(problem, one_hot(problem, seed))
    stated, ratio = search.report_.gain, ours.mean() / theirs.mean()
    test_error = np.std(ours - ratio * theirs) / theirs.mean() / np.sqrt(len(ours))
    allowed = np.hypot(stated.estimate - stated.low, 1.96 * test_error)
    return {
        "table": name,
        "seed": seed,
        "winner": search.results_["strategy"][0],
        "stated": 100 * stated.estimate,
        "low": 100 * stated.low,
        "high": 100 * stated.high,
        "test": 100 * (1 - ratio),
        "test_se": 100 * test_error,
        "agrees": abs(stated.estimate - (1 - ratio)) <= allowed,
    }


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--params", type=json.loads, default={}, help='search arguments, such as {"wide": true}')
    parser.add_argument("--optuna-trials", type=int, help="give Optuna alone this many trials")
    args = parser.parse_args()
    runs = Parallel(args.jobs)(delayed(measure)(args, n, seed) for seed in args.seeds for n in tables.table_names(args))
    results = pd.DataFrame(runs)
    print("Gain over one-hot, %", results.round(1).to_string(index=False), sep="\n")
    claimed = results[results["low"] > 0]
    print(f"\nThe interval agrees with the test gain in {results['agrees'].sum()} of {len(results)} fits.")
    print(f"Of {len(claimed)} verdicts of 'better', {(claimed['test'] > 0).sum()} gained on the test rows.")
    print(f"Mean gain: stated {results['stated'].mean():.2f}%, test {results['test'].mean():.2f}%.")
    print(f"Median half-width of the interval: {(results['stated'] - results['low']).median():.1f} points.")
    print(f"Test loss against one-hot, geometric mean: {100 * np.expm1(np.log1p(-results['test'] / 100).mean()):.2f}%.")
    print(f"Winners: {results['winner'].value_counts().to_dict()}")


if __name__ == "__main__":
    main()
