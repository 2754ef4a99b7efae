from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from rainbow_search import RainbowEncoder, RainbowSearch
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Constant, Lookup, WordSum
from rainbow_search._encoding.mappings import Mapping, order_mapping
from rainbow_search._input.levels import Levels

FIXTURES = Path(__file__).parent / "fixtures"
VERSION_1 = FIXTURES / "encoder_v1.json"


def quick(**params):
    """A search with one strategy, for tests that are not about the choice."""
    return RainbowSearch(**{"strategies": ["target_mean"], "random_state": 0, "verbose": 0, **params})


def planted(n_levels=10, n_rows=1500, noise=0.3, seed=0):
    """A column whose levels' effects rise along an order that their names don't give away."""
    rng = np.random.default_rng(seed)
    order = [f"level {i}" for i in rng.permutation(n_levels)]
    ranks = rng.integers(n_levels, size=n_rows)
    return pd.DataFrame({"c": np.array(order)[ranks]}), ranks + noise * rng.normal(size=n_rows), order


def rising(levels, repeats=30):
    """Values, and a target that rises along ``levels``."""
    return list(levels) * repeats, np.tile(np.arange(len(levels), dtype=float), repeats)


def numbers(table, column):
    return np.asarray(table[column].to_numpy(), dtype=float)


def noise(n_levels, n=2000):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"id": (rng.permutation(n) % n_levels).astype(str)}), rng.normal(size=n)


def predictiveness(encoded, y):
    """The multiple correlation of the target with the encoded columns."""
    design = np.column_stack([np.ones(len(y)), np.asarray(encoded, dtype=float)])
    return np.std(design @ np.linalg.lstsq(design, y, rcond=None)[0]) / np.std(y)


def spelt(cut, pieces):
    """An encoder whose one known level is "known"."""
    spelling = Lookup.by_code(0, np.array([100.0]), Add((Constant(0.5), WordSum(0, cut, pieces))))
    mappings = [order_mapping(0, np.array([1.0, 0.0])), Mapping((0,), (spelling,), "spelling")]
    return RainbowEncoder._from_encoding(Encoding(["c"], True, [Levels("c", ["known"])], mappings))


def if_catboost(cases):
    """The test cases that this function makes with the module. It comes late to each new Python."""
    return cases(import_module("catboost")) if find_spec("catboost") else []
