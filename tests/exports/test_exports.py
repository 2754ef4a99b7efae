"""Every export gives the numbers of transform."""

import datetime as dt
from decimal import Decimal
from itertools import cycle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlglot
from helpers import VERSION_1, rising
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from runners import assert_same, runner

from rainbow_search import PlanEncoder, RainbowEncoder
from rainbow_search._encoding import mappings
from rainbow_search._encoding.cuts import Grams, Prefixes, Words
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Constant, Lookup, WordSum, joint_keys
from rainbow_search._input.levels import Levels

SQL = ["duckdb", "sqlite", "postgres", "spark", "bigquery"]
EXPORTS = [*SQL, "polars", "python", "onnx", "file", "pickle"]
AWKWARD = ["it's", "\\", "\\'; DROP TABLE t; --", '"', "", "NULL", "nan", "None", "東京", "a\nb", "%", "A", "a", "a "]
AWKWARD += ["é", "e\u0301", "😀 b", "\a\r", "${x}", "{y}", ":x", "007", "7", "1.50", "yes", "2020-01-02", "a;b a", "ß"]
AWKWARD += [" \n  c\n"]
TEXTS = st.none() | st.sampled_from(AWKWARD) | st.text("aAb ;'\\😀", max_size=6)
NUMBERS = st.none() | st.sampled_from([0.0, 1.0, -3.0, 0.1, 2.5, 1e300, np.inf])


@pytest.fixture(params=EXPORTS)
def assert_exports(request):
    def check(encoder, rows):
        assert_same(run(encoder, rows), encoder.transform(rows))

    run, check.export = runner(request, request.param), request.param
    return check


def every_form(levels, new, cuts, handle_unknown, seed):
    """An encoder with every form of mapping, and rows with known levels, ``new`` ones and missing values."""
    rng, levels = np.random.default_rng(seed), list(map(Levels, "abn", levels))
    cuts = cycle(cuts)
    pools = [np.array(known.values * 3 + own + [None], object) for known, own in zip(levels, new, strict=True)]
    rows = {name: rng.choice(pool, 80).tolist() for name, pool in zip("abn", pools, strict=True)}

    def values(n):
        return (rng.integers(-(2**12), 2**12, n) / 2**10).astype(np.float32)

    def lookup(*columns, fallback=None):
        sizes = tuple(len(levels[column]) for column in columns)
        keys = np.unique(joint_keys([rng.integers(size, size=12) for size in sizes], sizes))[: rng.integers(12)]
        return Lookup(columns, sizes, keys, values(len(keys)), fallback or Constant(0.25))

    def words(column):
        cut = next(cuts)
        pieces = ["", *(piece for text in rows["ab"[column]][:60] for piece in cut.pieces(text or ""))]
        return WordSum(column, cut, dict(zip(pieces, values(len(pieces)).tolist(), strict=True)))

    def spelling(column):
        return Lookup.by_code(column, values(len(levels[column])), Add((Constant(-1), words(column))))

    (a, b, n), pair = map(len, levels), lookup(0, 2)
    terms = lookup(0), lookup(2), lookup(1, 0), lookup(0, 1, 2), lookup(1, fallback=words(0)), words(1), Add(())
    forms = [
        mappings.order_mapping(0, rng.normal(size=a + 1)),
        mappings.Mapping((0,), (spelling(0),), "spelling"),
        mappings.Mapping((0,), (spelling(0),), "spelling"),
        mappings.one_hot_mapping(1, np.arange(b), b),
        mappings.rank_hot_mapping(2, (positions := values(n + 1)), np.unique(positions[:-1])[1:]),
        mappings.pair_mapping((0, 2), pair.keys, pair.values, [values(a + 1), values(n + 1)]),
        mappings.Mapping((0, 1, 2), (lookup(0, 1, 2),), "count"),
        mappings.Mapping((0, 1, 2), (Add(terms),), "combined"),
    ]
    encoding = Encoding(["a", "x", "b", "n"], True, levels, forms, handle_unknown)
    frame = pl.DataFrame(rows, {"a": pl.String, "b": pl.String, "n": pl.Float64}).insert_column(
        1, pl.Series("x", values(80))
    )
    return RainbowEncoder._from_encoding(encoding), frame


CUTS = [Words(" "), Words("; '\\"), Words("😀a"), Prefixes(1), Prefixes(3), Grams(1), Grams(2)]


def cases():
    levels = st.tuples(*(st.lists(kind, min_size=1, max_size=8, unique=True) for kind in (TEXTS, TEXTS, NUMBERS)))
    new = st.tuples(st.just(AWKWARD), st.lists(TEXTS), st.lists(NUMBERS))
    return st.builds(
        every_form,
        levels,
        new,
        st.lists(st.sampled_from(CUTS), min_size=1),
        st.sampled_from(["neutral", "nan"]),
        st.integers(0),
    )


@pytest.mark.parametrize("export", EXPORTS)
def test_every_form_on_awkward_levels(request, export):
    run = runner(request, export)
    levels = [[*AWKWARD[:22], *"pqrs", None], ["a b", "", "A"], [0.1, None, 1.0]]
    is_slow = export in ("spark", "bigquery")  # a query takes seconds
    phases = [Phase.explicit] if is_slow else [Phase.explicit, Phase.generate]

    @settings(max_examples=6, phases=phases)
    @example(every_form(levels, [AWKWARD, AWKWARD, [2.0]], [CUTS[1], CUTS[1], CUTS[4], CUTS[6]], "neutral", 0), False)
    @given(cases(), st.booleans())
    def check(case, stored):
        assert_same(run(*case, stored) if export in SQL else run(*case), case[0].transform(case[1]))

    check()


