"""Speed and memory on simulated tables, as ratios against a peer or a smaller table in the same run.

Each fit runs in a fresh process. Its memory is the peak resident size above that just before the
call, which needs Linux.
"""

from __future__ import annotations

import argparse
import multiprocessing
import re
import time
import timeit
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from threadpoolctl import threadpool_limits

from rainbow_search import DriftWarning, RainbowSearch, RankHotEncoder

LEVELS = (3, 5, 8, 12, 20, 30, 50, 100, 300, 1000)


def simulate(n_rows: int, n_columns: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Category columns with additive effects. One has 100,000 even levels; the others' are skewed."""
    rng, columns = np.random.default_rng(0), {}
    y = rng.normal(size=n_rows)
    for column in range(n_columns):
        size = LEVELS[column % len(LEVELS)] if column else 100_000
        codes = (size * rng.random(n_rows) ** (2 if column else 1)).astype(np.int32)
        y += rng.normal(size=size)[codes] / np.sqrt(1 + column)
        columns[f"c{column}"] = pd.Categorical.from_codes(codes, [f"level {i}" for i in range(size)])
    return pd.DataFrame(columns), y


def simulate_text(n_rows: int, n_levels: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The same as strings, with levels of three words, which have effects too, in the first column."""
    X, y = simulate(n_rows, 20)
    rng = np.random.default_rng(1)
    words = np.array(["".join(letters) for letters in rng.choice(list("abcdefghiklmnoprstuy"), (2000, 6))])
    spelt, level = rng.integers(2000, size=(n_levels, 3)), rng.integers(n_levels, size=n_rows)
    y += rng.normal(size=2000)[spelt].sum(axis=1)[level]
    return X.assign(c0=np.array([" ".join(each) for each in words[spelt]], dtype=object)[level]).astype(str), y


def _memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def fit_search(n_rows: int, n_columns: int, n_jobs: int) -> dict[str, float]:
    return _measured(*simulate(n_rows, n_columns), n_jobs=n_jobs)


def fit_wide(n_rows: int, n_levels: int) -> dict[str, float]:
    return _measured(*simulate_text(n_rows, n_levels), wide=True)


def _measured(X: pd.DataFrame, y: np.ndarray, **params: Any) -> dict[str, float]:
    RainbowSearch(verbose=0).fit(X.iloc[:200, 1:3], y[:200])  # so that imports are not counted
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = _memory("VmRSS"), time.perf_counter()
    with threadpool_limits(1):
        out = RainbowSearch(random_state=0, verbose=0, **params).fit_transform(X, y)
    seconds, added = time.perf_counter() - start, _memory("VmHWM") - before
    sizes = {"input": X.memory_usage(deep=True).sum(), "output": out.memory_usage().sum()}
    return {"seconds": seconds, "memory": added, **sizes}


def fit_one_hot_model(n_rows: int, n_text_levels: int = 0) -> dict[str, float]:
    X, y = simulate_text(n_rows, n_text_levels) if n_text_levels else simulate(n_rows, 20)
    matrix, start = OneHotEncoder(dtype=np.float32).fit_transform(X), time.perf_counter()
    xgboost.XGBRegressor(n_estimators=300, n_jobs=1).fit(matrix, y)
    return {"seconds": time.perf_counter() - start}


def in_fresh_process(function: Callable[..., dict[str, float]], *args: int) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(function, *args).result()
    print(f"  ({function.__name__}{args}: {result['seconds']:.1f} s, {result.get('memory', 0) / 1e6:.0f} MB added)")
    return result


def fits(n_rows: int, parts: list[str]) -> None:
    base = in_fresh_process(fit_search, n_rows, 20, 1)
    print(f"Added memory over input plus output: {base['memory'] / (base['input'] + base['output']):.2f}")
    if "peer" in parts:
        peer = in_fresh_process(fit_one_hot_model, n_rows)
        print(f"Time over a 300-round XGBoost fit on sparse one-hot: {base['seconds'] / peer['seconds']:.2f}")
    if "threads" in parts:
        print(
            f"Speed-up on two threads: {base['seconds'] / in_fresh_process(fit_search, n_rows, 20, 2)['seconds']:.2f}"
        )
    for part, shape in ("rows", (10 * n_rows, 20)), ("columns", (n_rows, 200)):
        if part in parts:
            large = in_fresh_process(fit_search, *shape, 1)
            ratios = [large[measure] / base[measure] for measure in ("seconds", "memory")]
            print(f"Ten times the {part}: {ratios[0]:.1f} times the time, {ratios[1]:.1f} times the memory")


def wide_fits(n_rows: int) -> None:
    base, peer = (in_fresh_process(function, n_rows, n_rows // 10) for function in (fit_wide, fit_one_hot_model))
    print(f"wide=True, time over a 300-round XGBoost fit on sparse one-hot: {base['seconds'] / peer['seconds']:.2f}")
    print(f"Added memory over input: {base['memory'] / base['input']:.2f}")
    for part, shape in ("rows", (n_rows // 10, n_rows // 10)), ("levels", (n_rows, n_rows // 100)):
        small = in_fresh_process(fit_wide, *shape)
        ratios = [base[measure] / small[measure] for measure in ("seconds", "memory")]
        print(f"Over a tenth of the {part}: {ratios[0]:.1f} times the time, {ratios[1]:.1f} times the memory")


def spelling_transforms(n_rows: int) -> None:
    from skrub import StringEncoder

    X, y = simulate_text(n_rows // 10, n_rows // 100)
    ours = RainbowSearch(strategies=["residual"], wide=True, random_state=0, verbose=0).fit(X, y).encoder_
    peer = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(X)
    print(f"With spelling, transform's speed-up over OrdinalEncoder on known levels: {speed_up(ours, peer, X):.1f}")
    text = X[["c0"]]
    ours = RainbowSearch(strategies=["residual"], wide=True, random_state=0, verbose=0).fit(text, y).encoder_
    new = text + pd.DataFrame({"c0": np.char.add(" ", np.arange(len(text)).astype(str))})
    peer = make_column_transformer((StringEncoder(), "c0")).fit(text)
    with warnings.catch_warnings(action="ignore", category=DriftWarning):
        print(f"Its speed-up over skrub's StringEncoder on all-new levels: {speed_up(ours, peer, new):.1f}")


def speed_up(ours: Any, peer: Any, X: Any, calls: int = 1) -> float:
    mine, theirs = (min(timeit.repeat(partial(e.transform, X), number=calls, repeat=3)) for e in (ours, peer))
    return theirs / mine


def transforms(n_rows: int) -> None:
    X, y = simulate(n_rows, 20)
    ours = RainbowSearch(strategies=["target_mean"], max_seconds=0, verbose=0).fit(X, y).encoder_
    peer = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(X)
    strings = X.astype(str)
    for name, table in ("category columns", X), ("strings", strings), ("object columns", strings.astype(object)):
        print(f"transform's speed-up over OrdinalEncoder on {name}: {speed_up(ours, peer, table):.1f}")
    print(f"The same on a single row: {speed_up(ours, peer, strings.head(1), 20):.1f}")
    few = strings.iloc[: n_rows // 5, 1:8]
    ours, peer = RankHotEncoder().fit(few), OneHotEncoder(drop="first", sparse_output=False, dtype=np.float32).fit(few)
    print(f"RankHotEncoder's speed-up over OneHotEncoder, dense: {speed_up(ours, peer, few):.1f}")
    ours = RainbowSearch(strategies=["target_mean"], output="rank_hot", max_seconds=0, verbose=0).fit(
        few, y[: len(few)]
    )
    peer.set_params(max_categories=33).fit(few)
    print(f"The same for output='rank_hot': {speed_up(ours.encoder_, peer, few):.1f}")


def main() -> None:
    parts = ["peer", "threads", "rows", "columns", "transform", "wide", "spelling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    if set(args.parts) - {"transform", "wide", "spelling"}:
        fits(args.rows, args.parts)
    for part, measure in ("transform", transforms), ("wide", wide_fits), ("spelling", spelling_transforms):
        if part in args.parts:
            measure(args.rows)


if __name__ == "__main__":
    main()
