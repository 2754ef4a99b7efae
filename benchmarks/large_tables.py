"""Fits in DuckDB and Spark on simulated Parquet files, as ratios against a peer or a smaller table in the same run.

Each DuckDB fit runs on one thread, in a fresh process. Memory is measured and capped in ways that need Linux.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import xgboost
from scale import LEVELS

from rainbow_search import PlanEncoder, RainbowSearch, _tuning

CAP = 4 * 10**9


def uniform(*values: Any) -> str:
    return f"(hash(hash({', '.join(map(str, values))})) / 2 ** 64)"


def simulate(path: Path, rows: range, codes: list[str]) -> Path:
    """A text column for each expression of the row number i, and a target that adds up their effects and noise."""
    columns = ", ".join(f"'level ' || k{c} AS c{c}" for c in range(len(codes)))
    effects = " + ".join(f"({uniform(f'k{c}', -1 - c)} - 0.5) * 2 / sqrt({1 + c})" for c in range(len(codes)))
    drawn = ", ".join(f"floor({code})::INTEGER AS k{c}" for c, code in enumerate(codes))
    target = f"{effects} + 3 * ({uniform('i', -1000)} - 0.5) AS y"
    if not path.exists():
        source = f"SELECT i, {drawn} FROM range({rows.start}, {rows.stop}) t(i)"
        connect(path.parent).sql(f"SELECT {columns}, {target} FROM ({source})").write_parquet(str(path))
    return path


def twenty_columns(folder: Path, n_rows: int, n_files: int = 1) -> list[Path]:
    """Files of ``n_rows`` each. One column has 100,000 even levels; the others' are skewed."""
    codes = [
        f"100000 * {uniform('i', 0)}",
        *(f"{LEVELS[c % len(LEVELS)]} * {uniform('i', c)} ** 2" for c in range(1, 20)),
    ]
    parts = (range(part * n_rows, (part + 1) * n_rows) for part in range(n_files))
    return [simulate(folder / f"twenty-{rows.start}-{rows.stop}.parquet", rows, codes) for rows in parts]


@cache
def connect(folder: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"threads": 1, "memory_limit": "1GB", "temp_directory": str(folder / "spill")})
    connection.execute("SET enable_progress_bar = false")
    return connection


def relation(paths: list[Path]) -> Any:
    return connect(paths[0].parent).read_parquet([*map(str, paths)])


def search() -> RainbowSearch:
    return RainbowSearch(random_state=0, verbose=0)


def fit_in_duckdb(paths: list[Path]) -> None:
    search().fit(relation(paths), "y")


def load_and_fit(paths: list[Path]) -> None:
    search().fit(pd.read_parquet(paths), "y")


def encode_to_a_file(paths: list[Path]) -> None:
    search().fit_transform(relation(paths), "y").write_parquet(str(paths[0].with_name("encoded.parquet")))


def _measured(function: Callable[[list[Path]], None], paths: list[Path], is_capped: bool) -> tuple[float, float]:
    if is_capped:
        resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    function(paths)
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return time.process_time(), peak


def measure(function: Callable[[list[Path]], None], paths: list[Path], is_capped: bool = True) -> np.ndarray:
    """CPU seconds and peak resident bytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, peak = pool.submit(_measured, function, paths, is_capped).result()
    print(f"  ({function.__name__} on {len(paths)} files: {seconds:.0f} s, {peak / 1e6:,.0f} MB)", flush=True)
    return np.array([seconds, peak])


def speed(folder: Path, n_rows: int) -> None:
    paths = twenty_columns(folder, n_rows // 2, 2)
    seconds, peak = measure(fit_in_duckdb, paths) / measure(load_and_fit, paths, is_capped=False)
    print(f"DuckDB over loading and fitting in memory: {seconds:.2f} in time, {peak:.2f} in memory")


def growth(folder: Path, n_rows: int) -> None:
    small, large = (measure(encode_to_a_file, twenty_columns(folder, n_rows // 2, n_files)) for n_files in (1, 10))
    print("Ten times the rows: {:.1f} times the time, {:.2f} times the memory".format(*large / small))


def rare_levels(folder: Path, n_rows: int) -> None:
    """Both models train on the same tenth of the rows, none of which is in the sample."""
    zipf = f"{n_rows // 10} ** {uniform('i', 0)}"
    others = [f"{size} * {uniform('i', size)}" for size in (30, 100, 300, 1000)]
    rows = relation([simulate(folder / f"zipf-{n_rows}.parquet", range(n_rows * 11 // 10), [zipf, *others])])
    n_sampled, n_used = min(_tuning.MOST_SAMPLED_ROWS, n_rows // 50), n_rows // 10
    train, test = rows.limit(n_rows), rows.limit(n_used, offset=n_rows).df()
    on_all, on_sample = search(), search().fit(train.limit(n_sampled).df(), "y")
    used = {
        on_all: on_all.fit_transform(train, "y").limit(n_used, offset=n_sampled).df(),
        on_sample: on_sample.transform(train.limit(n_used, offset=n_sampled).df()),
    }
    losses = []
    for fitted, encoded in used.items():
        model = xgboost.XGBRegressor(learning_rate=0.2, n_jobs=1).fit(encoded.drop(columns="y"), encoded["y"])
        losses.append(np.mean((model.predict(fitted.transform(test.drop(columns="y"))) - test["y"]) ** 2))
        print(f"  ({len(fitted.orders_['c0']):,} levels: MSE {losses[-1]:.4f}, of which 0.75 is noise)")
    print(f"Test loss with all rows, over that with the sample: {losses[0] / losses[1]:.3f}")


def spark(folder: Path, n_rows: int) -> None:
    import pyspark
    from pyspark.ml import Pipeline
    from pyspark.ml.feature import StringIndexer, TargetEncoder
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_HOME=pyspark.__path__[0], SPARK_SCALA_VERSION="2.13", SPARK_LOCAL_IP="127.0.0.1")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    options = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    options |= {"spark.sql.shuffle.partitions": "4", "spark.driver.memory": "2g"}
    with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=options).getOrCreate() as session:
        names, codes, means = ([f"{kind}{c}" for c in range(20)] for kind in "cim")
        indexer = StringIndexer(inputCols=names, outputCols=codes)
        peer = Pipeline(
            stages=[indexer, TargetEncoder(inputCols=codes, outputCols=means, labelCol="y", targetType="continuous")]
        )
        ours = PlanEncoder(random_state=0)
        for size in n_rows // 40, n_rows // 2:  # the first warms the JVM up
            table, seconds = session.read.parquet(*map(str, twenty_columns(folder, size))), []
            for fit, arguments in (peer.fit, [table]), (ours.fit, [table, "y"]):
                start = time.perf_counter()
                fit(*arguments)
                seconds.append(time.perf_counter() - start)
            print(f"  ({size:,} rows: {seconds[1]:.0f} s against {seconds[0]:.0f} s)", flush=True)
        print(f"Learning a plan, over StringIndexer and TargetEncoder: {seconds[1] / seconds[0]:.2f}")
        table = session.read.parquet(*map(str, twenty_columns(folder, n_rows // 40)))
        encoded = ours.fit_transform(table, "y").toPandas()
        print(f"Executors' output: {len(encoded):,} rows, {encoded.isna().sum().sum()} missing values")


def main() -> None:
    parts = {part.__name__: part for part in (speed, growth, rare_levels, spark)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the simulated files, which are kept; about 5 GB")
    parser.add_argument("--rows", type=int, default=10_000_000, help="the largest table has five times as many")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.parts:
        parts[name](args.folder, args.rows)


if __name__ == "__main__":
    main()
