"""Fitting and transforming tables that stay in their engine."""

import datetime
from dataclasses import replace
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from engines import collect
from helpers import quick, spelt
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier

from rainbow_search import Plan, PlanEncoder, RainbowEncoder, _limits, _tuning
from rainbow_search._encoding.cuts import Grams, Prefixes, Words
from rainbow_search._encoding.expressions import Add, Lookup, WordSum
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._engines.table import LazyTable
from rainbow_search._lazy_fit.fit import LazyFit
from rainbow_search._plan.combined import Combined
from rainbow_search._plan.count import Count
from rainbow_search._plan.order import OneHot, Order, RankHot
from rainbow_search._plan.pair import Pair
from rainbow_search._plan.spelling import SpellingAxis
from rainbow_search.strategies import Frequency, Natural, Residual, Strategy, TargetMean

SUMMED = (
    Order(("shop",), TargetMean()),
    Order(("shop",), Frequency()),
    Order(("city",), Natural()),
    RankHot(("colour",), TargetMean()),
    OneHot(("day",)),
    Pair(("day", "colour")),
    Count(("city", "day", "colour")),
)


class Median(Strategy):
    name = "median"

    def scores(self, sample, column):
        medians = pd.Series(sample.y).groupby(sample.codes(column)).median()
        return medians.reindex(range(len(sample.levels(column)))).to_numpy()


@pytest.fixture(scope="module")
def sales(shops):
    return shops[0].assign(sales=shops[1], weight=np.arange(1800) % 4 * 0.5)


def encoder(*features, task=None, **params):
    params |= {"plan": Plan(task or "regression", features)} if features else {"task": task or "auto"}
    return PlanEncoder(random_state=0, **params)


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_sums_in_the_engine_give_what_rows_in_memory_do(engine, small_sample, sales, task):
    cuts = {"binary": [0], "multiclass": [-1, 1]}.get(task)
    sales = sales.assign(sales=np.digitize(sales["sales"], cuts).astype(str)) if cuts else sales
    for weight in None, "weight":
        ours, theirs = (encoder(*SUMMED, task=task).fit(X, "sales", weight) for X in (engine(sales), sales))
        assert {name: set(order) for name, order in ours.orders_.items()} == {
            k: set(v) for k, v in theirs.orders_.items()
        }
        found, expected = (each.encoder_.transform(sales.drop(columns="sales")) for each in (ours, theirs))
        assert list(found) == list(expected)
        pd.testing.assert_frame_equal(found, expected, atol=0.02)


@pytest.mark.parametrize("task", ["poisson", "tweedie", "quantile", "multioutput", "multilabel", "regression"])
def test_every_objective_orders_the_levels_as_in_memory(engine, monkeypatch, task):
    monkeypatch.setattr(_tuning, "MOST_SAMPLED_ROWS", 4000)
    rng = np.random.default_rng(0)
    shop, years = rng.integers(60, size=12_000), rng.uniform(0.2, 3, 12_000)
    kind, effect = (shop + (rng.random(12_000) < 0.3)) % 3, rng.normal(0, 0.5, 60)[shop]
    rate = rng.poisson(np.exp(effect + kind - 1) * years) / years
    targets = {
        "multioutput": {"y": 1e9 + rate, "z": 1e-3 * (effect + rng.normal(size=12_000))},
        "multilabel": {"y": np.where(rate > 1, "many", "few"), "z": effect + rng.normal(size=12_000) > 0},
        "regression": {"y": np.where(np.arange(12_000) % 4000 == 7, 1e9, rate)},
    }.get(task, {"y": rate})
    table = pd.DataFrame({"shop": shop.astype(str), "kind": kind.astype(str), "years": years} | targets)
    features = Order(("shop",), Residual()), Order(("shop",), TargetMean()), Order(("kind",), Residual())
    ours, theirs = (
        encoder(*features, task=task).fit(X, list(targets), "years").encoder_.transform(table)[["shop", "shop__2"]]
        for X in (engine(table), table)
    )
    assert ours.corrwith(theirs, method="spearman").min() > (0.9 if task == "quantile" else 0.98)


