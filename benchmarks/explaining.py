"""What attribution recovers and costs, how often drift raises a false alarm, and how long the import takes."""

from __future__ import annotations

import subprocess
import sys
import time

import lightgbm
import numpy as np
import pandas as pd

from rainbow_search import PlanEncoder, RainbowSearch

SPREADS = {"a": (40, 1.0), "b": (200, 0.7), "c": (15, 0.5), "d": (60, 0.3), "noise": (100, 0.0)}  # levels, effects


def attribution(n_train: int = 6000, n_new: int = 100_000) -> None:
    rng = np.random.default_rng(0)
    X, truth = pd.DataFrame(), pd.DataFrame()
    for name, (n_levels, spread) in SPREADS.items():
        codes = rng.integers(n_levels, size=n_train + n_new)
        X[name], truth[name] = codes.astype(str), rng.normal(0, spread, n_levels)[codes]
    y = truth[:n_train].sum(axis=1) + rng.normal(0, 0.5, n_train)
    search = RainbowSearch(wide=True, random_state=0, verbose=0)
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1).fit(search.fit_transform(X[:n_train], y), y)
    new_rows, encoded = X[n_train:], search.transform(X[n_train:])

    start = time.process_time()
    contributions = model.predict(encoded, pred_contrib=True)
    middle = time.process_time()
    by_input = search.attribute(new_rows, contributions)
    print(f"attribute over LightGBM's contributions: {(time.process_time() - middle) / (middle - start):.4f}")
    print("outputs:", list(encoded))
    print("correlation with the true effect:", by_input[list("abcd")].corrwith(truth).dropna().round(3).to_dict())
    sizes = by_input[list(X)].abs().mean()
    print(f"noise over the leader: {sizes['noise'] / sizes.max():.3f}")


def false_alarms(n_batches: int = 200) -> None:
    rng = np.random.default_rng(0)

    def rows(n: int) -> pd.DataFrame:
        even = {f"even {size}": rng.integers(size, size=n) for size in (2, 30, 3000)}
        tails = {f"tail {power}": rng.zipf(power, n) for power in (1.05, 1.3, 2)}
        return pd.DataFrame(even | tails).astype(str)

    for n_train in 300, 20_000:
        encoder = PlanEncoder(random_state=0).fit(rows(n_train), rng.normal(size=n_train))
        for n_rows in 20, 100, 1000:
            alarms = np.concatenate([encoder.drift(rows(n_rows))["drifted"] for _ in range(n_batches)])
            print(f"false alarms, fitted on {n_train:,} rows, in {n_rows:,}: {alarms.sum()} of {len(alarms):,}")


def import_seconds(statement: str) -> float:
    program = f"import time; start = time.process_time(); {statement}; print(time.process_time() - start)"
    return float(subprocess.check_output([sys.executable, "-c", program]))


def importing() -> None:
    statements = "from rainbow_search import RainbowEncoder", "from sklearn.preprocessing import OrdinalEncoder"
    ours, theirs = np.min([list(map(import_seconds, statements)) for _ in range(5)], axis=0)
    print(f"importing RainbowEncoder over OrdinalEncoder: {ours / theirs:.2f}")


if __name__ == "__main__":
    attribution()
    false_alarms()
    importing()
