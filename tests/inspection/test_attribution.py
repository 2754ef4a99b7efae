from dataclasses import replace
from types import SimpleNamespace

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from helpers import FIXTURES

from rainbow_search import PlanEncoder, RainbowEncoder
from rainbow_search._plan.combined import Combined
from rainbow_search._plan.count import Count
from rainbow_search._plan.pair import Pair

pytestmark = pytest.mark.filterwarnings("ignore::rainbow_search.LeakWarning")

rng = np.random.default_rng(0)
CODES = dict(zip(["strong", "weak", "noise"], rng.integers(25, size=(3, 3000)), strict=True))
X = pd.DataFrame({name: [f"v{code}" for code in codes] for name, codes in CODES.items()}).assign(x=rng.random(3000))
TRUTH = pd.DataFrame({"strong": rng.normal(size=25)[CODES["strong"]], "weak": rng.normal(0, 0.6, 25)[CODES["weak"]]})
Y = TRUTH.sum(axis=1) + 0.3 * rng.normal(size=3000)
NEW = X.tail(300)


def with_added(*features, **settings):
    plan = PlanEncoder().fit(X, Y).plan_
    return PlanEncoder(replace(plan, features=(*plan.features, *features)), random_state=0, **settings)


@pytest.fixture(scope="module")
def encoder():
    return with_added(Combined(tuple(CODES), joint=((0, 1), (0, 2)))).fit(X, Y)


@pytest.mark.parametrize("added", [Combined(tuple(CODES), joint=((0, 1), (0, 2))), Pair(("strong", "noise"))])
def test_planted_effects_are_recovered_and_noise_gets_little(added):
    encoder = with_added(added, Count(("weak", "noise")))
    model = lightgbm.LGBMRegressor(n_estimators=40, verbose=-1, n_jobs=1).fit(encoder.fit_transform(X, Y), Y)
    by_input = encoder.attribute(NEW, model.predict(encoder.transform(NEW), pred_contrib=True))
    assert list(by_input) == [*X, "bias"] and by_input.index.equals(NEW.index)
    assert np.allclose(by_input.sum(axis=1), model.predict(encoder.transform(NEW)))
    assert by_input[list(TRUTH)].corrwith(TRUTH).min() > 0.9
    assert by_input["noise"].abs().mean() < 0.1 * by_input["strong"].abs().mean()


def test_split_is_bounded_where_terms_cancel_and_needs_no_other_row(encoder, tmp_path):
    ones = np.zeros((len(X), 5))
    ones[:, -1] = 1
    by_input = encoder.attribute(X, ones)
    assert by_input.abs().max(axis=None) < 6 and np.allclose(by_input.sum(axis=1), 1)
    encoder.encoder_.save(tmp_path / "encoder.json")
    assert np.allclose(RainbowEncoder.load(tmp_path / "encoder.json").attribute(X[:1], ones[:1]), by_input[:1])


def test_unseen_rows_and_files_of_earlier_releases_keep_their_totals():
    rows = pd.DataFrame({"job": ["Chef", "Senior Senior Cook", None, "?"], "x": 0, "zip": ["N12", "N19", "E1", "?"]})
    encoder, contributions = RainbowEncoder.load(FIXTURES / "encoder_v2.json"), rng.normal(size=(4, 7))
    neutral = encoder.attribute(rows, contributions)
    assert np.allclose(neutral.sum(axis=1), contributions.sum(axis=1)) and (neutral["x"] == contributions[:, 2]).all()
    assert np.allclose(
        encoder.set_params(handle_unknown="nan").attribute(rows, contributions).sum(axis=1), neutral.sum(axis=1)
    )


