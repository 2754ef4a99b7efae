"""What the second release added to the API page, and to the page on writing a strategy."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from sklearn.model_selection import TimeSeriesSplit

import rainbow_search
import rainbow_search.onnx
from rainbow_search import Plan, PlanEncoder, RainbowSearch, RankHotEncoder, strategies
from rainbow_search.strategies import CrossFitted, Precision, Sample, Strategy


class Everything(Strategy):
    name = "everything"
    uses_target, counts_rows, is_long_shot, runs_trials = True, False, False, True

    def __init__(self, sign=1, n_trials=2):
        self.sign, self.n_trials = sign, n_trials

    def scores(self, sample: Sample, column):
        assert sample.task == "regression" and sample.n_scores == 1 and sample.weights is None
        assert sample.dtype_order(column) is None and len(sample.pick(sample.whole.y)) == len(sample.y)
        sums = np.bincount(sample.codes(column), sample.working_target()[0], len(sample.levels(column)))
        return self.sign * sums / (sample.weight_sums(column) + 1)

    def describe(self):
        return f"everything, times {self.sign}"

    def unseen_score(self, scores, counts):
        return 0.0

    def score_precision(self, sample, column):
        return Precision(reliable_rows=sample.reliable_rows, step=0.0)

    def adjusted_target(self, sample, column):
        return sample.working_target()

    def recipes(self, sample):
        return [self]

    def rival_recipes(self, sample):
        return self.recipes(sample)

    def column_recipes(self, sample, column):
        return [CrossFitted(strategies.Frequency(), like=self)]

    def further_recipes(self, sample):
        return [self.with_settings(sign=-1)]

    def further_priority(self, sample, firsts):
        return 0

    def tune(self, trials):
        assert trials.n_trials == 2 and trials.seed >= 0 and trials.sample.n_columns and trials.fingerprint()
        assert trials.incumbent is None or set(trials.columns) <= set(trials.incumbent)
        tried = [{column: self.with_settings(sign=sign) for column in trials.columns} for sign in (1, -1)]
        return tried[int(np.argmin(trials.losses(tried)))]


rng = np.random.default_rng(0)
a, b = rng.integers(8, size=(2, 300))
X = pd.DataFrame({"a": [f"a{i}" for i in a], "b": b, "y": a % 3 + b % 2 + rng.normal(size=300)})
features, y = X[["a", "b"]], X["y"]

own = RainbowSearch(strategies=[Everything()], also_encode=["b"], max_orders=2, cv=2, random_state=0).fit(X, "y")
assert Plan.from_json(own.plan_.to_json()) == own.plan_ and own.plan_.columns == ["a", "b"]

variants = [strategies.Residual(0, True, 0.5), strategies.TargetMean(0, True, False), strategies.Interaction()]
search = RainbowSearch(strategies=variants, also_encode=lambda X: ["b"], wide=True, handle_unknown="nan", random_state=0)
encoded = search.fit_transform(features, y)
assert search.report_.outcome in ("better", "tied", "worse", "unknown") and search.plan_.task == "regression"
again = PlanEncoder(search.plan_, handle_unknown="nan", cross_fit=True, n_jobs=1, random_state=0)
assert again.fit_transform(features, y).equals(encoded) and again.plan_ == search.plan_
assert search.transform(features.assign(a="new")[:5])["a"].isna().all()

for task in "poisson", "gamma", "tweedie", "quantile":
    assert PlanEncoder(task=task).fit(features, np.exp(y)).plan_.task == task
assert PlanEncoder(task="multioutput").fit(features, np.c_[y, -y]).plan_.task == "multioutput"
assert PlanEncoder(task="multilabel").fit(features, np.c_[y > 1, y > 2]).plan_.task == "multilabel"
assert len(PlanEncoder(columns="all", cv=TimeSeriesSplit(3)).fit_transform(features, y)) == 300
named = PlanEncoder(also_encode=["b"]).fit(X.assign(w=1 + b, g=a), "y", sample_weight="w", groups="g")
assert list(named.transform(features[:5])) == ["a", "b"]
assert len(PlanEncoder().fit_transform(pl.from_pandas(X).lazy(), "y").collect()) == 300
assert RankHotEncoder(handle_unknown="nan").fit(features).transform(features.assign(a="new")).isna().any(axis=None)

encoder = named.encoder_
database = duckdb.connect()
for name, frame in encoder.to_tables("v2", backend="pandas").items():
    database.from_df(frame).create(name)
assert len(database.sql(encoder.to_sql("X", stored="v2", keep=["y"])).df()) == 300
assert encoder.to_onnx(missing="?", skip_spelling=True).SerializeToString()
assert rainbow_search.theory.split_counts([2, 2]) and rainbow_search.strategies is strategies
