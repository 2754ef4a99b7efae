"""When does combining two columns into one Rainbow help, and when does it harm?"""

import numpy as np
import pandas as pd
from study_tools import Study, held_out_loss, rainbow


def simulated(seed, n_rows, n_levels, interaction):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(n_levels, size=(2, n_rows))
    effects = (
        rng.normal(size=(n_levels, 1)) + rng.normal(size=n_levels) + interaction * rng.normal(size=(n_levels,) * 2)
    )
    return pd.DataFrame({"a": a.astype(str), "b": b.astype(str)}), effects[a, b] + rng.normal(size=n_rows)


def compare(X, y):
    """Ways to treat the first two columns."""
    a, b = X.columns[:2]
    joined, first = X.assign(joint=X[a] + "|" + X[b]), {"strategies": ["residual"]}
    apart, joint = rainbow(X, y, **first), rainbow(joined[["joint"]], y, strategies=["target_mean"])
    encodings = {
        "apart": apart,
        "joined, in their place": rainbow(joined.drop(columns=[a, b]), y, **first),
        "joined, beside them": [np.hstack(parts) for parts in zip(apart, joint, strict=True)],
        "max_pairs=1": rainbow(X, y, max_pairs=1, **first),
    }
    return {method: held_out_loss(matrices, y) for method, matrices in encodings.items()}


study = Study(__doc__)
for seed in study.seeds:
    n_rows = 600 if study.options.quick else 10_000
    for title, interaction in study.some([("No interaction", 0), ("Interaction as strong as the noise", 1)]):
        for n_levels in study.some([10, 35, 80]):
            losses = compare(*simulated(seed, n_rows, n_levels, interaction))
            case = f"{0.6 * n_rows / n_levels**2:.0f} rows a pair"
            study.record_against("apart", f"{title}: MSE against apart, %", case, losses)
    for name in study.some(["wages", "movielens", "diamonds", "verbal_aggression"]):
        study.record_against("apart", "Real: loss against apart, %", name, compare(*study.real(name, seed)))
study.finish(columns=3)