@pytest.mark.parametrize("n_classes", [3, 5, 6])  # with 5 outputs, the shape alone leaves the last two open
def test_every_layout_of_several_classes_gives_the_same(encoder, n_classes):
    rows, encoded = NEW.head(20), encoder.transform(NEW)
    model = xgboost.XGBClassifier(n_estimators=2, n_jobs=1).fit(encoded, np.arange(len(NEW)) % n_classes)
    given = model.get_booster().predict(xgboost.DMatrix(encoded.head(20)), pred_contribs=True)
    expected = np.array([encoder.attribute(rows, given[:, each]) for each in range(n_classes)])
    as_shap = given[..., :-1].transpose(0, 2, 1)
    explanation = SimpleNamespace(values=as_shap, base_values=given[..., -1], feature_names=list(encoded))
    first = SimpleNamespace(values=as_shap[0], base_values=given[0, :, -1], feature_names=None)
    for with_bias in given.reshape(20, -1), list(given.transpose(1, 0, 2)), explanation:
        assert np.allclose(encoder.attribute(rows, with_bias), expected)
    assert np.allclose(encoder.attribute(rows[:1], first), expected[:, :1])
    for array, right in (given, expected), (as_shap, expected[..., :-1]):
        if array.shape[1:] == (5, 6):
            with pytest.raises(ValueError, match=r"two ways.*a table for each class"):
                encoder.attribute(rows, array)
        else:
            assert np.allclose(encoder.attribute(rows, array), right)


@pytest.fixture(scope="module")
def plain():
    """An encoder whose outputs are its inputs, and contributions that tell them apart."""
    rows = pd.DataFrame({"a": ["u", "v"], "b c": ["u", "v"], "d": [0.5, 1.5]})
    return RainbowEncoder().fit(rows), rows, pd.DataFrame({"a": [1.0, 2], "b c": [3.0, 4], "d": 0.0, "bias": [7.0, 8]})


@pytest.mark.parametrize(
    "spell",
    [
        lambda right: right[["d", "bias", "a", "b c"]],
        lambda right: pl.from_pandas(right.iloc[:, ::-1]),
        lambda right: pa.table(right.iloc[:, ::-1]),
        lambda right: right.iloc[:, ::-1].set_axis(["expected_value", "d", "b_c", "a"], axis=1),
        lambda right: pd.DataFrame(right.to_numpy()),
        lambda right: right.set_axis(["f0", "f1", "f2", "BIAS"], axis=1),
        lambda right: SimpleNamespace(
            values=right[["d", "a", "b c"]].to_numpy(), base_values=right["bias"], feature_names=["d", "a", "b c"]
        ),
        lambda right: SimpleNamespace(
            values=right.to_numpy()[:, :3], base_values=right["bias"], feature_names=[f"Feature {n}" for n in range(3)]
        ),
    ],
)
def test_names_decide_unless_they_only_count(plain, spell):
    encoder, rows, right = plain
    assert encoder.attribute(rows, spell(right)).equals(right)


def test_one_row_and_a_frame_for_each_class(plain):
    encoder, rows, right = plain
    for row in right.to_numpy()[0], right.iloc[0, ::-1], right[:1]:
        assert encoder.attribute(rows[:1], row).equals(right[:1])
    assert np.array_equal(encoder.attribute(rows, [right.iloc[:, ::-1], -right]), [right, -right])


@pytest.mark.parametrize("name", ["base value", "shap_base_values", "Baseline", "const", "(Intercept)", "BiasTerm"])
def test_the_usual_names_of_a_bias_are_known(plain, name):
    encoder, rows, right = plain
    assert encoder.attribute(rows, right.rename(columns={"bias": name})).equals(right)


@pytest.mark.parametrize("name", ["base_price", "expected delivery", "const_year", "bias_voltage"])
def test_a_column_that_x_lacks_is_not_taken_for_the_bias(plain, name):
    encoder, rows, right = plain
    with pytest.raises(ValueError, match=f"Unknown: '{name}'"):
        encoder.attribute(rows, right.rename(columns={"bias": name}))


def test_an_input_named_bias_keeps_its_credit():
    rows = pd.DataFrame({"a": ["u"], "bias": [0.5]})
    given = pd.DataFrame([[1.0, 2.0, 9.0]], columns=[*rows, "bias"])
    assert RainbowEncoder().fit(rows).attribute(rows, given).to_dict("list") == {"a": [1], "bias": [2], "bias_": [9]}


def test_rows_in_another_order_are_refused_unless_their_index_only_counts(plain):
    encoder, rows, right = plain
    with pytest.raises(ValueError, match="rows of X in another order"):
        encoder.attribute(rows, right[::-1])
    for in_step in right[::-1], right[::-1].reset_index(drop=True):
        assert encoder.attribute(rows[::-1], in_step).equals(right[::-1])


