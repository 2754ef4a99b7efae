import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from helpers import quick, spelt
from lightgbm import LGBMRegressor
from runners import run_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from xgboost import XGBRegressor

import rainbow_search.onnx  # noqa: F401
from rainbow_search import PlanEncoder, RainbowEncoder, RankHotEncoder
from rainbow_search._cli.main import main
from rainbow_search._encoding.cuts import Grams, Prefixes, Words

# isort: split
# After rainbow_search.onnx, without which skl2onnx 1.20 can't be imported beside scikit-learn 1.10.
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
from skl2onnx import to_onnx, update_registered_converter
from skl2onnx.common.data_types import BooleanTensorType, DoubleTensorType, FloatTensorType, StringTensorType
from skl2onnx.common.shape_calculator import calculate_linear_regressor_output_shapes

onnxruntime = pytest.importorskip("onnxruntime")

for model, converter in (XGBRegressor, convert_xgboost), (LGBMRegressor, convert_lightgbm):
    update_registered_converter(
        model, model.__name__, calculate_linear_regressor_output_shapes, converter, options={"split": None}
    )

MANY_CHARACTERS = {chr(0x4E00 + place): 1 for place in range(300)}
TYPES = [(name, StringTensorType([None, 1])) for name in ("city", "shop", "day", "colour")]
TYPES += [("size", FloatTensorType([None, 1]))]  # not in the table's order


@pytest.mark.parametrize(
    ("transformer", "model"),
    [
        (quick(max_pairs=1), XGBRegressor(n_estimators=20)),
        (PlanEncoder(), LGBMRegressor(n_estimators=20, verbose=-1)),
        (RainbowEncoder(), RandomForestRegressor(5)),
        (RankHotEncoder(), Ridge()),
        (make_column_transformer((PlanEncoder(), ["day", "city"]), ("passthrough", ["size"])), Ridge()),
    ],
)
def test_whole_pipeline_converts(shops, new_shops, transformer, model):
    (X, y), single = shops, {"size": np.float32}
    pipeline = make_pipeline(transformer, model).fit(X.astype(single), y)
    if isinstance(model, XGBRegressor):
        model.get_booster().feature_names = None  # its converter wants none
    converted = to_onnx(pipeline, initial_types=TYPES, target_opset={"": 17, "ai.onnx.ml": 3})
    [found] = run_onnx(converted, pl.from_pandas(new_shops))
    np.testing.assert_allclose(found.ravel(), pipeline.predict(new_shops.astype(single)), atol=1e-4)


def test_frozen_encoder_with_spelling_and_options_converts():
    encoder, rows = spelt(Words(" "), {"a": 1, "?": 4}), pd.DataFrame({"c": ["known", "a ? a", None]})
    pipeline = make_pipeline(FrozenEstimator(encoder))
    converted = to_onnx(
        pipeline, initial_types=[("c", StringTensorType([None, 1]))], options={RainbowEncoder: {"missing": "?"}}
    )
    assert run_onnx(converted, pl.from_pandas(rows), "?")[0].tolist() == encoder.transform(rows).to_numpy().tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_one_matrix_of_codes_converts(dtype):
    X = np.array([[3, 10], [1, 20], [2, 30], [9, 40]], dtype=dtype)
    encoder = RainbowEncoder({0: [3, 2, 1]}).fit(X[:3])
    session = onnxruntime.InferenceSession(to_onnx(encoder, X[:1]).SerializeToString())
    assert session.run(None, {"X": X})[0].tolist() == encoder.transform(X).tolist()


