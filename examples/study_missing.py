"""Missing as its own level, against imputing and against leaving NaN, for random and informative missingness."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from study_tools import Study, cut, held_out_loss, rainbow


def simulated(seed, n_rows):
    rng = np.random.default_rng(seed)
    codes, x = rng.integers(30, size=n_rows), rng.normal(size=n_rows)
    return pd.DataFrame({"c": codes.astype(str), "x": x}), rng.normal(size=30)[codes] + x + rng.normal(size=n_rows)


study = Study(__doc__)
for seed in study.seeds:
    rng = np.random.default_rng(100 + seed)
    for name in study.some(["simulated", "wages", "chem97", "diamonds"]):
        X, y = simulated(seed, 600 if study.options.quick else 8000) if name == "simulated" else study.real(name, seed)
        column = X.columns[0]
        # A quarter of the first column is blanked: evenly, or more often the higher the target.
        for kind, chance in ("Random", 0.25), ("Informative", 0.5 * rankdata(y) / len(y)):
            blank = rng.random(len(y)) < chance
            holed = X.assign(**{column: X[column].mask(blank)})
            imputed = holed.fillna({column: cut(holed)[0][column].mode()[0]})
            own_level = rainbow(holed, y, strategies=["residual"])
            left_nan = [matrix.copy() for matrix in own_level]
            for matrix, rows in zip(left_nan, cut(blank), strict=True):
                matrix[rows, 0] = np.nan
            encodings = {
                "own level": own_level,
                "imputed": rainbow(imputed, y, strategies=["residual"]),
                "NaN": left_nan,
            }
            losses = {method: held_out_loss(matrices, y) for method, matrices in encodings.items()}
            study.record_against("own level", f"{kind} missingness: MSE against own level, %", name, losses)
study.finish()
