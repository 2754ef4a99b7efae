import datetime as dt
import enum
import json
import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
import skops.io
from helpers import FIXTURES, quick
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from rainbow_search import LeakWarning, PlanEncoder, RainbowEncoder, RankHotEncoder
from rainbow_search.strategies import Strategy, TargetMean

SEARCH_TYPES = ["rainbow_search.Plan", "rainbow_search.RainbowEncoder", "rainbow_search.RainbowSearch"]


class Colour(enum.StrEnum):
    RED = "red"


class ByLength(Strategy):
    uses_target = False

    def __init__(self, measure=len):
        self.measure = measure

    def scores(self, sample, column):
        return np.array([self.measure(level) for level in sample.levels(column)], dtype=float)


def through_skops(model, trusted):
    data = skops.io.dumps(model)
    assert skops.io.get_untrusted_types(data=data) == sorted(trusted)
    return skops.io.loads(data, trusted=trusted)


def test_search_goes_through_skops_with_its_report_and_plan(wide_search, shops, new_shops):
    loaded = through_skops(wide_search, SEARCH_TYPES)
    assert loaded.transform(new_shops).equals(wide_search.transform(new_shops)) and loaded.plan_ == wide_search.plan_
    assert loaded.report_.to_html() == wide_search.report_.to_html() and str(loaded.report_) == str(wide_search.report_)
    assert pd.DataFrame(loaded.results_).equals(pd.DataFrame(wide_search.results_))
    with pytest.warns(LeakWarning):
        loaded.transform(shops[0])


@pytest.mark.parametrize(
    ("transformer", "trusted"),
    [
        (RainbowEncoder({"day": "natural"}), ["rainbow_search.RainbowEncoder"]),
        (RankHotEncoder(), ["rainbow_search.RankHotEncoder"]),
        (PlanEncoder(), [*SEARCH_TYPES[:2], "rainbow_search.PlanEncoder"]),
        (quick(strategies=[TargetMean()]), [*SEARCH_TYPES, "rainbow_search.strategies.TargetMean"]),
    ],
)
def test_pipeline_needs_only_public_classes_trusted(transformer, trusted):
    X = pd.DataFrame({"day": pd.Categorical([dt.date(2020, 1, day) for day in (1, 2, 3)] * 30)})
    pipeline = make_pipeline(transformer, Ridge()).fit(X, np.arange(90) % 3 + 0.5)
    assert through_skops(pipeline, trusted).predict(X[:5]).tolist() == pipeline.predict(X[:5]).tolist()


def test_pipeline_goes_through_mlflow(shops, new_shops, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
    import mlflow.sklearn

    pipeline = make_pipeline(quick(), Ridge()).fit(*shops)
    with mlflow.start_run():
        logged = mlflow.sklearn.log_model(
            pipeline, name="model", serialization_format="skops", skops_trusted_types=SEARCH_TYPES, pip_requirements=[]
        )
    assert (
        mlflow.sklearn.load_model(logged.model_uri).predict(new_shops).tolist() == pipeline.predict(new_shops).tolist()
    )


def test_pickle_names_no_private_module(wide_search):
    names = [str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(wide_search, protocol=2))]
    assert "rainbow_search RainbowSearch" in names and not [n for n in names if n.startswith("rainbow_search._")]


def test_levels_and_strategies_that_no_file_holds_still_pickle():
    levels = [frozenset("a"), Colour.RED, (frozenset(), 1), "b"]
    X = pd.DataFrame({frozenset("c"): levels * 20})
    search = quick(strategies=[ByLength()], output="order").fit(X, np.arange(80) % 4 + 0.5)
    loaded = pickle.loads(pickle.dumps(search))
    assert loaded.transform(X).equals(search.transform(X)) and loaded.plan_ == search.plan_
    assert {type(level) for level in loaded.encoder_.orders_[frozenset("c")]} == {frozenset, Colour, tuple, str}


def test_pickle_of_version_2_still_opens():
    """The state that a pickle holds, as it was written when that version was new."""
    encoder = RainbowEncoder.__new__(RainbowEncoder)
    text = (FIXTURES / "encoder_v2.json").read_text(encoding="utf-8")
    encoder.__setstate__({"orders": None, "handle_unknown": "neutral", "_encoding": {"text": text, "others": []}})
    assert encoder.orders_ == RainbowEncoder.load(FIXTURES / "encoder_v2.json").orders_
    assert json.loads(encoder.__getstate__()["_encoding"]["text"]).items() <= json.loads(text).items()


def test_report_of_another_release_is_dropped_and_the_encoder_serves(wide_search, new_shops):
    with pytest.warns(UserWarning, match="lost its report_"):
        loaded = pickle.loads(pickle.dumps(wide_search).replace(b'"Evidence"', b'"Evidance"'))
    assert loaded.transform(new_shops).equals(wide_search.transform(new_shops))