@pytest.mark.parametrize("names", [["shop", "open", "rate"], ["open", "rate", "shop"], ["rate", "shop", "open"]])
@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_column_transformer_keeps_each_columns_type(names, is_frozen):
    X = pd.DataFrame({"shop": ["a", "b", "c"], "open": [True, False, True], "rate": [1 / 3, 2.0, np.nan]})
    encoder = RainbowEncoder(dict.fromkeys(names, "natural"))
    step = FrozenEstimator(encoder.fit(X[names])) if is_frozen else encoder
    whole = make_column_transformer((step, names)).fit(X)
    kinds = StringTensorType, BooleanTensorType, DoubleTensorType
    model = to_onnx(whole, initial_types=[(name, kind([None, 1])) for name, kind in zip(X, kinds, strict=True)])
    feed = {name: X[[name]].to_numpy() for name in X}
    assert np.array_equal(
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[0], whole.transform(X)
    )


def test_model_has_an_input_per_column_and_low_versions(default_search):
    model = default_search.encoder_.to_onnx()
    assert [given.name for given in model.graph.input] == list(default_search.feature_names_in_)
    assert {opset.domain: opset.version for opset in model.opset_import} == {"": 13, "ai.onnx.ml": 2}
    assert model.ir_version == 7


@pytest.mark.parametrize("texts", [[], [""], ["  ", None], ["known"]])
@pytest.mark.parametrize("cut", [Words(" ;"), Prefixes(2), Grams(2)])
def test_batches_without_words(cut, texts):
    encoder, rows = spelt(cut, {"a": 1}), pl.DataFrame({"c": texts}, {"c": pl.String})
    np.testing.assert_array_equal(run_onnx(encoder.to_onnx(), rows)[0], encoder.transform(rows).to_numpy())


def test_a_large_alphabet_is_refused_with_a_way_out():
    encoder, rows = spelt(Grams(1), MANY_CHARACTERS), pl.DataFrame({"c": ["known", "丁"]})
    with pytest.raises(ValueError, match=r"'c' places unseen levels.*skip_spelling=True"):
        encoder.to_onnx()
    assert run_onnx(encoder.to_onnx(skip_spelling=True), rows)[0][:, 1].tolist() == [100, 0.5]


def test_what_onnx_cannot_hold_is_explained():
    with pytest.raises(ValueError, match=r"'c' has the level ''.*missing="):
        RainbowEncoder().fit(pd.DataFrame({"c": ["", "a"]})).to_onnx()
    codes = np.array([[2.0**24], [2.0**24 + 1]])
    with pytest.raises(TypeError, match="floats make equal"):
        to_onnx(RainbowEncoder().fit(codes), codes.astype(np.float32))
    with pytest.raises(ValueError, match="sparse_output=False"):
        to_onnx(RankHotEncoder(sparse_output=True).fit(codes), codes)
    with pytest.raises(TypeError, match="'b' is text and not encoded"):
        rows = pd.DataFrame({"a": ["x"], "b": ["y"]})
        to_onnx(RainbowEncoder({"a": "natural"}).fit(rows), rows)


def test_missing_extra_is_named():
    script = """
import sys
sys.modules["skl2onnx"] = sys.modules["onnx"] = None
import rainbow_search
for attempt in rainbow_search.RainbowEncoder().fit([["a"]]).to_onnx, lambda: __import__("rainbow_search.onnx"):
    try:
        attempt()
    except ImportError as error:
        print(error)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).count("the extra 'onnx'") == 2


def test_commands_pass_their_options_on(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    spelt(Grams(1), MANY_CHARACTERS).save("e.json")
    assert main(["onnx", "e.json", "--output", "e.onnx"]) == 1 and "pass --skip-spelling" in capsys.readouterr().err
    assert main(["onnx", "e.json", "--output", "e.json", "--skip-spelling"]) == 1
    assert main(["onnx", "e.json", "--output", "e.onnx", "--skip-spelling", "--missing", "?"]) == 0
    assert run_onnx(onnx.load("e.onnx"), pl.DataFrame({"c": ["known", None]}), "?")[0].tolist() == [[1, 100], [0, 0.5]]
    assert main(["sql", "e.json", "--table", "t", "--dialect", "spark", "--keep", "id"]) == 0
    assert "AS `id`" in capsys.readouterr().out
