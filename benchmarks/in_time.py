"""Rows in time order: the test loss on the future, the verdict under drift, and speed.

python benchmarks/in_time.py quality FOLDER    tables as `more_tables.py timed FOLDER` writes them
python benchmarks/in_time.py verdicts
python benchmarks/in_time.py speed
"""

from __future__ import annotations

import argparse
import json
import time
import warnings
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse as sp
import xgboost
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.preprocessing import OneHotEncoder, TargetEncoder
from threadpoolctl import threadpool_limits

from rainbow_search import DriftWarning, PlanEncoder, RainbowSearch

MOST_ROWS, BATCHES = 40_000, 20


class History:
    """The first 60% of a table train, the next 10% stop the models, and the rest test. Later rows come in batches."""

    def __init__(self, path: Path) -> None:
        about = json.loads(path.with_suffix(".json").read_text())
        table = pd.read_parquet(path).sort_values(about["time"], kind="stable").tail(MOST_ROWS)
        self.task, self.times, target = about["task"], table.pop(about["time"]), table.pop("target")
        self.y = target.to_numpy(float) if self.task == "regression" else pd.factorize(target, sort=True)[0]
        days = ((self.times - self.times.iloc[0]) / pd.Timedelta("1D")).to_numpy()
        self.X = table.assign(days=days).reset_index(drop=True)
        self.levels = self.X.select_dtypes(exclude="number").fillna("(missing)")
        self.numbers = self.X.select_dtypes("number").to_numpy(float)
        starts = np.searchsorted(days, np.quantile(days, np.linspace(0.6, 1, BATCHES, endpoint=False), method="lower"))
        self.train, self.test = slice(starts[0]), slice(starts[BATCHES // 4], None)
        self.batches = [slice(*ends) for ends in pairwise([*np.unique(starts), len(days)])]
        self.refresh = (self.times.iloc[-1] - self.times.iloc[starts[0]]) / len(self.batches)

    def losses(self, matrix: Any) -> dict[str, float]:
        kind, stop = "Regressor" if self.task == "regression" else "Classifier", slice(self.train.stop, self.test.start)
        settings = {"n_estimators": 1000, "learning_rate": 0.1, "early_stopping_rounds": 30, "n_jobs": 1}
        models = {
            "XGBoost": (getattr(xgboost, f"XGB{kind}")(**settings), {"verbose": False}),
            "LightGBM": (getattr(lightgbm, f"LGBM{kind}")(**settings, verbose=-1), {}),
        }
        losses = {}
        for name, (model, quiet) in models.items():
            model.fit(matrix[self.train], self.y[self.train], eval_set=[(matrix[stop], self.y[stop])], **quiet)
            if self.task == "regression":
                losses[name] = mean_squared_error(self.y[self.test], model.predict(matrix[self.test]))
            else:
                losses[name] = log_loss(
                    self.y[self.test], model.predict_proba(matrix[self.test]), labels=model.classes_
                )
        return losses


def one_hot(history: History) -> Any:
    indicators = OneHotEncoder(handle_unknown="ignore").fit(history.levels[history.train]).transform(history.levels)
    numbers = np.where(history.numbers == 0, 1e-30, history.numbers)  # XGBoost takes an absent cell for missing
    return sp.hstack([indicators, numbers], format="csr")


def target_encoder(history: History) -> np.ndarray:
    encoder = TargetEncoder(target_type="continuous" if history.task == "regression" else history.task)
    np.random.seed(0)
    parts = [encoder.fit_transform(history.levels[history.train], history.y[history.train])]
    for batch in history.batches:
        parts.append(
            encoder.fit(history.levels[: batch.start], history.y[: batch.start]).transform(history.levels[batch])
        )
    return np.hstack([np.vstack(parts), history.numbers])


def ours(history: History, encoder: Any) -> np.ndarray:
    X, y, times = history.X, history.y, history.times
    parts = [encoder.fit_transform(X[history.train], y[history.train], time=times[history.train])]
    for batch in history.batches:
        parts.append(encoder.transform(X[batch]))
        if encoder.refresh is not None:
            encoder.update(X[batch], y[batch], time=times[batch])
    return pd.concat(parts).to_numpy(np.float32)


def quality(folder: Path) -> None:
    ratios = {}
    for path in sorted(folder.glob("*.parquet")):
        history = History(path)
        search, refresh = {"random_state": 0, "verbose": 0}, history.refresh
        encoders = {
            "PlanEncoder": PlanEncoder(refresh=refresh),
            "default": RainbowSearch(refresh=refresh, **search),
            "wide": RainbowSearch(refresh=refresh, wide=True, **search),
            "default, frozen": RainbowSearch(**search),
        }
        matrices = {"TargetEncoder": target_encoder(history)} | {n: ours(history, e) for n, e in encoders.items()}
        baseline = history.losses(one_hot(history))
        for name, matrix in matrices.items():
            for model, loss in history.losses(matrix).items():
                ratios[model, path.stem, name] = np.log(loss / baseline[model])
    for model, own in pd.Series(ratios).groupby(level=0):
        table = own[model].unstack()
        table = pd.concat([table, table.agg(["mean", "median", "max"])])
        print(f"\n{model}: test loss against frozen one-hot, %\n{(100 * np.expm1(table)).round(1).to_string()}")


def simulate(n_rows: int, n_days: int, sizes: list[int], seed: int = 0) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """A table of columns that don't matter, each row's day, and its level in the first column."""
    rng = np.random.default_rng(seed)
    day, codes = np.sort(rng.integers(n_days, size=n_rows)), [rng.integers(size, size=n_rows) for size in sizes]
    names = np.array([f"level {code}" for code in range(max(sizes))], dtype=object)
    X = pd.DataFrame({f"c{column}": names[own] for column, own in enumerate(codes)})
    return X.assign(when=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D")), day, codes[0]


def verdicts(runs: int) -> None:
    """In the first three patterns no level matters."""
    patterns: dict[str, Callable[..., np.ndarray]] = {
        "noise": lambda rng, day, level: np.zeros(len(day)),
        "wandering target": lambda rng, day, level: rng.normal(0, 0.2, 60).cumsum()[day],
        "trending target": lambda rng, day, level: day / 20,
        "effects and a trend": lambda rng, day, level: rng.normal(size=40)[level] + day / 20,
        "slow drift": lambda rng, day, level: rng.normal(0, 0.15, (60, 40)).cumsum(axis=0)[day, level],
        "fast drift": lambda rng, day, level: rng.normal(0, 0.3, (60, 40)).cumsum(axis=0)[day, level],
    }
    for name, pattern in patterns.items():
        outcomes: Counter[str] = Counter()
        for seed in range(runs):
            rng, (X, day, level) = np.random.default_rng([seed, 1]), simulate(3000, 60, [40, 300], seed)
            X["x"] = rng.normal(size=len(X))
            y = X["x"] + pattern(rng, day, level) + rng.normal(size=len(X))
            outcomes[
                RainbowSearch(refresh="1D", random_state=seed, verbose=0).fit(X, y, time="when").report_.outcome
            ] += 1
        print(f"{name:20} {dict(outcomes)}", flush=True)


def seconds(call: Callable[..., Any], *arguments: Any, **named: Any) -> float:
    start = time.process_time()
    call(*arguments, **named)
    return time.process_time() - start


def speed() -> None:
    def fitted(n_rows: int, n_levels: int, n_days: int) -> tuple[float, PlanEncoder, pd.DataFrame, np.ndarray]:
        X, _, level = simulate(n_rows, n_days, [n_levels, 3, 5, 8, 12, 20, 50, 100, 300, 1000])
        y, encoder = np.sin(level) + np.random.default_rng(1).normal(size=n_rows), PlanEncoder(refresh="1D")
        return seconds(encoder.fit_transform, X, y, time="when"), encoder, X, y

    whole, encoder, X, y = fitted(1_000_000, 100_000, 365)
    peer, levels, day = TargetEncoder(target_type="continuous"), X.drop(columns="when"), len(y) // 365
    print(f"fit_transform takes {whole / seconds(peer.fit_transform, levels, y):.2f} times TargetEncoder's")
    refit = seconds(peer.fit, levels, y)

    def later(night: int) -> pd.DataFrame:
        rows = slice(night * day, (night + 1) * day)
        return X[rows].assign(when=X["when"].max() + pd.Timedelta(days=night + 1), y=y[rows])

    update = np.median([seconds(encoder.update, later(night), "y") for night in range(9)])
    print(f"a day's update is {refit / update:.0f} times as fast as fitting TargetEncoder")
    log = pd.concat([X.assign(y=y), *map(later, range(5))], ignore_index=True)
    encoder, nights = PlanEncoder(refresh="1D", lookback="14D").fit(log[: len(y)], "y", time="when"), []
    for end in log["when"][len(y) :].unique():
        start = end - pd.Timedelta("13D")
        nights.append(seconds(encoder.update, log[log["when"].between(start, end)], replace_from=start))
    print(f"a night with a window of 14 days is {refit / np.median(nights):.1f} times as fast as that fit")
    tenths = {"rows": (100_000, 100_000, 365), "levels": (10**6, 10_000, 365), "periods": (10**6, 100_000, 36)}
    for name, sizes in tenths.items():
        print(f"ten times the {name} cost {whole / fitted(*sizes)[0]:.1f} times as much")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["quality", "verdicts", "speed"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=20, help="of each simulation")
    args = parser.parse_args()
    warnings.simplefilter("ignore", DriftWarning)
    with threadpool_limits(1):
        {"quality": lambda: quality(args.folder), "verdicts": lambda: verdicts(args.runs), "speed": speed}[args.part]()


if __name__ == "__main__":
    main()
