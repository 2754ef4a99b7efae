"""Do real XGBoost trees need fewer splits on a good Rainbow, a random one and one-hot, as the theory says?"""

import numpy as np
import pandas as pd
import xgboost
from study_tools import Study

from rainbow_search import RainbowSearch, theory


def splits_needed(X, y, share):
    """The fewest splits with which one tree, grown best-first, explains this share of what a full tree does."""
    matrix = xgboost.DMatrix(X, y)

    def explained(n_splits):
        params = {"eta": 1, "lambda": 0, "max_depth": 0, "max_leaves": n_splits + 1, "grow_policy": "lossguide"}
        return np.var(xgboost.train(params | {"max_bin": 1024, "nthread": 1}, matrix, 1).predict(matrix))

    low, high = 1, 1023
    goal = share * explained(high)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if explained(middle) >= goal else (middle + 1, high)
    return low


def measure(levels, y, share, rng):
    X, codes = pd.DataFrame({"c": levels}), pd.factorize(levels)[0]
    good = RainbowSearch(["c"], strategies=["target_mean"], cross_fit=False, random_state=0).fit_transform(X, y)
    codings = {
        "good Rainbow": good,
        "random Rainbow": rng.permutation(codes.max() + 1)[codes, None],
        "one-hot": np.eye(codes.max() + 1, dtype=np.float32)[codes],
    }
    return {name: splits_needed(coded, y, share) for name, coded in codings.items()}


study = Study(__doc__)
for seed in study.seeds:
    rng = np.random.default_rng(seed)
    for sizes in study.some([(10, 10), (36, 4), (20, 20, 20), (10,) * 6]):
        case, groups = "+".join(map(str, sizes)), np.repeat(np.arange(len(sizes)), sizes)
        levels = rng.permutation(np.repeat(np.arange(len(groups)), 40))
        y = groups[levels] + 0.02 * rng.normal(size=len(levels))
        study.record("Simulated groups: XGBoost's splits", case, measure(levels, y, 0.9995, rng))
        rainbow, one_hot = theory.split_counts(sizes)
        predicted = {"good Rainbow": rainbow.best, "random Rainbow": rainbow.average, "one-hot": one_hot.best}
        study.record("Theory (best, average, best)", case, predicted)
    for name, column in study.some([("diamonds", "clarity"), ("chem97", "lea"), ("wages", "occ10")]):
        X, y = study.real(name, seed, 8000)
        counts = measure(X[column].to_numpy(), y, 0.9, rng)
        study.record("Real columns: splits for 90% of the variance", f"{name}, {column}", counts)
study.finish(columns=3, log=True)