@settings(max_examples=3, phases=[Phase.generate])
@given(cases(), st.booleans())
def test_snowflakes_query_parses(case, stored):
    [query] = sqlglot.parse(case[0].to_sql(("data", "rows"), "snowflake", stored=stored), read="snowflake")
    assert query.named_selects == list(case[0].get_feature_names_out())


def test_searched_orders_and_pairs(assert_exports, wide_search, new_shops):
    assert_exports(wide_search.encoder_, pl.from_pandas(new_shops))


def test_version_1_file(assert_exports):
    rows = {"city": ["Oslo", None, "?"], "x": [1, 2, 3], "zip": [2**53, 2**53 + 1, None], "size": ["S", None, "L"]}
    assert_exports(RainbowEncoder.load(VERSION_1), pl.DataFrame(rows | {"paid": [True, None, False]}))


def test_quotes_and_backslashes_stay_text(assert_exports):
    names = ["a \"b\" `\\ 'c';\n --", "^a.*$", "*"]
    levels = [*AWKWARD, "__SQLGLOT__LB__", None]
    if assert_exports.export != "postgres":
        levels.append("a\0b")
    if assert_exports.export == "bigquery":
        names = ["a 'b' --"]
    rows = pl.DataFrame(dict.fromkeys(names, (*levels, "new")) | {"ab": 1.0})
    assert_exports(RainbowEncoder(dict.fromkeys(names, levels)).fit(rows.head(13)), rows)


@pytest.fixture(scope="module")
def many_levels():
    values, y = rising([f"{'lL'[i % 2]}é{i}" for i in range(2000)], 2)
    return PlanEncoder(random_state=0).fit(pl.DataFrame({"c": values}), y // 400).encoder_


def test_2000_levels(assert_exports, many_levels):
    step = 100 if assert_exports.export == "bigquery" else 1  # ZetaSQL compares every row with every level
    assert_exports(many_levels, pl.DataFrame({"c": [*many_levels.orders_["c"][::step], None, "a", "lé25x", "z"]}))


NOON = dt.datetime(2020, 1, 2, 12)
TYPED = [
    ([3, 1, None], [1.0, 1.5, float("nan"), None]),
    ([0.1, -2.5, 1e300, None], [0.1, 1e300, -2.5, 7.0, float("nan")]),
    ([1.0, 1 + 2**-40], [1 + 2**-40, 1 + 2**-41, 1.0, None]),
    ([0.5, 2.0], [0.5 + 2**-40, 0.5, None]),
    ([300, 1], pl.Series([1, 44], dtype=pl.Int8)),
    ([2**60, 2**60 + 1, None], [2**60 + 1, 2**60 + 2, None]),
    (["b", "a"], pl.Series(["a", "z", None], dtype=pl.Enum(["z", "a"]))),
    (["b", "a"], pl.Series([None, None])),
    ([None], ["a", None]),
    ([True, False], [0, 1, 2]),
    ([True, None], [True, False, None]),
    ([b"\xff", b"", None], [b"", b"\xff", b"a", None]),
    ([dt.date(2020, 1, 2), dt.date(2019, 1, 1)], [dt.date(2019, 1, 1), dt.date(2000, 1, 1), None]),
    ([NOON, NOON.replace(microsecond=1), None], [NOON, NOON.replace(microsecond=1), NOON.replace(hour=0), None]),
]


def side_by_side(cases):
    """One encoder and one frame for all the cases, since starting a query takes longest."""
    orders = {f"c{place}": levels for place, (levels, _) in enumerate(cases)}
    fitted = RainbowEncoder(orders).fit(pd.DataFrame({name: levels[:1] for name, levels in orders.items()}))
    columns = [pl.Series(later).gather(np.arange(5) % len(later)) for _, later in cases]
    return fitted, pl.DataFrame(dict(zip(orders, columns, strict=True)))


def test_typed_levels(assert_exports):
    assert_exports(*side_by_side(TYPED))


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("dialect", SQL)
def test_sql_matches_rarer_types_or_refuses_them(request, dialect, stored):
    zoned = NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=2)))
    cases = {
        "duckdb postgres spark bigquery": (
            [zoned, None],
            [zoned.astimezone(dt.UTC), NOON.replace(tzinfo=dt.UTC), None],
        ),
        "duckdb postgres sqlite bigquery": (
            [dt.time(9, 30), dt.time(9, 30, 0, 5)],
            [dt.time(9, 30, 0, 5), dt.time(9, 30)],
        ),
        "duckdb spark postgres bigquery": ([Decimal("0.1"), Decimal("2.50")], [Decimal("2.5"), Decimal("0.3"), None]),
    }
    encoder, rows = side_by_side([*(TYPED if stored else []), *(cases[able] for able in cases if dialect in able)])
    assert_same(runner(request, dialect)(encoder, rows, stored), encoder.transform(rows))
    if dialect in ("sqlite", "spark"):
        with pytest.raises(TypeError, match=f"levels, which {dialect} can't match"):
            side_by_side(cases.values())[0].to_sql("t", dialect)


def test_mixed_levels_are_refused_by_typed_engines():
    encoder = RainbowEncoder().fit(pd.DataFrame({"c": ["a", 1]}))
    for export in encoder.to_polars, encoder.to_onnx, encoder.to_tables, lambda: encoder.to_sql("t"):
        with pytest.raises(TypeError, match="'c' mixes number and text"):
            export()