def test_a_residual_order_is_adjusted_for_other_columns_and_places_every_level(engine, monkeypatch):
    monkeypatch.setattr(_tuning, "MOST_SAMPLED_ROWS", 3000)
    rng = np.random.default_rng(0)
    shop, effect = rng.integers(400, size=8000), rng.normal(size=400)
    size, kind = shop % 7 + rng.normal(size=8000), (shop + (rng.random(8000) < 0.3)) % 3
    table = {"shop": shop.astype(str), "size": size, "kind": kind.astype(str), "y": effect[shop] + size + 3 * kind}
    found = []
    for recipe in Residual(), TargetMean():
        order = encoder(Order(("shop",), recipe), Order(("kind",), recipe)).fit(engine(table), "y").orders_["shop"]
        assert len(order) == 400
        found.append(np.corrcoef(effect[list(map(int, order))], np.arange(400))[0, 1])
    assert found[0] > 0.85 and found[1] < 0.5


@pytest.mark.parametrize(
    ("any_engine", "handle_unknown"),
    [("duckdb", "neutral"), ("duckdb", "nan"), ("polars", "neutral"), ("polars", "nan"), ("spark", "nan")],
    indirect=["any_engine"],
)
def test_transform_gives_the_numbers_that_it_gives_in_memory(any_engine, sales, new_shops, handle_unknown):
    fitted = encoder(*SUMMED, handle_unknown=handle_unknown).fit(sales.drop(columns="weight"), "sales")
    lazy = any_engine(new_shops)
    out = fitted.transform(lazy)
    assert type(out) is type(lazy)
    pd.testing.assert_frame_equal(collect(out), fitted.transform(new_shops), check_exact=True)
    assert fitted.unseen_share(lazy) == pytest.approx(fitted.unseen_share(new_shops))


def test_the_engine_gives_each_row_the_values_of_its_fold(engine, small_sample, sales):
    sums = Combined(("shop", "day", "colour"), joint=((1, 2), (0, 1, 2)), spelt=(0,))
    fitted = encoder(*SUMMED, Order(("shop",), Median()), SpellingAxis(("shop",), 0), sums, SUMMED[-1])
    sample, in_memory = fitted._fit(
        engine(sales.assign(row=range(1800))), y="sales", sample_weight=None, groups=None, time=None
    )
    out = collect(sample.output(fitted._encoding, in_memory)).iloc[sample.column("row").to_numpy()]
    names = [output.name for output in fitted._encoding.outputs if output.mapping]
    assert np.array_equal(out[names], in_memory)


@pytest.mark.parametrize("classes", [[False, True], [0.0, 1.0], [3, 7, 9], pd.Categorical(["b", "a"])])
def test_classes_can_be_of_any_type(engine, small_sample, classes):
    level = np.arange(1200) % len(classes)
    table = pd.DataFrame({"shop": level.astype(str), "y": pd.Series(classes).take(level).array})
    out = collect(encoder().fit_transform(engine(table), "y"))
    assert out.groupby("y")["shop"].nunique().max() == 1 and out["shop"].nunique() == len(classes)


def test_the_engine_adds_up_the_words_of_unseen_levels(any_engine):
    known = RainbowEncoder().fit(pd.DataFrame({"text": ["a b"]}))._encoding
    pieces = {"a": 1.0, "ab": 2.0, "b": 4.0, "é\n": 8.0, "ab]": 16.0}
    sums = Add(tuple(WordSum(0, cut, pieces) for cut in (Words(" ]'\\^"), Prefixes(3), Grams(2))))
    spelling = Mapping((0,), (Lookup.by_code(0, np.array([0.5]), sums),), "spelling")
    fitted = RainbowEncoder._from_encoding(replace(known, mappings=[*known.mappings, spelling]))
    table = pd.DataFrame({"text": ["a b", "ab]a'b\\a^a", "", None, "aaa", "bé\nabab", "a", "aaa"]})
    pd.testing.assert_frame_equal(collect(fitted.transform(any_engine(table))), fitted.transform(table))


