"""How often does the report say "Better" when the categorical columns are noise, and how often when they matter?

A numeric column always matters, so that the verdict is a comparison with one-hot and not "no signal".
"""

from __future__ import annotations

import argparse
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.model_selection import TimeSeriesSplit

from rainbow_search import RainbowSearch

ROWS = 1500
Case = tuple[pd.DataFrame, np.ndarray, dict[str, Any]]


def plain(X: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Case:
    return X, y, {}


def oversampled(X: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Case:
    rare = y > np.quantile(y, 0.85)
    rows = np.r_[np.flatnonzero(~rare), rng.choice(np.flatnonzero(rare), np.count_nonzero(~rare))]
    return X.iloc[rows], rare[rows], {}


def joined(X: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Case:
    rows = np.repeat(np.arange(ROWS), rng.integers(1, 4, ROWS))
    return X.iloc[rows].assign(line=rng.random(len(rows))), y[rows], {}


def wandering(X: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Case:
    return X, y + rng.normal(0, 0.05, ROWS).cumsum(), {"cv": TimeSeriesSplit(3)}


def trending(X: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Case:
    return X, y + np.linspace(0, 3, ROWS), {"cv": TimeSeriesSplit(3)}


def telling_gaps(X: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Case:
    flag = rng.choice([np.nan, 0, 1], ROWS)
    return X.assign(flag=flag), y + 2 * np.isnan(flag), {"estimator": LGBMRegressor(n_estimators=40)}


FAMILIES = [plain, oversampled, joined, wandering, trending, telling_gaps]


def outcome(family: Callable[..., Case], effect: float, seed: int) -> str:
    rng = np.random.default_rng(seed)
    agent, town, x = rng.integers(300, size=ROWS), rng.integers(20, size=ROWS), rng.normal(size=ROWS)
    y = x + effect * rng.normal(size=300)[agent] + rng.normal(size=ROWS)
    X, y, arguments = family(pd.DataFrame({"agent": agent.astype(str), "town": town.astype(str), "x": x}), y, rng)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* are copies of others")
        return RainbowSearch(random_state=seed, verbose=0, **arguments).fit(X, y).report_.outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="of noise; a quarter as many have an effect")
    runs = parser.parse_args().runs
    for family in FAMILIES:
        noise = Counter(outcome(family, 0.0, seed) for seed in range(runs))
        real = Counter(outcome(family, 2.0, seed) for seed in range(runs // 4))
        print(f"{family.__name__:13} noise: {dict(noise)}  real effect: {dict(real)}", flush=True)


if __name__ == "__main__":
    main()
