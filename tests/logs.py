"""Tables in time order."""

import numpy as np
import pandas as pd

from rainbow_search import Plan
from rainbow_search._plan.moving import Moving, MovingSum, Seen
from rainbow_search._plan.order import Order
from rainbow_search.strategies import Natural

BOTH = ("shop", "till")
EVERY_KIND = Plan(
    "regression",
    (
        Moving(("shop",)),
        Moving(("shop",), net=True, with_overall=True),
        Order(("till",), Natural()),
        Seen(("till",), "count"),
        Seen(("shop",), "recency"),
        Moving(BOTH),
        MovingSum(BOTH, joint=((0, 1),)),
    ),
)
START = pd.Timestamp("2024-01-01")


def log(n_days=40, per_day=60, n_shops=12, pace=0.3, seed=0):
    """Sales at shops whose effects take a random walk, and at tills that don't matter. Also each row's true effect."""
    rng = np.random.default_rng(seed)
    day, shop = np.repeat(np.arange(n_days), per_day), rng.integers(n_shops, size=n_days * per_day)
    effects = (rng.normal(size=n_shops) + pace * rng.normal(size=(n_days, n_shops)).cumsum(axis=0))[day, shop]
    X = pd.DataFrame(
        {
            "shop": [f"s{code}" for code in shop],
            "when": START + pd.to_timedelta(day * 24 + rng.integers(24, size=len(day)), unit="h"),
            "till": [f"t{code}" for code in rng.integers(5, size=len(day))],
        }
    )
    return X, effects + rng.normal(size=len(day)), effects


def days(X):
    return (X["when"] - START).dt.days.to_numpy()


def encoded(table):
    return table.select_dtypes("float32").to_numpy()


TARGETS = {
    "regression": lambda y: y,
    "binary": lambda y: np.where(y > 0, "yes", "no").astype(object),
    "multiclass": lambda y: np.array(["low", "mid", "high"], dtype=object)[np.digitize(y, [-1, 1])],
    "poisson": lambda y: np.round(np.exp(y / 2)),
    "gamma": lambda y: np.exp(y / 2),
    "quantile": lambda y: y,
    "multioutput": lambda y: np.column_stack([y, 100 * y + np.cos(np.arange(len(y)))]),
    "multilabel": lambda y: np.column_stack([y > 0, y > 1]).astype(int),
}