@pytest.mark.parametrize(
    "any_engine", ["duckdb", "polars", "duckdb collected", "polars collected", "spark collected"], indirect=True
)
def test_no_row_is_lost_repeated_or_moved_whatever_the_names(any_engine):
    rng = np.random.default_rng(0)
    table = pa.table(
        {
            'a "b".`c`': rng.choice(["x", "", "NULL", None, *map(str, range(90))], 1500),
            "*": rng.choice([0.5, 1.0, np.nan, -2.0], 1500),
            "fold": rng.choice([True, False, None], 1500),
            "c0": [[row % 2] for row in range(1500)],
            "y 1": rng.integers(2, size=1500),
        }
    )
    fitted = encoder(columns=table.column_names[:3])
    out = fitted.fit_transform(any_engine(table), "y 1")
    found = collect(LazyTable(out).frame.to_native())
    assert LazyTable(out).names == table.column_names
    assert found["c4"].to_list() == table["y 1"].to_pylist() and list(map(list, found["c3"])) == table["c0"].to_pylist()
    assert np.isfinite(found.iloc[:, :3].to_numpy()).all() and set(fitted.orders_["*"]) == {0.5, 1.0, None, -2.0}


def test_levels_keep_their_types(engine, small_sample):
    values = {
        "id": pa.array([2**64 - 1, 2**64 - 2, 3], pa.uint64()),
        "small": pa.array([1, 2, None], pa.int8()),
        "day": pa.array([datetime.date(2024, 1, day) for day in (1, 2, 3)]),
        "moment": pa.array([datetime.datetime(2024, 1, 1, hour) for hour in (1, 2, 3)]),
        "price": pa.array([Decimal("1.10"), Decimal("2.25"), None]),
        "kind": pa.array(["a", "b", None]).dictionary_encode(),
    }
    rows = np.arange(900) % 3
    table = pa.table({name: own.take(rows) for name, own in values.items()} | {"y": rows + np.arange(900) / 1e4})
    fitted = encoder(*(Order((name,), TargetMean()) for name in values)).fit(engine(table), "y")
    assert repr(fitted.orders_) == repr({name: own.to_pylist() for name, own in values.items()})
    assert collect(fitted.transform(engine(table))).equals(fitted.transform(table).to_pandas())


def test_an_enum_declares_its_order(either_size):
    table = duckdb.sql(
        "SELECT ['S', 'M', 'L'][i % 3 + 1]::ENUM('S', 'M', 'L') AS size, i / 7 AS y FROM range(900) t(i)"
    )
    assert quick(strategies=["declared"], output="order").fit(table, "y").orders_ == {"size": ["S", "M", "L"]}


def test_groups_can_be_of_any_type(either_size):
    table = duckdb.sql("SELECT (i % 3)::TEXT AS shop, md5((i // 5)::TEXT)::UUID AS user, i AS y FROM range(900) t(i)")
    groups = LazyFit(table, "auto", 0, y="y", sample_weight=None, groups="user", time=None).column("user")
    assert set(groups.value_counts()["count"]) == {5}


def test_a_target_is_checked_outside_the_sample_too(engine, small_sample):
    rows = np.arange(60_000)
    table = pd.DataFrame({"shop": (rows % 3).astype(str), "y": np.where(rows == 7, -1, rows / 9), "weight": rows != 7})
    with pytest.raises(ValueError, match="negative in 1 row"):
        encoder(task="poisson", columns=["shop"]).fit(engine(table), "y")
    assert len(encoder(task="poisson").fit(engine(table), "y", "weight").orders_["shop"]) == 3


