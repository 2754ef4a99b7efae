"""How does a Rainbow compare with PCA of the one-hot columns at equal width?"""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from study_tools import Study, held_out_loss, indicators, one_hot, rainbow


def simulated(seed, n_rows, related):
    """Four columns of 100 levels. If related, all reflect one hidden number, which drives the target."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n_rows, 1)) if related else rng.normal(size=(n_rows, 4))
    codes = np.argsort(np.argsort(hidden + 0.5 * rng.normal(size=(n_rows, 4)), axis=0), axis=0) * 100 // n_rows
    names = rng.permutation(100).astype(str)
    return pd.DataFrame(names[codes]).add_prefix("c"), hidden.sum(axis=1) + rng.normal(size=n_rows)


def principal_components(X, per_column):
    text, numbers = indicators(X)
    width = min(per_column * (X.shape[1] - numbers[0].shape[1]), text[0].shape[1] - 1)
    pca = PCA(width, random_state=0).fit(text[0])
    return [np.hstack([pca.transform(part), own]) for part, own in zip(text, numbers, strict=True)]


study = Study(__doc__)
for seed in study.seeds:
    n_rows = 600 if study.options.quick else 8000
    cases = [
        ("Simulated", f"{kind} columns", simulated(seed, n_rows, kind == "related"))
        for kind in ("unrelated", "related")
    ]
    cases += [
        ("Real", name, study.real(name, seed)) for name in study.some(["chem97", "movielens", "wages", "diamonds"])
    ]
    for kind, case, (X, y) in cases:
        encodings = {
            "one-hot": one_hot(X),
            "Rainbow": rainbow(X, y, output="order"),
            "PCA, equal width": principal_components(X, 1),
            "PCA, five times as wide": principal_components(X, 5),
        }
        losses = {method: held_out_loss(matrices, y) for method, matrices in encodings.items()}
        study.record_against("one-hot", f"{kind}: MSE against one-hot, %", case, losses)
study.finish()
