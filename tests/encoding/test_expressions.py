import numpy as np
import pandas as pd
import pytest
from helpers import quick, spelt
from hypothesis import given
from hypothesis import strategies as st

from rainbow_search import PlanEncoder, RainbowEncoder, RankHotEncoder
from rainbow_search._encoding.cuts import Grams, Prefixes, Words
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Cells, Constant, Lookup, joint_keys
from rainbow_search._encoding.mappings import Mapping, order_mapping
from rainbow_search._input.levels import Levels


@pytest.mark.parametrize(
    ("cut", "text", "pieces"),
    [
        (Words(" ;]^"), " a;;b c^a]", ["a", "b", "c", "a"]),
        (Prefixes(3), "N123", ["N", "N1", "N12"]),
        (Prefixes(3), "N", ["N"]),
        (Grams(2), "東京都", ["東京", "京都"]),
        (Grams(2), "東", []),
    ],
)
def test_cuts(cut, text, pieces):
    assert cut.pieces(text) == pieces


def test_only_unseen_levels_are_placed_by_their_words():
    encoder = spelt(Words(" "), {"a": 1, "b": 4, "known": 16, "": 64})
    rows = pd.DataFrame({"c": ["known", "a  b a", "A", None, 7, "", "known b"]})
    assert encoder.transform(rows)["c__spelling"].tolist() == [100, 6.5, 0.5, 0.5, 0.5, 0.5, 20.5]
    assert encoder.all_orders_ == {"c": ["known"], "c__spelling": ["known"]}
    assert encoder.inverse_transform(encoder.transform(rows[:1]))["c"].tolist() == ["known"]


def test_each_distinct_unseen_level_is_cut_once(monkeypatch):
    cut = []
    monkeypatch.setattr(Prefixes, "pieces", lambda _, text: cut.append(text) or [])
    spelt(Prefixes(2), {"a": 1}).transform(pd.DataFrame({"c": ["known", "new"] * 9}))
    assert cut == ["new"]


@given(st.sampled_from([3, 45, 3000]), st.sampled_from([0, 5, 9000]), st.sampled_from([0, 40]))
def test_joint_look_up_agrees_with_a_dict_at_every_size(size, n_rows, n_keys):
    rng, sizes = np.random.default_rng(0), (size,) * 3
    stored = {tuple(key): float(rng.integers(1, 99)) for key in rng.integers(3, size=(n_keys, 3)).tolist()}
    keys = joint_keys(list(np.array(sorted(stored), dtype=int).reshape(-1, 3).T), sizes)
    lookup = Lookup((0, 1, 2), sizes, keys, np.float32([stored[key] for key in sorted(stored)]), Constant(-1))
    codes = rng.choice([0, 1, 2, size], size=(3, n_rows)).astype(np.uint16)
    assert lookup.evaluate(Cells(list(codes))).tolist() == [stored.get(tuple(row), -1) for row in codes.T.tolist()]


def test_further_forms_are_named_and_those_of_several_columns_go_last():
    forms = [((0, 1), "count"), ((0, 1, 2), "count"), ((0, 1, 2, 3), "sum"), ((0, 1, 2, 3), "sum"), ((0,), "count")]
    mappings = [order_mapping(column, np.zeros(2)) for column in range(4)]
    mappings += [Mapping(columns, (Add(()),), form) for columns, form in forms]
    encoding = Encoding(list("abcd"), True, [Levels(name, ["x"]) for name in "abcd"], mappings)
    names = ["a", "a__count", "b", "c", "d", "a__x__b__count", "a__x__b__x__c__count", "sum", "sum_2"]
    assert list(RainbowEncoder._from_encoding(encoding).transform(pd.DataFrame(dict.fromkeys("abcd", ("x",))))) == names


@pytest.mark.parametrize("make", [RainbowEncoder, RankHotEncoder, PlanEncoder, quick])
def test_unseen_levels_can_give_nan(make):
    X, y = pd.DataFrame({"c": ["a", "b", "c"] * 20}), [1.0, 2.0, 4.0] * 20
    encoder, rows = make(handle_unknown="nan").fit(X, y), pd.DataFrame({"c": ["b", "new", None]})
    out = encoder.transform(rows)
    assert out[:1].equals(encoder.set_params(handle_unknown="neutral").transform(rows)[:1])
    assert out[1:].isna().all(axis=None) and encoder.inverse_transform(out)["c"].isna().tolist() == [0, 1, 1]


def test_sparse_rank_hot_gives_nan_too():
    encoder = RankHotEncoder(sparse_output=True, handle_unknown="nan").fit([["a"], ["b"], ["c"]])
    np.testing.assert_array_equal(encoder.transform([["b"], ["?"]]).toarray(), [[1, 0], [np.nan] * 2])
