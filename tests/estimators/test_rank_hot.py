import numpy as np
import pandas as pd
import pytest
from helpers import planted, quick
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rainbow_search import RankHotEncoder

SIZES = ["XS", "S", "M", "L", "XL"]


def test_five_levels_give_four_steps(frame):
    X = frame({"size": SIZES, "x": [0.5] * 5})
    encoder = RankHotEncoder({"size": SIZES})
    out = encoder.fit_transform(X)
    assert list(out.columns) == list(encoder.get_feature_names_out()) == [f"size__ge__{s}" for s in SIZES[1:]] + ["x"]
    assert np.array_equal(np.asarray(out, dtype=float)[:, :4], np.tri(5, 4, -1))
    assert list(encoder.inverse_transform(out)["size"]) == SIZES


def test_sparse_output_equals_dense_and_inverts():
    X = pd.DataFrame({"x": [0.0, 2, 3, 4], "age": ["66+", "9-16", None, "17-65"], "one": "a"})
    encoder = RankHotEncoder(sparse_output=True)
    sparse = encoder.fit_transform(X)
    assert sparse.format == "csr" and np.array_equal(sparse.toarray(), RankHotEncoder().fit_transform(X))
    assert encoder.inverse_transform(sparse)[:, 1].tolist() == ["66+", "9-16", None, "17-65"]


@pytest.mark.parametrize("sparse", [False, True])
def test_rules_for_missing_and_unseen(sparse):
    def steps(order, at_fit, level, **params):
        encoder = RankHotEncoder({0: order}, sparse_output=sparse, **params).fit([[v] for v in at_fit])
        return encoder.transform([[level]]).sum()

    assert steps(SIZES, ["S"], "new") == steps(SIZES, ["S"], None) == 2
    assert steps(SIZES, ["S", None], None) == 5
    assert steps([None, *SIZES], ["S", None], None) == 0
    with pytest.raises(ValueError, match="'new'"):
        steps(SIZES, ["S"], "new", handle_unknown="error")


def test_searched_order_serves_a_linear_model_within_the_cap():
    X, y, _ = planted(n_levels=300, n_rows=4000, noise=20)
    search = quick(output="rank_hot")
    train, test = search.fit_transform(X[:3000], y[:3000]), search.transform(X[3000:])
    assert train.shape[1] == 32 and set(np.unique(train)) == {0, 1}
    assert np.all(np.diff(train.to_numpy(), axis=1) <= 0)
    assert Ridge().fit(train, y[:3000]).score(test, y[3000:]) > 0.9


def test_linear_judge_picks_a_form_for_each_column():
    rng = np.random.default_rng(0)
    line, step = rng.integers(40, size=(2, 500))
    X = pd.DataFrame({"line": line.astype(str), "step": step.astype(str)})
    y = line / 5 + 4 * (step // 10 % 2) + rng.normal(size=500)
    search = quick(strategies=["natural"], estimator=Ridge(3))
    names = list(search.fit_transform(X, y).columns)
    assert names[0] == "line" and all(name.startswith("step__") for name in names[1:])
    assert all(form in " ".join(search.results_["plan"]) for form in ("rank-hot for", "one-hot for"))


def test_linear_judge_in_a_pipeline_copes_with_nan(shops):
    X = shops[0].assign(size=shops[0]["size"].where(lambda size: size > -1))
    search = quick(estimator=make_pipeline(StandardScaler(), LogisticRegression()), output="rank_hot")
    assert search.fit(X, shops[1] > 0).report_.gain_over_constant.low > 0


def test_default_linear_judge_is_fair_to_one_hot():
    X, y, _ = planted(n_levels=12, n_rows=300)
    results = quick(output="rank_hot").fit(X, y).results_
    assert results["neg_mean_squared_error"][results["plan"].index("one-hot")] > -0.13  # the noise alone gives -0.09


def test_a_single_level_gives_no_column():
    assert RankHotEncoder().fit_transform(pd.DataFrame({"c": ["u"] * 3})).shape == (3, 0)
    X = pd.DataFrame({"c": ["u"] * 299 + ["v"]})
    assert quick(output="rank_hot").fit_transform(X, np.arange(300.0)).shape == (300, 1)
