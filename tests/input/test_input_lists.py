"""A column of lists is encoded by its items if it is named. Otherwise it passes through, and the user is told."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from engines import collect
from helpers import predictiveness, quick
from recipes import EFFECTS, recipes
from runners import assert_same, runner
from sklearn.model_selection import TimeSeriesSplit

from rainbow_search import DriftWarning, LeakWarning, Plan, PlanEncoder, RainbowEncoder, RankHotEncoder, _limits
from rainbow_search._cli.main import main
from rainbow_search._plan.combined import Combined
from rainbow_search._plan.lists import ItemAxis, ItemEffects

COLUMNS = {"shop": list("abc") * 30, "tags": [None, ["x"], ["x", "y"]] * 30, "y": np.sin(np.arange(90))}
WARNING = "lists pass through unencoded: 'tags'.*also_encode"
NEW = [["oil", "E13.6"], ["E13.6", "oil", "oil", None], ["oil", "new", "E13.6"], [], ["new"], None, ["", "it's", "é"]]
CONTAINERS = [pl.DataFrame, pa.table, lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)]


def new_rows(tags=NEW):
    return {"tags": tags, "shop": ["s1"] * len(tags)}


def fitted(**params):
    columns, y = recipes()
    return PlanEncoder(also_encode=["tags"], random_state=0, **params).fit(pd.DataFrame(columns), y)


@pytest.fixture(scope="module")
def plain():
    return fitted()


@pytest.fixture(scope="module")
def wide():
    plan = fitted(wide=True).plan_
    added = Combined(("tags", "shop"), spelt=(0,)), ItemAxis(("tags",), 0)
    columns, y = recipes()
    return PlanEncoder(replace(plan, features=plan.features + added), random_state=0).fit(pd.DataFrame(columns), y)


@pytest.mark.parametrize("make", [PlanEncoder, quick, RainbowEncoder, RankHotEncoder])
def test_every_estimator_warns(make):
    with pytest.warns(UserWarning, match=WARNING):
        assert list(make().fit_transform(pd.DataFrame(COLUMNS), "y")["tags"]) == COLUMNS["tags"]


@pytest.mark.parametrize("container", CONTAINERS)
def test_in_every_library(container):
    with pytest.warns(UserWarning, match=WARNING):
        PlanEncoder().fit(container(COLUMNS), "y")


def test_in_an_engine(engine):
    with pytest.warns(UserWarning, match=WARNING):
        PlanEncoder().fit(engine(COLUMNS), "y")


@pytest.mark.filterwarnings("error")
def test_tuples_are_levels_if_they_have_one_length_or_an_order_or_are_categories():
    pairs = pd.DataFrame(COLUMNS | {"tags": [("x", "y"), ("y", "x"), ("x", "x")] * 30})
    assert len(PlanEncoder(also_encode=["tags"]).fit(pairs, "y").orders_["tags"]) == 3
    order = [(), ("x",), ("x", "y")]
    ragged = pd.DataFrame(COLUMNS | {"tags": order * 30})
    assert sorted(quick(orders={"tags": [order]}).fit(ragged, "y").orders_["tags"]) == order
    plan = PlanEncoder().fit(ragged.astype({"tags": "category"}), "y").plan_
    assert sorted(PlanEncoder(plan).fit(ragged, "y").orders_["tags"]) == order


def test_one_output_adds_up_the_effects_of_whole_items(plain):
    assert list(plain.get_feature_names_out()) == ["tags", "shop"]
    alone = plain.transform(pd.DataFrame(new_rows([[item] for item in EFFECTS])))["tags"]
    assert np.corrcoef(alone, list(EFFECTS.values()))[0, 1] > 0.99
    assert plain.transform(pd.DataFrame(new_rows([list(EFFECTS)[:3]])))["tags"][0] == alone[:3].sum()
    assert plain.orders_["tags"][:2] == ["E13.1", "oil"]


def test_order_repeats_and_unseen_items_change_nothing_and_empty_is_not_missing(wide):
    found = wide.transform(pd.DataFrame(new_rows())).to_numpy()
    assert {"tags__length", "tags__has__E13.6"} < set(wide.get_feature_names_out())
    assert found[0].tolist() == found[1].tolist() == found[2].tolist() != found[3].tolist() == found[4].tolist()
    assert found[5, 0] > found[3, 0] == 0


@pytest.mark.parametrize("container", [*CONTAINERS, tuple, set, np.array, pl.Categorical])
def test_every_container_gives_the_same_encoder(plain, container):
    columns, y = recipes()
    if container is pl.Categorical:
        X = pl.DataFrame(columns).cast({"tags": pl.List(pl.Categorical)})
    elif container in CONTAINERS:
        X = container(columns)
    else:
        X = pd.DataFrame(columns | {"tags": [np.nan if each is None else container(each) for each in columns["tags"]]})
    encoder = PlanEncoder(also_encode=["tags"], random_state=0).fit(X, y).encoder_
    assert encoder.to_dict() == plain.encoder_.to_dict()
    assert list(np.asarray(encoder.transform(X)["tags"])) == list(plain.encoder_.transform(columns)[:, 0])


def test_integer_items_are_the_same_as_floats_and_in_fixed_size_arrays():
    ids = [[1, 2], [2, 2**60], [1, 2**60 + 1]] * 30
    encoder = PlanEncoder(columns=["ids"]).fit({"ids": ids}, [0.5, 2.0, 4.0] * 30).encoder_
    expected = encoder.transform({"ids": ids[:3]}).ravel().tolist()
    assert expected == sorted(set(expected)) and len(encoder.orders_["ids"]) == 4
    assert encoder.transform({"ids": [np.array([2.0, np.nan, 1.0])]}).item() == expected[0]
    arrays = pl.DataFrame({"ids": ids[:3]}, {"ids": pl.Array(pl.Int64, 2)})
    for found in (
        encoder.transform(arrays),
        encoder.transform(arrays.lazy()).collect(),
        arrays.select(encoder.to_polars()),
    ):
        assert found["ids"].to_list() == expected


@pytest.mark.parametrize("cell", ["oil, salt", 3, [["oil"]], [0.5], [{"name": "oil"}]], ids=str)
def test_other_cells_and_items_are_refused(plain, cell):
    with pytest.raises(TypeError, match=r"Column 'tags'.*(list of text|text or whole numbers)"):
        plain.transform(pd.DataFrame(new_rows([["oil"], cell])))


def test_a_list_past_the_limit_is_refused(plain):
    with pytest.raises(ValueError, match="'tags' has a list of 10,001 items; the limit"):
        plain.transform(new_rows([["oil"] * (_limits.MAX_ITEMS + 1)]))


def test_training_rows_never_see_their_own_target():
    rng = np.random.default_rng(0)
    X, y = {"tags": rng.integers(1500, size=(1000, 3)).tolist()}, rng.normal(size=1000)
    assert predictiveness(PlanEncoder(columns=["tags"], random_state=0).fit_transform(X, y), y) < 0.15
    leaky = PlanEncoder(columns=["tags"], random_state=0).fit(X, y)
    with pytest.warns(LeakWarning):
        assert predictiveness(leaky.transform(X), y) > 0.5


def test_several_classes_get_one_output_and_a_plan_refits():
    columns, y = recipes()
    classes = np.digitize(y, [-1, 2])
    encoder = PlanEncoder(columns=["tags"], task="multiclass", random_state=0)
    encoded = encoder.fit_transform({"tags": columns["tags"]}, classes)
    assert encoded.shape == (900, 1) and predictiveness(encoded, classes) > 0.8
    again = PlanEncoder(Plan.from_json(encoder.plan_.to_json()), random_state=0)
    assert np.array_equal(again.fit_transform({"tags": columns["tags"]}, classes), encoded)


def test_a_sum_is_credited_to_the_list(wide):
    X = pd.DataFrame(new_rows([["E13.6", "olive oil"]] * 2))
    names = wide.get_feature_names_out()
    assert "combined" in names
    credited = wide.attribute(X, np.tile(names == "combined", (2, 1)).astype(float))
    assert credited["tags"][0] > 0.9 and credited.sum(axis=1)[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda items: items, ""),
        (lambda items: [], "is an empty list"),
        (lambda items: None, "is missing"),
        (lambda items: items and [*items, "é"], "holds 'é'"),
        (lambda items: items and [item + "!" for item in items], "unseen"),
    ],
)
def test_drift(plain, engine, change, finding):
    columns = recipes(400, seed=1)[0]
    X = pl.DataFrame(columns | {"tags": list(map(change, columns["tags"]))}, {"tags": pl.List(str), "shop": str})
    row = plain.drift(X).row(0, named=True)
    assert row["drifted"] == bool(finding) and finding in row["finding"]
    assert pl.DataFrame(plain.drift(engine(X))).fill_null(np.nan).row(0, named=True) == pytest.approx(row, nan_ok=True)
    if finding:
        with pytest.warns(DriftWarning, match="'tags'"):
            plain.transform(X)


def test_unseen_items_are_refused_on_request(engine):
    encoder = fitted(handle_unknown="error")
    for table in pl.DataFrame(new_rows()), engine(new_rows()):
        with pytest.raises(ValueError, match="'tags' has levels not seen at fit: 'new'"):
            encoder.transform(table)


@pytest.mark.parametrize("export", ["file", "pickle", "python", "polars", "duckdb", "postgres", "spark"])
def test_exports(request, wide, export):
    rows = pl.DataFrame(new_rows())
    assert_same(runner(request, export)(wide.encoder_, rows), wide.transform(rows))
    if export == "duckdb":
        assert_same(runner(request, export)(wide.encoder_, rows, stored=True), wide.transform(rows))


def test_what_cannot_read_lists_names_the_way_round(plain):
    for export in plain.encoder_.to_onnx, lambda: plain.encoder_.to_sql("rows", "sqlite"):
        with pytest.raises(TypeError, match=r"'tags' holds lists.*to_polars"):
            export()
    with pytest.raises(TypeError, match=r"'tags' holds lists.*can't be inverted"):
        plain.inverse_transform(plain.transform(pd.DataFrame(new_rows())))
    columns, y = recipes(100)
    for params, roles in ({}, {"time": np.arange(100)}), ({"cv": TimeSeriesSplit()}, {}):
        with pytest.raises(ValueError, match=r"'tags' holds lists.*Join"):
            PlanEncoder(also_encode=["tags"], **params).fit(columns, y, **roles)


@pytest.mark.parametrize("others", [["shop"], []])
def test_lazy_tables(any_engine, others):
    columns, y = recipes()
    table = pa.table(columns | {"y": y, "row": np.arange(len(y))}).select(["tags", *others, "y", "row"])
    encoder = PlanEncoder(also_encode=["tags"], random_state=0)
    encoded = collect(encoder.fit_transform(any_engine(table), "y"))
    assert list(encoded["row"]) == list(range(len(y))) and predictiveness(encoded["tags"], y) > 0.9
    assert encoded["tags"][::20].nunique() > 1  # the missing lists are cross-fitted
    new = pa.table(new_rows() | {"row": range(len(NEW))}).select(["tags", *others, "row"])
    assert list(collect(encoder.transform(any_engine(new)))["tags"]) == encoder.transform(new)["tags"].to_pylist()


def test_parquet_at_the_command_line(run):
    columns, y = recipes()
    pl.DataFrame(columns | {"y": y}).write_parquet("train.parquet")
    pl.DataFrame(new_rows()).write_parquet("new.parquet")
    fit = "fit train.parquet --target y --also-encode tags --no-search --wide --encoder e.json --output out.parquet"
    assert main(fit.split()) == 0 and predictiveness(pl.read_parquet("out.parquet")["tags"], y) > 0.9
    assert main(["transform", "e.json", "new.parquet", "--output", "out.parquet"]) == 0
    assert_same(pl.read_parquet("out.parquet"), RainbowEncoder.load("e.json").transform(pl.DataFrame(new_rows())))
    assert main(["drift", "e.json", "train.parquet"]) == 0


def test_a_list_that_shows_nothing_gets_no_added_columns():
    columns, y = recipes()
    columns["noise"] = recipes(seed=6)[0]["tags"][::-1]
    encoder = PlanEncoder(also_encode=["tags", "noise"], wide=True, random_state=0).fit(columns, y)
    sources = [name.partition("__")[0] for name in encoder.get_feature_names_out()]
    assert sources.count("noise") == 1 < sources.count("tags")


def test_an_item_of_one_training_row_is_as_unseen_there_as_a_new_one():
    colours = np.arange(400) % 2
    tags = [[f"{['red', 'blue'][colour]} {row % 100 if row > 1 else 'rare'}"] for row, colour in enumerate(colours)]
    y = colours + np.random.default_rng(0).normal(0, 0.1, 400)
    plan = Plan("regression", (ItemEffects(("tags",)), ItemAxis(("tags",), 0, with_words=True)))
    encoder = PlanEncoder(plan, random_state=0)
    encoded = encoder.fit_transform({"tags": tags}, y)
    assert encoded[2:].any(axis=0).all() and not encoded[:2].any()
    assert not encoder.transform({"tags": [["red new"]]}).any()
