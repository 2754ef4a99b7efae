"""y, sample_weight and groups as names of the table's own columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import numbers, quick
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from rainbow_search import PlanEncoder

RNG = np.random.default_rng(0)
DATA = {
    "visit": [f"v{i}" for i in RNG.integers(40, size=300)],
    "shop": [f"s{i}" for i in RNG.integers(25, size=300)],
    "bought": RNG.choice(["yes", "no"], 300).tolist(),
    "size": RNG.normal(size=300).tolist(),
    "weight": RNG.integers(3, size=300).tolist(),
}
FEATURES = {name: DATA[name] for name in ("shop", "size")}
NAMED = {"y": "bought", "sample_weight": "weight", "groups": "visit"}


@pytest.mark.parametrize("make", [quick, lambda: PlanEncoder(random_state=0)])
def test_names_do_what_values_do_and_pass_through(frame, make):
    named, plain = make(), make()
    out = named.fit_transform(frame(DATA), **NAMED)
    expected = plain.fit_transform(frame(FEATURES), **{role: DATA[name] for role, name in NAMED.items()})
    assert list(out.columns) == list(DATA)
    assert np.array_equal(numbers(out, "shop"), numbers(expected, "shop"))
    assert all(out[name].to_list() == DATA[name] for name in NAMED.values())
    assert list(named.feature_names_in_) == list(named.get_feature_names_out()) == list(FEATURES)


def test_transform_takes_them_or_leaves_them():
    search, new = quick().fit(pd.DataFrame(DATA), **NAMED), pd.DataFrame(DATA).head(9)
    for encoder in search, search.encoder_, pickle.loads(pickle.dumps(search)):
        for columns in list(DATA), list(FEATURES), ["shop", "size", "bought"]:
            assert encoder.transform(new[columns]).equals(search.transform(new)[columns])
    with pytest.raises(ValueError, match="Added: 'visit'"):
        search.fit(pd.DataFrame(FEATURES), DATA["bought"]).transform(new)


def test_set_output_and_positions_count_every_column():
    out = quick(columns=[1]).set_output(transform="pandas").fit_transform(pd.DataFrame(DATA), "bought")
    assert list(out.columns) == list(DATA) and out["shop"].dtype == np.float32


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ("auto", {"y": "bougth"}, "y names 'bougth'.*Did you mean 'bought'"),
        ("auto", {"y": "bought", "groups": "nobody"}, "groups names 'nobody'"),
        (["shop", "bought"], {"y": "bought"}, "'bought' is the target"),
    ],
)
def test_wrong_names_are_explained(columns, roles, message):
    with pytest.raises(ValueError, match=message):
        quick(columns=columns).fit(pd.DataFrame(DATA), **roles)


TIMED = {"day": (np.arange(300) // 10).tolist(), **FEATURES}


@pytest.mark.parametrize("wanted", ["pandas", "polars"])
@pytest.mark.parametrize("make", [lambda: quick(refresh=1), lambda: PlanEncoder(refresh=1)])
def test_set_output_holds_with_or_without_the_named_columns(frame, make, wanted):
    encoder, table = make().set_output(transform=wanted), frame(TIMED)
    outputs = [encoder.fit_transform(table, DATA["size"], time="day")]
    later = {**TIMED, "day": [40] * 300}
    outputs.append(pickle.loads(pickle.dumps(encoder)).update_transform(frame(later), DATA["size"]))
    outputs.append(encoder.transform({name: values[:9] for name, values in later.items()}))
    with config_context(transform_output=wanted):
        outputs.append(encoder.encoder_.transform(table[["shop", "size"]]))
    assert {type(output).__module__.partition(".")[0] for output in outputs} == {wanted}
    assert [list(output.columns) for output in outputs] == [list(TIMED)] * 3 + [list(FEATURES)]


def test_pipelines_and_column_transformers_name_a_column_that_passes_through():
    table = pd.DataFrame(TIMED, index=np.arange(300) + 7)
    with config_context(enable_metadata_routing=True):
        columns = ColumnTransformer([("ours", PlanEncoder(), ["day", "shop"])], remainder="passthrough")
        pipeline = make_pipeline(columns, Ridge()).fit(table, DATA["weight"], time="day")
    out = pipeline.set_output(transform="pandas")[0].transform(table[:9])
    assert list(out) == list(columns.get_feature_names_out()) == ["ours__day", "ours__shop", "remainder__size"]
    assert out.index.equals(table.index[:9])
    assert not any("auto_wrap" in name for name in vars(columns.transformers_[0][1]))
