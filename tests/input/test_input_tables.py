import os
import pickle
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import xgboost
from helpers import quick, rising
from sklearn import clone, config_context
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import PredefinedSplit

from rainbow_search import RainbowSearch, RankHotEncoder, _limits

VALUES, Y = rising(["b", "c", "a"], 100)
DATA = {"x": list(range(300)), "c": VALUES, "z": [0.5] * 300}


def test_rows_match_by_position_and_keep_their_index():
    X = pd.DataFrame(DATA, index=[7, 7, 3] * 100)
    search = quick()
    out = search.fit_transform(X, pd.Series(Y, index=range(299, -1, -1)))
    assert search.orders_["c"] == ["b", "c", "a"]
    assert out.index.equals(X.index) and list(out["x"]) == DATA["x"]


def test_input_is_never_changed_not_even_through_the_output():
    X, y, weights = pd.DataFrame(DATA), Y.copy(), np.arange(300.0)
    out = RainbowSearch(random_state=0).fit_transform(X, y, sample_weight=weights)
    out.iloc[0, :] = -1
    assert X.equals(pd.DataFrame(DATA)) and np.array_equal(y, Y) and np.array_equal(weights, np.arange(300))


def test_columns_are_matched_by_name(frame):
    search = quick().fit(frame(DATA), Y)
    out = search.transform(frame(dict(reversed(DATA.items()))))
    assert type(out) is type(frame(DATA)) and out.equals(search.transform(frame(DATA)))
    assert list(out.columns) == ["x", "c", "z"]
    with pytest.raises(ValueError, match=r"Absent: 'z'\. Added: 'w'"):
        search.transform(frame({"x": [1], "c": ["a"], "w": [1]}))


def test_integer_and_duplicate_names():
    X = pd.DataFrame({5: VALUES, 0: DATA["x"]})
    search = quick(columns=[5])
    assert list(search.fit_transform(X, Y).columns) == [5, 0] and search.orders_[5] == ["b", "c", "a"]
    with pytest.raises(ValueError, match="duplicate column names: 'c'"):
        quick().fit(X.set_axis(["c", "c"], axis=1), Y)


def test_generated_names_are_unique_and_accepted_by_boosters(frame):
    levels = ["[<a>]", '"x":1,', '"x";1,', "{b} c", None, "missing"]
    X = frame({"c": levels * 50, "c__ge__missing": [1.0] * 300})
    out = RankHotEncoder({"c": levels}).fit_transform(X)
    assert len(set(out.columns)) == 6
    out = pd.DataFrame(np.asarray(out, dtype=float), columns=list(out.columns))
    xgboost.XGBRegressor(n_estimators=1, n_jobs=1).fit(out, Y)
    lightgbm.LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1).fit(out, Y)


def test_named_integer_columns_are_encoded(frame):
    values, y = rising([30, 10, 20])
    assert quick(columns="c").fit(frame({"c": values}), y).orders_ == {"c": [30, 10, 20]}
    with pytest.raises(ValueError, match="Did you mean 'city'"):
        quick(columns=["ctiy"]).fit(frame({"city": values}), y)


@pytest.mark.parametrize("rows", [0, 1])
def test_tiny_batches_keep_width_and_dtypes(frame, rows):
    X = frame(DATA)
    search = quick().fit(X, Y)
    out = search.transform(X.head(rows))
    assert out.shape == (rows, 3) and list(out.dtypes) == list(search.transform(X).dtypes)


@pytest.mark.parametrize("make", [list, lambda rows: np.array(rows, dtype=object)])
def test_rows_and_object_arrays(make):
    search = quick()
    out = search.fit_transform(make(list(zip(DATA["x"], VALUES, strict=True))), Y)
    assert search.orders_ == {1: ["b", "c", "a"]} and out.dtype == float and list(out[:, 0]) == DATA["x"]
    assert list(search.get_feature_names_out(["p", "q"])) == ["p", "q"]


