import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import VERSION_1, quick
from hypothesis import given
from hypothesis import strategies as st

from rainbow_search import DriftWarning, RainbowEncoder


@pytest.fixture
def saved(wide_search, tmp_path):
    wide_search.encoder_.save(tmp_path / "encoder.json")
    return tmp_path / "encoder.json"


def test_loaded_encoder_is_bit_identical(saved, wide_search, new_shops, tmp_path):
    loaded = RainbowEncoder.load(saved)
    assert loaded.transform(new_shops).to_numpy().tobytes() == wide_search.transform(new_shops).to_numpy().tobytes()
    assert loaded.all_orders_ == wide_search.all_orders_
    assert list(loaded.get_feature_names_out()) == list(wide_search.get_feature_names_out())
    with pytest.warns(DriftWarning):
        loaded.transform(pd.concat([new_shops] * 2).assign(day="new"))
    loaded.save(tmp_path / "again.json")
    assert RainbowEncoder.load(tmp_path / "again.json").transform(new_shops).equals(loaded.transform(new_shops))


def test_version_1_file_still_opens():
    rows = pd.DataFrame(
        {"city": ["Oslo", None, "Paris"], "x": [1, 2, 3], "zip": [7, 2**53 + 1, 5], "size": ["S", "L", "XL"]}
    ).assign(paid=[True, False, None])
    assert RainbowEncoder.load(VERSION_1).transform(rows).to_dict("list") == {
        "city": [-1.0, 0.25, 0.0],
        "city__2": [2.0, 1.0, 1.5],
        "x": [1, 2, 3],
        "zip": [1.0, -1.0, 0.0],
        "size__ge__M": [0.0, 1.0, 1.0],
        "size__ge__L": [0.0, 1.0, 0.0],
        "paid__is__False": [0.0, 1.0, 0.0],
        "paid__is__True": [1.0, 0.0, 0.0],
        "city__x__zip": [-2.0, -0.0625, 0.0],
    }


@given(
    st.lists(st.none() | st.text() | st.integers() | st.floats(allow_nan=False) | st.dates(), min_size=1, unique=True)
)
def test_levels_keep_their_types(tmp_path_factory, levels):
    path = tmp_path_factory.getbasetemp() / "levels.json"
    RainbowEncoder({0: levels}).fit([[level] for level in levels]).save(path)
    assert [(type(v), v) for v in RainbowEncoder.load(path).orders_[0]] == [(type(v), v) for v in levels]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: "[1]", "not a saved encoder"),
        (lambda text: text.replace("city 3", "city 33"), "edited"),
        (lambda text: text.replace('"version": 1', '"version": 5'), "version 5, newer.*Upgrade"),
    ],
)
def test_spoiled_file_is_explained(saved, spoil, message):
    saved.write_text(spoil(saved.read_text()))
    with pytest.raises(ValueError, match=message):
        RainbowEncoder.load(saved)


def test_reformatting_is_no_edit(saved, wide_search):
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=1, sort_keys=True), "utf-8-sig", newline="\r\n")
    assert RainbowEncoder.load(saved).orders_ == wide_search.orders_


def test_failed_write_keeps_the_old_file(saved, default_search, monkeypatch):
    before = saved.read_bytes()

    def disk_full(path, text, **_):
        path.write_bytes(b"{")
        raise OSError("disk full")

    monkeypatch.setattr(Path, "write_text", disk_full)
    with pytest.raises(OSError, match="disk full"):
        default_search.encoder_.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_level_that_the_format_lacks_is_named(tmp_path):
    with pytest.raises(TypeError, match=r"'c' can't be saved.*frozenset"):
        RainbowEncoder().fit(pd.DataFrame({"c": [frozenset(), "a"]})).save(tmp_path / "e.json")


def test_encoder_alone_takes_declared_orders(frame):
    encoder = RainbowEncoder({"size": ["S", "M", "L", "XL"]}).fit(frame({"size": ["M", "S", None], "x": [1, 2, 3]}))
    out = encoder.transform(frame({"size": ["S", "XL", None, "new"], "x": [1, 2, 3, 4]}))
    assert out["size"].to_list() == [0, 3, 4, 2.5]


def test_inverse_transform_returns_the_levels(frame):
    X = frame({"c": ["a", None, "b", "c"] * 20, "x": list(range(80))})
    search = quick()
    cross_fitted = search.fit_transform(X, np.arange(80) % 4 + np.sin(np.arange(80)))
    back = search.inverse_transform(search.transform(frame({"c": ["b", None, "new"], "x": [1, 2, 3]})))
    assert [v if isinstance(v, str) else None for v in back["c"]] == ["b", None, None] and list(back["x"]) == [1, 2, 3]
    with pytest.raises(ValueError, match="cross-fitted"):
        search.inverse_transform(cross_fitted)


def test_inverse_transform_of_every_kind_of_mapping():
    encoder = RainbowEncoder.load(VERSION_1)
    rows = pd.DataFrame({"city": ["Oslo", "Zürich"], "x": [1, 2], "zip": [7, 2**53 + 1], "size": ["S", "L"]})
    rows["paid"] = [True, False]
    assert encoder.inverse_transform(encoder.transform(rows)).to_dict("list") == rows.to_dict("list")


def test_inverse_transform_with_integer_names_and_set_output():
    X = pd.DataFrame({10: [3, 1, 2], 20: [0.5, 1.5, 2.5]})
    encoder = RainbowEncoder({10: "natural"}).set_output(transform="pandas").fit(X)
    assert encoder.inverse_transform(encoder.transform(X)).equals(X)


def test_loaded_encoder_can_be_made_strict(saved, new_shops):
    with pytest.raises(ValueError, match="Atlantis"):
        RainbowEncoder.load(saved).set_params(handle_unknown="error").transform(new_shops)


def test_version_2_file_still_opens():
    rows = pd.DataFrame({"job": ["Chef", "Senior Senior Cook", None], "x": 0, "zip": ["N12", "N19", "E1"]})
    assert RainbowEncoder.load(VERSION_1.with_name("encoder_v2.json")).transform(rows).to_dict("list") == {
        "job": [-1.0, 0.0, 0.5],
        "job__spelling": [-0.5, 1.25, 0.125],
        "x": [0, 0, 0],
        "zip__is__N12": [1.0, 0.0, 0.0],
        "zip__is__E1": [0.0, 0.0, 1.0],
        "job__x__zip__count": [7.0, 0.0, 2.0],
        "combined": [1.5, 0.625, -2.0],
    }


def test_version_2_is_written_only_where_needed(saved):
    assert json.loads(saved.read_text())["version"] == 1
    RainbowEncoder.load(saved).set_params(handle_unknown="nan").save(saved)
    assert json.loads(saved.read_text())["version"] == 2 and RainbowEncoder.load(saved).handle_unknown == "nan"
