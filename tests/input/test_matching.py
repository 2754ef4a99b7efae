"""Every way to transform takes a value for the same level, over pairs of types (fitted as, served as)."""

import datetime as dt
import pickle
from decimal import Decimal
from itertools import product

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import runners

from rainbow_search import Plan, PlanEncoder, RainbowEncoder
from rainbow_search._cli.main import main
from rainbow_search._plan.order import Order
from rainbow_search._plan.pair import Pair
from rainbow_search.strategies import TargetMean

FRACTIONS = [pl.Float32, pl.Float64, pl.Decimal(9, 2), pl.Decimal(20, 6)]
MOMENTS = [pl.Datetime(unit) for unit in ("ms", "us", "ns")]
DAYS = [dt.datetime(2024, 1, day) for day in (1, 2, 3, 4)]
# Values that are all different, and groups of types that hold them. Within a group, nothing may be refused.
FAMILIES = {
    "whole": ([0, 1, 7, 100], [[pl.Int8, pl.UInt64, *FRACTIONS[:3]], [pl.String]]),
    "fractions": (["0.1", "0.7", "2.5", "-123.45", "3"], [FRACTIONS, [pl.String]]),
    "ids": ([2**60, 2**60 + 1, 2**60 + 2, 5], [[pl.Int64, pl.UInt64, pl.Decimal(38, 0)], [pl.String]]),
    "truth": ([0, 1], [[pl.Boolean, pl.Int64, pl.Float64, pl.Decimal(9, 2)]]),
    "text": (["a", "A", "b c", "007"], [[pl.String, pl.Categorical, pl.Enum(["007", "b c", "a", "A"])]]),
    "days": ([day.date() for day in DAYS], [[pl.Date], MOMENTS[:2], [pl.String]]),
    "moments": ([*DAYS[:2], DAYS[0].replace(hour=13), DAYS[0].replace(microsecond=1000)], [MOMENTS]),
}
# Values that the served type can't hold, or that only come near a level. Each has the levels, and then what is served.
NEAR = [
    ([DAYS[0].replace(microsecond=100), DAYS[0].replace(microsecond=200)], pl.Series(DAYS[:1], dtype=MOMENTS[0])),
    ([Decimal("0.104"), Decimal("0.096"), Decimal(10**12)], pl.Series([Decimal("0.10")], dtype=FRACTIONS[2])),
    ([0.1, 0.5], pl.Series([Decimal("0.100001"), Decimal("0.499999")], dtype=FRACTIONS[3])),
    ([0.1, 0.5], pl.Series([0.1 + 1e-12, 0.5 + 1e-12])),
    ([2**24 + 1, 300], pl.Series([2**24, 44], dtype=pl.Float32)),
    ([0.5, 1.5, 300], pl.Series([0, 1, 2, 44], dtype=pl.Int8)),
    (["a", "b"], pl.Series([None], dtype=pl.Float64)),
]
TYPED_WAYS = ["memory", "pandas", "lazy polars", "lazy duckdb", "polars"]
LOADED_WAYS = ["csv", "parquet", "duckdb", "sqlite", "postgres", "bigquery"]


def pairs(are_alike):
    """For each pair of types: some of the values as levels, all of them as served, and the positions due."""
    rng = np.random.default_rng(0)
    for values, groups in FAMILIES.values():
        for first, second in product(groups, repeat=2):
            if (first is second) != are_alike:
                continue
            for fitted_as, served_as in product(first, second) if are_alike else [(first[-1], second[0])]:
                known = rng.permutation(len(values))[: max(len(values) - 1, 2)].tolist()
                known += [len(values)] if rng.random() < 0.5 else []  # the missing one
                column, unseen = pl.Series([*values, None]), (len(known) - 1) // 2 + 0.5
                due = [known.index(place) if place in known else unseen for place in range(len(column))]
                yield column.cast(fitted_as).gather(known).to_list(), column.cast(served_as), due


def side_by_side(cases):
    """One encoder and one table for all the cases, since starting a query takes longest."""
    orders, served, due = {}, {}, {}
    for place, (levels, column, positions) in enumerate(cases):
        name, rows = f"c{place}", np.arange(6) % len(column)
        orders[name], served[name], due[name] = levels, column.gather(rows), np.take(positions, rows)
    encoder = RainbowEncoder(orders).fit({name: levels[:1] for name, levels in orders.items()})
    return encoder, pl.DataFrame(served), pl.DataFrame(due)


@pytest.fixture(params=[*TYPED_WAYS, *LOADED_WAYS, "onnx"])
def way(request, tmp_path):
    def command(encoder, rows):
        saved, table, output = (str(tmp_path / name) for name in ("e.json", f"t.{request.param}", "out.parquet"))
        encoder.save(saved)
        getattr(rows, f"write_{request.param}")(table)
        assert main(["transform", saved, table, "--output", output]) == 0
        return pl.read_parquet(output)

    own = {
        "memory": RainbowEncoder.transform,
        "pandas": lambda encoder, rows: encoder.transform(rows.to_pandas(use_pyarrow_extension_array=True)),
        "lazy polars": lambda encoder, rows: encoder.transform(rows.lazy()).collect(),
        "lazy duckdb": lambda encoder, rows: encoder.transform(duckdb.from_arrow(rows.to_arrow())).pl(),
        "csv": command,
        "parquet": command,
    }
    return own.get(request.param) or runners.runner(request, request.param)