def test_fixed_width_text_is_not_cut_short():
    search = quick().fit(np.array(VALUES)[:, None], Y)
    known, longer, other = search.transform(np.array([["a"], ["abc"], ["zzz"]]))[:, 0]
    assert known != longer == other


def test_row_order_does_not_matter(shops):
    X, y = shops[0].head(600), shops[1][:600]
    folds, shuffle = np.arange(600) % 3, np.random.default_rng(0).permutation(600)
    first = RainbowSearch(cv=PredefinedSplit(folds), random_state=0).fit(X, y)
    second = RainbowSearch(cv=PredefinedSplit(folds[shuffle]), random_state=0).fit(X.iloc[shuffle], y[shuffle])
    assert first.orders_ == second.orders_
    assert first.results_["vs_one_hot"] == pytest.approx(second.results_["vs_one_hot"])


def test_hash_seed_does_not_matter():
    script = (
        "import numpy as np, rainbow_search as r; g = np.random.default_rng(0);"
        "X = [[f'a{i}', [i % 7, 'x', None][i % 3]] for i in g.integers(90, size=200).tolist()];"
        "print(r.RainbowSearch(random_state=0, verbose=0).fit(X, g.integers(2, size=200)).orders_)"
    )
    runs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": s}) for s in "12"
    }
    assert len(runs) == 1


def test_set_output_clone_and_pickle():
    X, rows = pd.DataFrame(DATA), np.array(VALUES)[:, None]
    assert isinstance(quick().set_output(transform="polars").fit_transform(X, Y), pl.DataFrame)
    with config_context(transform_output="pandas"):
        assert list(quick().fit_transform(rows, Y).columns) == ["x0"]
    search = quick().fit(X, Y)
    restored = pickle.loads(pickle.dumps(search))
    assert restored.transform(X).equals(search.transform(X)) and str(restored.report_) == str(search.report_)
    assert not hasattr(clone(search), "orders_")


def test_nothing_stale_survives_a_refit():
    search = quick().fit(pd.DataFrame(DATA), Y)
    search.fit(np.array(VALUES)[:, None], -Y)
    assert search.orders_ == {0: ["a", "c", "b"]} and not hasattr(search, "feature_names_in_")
    with pytest.raises(ValueError, match="rows"):
        search.fit(pd.DataFrame(DATA), Y[:5])
    with pytest.raises(NotFittedError):
        search.transform(pd.DataFrame(DATA))


@pytest.mark.parametrize("make", [np.array, pd.DataFrame, sp.csr_matrix])
def test_table_without_categories_passes_through_with_a_warning(make):
    X, search = make(np.arange(600.0).reshape(300, 2)), RainbowSearch()
    with pytest.warns(UserWarning, match="nothing to encode"):
        out = search.fit_transform(X, Y)
    for result in out, search.transform(X):
        assert type(result) is type(X) and abs(result - X).sum().sum() == 0
    assert "Nothing to encode" in search.report_.to_html() and search.orders_ == {}


@pytest.mark.parametrize(
    ("limit", "action", "message"),
    [
        ("MAX_LEVELS", lambda X: quick().fit(X, Y), "'c' has 3 levels; the limit is 2"),
        ("MAX_CLASSES", lambda X: quick().fit(X, VALUES), "3 classes.*the limit is 2"),
        ("MAX_INDICATOR_CELLS", lambda X: RankHotEncoder().fit_transform(X), "limit of 2 .*'c'"),
    ],
)
def test_limits_are_refused(monkeypatch, frame, limit, action, message):
    monkeypatch.setattr(_limits, limit, 2)
    with pytest.raises(ValueError, match=message):
        action(frame(DATA))


def test_huge_dense_output_is_refused_before_allocating():
    with pytest.raises(ValueError, match="dense output"):
        RankHotEncoder().fit_transform(np.arange(200_000)[:, None])
