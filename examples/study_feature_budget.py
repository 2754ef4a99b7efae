"""What happens under a budget of 10 or 50 features, to loss and to macro-F1?"""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from study_tools import Study, cut, held_out_loss, one_hot, rainbow, train


def simulated(seed, n_rows):
    """Four classes that depend on eight columns of 40 levels, beside eight columns of noise."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(40, size=(n_rows, 16))
    scores = sum(0.6 * rng.normal(size=(40, 4))[codes[:, column]] for column in range(8))
    return pd.DataFrame(codes.astype(str)).add_prefix("c"), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


study = Study(__doc__)
for seed in study.seeds:
    for name in study.some(["simulated", "bird_strikes", "verbal_aggression", "hpc_jobs"]):
        X, y = (
            simulated(seed, 400 if study.options.quick else 6000)
            if name == "simulated"
            else study.real(name, seed, 8000)
        )
        encodings = {"one-hot": one_hot(X), "Rainbow": rainbow(X, y), "Rainbow, 3 orders": rainbow(X, y, max_orders=3)}
        rankings = {
            method: np.argsort(-train(matrices, y).feature_importances_) for method, matrices in encodings.items()
        }
        for budget in 10, 50:
            losses, scores = {}, {}
            for method, matrices in encodings.items():
                narrow = [matrix[:, np.sort(rankings[method][:budget])] for matrix in matrices]
                model = train(narrow, y)
                losses[method] = held_out_loss(narrow, y, model)
                scores[method] = f1_score(cut(y)[2], model.predict(narrow[2]), average="macro")
            study.record_against("one-hot", f"{budget} features: log loss against one-hot, %", name, losses)
            study.record(f"{budget} features: macro-F1", name, scores)
study.finish()
