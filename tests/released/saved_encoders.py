"""The rows that the saved encoders were given. Run with the first release on the path, this wrote ``files``."""

import datetime as dt
import json
import pickle
import uuid
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

from rainbow_search import RainbowEncoder, RainbowSearch, RankHotEncoder
from rainbow_search.strategies import OptunaSearch, TargetMean

FILES = Path(__file__).parent / "files"
AWKWARD = {
    "text": ["Zürich", "it's", "", "nan", "東京", "a\\b\n", None],
    "whole": [2**53 + 1, 2**53, -1, 0, 10**20],
    "float": [0.1, 1e-300, float("inf"), 2.0],
    "truth": [True, None, False],
    "mixed": ["1", 1, 2.5, (1, "a"), b"\x00x", uuid.UUID(int=1), Decimal("1.10"), Fraction(1, 3)],
    "moment": [dt.date(2020, 1, 2), dt.time(3, 4), dt.timedelta(2, 3), dt.datetime(2020, 1, 2, 3, tzinfo=dt.UTC)],
    "pandas": [pd.Interval(0.0, 0.5), pd.Period("2020-03", "M"), pd.Timestamp(1), pd.Timedelta(1)],
}


def new_rows(name):
    """Every known level or combination, then unseen and missing ones."""
    if name == "awkward":
        cells = {column: [*levels, "new"] for column, levels in AWKWARD.items()}
        return pd.DataFrame({column: (values * 3)[:9] for column, values in cells.items()}, dtype=object)
    rows = [[f"a{a}" if a else None, 0.5, f"b{b}" if b < 7 else None] for a in range(8) for b in range(8)]
    return np.array(rows, dtype=object) if name == "array" else pd.DataFrame(rows, columns=["a", "x", "b"])


def searches():
    rng = np.random.default_rng(0)
    a, b = rng.integers(6, size=(2, 1500))
    a[(a == 1) & (b == 1)] = 2  # a combination that the pair lacks
    X = pd.DataFrame({"a": [f"a{i}" if i else None for i in a], "x": rng.normal(size=1500), "b": [f"b{i}" for i in b]})
    effects, noise = rng.normal(size=(6, 6, 5)), rng.normal(size=(1500, 5))
    y, classes = effects[a, b, 0] + 0.5 * noise[:, 0], (3 * effects[a, 0] + 3 * effects[0, b] + noise).argmax(axis=1)
    linear = {"estimator": LogisticRegression(), "random_state": 0}
    return {
        "pair": RainbowSearch(max_pairs=1, output="order", estimator=Ridge(), random_state=0).fit(X, y),
        "several_orders": RainbowSearch(max_orders=3, output="order", **linear).fit(X, classes),
        "one_hot": RainbowSearch(strategies=["natural"], **linear).fit(X, classes),
        "rank_hot": RainbowSearch(output="rank_hot", random_state=0).fit(X, y),
        "array": RainbowSearch(output="order", random_state=0).fit(X.to_numpy(dtype=object), y),
    }


def searched():
    awkward = RainbowEncoder(AWKWARD).fit(pd.DataFrame({c: (v * 3)[:8] for c, v in AWKWARD.items()}, dtype=object))
    return {name: search.encoder_ for name, search in searches().items()} | {"awkward": awkward}


def results(encoder, name):
    """What an encoder gives, as plain data."""
    return {
        "names": list(encoder.get_feature_names_out()),
        "rows": np.asarray(encoder.transform(new_rows(name)), dtype=float).T.tolist(),
        "orders": {str(column): list(map(str, order)) for column, order in encoder.all_orders_.items()},
    }


def pickled():
    """Transformers that have been used, each with what it gave."""
    transformers = searches()
    for search in transformers.values():
        search.set_params(estimator=None, strategies=[TargetMean(), OptunaSearch(2)])  # no other library's pickles
    transformers["declared"] = RankHotEncoder().fit(new_rows("declared")[:30])
    gave = {name: results(transformer, name) for name, transformer in transformers.items()}
    verdicts = {name: each.report_.verdict for name, each in transformers.items() if name != "declared"}
    return {name: (transformer, gave[name], verdicts.get(name)) for name, transformer in transformers.items()}


if __name__ == "__main__":
    (FILES / "transformers.pickle").write_bytes(pickle.dumps(pickled()))
    for name, encoder in searched().items():
        encoder.save(FILES / f"{name}.json")
        (FILES / f"{name}.results.json").write_text(json.dumps(results(encoder, name)) + "\n")