def test_a_changed_type_is_matched_or_explained(engine):
    fitted = RainbowEncoder({"n": [2, 1, 7]}).fit(pd.DataFrame({"n": [1, 2, 7]}))
    assert collect(fitted.transform(engine({"n": [1.0, 2.0, 2.5, np.nan]})))["n"].to_list() == [1, 0, 1.5, 1.5]
    assert collect(fitted.transform(engine({"n": pa.array([None], pa.string())})))["n"].to_list() == [1.5]
    with pytest.raises(TypeError, match=r"'n' held number values.*String"):
        fitted.transform(engine({"n": ["1"]}))
    with pytest.raises(ValueError, match="'n' has levels not seen at fit: 9"):
        fitted.set_params(handle_unknown="error").transform(engine({"n": [1, 9]}))


def test_folds_do_not_depend_on_order_or_partitions(any_engine):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"shop": rng.integers(200, size=2000).astype(str), "y": rng.integers(2, size=2000)})
    shuffled = any_engine(table.sample(frac=1, random_state=0, ignore_index=True))
    first = encoder().fit_transform(any_engine(table), "y")
    second = encoder().fit_transform(shuffled.repartition(3) if any_engine.name == "spark" else shuffled, "y")
    assert collect(first).equals(collect(first))
    assert sorted(collect(first).round(4).itertuples(index=False)) == sorted(
        collect(second).round(4).itertuples(index=False)
    )


def test_rows_without_weight_are_encoded_as_new_ones(engine, either_size, sales):
    fitted = encoder()
    out = collect(fitted.fit_transform(engine(sales), "sales", "weight"))
    unweighted = sales["weight"] == 0
    assert out[unweighted].equals(fitted.transform(sales[unweighted]))
    assert set(fitted.orders_["shop"]) == set(sales["shop"][~unweighted])


def test_a_search_reports_on_all_rows_and_says_what_saw_only_the_sample(engine, small_sample, sales, tmp_path):
    search = quick(strategies=["residual"], output="order").fit(engine(sales), "sales")
    assert sum(search.report_.to_frame("shop")["rows"]) == 1800
    assert "all 1,800" in " ".join(str(search.report_).split()) and "Learnt on a sample" not in str(search.report_)
    search.encoder_.save(tmp_path / "encoder.json")
    assert RainbowEncoder.load(tmp_path / "encoder.json").orders_ == search.orders_
    own = quick(strategies=[Median()], output="order")
    assert len(collect(own.fit_transform(engine(sales), "sales"))) == 1800
    assert "Learnt on a sample" in str(own.report_) and "shop: median" in " ".join(str(own.report_).split())


