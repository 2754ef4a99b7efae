"""The README's harder comparisons: a tuned XGBoost, CatBoost with its own categories, and the splits needed."""

from __future__ import annotations

import sys

import numpy as np
import pandas as pd
import tables
from encoders import ENCODERS
from models import boosted, catboost_itself, catboost_on_numbers, splits_to_reach, tuned_xgb
from threadpoolctl import threadpool_limits

OURS = ["plan_encoder", "rainbow", "plan_encoder_wide", "rainbow_wide"]


def measure(problem: tables.Problem, seed: int, encoders: list[str]) -> pd.DataFrame:
    """Ratios to one-hot's figure, or for CatBoost, to that of its own categories."""
    one_hot = ENCODERS["one_hot"](problem, seed)
    tuned, own_categories = tuned_xgb(problem, one_hot).mean(), catboost_itself(problem).mean()
    matrices = [ENCODERS[name](problem, seed) for name in encoders]
    on_one_hot = boosted(problem, one_hot)
    splits = [splits_to_reach(problem, [boosted(problem, each), on_one_hot]) for each in matrices]
    ratios = {
        "tuned XGBoost": [tuned_xgb(problem, each).mean() / tuned for each in matrices],
        "CatBoost": [catboost_on_numbers(problem, each).mean() / own_categories for each in matrices],
        "splits": [ours / theirs for ours, theirs in splits],
    }
    return pd.DataFrame(ratios, index=pd.Index(encoders, name="encoder"))


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--encoders", nargs="+", choices=ENCODERS, default=OURS)
    args, runs = parser.parse_args(), {}
    with threadpool_limits(1):
        for seed in args.seeds:
            for name in tables.table_names(args):
                runs[name, seed] = measure(tables.load(args.tables, name, seed), seed, args.encoders)
                print(name, seed, runs[name, seed].round(3).to_dict(), file=sys.stderr, flush=True)
    by_table = np.log(pd.concat(runs, names=["table", "seed"])).groupby(["encoder", "table"], sort=False).mean()
    print("Ratios over tables: the geometric mean, the median and the worst")
    print(np.exp(by_table.groupby("encoder", sort=False).agg(["mean", "median", "max"])).round(3).to_string())


if __name__ == "__main__":
    main()
