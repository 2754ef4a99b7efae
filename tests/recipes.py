"""A table with a column of lists, whose items have known effects."""

import numpy as np

EFFECTS = {"E13.6": 3.0, "E13.1": -3.0, "olive oil": 2.0, "oil": -2.0, "it's": 1.0, "": -1.0, "Oil": 0.0, "é": 0.0}


def recipes(n=900, seed=0):
    rng = np.random.default_rng(seed)
    tags = [rng.choice(list(EFFECTS), size, replace=False).tolist() for size in rng.integers(5, size=n)]
    tags[::20] = [None] * len(tags[::20])
    shop = rng.integers(3, size=n)
    y = [5.0 if items is None else sum(map(EFFECTS.get, items)) for items in tags] + shop + rng.normal(0, 0.3, n)
    return {"tags": tags, "shop": [f"s{each}" for each in shop]}, y
