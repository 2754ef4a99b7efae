"""Compare Rainbow Search with other encoders, by the test loss of the models trained after them."""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
import tables
from encoders import ENCODERS
from joblib import Parallel, delayed
from models import MODELS, catboost_itself
from threadpoolctl import threadpool_limits


def measure(args: argparse.Namespace, name: str, seed: int) -> list[dict[str, Any]]:
    problem, records = tables.load(args.tables, name, seed), []

    def record(encoder: str, model: str, losses: np.ndarray, encode_s: float, start: float) -> None:
        times = {"encode_s": encode_s, "train_s": time.perf_counter() - start}
        records.append(
            {"table": name, "seed": seed, "encoder": encoder, "model": model, "loss": losses.mean(), **times}
        )

    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="statsmodels|category_encoders")  # the mixed model's convergence
        for encoder in dict.fromkeys(["one_hot", *args.encoders]):
            start = time.perf_counter()
            if encoder == "catboost":
                record(encoder, "xgboost", catboost_itself(problem), 0.0, start)
                continue
            matrices = ENCODERS[encoder](problem, seed)
            encode_s = time.perf_counter() - start
            for model in args.models:
                if encoder != "native" or model in ("xgboost", "lightgbm"):
                    start = time.perf_counter()
                    record(encoder, model, MODELS[model](problem, matrices), encode_s, start)
    print(f"{name}, seed {seed}: done", file=sys.stderr)
    return records


def show(results: pd.DataFrame) -> None:
    for model, own in results.groupby("model", sort=False):
        losses = np.log(own.pivot_table("loss", ["table", "seed"], "encoder", sort=False))
        if "one_hot" in losses:
            ratios = losses.sub(losses.pop("one_hot"), axis=0).groupby("table").mean()
            summary = ratios.agg(["mean", "median", "max"]).set_axis(["GEOMEAN", "MEDIAN", "WORST"])
            print(f"\n{model}: test loss against one-hot, %")
            print((100 * np.expm1(pd.concat([ratios, summary]))).round(1).to_string())
    first = results[results["model"] == results["model"].iloc[0]]
    seconds = first.groupby("encoder", sort=False)[["encode_s", "train_s"]].sum()
    print(f"\nTime, over that of training {first['model'].iloc[0]} on one-hot")
    print((seconds / seconds["train_s"]["one_hot"]).round(2).to_string())


def main() -> None:
    parser = tables.parser(__doc__)
    everyone = [*ENCODERS, "catboost"]
    parser.add_argument(
        "--encoders", nargs="+", choices=everyone, default=everyone, help="catboost is listed with xgboost"
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--out", help="write every measurement to this CSV file")
    args = parser.parse_args()
    runs = Parallel(args.jobs)(delayed(measure)(args, n, seed) for seed in args.seeds for n in tables.table_names(args))
    results = pd.DataFrame([record for run in runs for record in run])
    if args.out:
        results.to_csv(args.out, index=False)
    show(results)


if __name__ == "__main__":
    main()
