"""Columns of lists, on planted items with dots and spaces: the loss against multi-hot, the speed and the scaling."""

import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import xgboost
from sklearn.preprocessing import MultiLabelBinarizer

from rainbow_search import PlanEncoder


def planted(n_rows, n_items, length, seed=0):
    """Items such as "E13.6 b", whose effects have nothing to do with their spelling. A few are common."""
    rng = np.random.default_rng(seed)
    names = np.array([f"E{item // 20}.{item % 10} {'ab'[item // 10 % 2]}" for item in range(n_items)], dtype=object)
    effects, shares = rng.normal(size=n_items), 1 / rng.permutation(np.arange(10, n_items + 10))
    drawn = rng.choice(n_items, (n_rows, 2 * length), p=shares / shares.sum())
    lists = [np.unique(row[:size]) for row, size in zip(drawn, rng.integers(2 * length + 1, size=n_rows), strict=True)]
    y = np.array([effects[items].sum() for items in lists]) + rng.normal(size=n_rows)
    return pd.DataFrame({"items": [names[items].tolist() for items in lists]}), y


def encoder(wide=False):
    return PlanEncoder(columns=["items"], wide=wide, random_state=0)


def losses(matrices, targets):
    """Each model is trained on the first part, stopped on the second and scored on the third."""
    train, stop, (test, y) = zip(matrices, targets, strict=True)
    first = xgboost.XGBRegressor(n_estimators=2000, learning_rate=0.1, early_stopping_rounds=30, n_jobs=1)
    first.fit(*train, eval_set=[stop], verbose=False)
    stopping = [lightgbm.early_stopping(30, verbose=False)]
    settings = {"num_threads": 1, "verbose": -1}
    second = lightgbm.train(settings, lightgbm.Dataset(*train), 2000, [lightgbm.Dataset(*stop)], callbacks=stopping)
    return np.array([np.mean((model.predict(test) - y) ** 2) for model in (first, second)])


def compare_losses():
    print("Squared error over multi-hot's: XGBoost, LightGBM")
    for n_items in 30, 300, 3000:
        X, y = planted(10_000, n_items, 4)
        parts = slice(6000), slice(6000, 7000), slice(7000, None)
        targets = [y[part] for part in parts]
        multi_hot = MultiLabelBinarizer(sparse_output=True).fit(X["items"][parts[0]])
        theirs = losses([multi_hot.transform(X["items"][part]).astype(np.float32) for part in parts], targets)
        for wide in False, True:
            ours = encoder(wide)
            encoded = [ours.fit_transform(X[parts[0]], targets[0]), *(ours.transform(X[part]) for part in parts[1:])]
            print(
                f"  {n_items} items, wide={wide}:", (losses([m.to_numpy() for m in encoded], targets) / theirs).round(2)
            )


def seconds(function, *arguments):
    times = []
    for _ in range(3):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def compare_speed():
    print("Speed of transform, as a multiple of a sparse MultiLabelBinarizer's")
    X, y = planted(120_000, 1000, 8)
    multi_hot, new = MultiLabelBinarizer(sparse_output=True).fit(X["items"]), X[20_000:]
    in_polars = pl.DataFrame({"items": new["items"].tolist()})
    tables = {"pandas lists": new, "pandas arrays": in_polars.to_pandas(), "polars": in_polars}
    for wide in False, True:
        ours = encoder(wide).fit(X[:20_000], y[:20_000])
        for name, table in tables.items():
            lists = (new if name == "polars" else table)["items"]
            print(f"  {name}, wide={wide}: {seconds(multi_hot.transform, lists) / seconds(ours.transform, table):.1f}")


def compare_growth():
    print("Time for ten times the size: fit_transform, transform")

    def costs(sizes):
        X, y = planted(**sizes)
        ours = encoder()
        return np.array([seconds(ours.fit_transform, X, y), seconds(ours.transform, X)])

    base = {"n_rows": 20_000, "n_items": 2000, "length": 5}
    for name, size in base.items():
        print(f"  {name}:", (costs(base | {name: 10 * size}) / costs(base)).round(1))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    compare_losses()
    compare_speed()
    compare_growth()