def test_types_of_one_kind_give_the_same_numbers(way, request):
    step = 3 if request.node.callspec.id in ("bigquery", "lazy duckdb") else 1  # these plan wide queries slowly
    near = [(levels, served, [(len(levels) - 1) // 2 + 0.5] * len(served)) for levels, served in NEAR]
    encoder, rows, due = side_by_side([*list(pairs(are_alike=True))[::step], *near])
    runners.assert_same(way(encoder, rows), due)


@pytest.mark.parametrize("way", TYPED_WAYS, indirect=True)
def test_types_of_two_kinds_are_refused_where_types_are_kept(way):
    for case in pairs(are_alike=False):
        with pytest.raises((TypeError, pl.exceptions.InvalidOperationError), match=r"'c0' (held|must be)"):
            way(*side_by_side([case])[:2])


@pytest.mark.parametrize("way", LOADED_WAYS, indirect=True)
def test_types_of_two_kinds_give_the_same_numbers_where_a_loader_picks_them(way):
    """But for a date's text against a timestamp, on which a query fails."""
    cases = [case for case in pairs(False) if not (isinstance(case[0][0], str) and case[1].dtype == pl.Datetime)]
    encoder, rows, due = side_by_side(cases)
    runners.assert_same(way(encoder, rows), due)


def test_a_zone_neither_matches_no_zone_nor_matters_otherwise():
    zoned = pl.DataFrame({"c": DAYS}).cast(pl.Datetime("ms", "Europe/Paris"))
    in_utc, naive = zoned.cast(pl.Datetime("us", "UTC")), pl.DataFrame({"c": DAYS})
    encoder = RainbowEncoder().fit(zoned)
    for run in RainbowEncoder.transform, lambda e, rows: e.transform(rows.lazy()).collect(), runners.in_polars:
        assert run(encoder, in_utc)["c"].to_list() == [0, 1, 2, 3]
        with pytest.raises((TypeError, pl.exceptions.InvalidOperationError), match="zoned"):
            run(encoder, naive)


def test_one_number_in_two_types_at_fit_is_one_level_and_near_ones_are_two():
    values = [Decimal("0.1"), 0.1, Decimal("0.5"), 0.1 + 1e-12, Decimal("0.10000000000000000001")]
    encoder = RainbowEncoder(handle_unknown="error").fit({"c": values})
    found = encoder.transform({"c": values}).ravel()
    assert found[0] == found[1] and len(set(found)) == len(encoder.orders_["c"]) == 4


def test_a_declared_order_and_a_refusal_of_unseen_levels_follow_the_rule():
    singles = pd.DataFrame({"c": np.float32([0.1, 0.7])})
    encoder = RainbowEncoder({"c": [0.7, 0.1]}, handle_unknown="error").fit(singles)
    assert encoder.transform(singles)["c"].to_list() == [1, 0]


def test_a_pair_of_columns_with_twins_keeps_its_rows():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({name: rng.choice([0.1, 0.5, 0.7], 300) for name in "ab"})
    plan = Plan("regression", (Order(("a",), TargetMean()), Order(("b",), TargetMean()), Pair(("a", "b"))))
    encoder = PlanEncoder(plan).fit(X, (X["a"] - X["b"]) ** 2 + rng.normal(0, 0.01, 300)).encoder_
    singles = X.cast(pl.Float32)
    for found in encoder.transform(singles.lazy()).collect(), runners.in_duckdb(encoder, singles):
        runners.assert_same(found, encoder.transform(X))


def test_polars_expressions_hold_no_python():
    encoder, rows, due = side_by_side([([0.1, 2.0], pl.Series([2.0, 0.1]), [1, 0])])
    pickled = pickle.dumps(encoder.to_polars())
    assert b"rainbow_search" not in pickled
    runners.assert_same(rows.select(pickle.loads(pickled)), due)


@pytest.mark.parametrize("blank", [np.nan, None])
@pytest.mark.parametrize("kind", [PlanEncoder, RainbowEncoder])
def test_a_column_that_was_blank_at_fit_passes_numbers_and_refuses_text(frame, kind, blank):
    X = {"shop": ["a", "b"] * 30, "note": [blank] * 60}
    encoder = pickle.loads(pickle.dumps(kind().fit(frame(X), np.arange(60.0) % 2)))
    assert encoder.transform(frame(X | {"note": [7.5] * 60}))["note"].to_list() == [7.5] * 60
    assert len(encoder.transform(frame(X))) == 60
    with pytest.raises(TypeError, match=r"'note' was blank at fit.*also_encode"):
        encoder.transform(frame(X | {"note": ["late"] * 60}))


def test_a_blank_column_that_the_user_left_out_may_hold_anything(frame):
    X = {"shop": ["a", "b"] * 30, "note": [np.nan] * 60}
    encoder = PlanEncoder(columns=["shop"]).fit(frame(X), np.arange(60.0) % 2)
    assert encoder.transform(frame(X | {"note": ["late"] * 60}))["note"].to_list() == ["late"] * 60
