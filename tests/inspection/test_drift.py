import json
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import VERSION_1, quick

from rainbow_search import DriftWarning, PlanEncoder, RainbowEncoder, RankHotEncoder

pytestmark = pytest.mark.filterwarnings("error::rainbow_search.DriftWarning")


def rows(n, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "few": rng.choice(["a", "b", "c", None], n, p=[0.5, 0.3, 0.19, 0.01]),
        "flag": rng.choice(["no", "yes"], n, p=[0.95, 0.05]),
        "even": rng.integers(800, size=n).astype(str),
        "tail": rng.zipf(1.1, n).astype(str),
        "half_ids": np.where(rng.random(n) < 0.5, "guest", rng.integers(10**9, size=n).astype(str)),
    }
    return pd.DataFrame(columns)


X, NEW = rows(3000, 0), rows(1000, 1)
Y = np.random.default_rng(2).normal(size=len(X))


@pytest.fixture(scope="module")
def encoder():
    return PlanEncoder(random_state=0).fit(X, Y).encoder_


def drifted(table):
    return table["column"][table["drifted"]].tolist()


@pytest.mark.parametrize("n_rows", [1, 10, 100, 400, 5000])
def test_fresh_rows_raise_no_alarm(encoder, n_rows):
    for seed in range(10, 22):
        assert drifted(encoder.drift(rows(n_rows, seed))) == []
    encoder.transform(rows(n_rows, 1))


@pytest.mark.parametrize(
    ("column", "value", "finding"),
    [
        ("few", None, "is missing in 100% of 1,000 rows, where the fit expected 1%"),
        ("tail", None, "is missing in 100%"),
        ("few", "a", "is 'a' in 100%"),
        ("flag", "no", "is 'no' in 100%"),
        ("even", "7", "is '7' in 100%"),
        ("tail", "n/a", "has an unseen level in 100%"),
        ("even", (NEW["even"].astype(int) // 2).astype(str), "has another mix of levels"),
    ],
)
def test_outage_is_named(encoder, column, value, finding):
    broken = NEW.assign(**{column: value})
    assert drifted(encoder.drift(broken)) == [column]
    with pytest.warns(DriftWarning, match=f"'{column}' {finding}"):
        encoder.transform(broken)
    encoder.transform(broken.head(99))


@pytest.mark.parametrize("transformer", [quick(), RainbowEncoder(), RankHotEncoder(sparse_output=True)])
def test_every_transformer_gives_the_shares(transformer, frame):
    transformer.fit(frame({"c": ["a", "a", "b", None] * 100}), np.arange(400.0))
    batch = frame({"c": ["a", "new", None, None] * 50})
    table = transformer.drift(batch)
    assert type(table) is type(batch) and transformer.unseen_share(batch) == {"c": 0.25}
    expected = {"moved": 0.5, "unseen_then": 0, "unseen_now": 0.25, "missing_then": 0.25, "missing_now": 0.5}
    assert {name: table[name][0] for name in expected} == expected
    with pytest.warns(DriftWarning, match="'c' has an unseen level in 25%"):
        transformer.transform(batch)


def test_slight_shift_in_a_large_batch_is_measured_but_no_alarm():
    encoder = RainbowEncoder().fit(pd.DataFrame({"c": ["a", "b"] * 20_000}))
    table = encoder.drift(pd.DataFrame({"c": (["a"] * 13 + ["b"] * 12) * 2000}))
    assert table["moved"][0] == pytest.approx(0.02) and drifted(table) == []


def test_a_few_rows_of_one_rare_level_are_chance():
    encoder = RainbowEncoder().fit(pd.DataFrame({"c": np.arange(20_000) % 4000}))
    assert drifted(encoder.drift(pd.DataFrame({"c": [0, *range(0, 3800, 200)]}))) == []


@pytest.mark.parametrize("rare", ["a", "n", "z"])
@pytest.mark.parametrize("percent", [3, 15, 45])
def test_a_rare_level_that_surges_is_named_wherever_it_sorts(rare, percent):
    def table(n_rare, n_rows):
        return pd.DataFrame({"c": [rare] * n_rare + ["m"] * (n_rows - n_rare)})

    found = RainbowEncoder().fit(table(100, 5000)).drift(table(5 * percent, 500)).iloc[0]
    assert found["drifted"] == (percent > 3)
    if found["drifted"]:
        assert found["finding"].startswith(f"is {rare!r} in {percent}%")
        assert found["moved"] == pytest.approx(percent / 100 - 0.02)


def test_many_rare_levels_that_surge_beside_a_common_one_have_moved():
    rare = [f"z{number}" for number in range(40)]
    encoder = RainbowEncoder().fit(pd.DataFrame({"c": ["a"] * 4920 + rare * 2}))
    found = encoder.drift(pd.DataFrame({"c": ["a"] * 300 + rare * 5})).iloc[0]
    assert found["drifted"] and found["moved"] == pytest.approx(0.4 - 0.016)


def test_empty_batch_has_no_shares(encoder):
    table = encoder.drift(NEW.head(0))
    assert drifted(table) == [] and table["missing_now"].isna().all()


def test_lazy_table_gives_the_same(encoder, engine):
    broken = NEW.assign(few="a", tail=NEW["tail"].mask(NEW.index < 500))
    lazy, in_memory = encoder.drift(engine(broken)), encoder.drift(broken)
    assert all(lazy[name].to_list() == in_memory[name].to_list() for name in in_memory)


@pytest.mark.parametrize(("handle_unknown", "version"), [("neutral", 1), ("nan", 2)])
def test_saved_encoder_gives_the_same_in_an_old_version(encoder, tmp_path, handle_unknown, version):
    path = tmp_path / "encoder.json"
    pickle.loads(pickle.dumps(encoder)).set_params(handle_unknown=handle_unknown).save(path)
    assert json.loads(path.read_text())["version"] == version
    batch = NEW.assign(few="b", even="7")
    table = RainbowEncoder.load(path).drift(batch)
    assert table.equals(encoder.drift(batch)) and drifted(table) == ["few", "even"]


def test_file_of_an_earlier_release_gives_what_it_can():
    batch = pd.DataFrame({"city": ["Paris", None] * 100, "x": 1, "zip": 7, "size": "S", "paid": True})
    with pytest.warns(UserWarning, match="lacks its levels' shares"):
        table = RainbowEncoder.load(VERSION_1).drift(batch)
    assert drifted(table) == ["city"] and table["moved"].isna().all()
    assert table["unseen_now"][0] == table["missing_now"][0] == 0.5
