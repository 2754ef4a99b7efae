"""A forgotten level is unseen and is written nowhere, and the other levels keep their numbers."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import quick
from runners import assert_same, runner
from sklearn.base import clone

from rainbow_search import Plan, PlanEncoder, RainbowEncoder, RankHotEncoder
from rainbow_search._plan.combined import Combined
from rainbow_search._plan.count import Count
from rainbow_search._plan.lists import CommonItems, ItemEffects, Length
from rainbow_search._plan.order import DEFAULT_RECIPE, OneHot, Order, RankHot
from rainbow_search._plan.pair import Pair
from rainbow_search._plan.spelling import SpellingAxis

pytestmark = pytest.mark.filterwarnings("ignore:Output columns that", "ignore::rainbow_search.LeakWarning")

GONE = ["Ann Zyxwv", "Bob Zyxwv"]
NAMES = sorted([*GONE, *(f"{first} {last}" for first in ("Ann", "Bob", "Cy") for last in ("Lee", "Roe", "Zzz"))])
RNG = np.random.default_rng(0)
WHO, SHOP = RNG.integers(len(NAMES), size=600), RNG.integers(4, size=600)
X = pd.DataFrame({"shop": [f"s{shop}" for shop in SHOP], "who": np.array(NAMES)[WHO]})
Y = WHO % 5 * (1 + SHOP % 2) + 9 * X["who"].isin(GONE) + RNG.normal(size=600)
OTHERS, THEIRS = X[~X["who"].isin(GONE)].head(90), X[X["who"].isin(GONE)].head(20)

EVERY_FORM = (
    Order(("shop",), DEFAULT_RECIPE),
    Order(("who",), DEFAULT_RECIPE),
    RankHot(("who",), DEFAULT_RECIPE),
    SpellingAxis(("who",), 0),
    Count(("who",)),
    Pair(("shop", "who")),
    Combined(("shop", "who"), joint=((0, 1),), spelt=(1,)),
)
TRANSFORMERS = {
    "plain": RainbowEncoder(),
    "by position": RainbowEncoder({1: pd.Index(NAMES)}),
    "rank-hot": RankHotEncoder({"who": NAMES, "shop": ["s0", "s1", "s2", "s3"]}),
    "declared": PlanEncoder(orders={"who": NAMES}),
    "every form": PlanEncoder(Plan("regression", EVERY_FORM), random_state=0),
    "one-hot": PlanEncoder(Plan("regression", (OneHot(("shop",)), OneHot(("who",))))),
    "in time": PlanEncoder(wide=True, refresh=1, lookback=3),
    "search": quick(orders={"who": [NAMES, NAMES[::-1]]}, wide=True),
    "tuned": quick(strategies=["optuna"], n_trials=2),
}


@pytest.fixture(scope="module", params=TRANSFORMERS)
def fitted(request):
    time = {"time": np.arange(600) // 30} if request.param == "in time" else {}
    return clone(TRANSFORMERS[request.param]).fit(X, Y, **time)


def encoder_of(transformer):
    return getattr(transformer, "encoder_", transformer)


def written(transformer, folder):
    texts = [pickle.dumps(transformer).decode("latin-1"), str(transformer.get_feature_names_out())]
    if isinstance(encoder := encoder_of(transformer), RainbowEncoder):
        encoder.save(folder / "encoder.json")
        texts += [(folder / "encoder.json").read_text(), encoder.to_sql("t"), str(encoder.to_dict())]
    if hasattr(transformer, "plan_"):
        texts.append(transformer.plan_.to_json())
    if hasattr(transformer, "report_"):
        texts += [str(transformer.report_), transformer.report_.to_html()]
    return " ".join(texts).lower()


def test_the_level_and_its_own_words_are_written_nowhere(fitted, tmp_path):
    assert "zyx" in written(fitted, tmp_path)
    assert "zyx" not in written(copy.deepcopy(fitted).forget("who", GONE), tmp_path)


def test_other_levels_keep_their_numbers_and_the_level_is_unseen(fitted):
    after = copy.deepcopy(fitted).forget("who", GONE)
    strangers = THEIRS.assign(who=THEIRS["who"].str.replace("Zyxwv", "Qqq"))
    for each in after, encoder_of(after), pickle.loads(pickle.dumps(after)):
        np.testing.assert_array_equal(each.transform(OTHERS), fitted.transform(OTHERS))
        np.testing.assert_array_equal(each.transform(THEIRS), fitted.transform(strangers))
        assert each.unseen_share(THEIRS)["who"] == 1
        assert each.inverse_transform(each.transform(OTHERS))["who"].tolist() == OTHERS["who"].tolist()


@pytest.mark.parametrize("export", ["duckdb", "polars", "onnx", "file"])
@pytest.mark.parametrize("kind", ["every form", "one-hot"])
def test_exports_still_agree(request, kind, export):
    encoder = clone(TRANSFORMERS[kind]).fit(X, Y).encoder_.forget("who", [*GONE, NAMES[0], NAMES[-1]])
    rows = pl.from_pandas(X.head(60))
    assert_same(runner(request, export)(encoder, rows), encoder.transform(rows))


@pytest.mark.parametrize("sparse", [False, True])
def test_a_step_that_loses_its_level_keeps_its_place_under_another_name(sparse):
    encoder = RankHotEncoder({"size": ["S", "M", "L", "XL"]}, sparse_output=sparse).fit({"size": ["S"]})
    with pytest.warns(UserWarning, match="named after a forgotten level are now 'size__ge__forgotten'"):
        encoder.forget("size", "M")
    assert encoder.get_feature_names_out().tolist() == ["size__ge__forgotten", "size__ge__L", "size__ge__XL"]
    steps = encoder.transform({"size": ["S", "L", "XL"]})
    assert (steps.toarray() if sparse else steps).tolist() == [[0, 0, 0], [1, 1, 0], [1, 1, 1]]


def test_a_level_that_comes_back_in_an_update_starts_afresh():
    encoder = PlanEncoder(refresh=1).fit(X, Y, time=np.arange(600) // 30)
    encoder.forget("who", GONE)
    encoder.update(pd.DataFrame({"shop": "s0", "who": [GONE[0]] * 5}), [-5.0] * 5, time=[20] * 5)
    assert encoder.orders_["who"][0] == GONE[0] and GONE[1] not in encoder.orders_["who"]


def test_an_item_of_lists_is_forgotten(request, tmp_path):
    rows = pd.DataFrame({"who": [[NAMES[who], NAMES[shop]] for who, shop in zip(WHO, SHOP, strict=True)]})
    plan = Plan("regression", (ItemEffects(("who",)), CommonItems(("who",)), Length(("who",))))
    before = PlanEncoder(plan).fit(rows, Y)
    after = copy.deepcopy(before).forget("who", GONE)
    assert "zyx" in written(before, tmp_path) and "zyx" not in written(after, tmp_path)
    rest = rows.map(lambda items: [item for item in items if item not in GONE])
    np.testing.assert_array_equal(after.transform(rows), before.transform(rest))
    for export in "duckdb", "polars", "file":
        assert_same(runner(request, export)(after.encoder_, pl.from_pandas(rows)), after.transform(rows))


def test_levels_are_matched_as_in_transform_and_the_given_orders_stay():
    orders = {"id": [3, 1, 2, None]}
    encoder = RainbowEncoder(orders).fit({"id": [1, 2]}).forget("id", np.array([1.0, np.nan]))
    assert encoder.orders == encoder.orders_ == {"id": [3, 2]} and orders == {"id": [3, 1, 2, None]}
    with pytest.warns(UserWarning, match="'id' has no level 7 to forget"):
        assert encoder.forget("id", [7, 3]).orders_ == {"id": [2]}


@pytest.mark.parametrize(
    ("column", "levels", "message"),
    [("name", [1], "'name' is not encoded"), ("id", ["1"], "held number values"), ("id", [1, 2], "no level left")],
)
def test_a_refusal_changes_nothing(column, levels, message):
    encoder = RainbowEncoder().fit({"id": [1, 2]})
    with pytest.raises((TypeError, ValueError), match=message):
        encoder.forget(column, levels)
    assert encoder.orders_ == {"id": [1, 2]}


@pytest.mark.filterwarnings("error")
def test_transform_is_quiet_when_only_levels_without_training_rows_are_left():
    encoder = RainbowEncoder({"size": ["S", "M", None]}).fit({"size": ["S", "S"]}).forget("size", ["S"])
    assert (encoder.transform({"size": ["M"] * 200}) == 1).all()
