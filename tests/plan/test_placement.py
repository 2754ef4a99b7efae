"""Boosters must treat a new row as they treated the training rows at its position."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from xgboost import XGBRegressor

from rainbow_search import PlanEncoder

MODELS = [LGBMRegressor(verbose=-1, n_jobs=1), XGBRegressor(n_jobs=1), HistGradientBoostingRegressor(max_iter=50)]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("noise", [0.05, 1.0])
def test_tied_levels_fall_on_the_side_of_their_tie(model, noise):
    rng = np.random.default_rng(0)
    level = (2000 * rng.random(12_000) ** 2).astype(int)
    X, y = pd.DataFrame({"c": level.astype(str)}), rng.normal(size=2000)[level] + rng.normal(0, noise, 12_000)
    encoder = PlanEncoder(random_state=0)
    seen = encoder.fit_transform(X, y).to_numpy()
    new = encoder.transform(pd.DataFrame({"c": [*encoder.orders_["c"], "new"]})).to_numpy()
    knots = np.unique(seen)
    nearest = knots[np.abs(new - knots).argmin(axis=1)][:, None]
    is_tie = np.isclose(new, nearest, rtol=1e-3, atol=1e-30).ravel()
    assert len(np.unique(new)) == len(new) and (new != nearest)[is_tie].sum() > 500
    model.fit(seen, y)
    assert np.array_equal(model.predict(new[is_tie]), model.predict(nearest[is_tie]))


def test_a_level_with_most_rows_sits_at_zero():
    X, y = pd.DataFrame({"c": list("aaaaaabc") * 100}), np.tile([1.0, 1, 1, 1, 1, 1.5, 5, -9], 100)
    assert np.sign(PlanEncoder().fit(X, y).transform(X[5:8])["c"]).tolist() == [0, 1, -1]
