"""The speed of the exports, as ratios against a peer in the same run. Each time is the least of several, taken in turn.

``--postgres`` takes the connection string of a database in which temporary tables may be made.
"""

from __future__ import annotations

import argparse
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.preprocessing import OrdinalEncoder

from rainbow_search import PlanEncoder, RainbowEncoder


def ratio(ours: Callable[[], Any], peer: Callable[[], Any], repeats: int = 5) -> str:
    times = np.empty((repeats, 2))
    for row in times:
        for side, call in enumerate([ours, peer]):
            start = time.perf_counter()
            call()
            row[side] = time.perf_counter() - start
    first, second = times.min(axis=0)
    return f"{first / second:5.2f}  ({first:.3g} s over {second:.3g} s)"


def growth(large: Callable[[], Any], small: Callable[[], Any]) -> str:
    """Ten small calls are timed as one, so that a busy machine interrupts both sides alike."""
    return ratio(large, lambda: [small() for _ in range(10)])


def simulate(n_rows: int, n_levels: int) -> tuple[RainbowEncoder, pd.DataFrame]:
    """An encoder of a text column, and rows of which one in fifty has an unseen level."""
    rng = np.random.default_rng(0)
    names = np.array([f"shop {code:x}" for code in rng.permutation(n_levels * 51 // 50)], dtype=object)
    train = pd.DataFrame({"shop": np.tile(names[:n_levels], 3), "size": 0.0})
    encoder = PlanEncoder(random_state=0).fit(train, np.tile(rng.normal(size=n_levels), 3)).encoder_
    return encoder, pd.DataFrame({"shop": rng.choice(names, n_rows), "size": rng.normal(size=n_rows)})


def store(connection: Any, dialect: str, name: str, frame: pd.DataFrame) -> None:
    connection.execute(f"DROP TABLE IF EXISTS {'pg_temp.' * (dialect == 'postgres')}{name}")
    columns = ", ".join(f"{column} {'FLOAT8' if frame[column].dtype == float else 'TEXT'}" for column in frame)
    connection.execute(f"CREATE TEMPORARY TABLE {name} ({columns})")
    if dialect == "duckdb":
        connection.append(name, frame)
    elif dialect == "sqlite":
        connection.executemany(f"INSERT INTO {name} VALUES (?, ?)", frame.itertuples(index=False))
    else:
        with connection.cursor().copy(f"COPY {name} FROM STDIN") as loader:
            for row in frame.itertuples(index=False):
                loader.write_row(row)
    connection.execute(f"ANALYZE {name}")


def hand_written(encoder: RainbowEncoder, dialect: str, stored: bool) -> str:
    """What one would write for this one column. It heeds neither the collation nor the order of the rows."""
    entry, [name] = encoder.to_dict()["shop"], encoder.to_tables()
    values = ", ".join(f"('{level}', {value!r})" for level, value in entry["values"].items())
    # Without the cast and the grouping SQLite builds no index on the values, and takes hours.
    indexed = f"SELECT CAST(column1 AS TEXT), column2 FROM (VALUES {values}) GROUP BY 1"
    rows = indexed if dialect == "sqlite" else f"VALUES {values}"
    inline = "" if stored else f"WITH {name} (level, value_1) AS ({rows}) "
    encoded = f"CAST(COALESCE(value_1, {entry['unseen']!r}) AS REAL)"
    return f"{inline}SELECT {encoded} AS shop, size FROM sales LEFT JOIN {name} ON shop = level"


def run(connection: Any, query: str) -> None:
    """Into a table, so that the client's speed doesn't hide the engine's."""
    connection.execute(f"CREATE TEMPORARY TABLE encoded AS {query}")
    connection.execute("DROP TABLE encoded")


def plan(connection: Any, dialect: str, query: str) -> None:
    """With a new comment each time, or the client would reuse its prepared statement."""
    connection.execute(f"EXPLAIN {'QUERY PLAN' * (dialect == 'sqlite')} {query} -- {time.time_ns()}").fetchall()


def sql(connections: dict[str, Any], n_rows: int, n_levels: int) -> None:
    (encoder, rows), (smaller, _) = simulate(n_rows, n_levels), simulate(0, n_levels // 10)
    for dialect, connection in connections.items():
        for name, frame in {"sales": rows, **encoder.to_tables()}.items():
            store(connection, dialect, name, frame)
        for stored in False, True:
            queries = encoder.to_sql("sales", dialect, stored=stored), hand_written(encoder, dialect, stored)
            measured = ratio(*(partial(run, connection, query) for query in queries))
            print(f"{dialect}, {'stored' if stored else 'inline'}, over a hand-written join: {measured}")
        exports = [partial(each.to_sql, "sales", dialect) for each in (encoder, smaller)]
        print(f"{dialect}, exporting, over ten times a tenth of the levels: {growth(*exports)}")
        plans = [partial(plan, connection, dialect, export()) for export in exports]
        print(f"{dialect}, planning, over ten times a tenth of the levels: {growth(*plans)}")


def one_row(n_columns: int) -> None:
    rng, sizes = np.random.default_rng(0), (3, 12, 50, 300, 1000)
    X = pd.DataFrame({f"c{c}": rng.integers(sizes[c % 5], size=20_000).astype(str) for c in range(n_columns)})
    ours = PlanEncoder(random_state=0).fit(X, rng.normal(size=len(X))).encoder_.to_onnx()
    ordinal = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(X)
    row = X[:1].to_numpy(object)
    feeds = {"an input per column": {name: row[:, [c]] for c, name in enumerate(X)}, "one matrix": {"X": row}}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    def call(model: Any, feed: dict[str, np.ndarray]) -> Callable[[], Any]:
        return partial(onnxruntime.InferenceSession(model.SerializeToString(), options).run, None, feed)

    for form, feed in feeds.items():
        peer = to_onnx(
            ordinal, initial_types=[(name, StringTensorType([None, v.shape[1]])) for name, v in feed.items()]
        )
        measured = ratio(call(ours, feeds["an input per column"]), call(peer, feed), repeats=5000)
        print(f"onnxruntime, one row of {n_columns} columns, over OrdinalEncoder with {form}: {measured}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--levels", type=int, default=50_000)
    parser.add_argument("--postgres", metavar="CONNECTION")
    options = parser.parse_args()
    connections = {"duckdb": duckdb.connect(config={"threads": 1}), "sqlite": sqlite3.connect(":memory:")}
    if options.postgres:
        import psycopg

        connections["postgres"] = psycopg.connect(options.postgres, autocommit=True, prepare_threshold=None)
    for n_columns in 1, 5, 20:
        one_row(n_columns)
    sql(connections, options.rows, options.levels)


if __name__ == "__main__":
    main()
