"""When does rank-hot beat rank index and one-hot in a linear model?"""

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import OneHotEncoder
from study_tools import Study

from rainbow_search import RainbowEncoder, RainbowSearch, RankHotEncoder

LEVELS = np.arange(30)
DIAMOND_ORDERS = {
    "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
    "color": list("JIHGFED"),
    "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
}


def tuned_ridge():
    return RidgeCV(np.geomspace(0.01, 1000, 16))


def simulated(shape, rows_per_level, model, rng):
    """The error of the fitted level effects, whose spread is half the noise's."""
    effects = {"straight": 1.0 * LEVELS, "smooth": np.sin(LEVELS / 4), "jagged": rng.normal(size=30)}[shape]
    effects = 0.5 * effects / effects.std()
    codes = np.repeat(LEVELS, rows_per_level)
    y = effects[codes] + rng.normal(size=len(codes))
    codings = {
        "rank index": LEVELS[:, None],
        "one-hot": np.eye(30),
        "rank-hot": RankHotEncoder().fit_transform(LEVELS[:, None]),
    }
    return {name: np.mean((model.fit(X[codes], y).predict(X) - effects) ** 2) for name, X in codings.items()}


def real(X, y, n_train, index, steps):
    text, numbers = X.select_dtypes(exclude="number"), X.select_dtypes("number")
    numbers = np.log(numbers) if "carat" in numbers else numbers
    numbers = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()
    losses = {}
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    for name, encoder in {"rank index": index, "one-hot": one_hot, "rank-hot": steps}.items():
        train = np.hstack([encoder.fit_transform(text[:n_train], y[:n_train]), numbers[:n_train]])
        test = np.hstack([encoder.transform(text[n_train:]), numbers[n_train:]])
        losses[name] = np.mean((tuned_ridge().fit(train, y[:n_train]).predict(test) - y[n_train:]) ** 2)
    return losses


study = Study(__doc__)
for seed in study.seeds:
    rng = np.random.default_rng(seed)
    cases = [(f"Simulated, {shape}: error of the effects x 100", f"{rows} rows a level", shape, rows, tuned_ridge())
             for shape in ("straight", "smooth", "jagged") for rows in (2, 10, 100)]  # fmt: skip
    cases += [("Simulated, smooth, 10 rows a level: error x 100", f"penalty {alpha}", "smooth", 10, Ridge(alpha))
              for alpha in (0.01, 1, 10, 100)]  # fmt: skip
    for panel, case, *setting in study.some(cases):
        study.record(panel, case, 100 * pd.DataFrame(simulated(*setting, rng) for _ in range(20)).mean())
    for n_train in study.some([50, 300, 3000]):
        encoders = RainbowEncoder(DIAMOND_ORDERS), RankHotEncoder(DIAMOND_ORDERS)
        losses = real(*study.real("diamonds", seed), n_train, *encoders)
        study.record_against("one-hot", "diamonds, declared orders: MSE against one-hot, %", f"{n_train} rows", losses)
    for name in study.some(["wages", "chem97", "movielens"]):
        X, y = study.real(name, seed, 7000)
        encoders = [
            RainbowSearch(estimator=Ridge(10), output=o, random_state=0, verbose=0) for o in ("order", "rank_hot")
        ]
        study.record_against(
            "one-hot", "Searched orders: MSE against one-hot, %", name, real(X, y, len(y) // 2, *encoders)
        )
study.finish()