def test_the_sample_is_bounded_and_has_whole_groups_and_rare_classes(engine, small_sample, monkeypatch):
    monkeypatch.setattr(_tuning, "SAMPLED_GROUP_ROWS", 10)
    rows = np.arange(20_000)
    table = engine({"shop": rows.astype(str), "visit": rows // 5, "y": np.where(rows % 5000 == 0, "rare", "usual")})
    sample = LazyFit(table, "auto", 0, y="y", sample_weight=None, groups="visit", time=None).data.to_pandas()
    assert 400 < len(sample) < 800 and (sample["y"] == "rare").sum() == 4
    assert (sample["visit"][sample["visit"] % 1000 > 0].value_counts() == 5).all()
    giants = engine({"shop": (rows % 2).astype(str), "site": rows % 4, "y": rows % 3})
    for groups in "site", None:
        sample = LazyFit(giants, "auto", 0, y="y", sample_weight=None, groups=groups, time=None).data.to_pandas()
        assert 400 < len(sample) < 800 and sample["site"].nunique() == 4


@pytest.mark.parametrize("n_columns", [1, 12])
def test_a_fit_reads_the_table_three_times_and_transform_not_at_all(small_sample, n_columns):
    rng, calls = np.random.default_rng(0), []
    table = pl.DataFrame(
        {f"c{c}": rng.integers(40, size=1000).astype(str) for c in range(n_columns)} | {"y": rng.random(1000)}
    )

    def scan(columns, predicate, n_rows, batch_size):
        calls.extend([1] * (n_rows != 0))
        yield (
            table.filter(True if predicate is None else predicate).select(columns or table.columns).head(n_rows or 1000)
        )

    lazy, fitted = pl.io.plugins.register_io_source(scan, schema=table.schema), encoder()
    out = fitted.fit_transform(lazy, "y")
    fitted.transform(lazy.head(10))
    assert len(calls) == 3
    assert len(out.collect()) == 1000 and len(calls) == 4


@pytest.mark.parametrize("any_engine", ["duckdb", "spark"], indirect=True)
def test_a_collation_neither_merges_levels_nor_repeats_rows(any_engine):
    table = any_engine({"k": ["a", "A", "b"] * 300, "y": [0.0, 1.0, 2.0] * 300})
    if any_engine.name == "spark":
        table = table.selectExpr("collate(k, 'UTF8_LCASE') AS k", "y", "map(1, y) AS unhashable")
    else:
        table = table.project("k COLLATE nocase AS k, y")
    fitted = encoder().fit(table, "y")
    assert fitted.orders_ == {"k": ["a", "A", "b"]} and len(collect(fitted.transform(table.limit(900)))) == 900


def test_a_table_that_changes_between_passes_is_refused(either_size, sales):
    connection = duckdb.connect()
    table = connection.from_arrow(pa.table(sales)).project("*, random() AS noise")
    with pytest.raises((ValueError, duckdb.Error), match="changed between two passes"):
        collect(encoder().fit_transform(table, "sales"))


@pytest.mark.skipif(duckdb.__version__ < "2", reason="a query over a relation creates a view")
def test_a_read_only_database_is_enough(tmp_path, sales):
    with duckdb.connect(tmp_path / "shop.db") as connection:
        connection.from_arrow(pa.table(sales)).create("sales")
    with duckdb.connect(tmp_path / "shop.db", read_only=True) as connection:
        assert quick(cv=GroupKFold(3)).fit_transform(connection.table("sales"), "sales", groups="shop").shape[0] == 1800


@pytest.mark.parametrize(
    ("change", "roles", "params", "message"),
    [
        ({}, {"y": np.zeros(1800)}, {}, "y must be the name of one of its columns"),
        ({}, {"y": "sale"}, {}, "Did you mean 'sales'"),
        ({}, {}, {"cv": TimeSeriesSplit()}, "time order.*hash of each row"),
        ({}, {}, {"cv": [([0], [1])]}, "by position"),
        ({"sales": [np.nan, np.inf, *range(1798)]}, {}, {}, "target is missing .*infinite in 2 rows"),
        ({"weight": [-1, *range(1799)]}, {"sample_weight": "weight"}, {}, "negative in 1 rows"),
        ({}, {"sample_weight": "city"}, {}, "not numbers"),
        ({"sales": "yes"}, {}, {}, "one class only"),
        ({"shop": [f"id {row}" for row in range(1800)]}, {}, {}, "'shop' has.* levels.*Drop the column"),
    ],
)
def test_bad_input_is_explained(engine, either_size, sales, monkeypatch, change, roles, params, message):
    monkeypatch.setattr(_limits, "MAX_LEVELS", 500)
    with pytest.raises((ValueError, TypeError), match=message):
        encoder(**params).fit(engine(sales.assign(**change)), **{"y": "sales"} | roles)


def test_an_empty_table_is_refused_at_fit_and_transformed(engine, sales):
    with pytest.raises(ValueError, match="0 sample"):
        encoder().fit(engine(sales.head(0)), "sales")
    assert collect(encoder().fit(sales, "sales").transform(engine(sales.head(0)))).shape == (0, 7)


def test_sparks_optimiser_does_not_double_its_work_for_each_column(spark):
    def n_constraints(frame):
        aliased = frame.withColumns({f"again_{name}": frame[name] for name in frame.columns})
        return aliased._jdf.queryExecution().analyzed().constraints().size()

    rows = spark.range(3).selectExpr(*(f"string(id + {c}) AS c{c}" for c in range(10))).dropna()
    table = LazyTable(rows)
    hashed = table.hashed(table.frame, "hash", rows.columns, 0)
    assert n_constraints(table.frame.to_native()) < 100 and n_constraints(hashed.to_native()) < 100
    assert n_constraints(rows) > 100


@pytest.mark.parametrize(
    ("any_engine", "targets"),
    [("duckdb", "wait"), ("polars", ["wait", "size"]), ("duckdb collected", ["wait", "size"]), ("spark", "wait")],
    indirect=["any_engine"],
)
def test_a_duration_is_a_number_and_passes_through(any_engine, targets):
    level = np.arange(900) % 3
    waits = pa.array((level * 40 * 3600_000 + np.arange(900) % 2 * 500).astype("timedelta64[ms]").astype("m8[us]"))
    table = any_engine({"shop": (2 - level).astype(str), "wait": waits, "size": level * 1.0})
    fitted = encoder()
    out = fitted.fit_transform(table, targets)
    assert fitted.plan_.task in ("regression", "multioutput") and fitted.orders_ == {"shop": ["2", "1", "0"]}
    assert LazyTable(out).dtype("wait") == LazyTable(table).dtype("wait")


def test_scores_are_for_the_tables_own_mix_of_classes(engine, monkeypatch):
    monkeypatch.setattr(_tuning, "MOST_SAMPLED_ROWS", 3000)
    monkeypatch.setattr(_tuning, "LEAST_CLASS_SHARE", 0.2)
    rng = np.random.default_rng(0)
    shop = rng.integers(10, size=30_000)
    table = pd.DataFrame({"shop": shop.astype(str), "x": rng.random(30_000), "y": rng.random(30_000) < shop / 200})
    found, expected = (quick().fit(X, "y").results_["neg_log_loss"][0] for X in (engine(table), table))
    assert found == pytest.approx(expected, rel=0.15)
    assert "for that mix" in " ".join(
        str(quick(estimator=KNeighborsClassifier()).fit(engine(table), "y").report_).split()
    )


def test_duckdb_needs_no_replacement_scans(either_size):
    texts = ["NULL", None, "it's", 'a "b", [c]\\', " é\n", "", "\0"]
    rows = np.arange(980) % 7
    moments = pa.array(1_700_000_000_000_001 + rows * 10**9, pa.timestamp("us", "Europe/Paris"))
    table = pa.table(
        {"text": pa.array(texts).take(rows), "rate": rows / 7, "at": moments, "y": rows + np.sin(range(980))}
    )
    outs = []
    for is_on in True, False:
        connection = duckdb.connect(config={"python_enable_replacements": is_on})
        lazy = connection.from_arrow(table)
        fitted = encoder(columns=["text", "rate", "at"])
        outs.append(collect(fitted.fit_transform(lazy, "y")))
    assert outs[0].equals(outs[1]) and outs[1]["text"].nunique() >= 7
    assert collect(fitted.encoder_.transform(lazy)).equals(fitted.encoder_.transform(table).to_pandas())
    words = spelt(Words(" "), {"a": 1.0, "it's": 2.0})
    lazy = lazy.project("text AS c")
    assert np.array_equal(
        collect(words.transform(lazy)).iloc[:, 1:],
        [[0.5 + 2 * (texts[row] == "it's") + (texts[row] == texts[3])] for row in rows],
    )


def test_spark_broadcasts_no_sums_of_words(spark):
    out = spelt(Words(" "), {"a": 1.0}).transform(spark.sql("SELECT 'a b' AS c"))
    assert out._jdf.queryExecution().analyzed().toString().count("strategy=broadcast") == 2  # the levels and the words


def test_an_old_spark_is_refused_by_its_version(spark, monkeypatch):
    monkeypatch.setattr("pyspark.__version__", "3.5.1")
    with pytest.raises(TypeError, match=r"Spark 3\.5\.1 is too old.*to_sql"):
        encoder().fit(spark.range(3), "id")