@pytest.mark.parametrize("names", [["a", "b c", "e"], ["a", "b c", "d", "database"], ["a", "b c", "bias"], [*"aad"]])
def test_other_names_are_refused(plain, names):
    encoder, rows, _ = plain
    with pytest.raises(ValueError, match="not those of transform"):
        encoder.attribute(rows, pd.DataFrame(np.ones((2, len(names))), columns=names))


def test_interaction_values_are_refused(encoder):
    encoded = encoder.transform(NEW)
    booster = xgboost.XGBRegressor(n_estimators=5, n_jobs=1).fit(encoded, Y[NEW.index]).get_booster()
    pairs = booster.predict(xgboost.DMatrix(encoded[:9]), pred_interactions=True)
    for rows, given in (NEW[:9], pairs), (NEW[:9], pairs[:, :-1, :-1]), (NEW[:1], pairs[0]):
        with pytest.raises(ValueError, match="holds interaction values"):
            encoder.attribute(rows, given)


def test_frames_are_matched_by_name_and_keep_their_kind(encoder):
    contributions = encoder.transform(NEW)
    by_input = encoder.attribute(pl.from_pandas(NEW), contributions.iloc[:, ::-1])
    assert isinstance(by_input, pl.DataFrame) and np.allclose(
        by_input, encoder.attribute(NEW, contributions.to_numpy())
    )


def test_model_may_or_may_not_have_read_a_column_that_the_fit_named():
    table = X[["strong"]].assign(bias=1.0, w=1.0)
    encoder = PlanEncoder().fit(table, Y, sample_weight="w")
    given = np.array([[1, 2, 9], [3, 4, 9]])
    assert list(encoder.attribute(table[:2].drop(columns="w"), given)) == ["strong", "bias", "bias_"]
    assert list(encoder.attribute(table[:2], pd.DataFrame(given, columns=list(table)))) == ["strong", "bias", "w"]
    assert list(encoder.attribute(table[:2], np.ones((2, 4)))) == ["strong", "bias", "w", "bias_"]
    for n_rows in 1, 2:  # a weight that the model never used is as constant as a bias
        with pytest.raises(ValueError, match=r"two ways.*drop from X those of 'w'"):
            encoder.attribute(table[:n_rows], given[:n_rows])


def test_no_model_has_read_the_target():
    table = X[["strong", "x"]].assign(y=Y)[["y", "strong", "x"]]
    by_input = PlanEncoder().fit(table, "y").attribute(table[:2], [[1, 2, 8], [3, 4, 9]])
    assert by_input.to_dict("list") == {"strong": [1, 3], "x": [2, 4], "bias": [8, 9]}


@pytest.mark.parametrize("shape", [(300, 4), (299, 5), (300,), (300, 2, 2), (300, 5, 5, 2)])
def test_contributions_of_another_shape_are_refused(encoder, shape):
    with pytest.raises(ValueError, match="300 rows and transform gives 5 columns"):
        encoder.attribute(NEW, np.zeros(shape))


def test_lazy_rows_and_text_are_refused(encoder):
    with pytest.raises(TypeError, match="Collect it first"):
        encoder.attribute(pl.from_pandas(NEW).lazy(), np.zeros((300, 5)))
    with pytest.raises(TypeError, match="table of numbers"):
        encoder.attribute(NEW, NEW)


@pytest.mark.parametrize("taker", ["day", "bias"])
def test_a_trend_goes_to_the_time_or_else_to_the_bias(taker):
    table = X[list(CODES)].assign(day=np.arange(len(X)) // 30)
    encoder, target = PlanEncoder(refresh=1, wide=True), Y + table["day"] / 30
    train = encoder.fit_transform(table, target, time="day").drop(columns="day")
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1).fit(train, target)
    rows = table.tail(300) if taker == "day" else table.tail(300).drop(columns="day")
    encoded = encoder.transform(rows)
    values = model.predict(encoded[list(train)], pred_contrib=True)
    by_output = pd.DataFrame(values[:, :-1], columns=list(train)).assign(day=0.0)
    split = encoder.attribute(rows, by_output if taker == "day" else values)
    assert np.allclose(split.sum(axis=1), values.sum(axis=1) - (taker == "day") * values[:, -1])
    assert split["noise"].abs().mean() < 0.1 * split["strong"].abs().mean()
    assert split[taker].mean() > 1 + (taker == "bias") * values[0, -1]
    assert np.corrcoef(split["strong"], TRUTH["strong"].tail(300))[0, 1] > 0.9
