import numpy as np
import pandas as pd

from rainbow_search import RainbowSearch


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
