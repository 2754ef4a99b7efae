"""Each argument and member on the release's API page that its examples leave out."""

import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from rainbow_search import DriftWarning, LeakWarning, RainbowEncoder, RainbowSearch, RankHotEncoder, plots, strategies


class Busiest(strategies.Strategy):
    name = "busiest"
    uses_target = False

    def __init__(self, power=1):
        self.power = power

    def recipes(self, sample):
        return [Busiest(1), Busiest(-1)]

    def scores(self, sample: strategies.Sample, column):
        assert sample.task == "binary" and sample.n_columns == 2 and sample.name(column) in ("a", "b")
        assert len(sample.numbers[0]) == len(sample.weights) == len(sample.codes(column))
        return sample.cached(("busiest", column), lambda: sample.counts(column) + 1.0) ** self.power


rng = np.random.default_rng(0)
a, b = rng.integers(8, size=(2, 300))
X = pd.DataFrame({"a": [f"a{i}" for i in a], "b": b, "x": rng.normal(size=300)})
y = np.where(a % 3 + rng.normal(size=300) > 1, "yes", "no")
built_in = ["Residual", "TargetMean", "Natural", "Frequency", "Context", "Declared"]
search = RainbowSearch(
    ["a", 1],
    strategies=[
        *(getattr(strategies, name)() for name in built_in),
        strategies.RandomPermutations(1),
        strategies.OptunaSearch(1, None, None, None),
        Busiest(),
    ],
    orders={"b": "natural"},
    estimator=None,
    scoring={"auc": "roc_auc", "loss": "neg_log_loss"},
    cv=2,
    task="binary",
    max_orders=2,
    max_pairs=1,
    output="order",
    handle_unknown="neutral",
    n_trials=1,
    max_seconds=600,
    cross_fit=True,
    n_jobs=1,
    random_state=0,
    verbose=0,
)
encoded = search.fit_transform(X, y, sample_weight=1 + b, groups=np.arange(300) // 3)
assert list(encoded) == list(search.get_feature_names_out()) and len(encoded.columns) <= 6
assert search.n_features_in_ == 3 and list(search.feature_names_in_) == ["a", "b", "x"]
assert set(search.orders_["b"]) == set(range(8)) and search.all_orders_["a"] == search.orders_["a"]

results, report = search.results_, search.report_
facts = {"strategy", "plan", "chosen", "folds", "vs_one_hot", "vs_one_hot_se", "width", "fit_time", "splits"}
assert facts | {"auc", "loss"} <= set(results) and results["chosen"][0] and "busiest" in results["strategy"]
assert report.task == "binary" and report.verdict.startswith(("Better than", "Tied with", "Worse than", "No gain"))
for gain in report.gain, report.gain_over_constant:
    assert gain.low <= gain.estimate <= gain.high and not gain.is_relative
assert report.to_html().startswith("<!doctype html>")
assert {"level", "position", "rows", "effect", "effect_se", "group"} <= set(report.to_frame("a"))
assert plots.plot_split_counts([(2, 3)], None, 0).lines

new = X.assign(a="never seen")
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    assert search.inverse_transform(search.transform(new))["a"].isna().all()
assert DriftWarning in {warning.category for warning in caught} and issubclass(LeakWarning, Warning)
assert search.unseen_share(new) == {"a": 1, "b": 0}

linear = RainbowSearch(strategies=["natural"], estimator=LogisticRegression(), cross_fit=False, random_state=0)
assert linear.fit_transform(X, y).equals(linear.transform(X))
assert RankHotEncoder({"b": "natural"}, sparse_output=True, handle_unknown="error").fit_transform(X[["b"]]).shape[1] == 7
assert type(RainbowEncoder(handle_unknown="error").set_output(transform="polars").fit_transform(X)).__module__.startswith(
    "polars"
)
