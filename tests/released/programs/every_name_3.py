"""What the third release added to the API page: time, updates, drift and attribution."""

import datetime as dt
import warnings

import numpy as np
import pandas as pd
import polars as pl
from sklearn.pipeline import Pipeline
from xgboost import DMatrix, XGBRegressor

from rainbow_search import DriftWarning, LeakWarning, Plan, PlanEncoder, RainbowEncoder, RainbowSearch, RankHotEncoder

rng = np.random.default_rng(0)
shop, kind = rng.integers(8, size=(2, 440))
log = pd.DataFrame({"shop": [f"s{i}" for i in shop], "kind": [f"k{i}" for i in kind], "y": shop + rng.normal(size=440)})
log["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(440) // 20, unit="D")
past, today, tomorrow = log[:400], log[400:420], log[420:]
inputs = ["shop", "kind"]

search = RainbowSearch(refresh="1D", delay="1D", wide=True, cv=2, random_state=0)
train = search.fit_transform(past, "y", time="date")
model = XGBRegressor(n_estimators=5).fit(train[search.get_feature_names_out()], train["y"])
assert Plan.from_json(search.plan_.to_json()) == search.plan_
search.encoder_.save("encoder.json")

encoder = RainbowEncoder.load("encoder.json")
served = encoder.transform(today[inputs])
contributions = model.get_booster().predict(DMatrix(served), pred_contribs=True)
assert list(encoder.attribute(today[inputs], contributions)) == [*inputs, "bias"]
encoder.update(today).save("encoder.json")
assert not encoder.transform(today[inputs]).equals(served)
assert search.update(today) is search and search.encoder_.to_dict() == encoder.to_dict()
encoder.update(tomorrow[inputs], tomorrow["y"], np.ones(20), None, tomorrow["date"])

for refresh in "2W", "1D", "6h", "15min", "30s", dt.timedelta(days=2), None:
    assert len(PlanEncoder(refresh=refresh).fit_transform(past, "y", time="date")) == 400
assert len(PlanEncoder(refresh=20, delay=5).fit_transform(past[inputs], past["y"], time=np.arange(400))) == 400
PlanEncoder(search.plan_, refresh="1D").fit(past.astype({"date": str}), "y", time="date").update(today)
lazy = PlanEncoder(refresh="1D").fit(pl.from_pandas(past).lazy(), "y", time="date")
assert lazy.update(pl.from_pandas(today).lazy()).orders_["shop"][0] in ("s0", "s1")

pipeline = Pipeline([("encode", PlanEncoder(refresh="1D")), ("model", XGBRegressor(n_estimators=5))])
pipeline.fit(past[inputs], past["y"], encode__time=past["date"])
pipeline["encode"].update(today[inputs], today["y"], time=today["date"])
assert len(pipeline.predict(tomorrow[inputs])) == 20

for transformer in RainbowEncoder().fit(past[inputs]), RankHotEncoder().fit(past[inputs]), encoder:
    drift = transformer.drift(past[inputs].assign(shop="new"))
    shares = {"moved", "unseen_then", "unseen_now", "missing_then", "missing_now"}
    assert {"column", "finding", *shares} <= set(drift) and drift["drifted"].tolist() == [True, False]

with warnings.catch_warnings():
    for category in DriftWarning, LeakWarning:
        warnings.simplefilter("ignore", category)
assert "shop" in encoder.to_sql("sales", "snowflake", exact_names=True)
