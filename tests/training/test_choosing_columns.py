import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import quick
from sklearn.compose import make_column_selector

from rainbow_search import PlanEncoder

RNG = np.random.default_rng(0)
PLACE, AGE = RNG.integers(30, size=1200), RNG.integers(18, 70, size=1200)
X = pd.DataFrame({"kind": np.resize(list("abc"), 1200), "postcode": 1000 + 7 * PLACE, "age": AGE})
X["noise"] = RNG.integers(40, size=1200)
Y = RNG.normal(size=30)[PLACE] + np.sin(AGE / 8) + RNG.normal(0, 0.5, 1200)


@pytest.mark.parametrize("make", [quick, PlanEncoder])
@pytest.mark.parametrize(
    ("params", "chosen"),
    [
        ({"columns": "all"}, list(X)),
        ({"columns": make_column_selector("code|ind")}, ["kind", "postcode"]),
        ({"columns": lambda table: table.columns == "age"}, ["age"]),
        ({"also_encode": ["postcode"]}, ["kind", "postcode"]),
        ({"columns": ["age"], "also_encode": make_column_selector("post")}, ["postcode", "age"]),
    ],
)
def test_columns_are_chosen(make, params, chosen):
    assert list(make(**params).fit(X[:90], Y[:90]).orders_) == chosen


@pytest.mark.parametrize("table", [pl.DataFrame(X[:90].to_dict("list")), X[:90].to_dict("records")])
def test_a_selector_reads_other_tables_than_pandas(table):
    selector = make_column_selector("code|ind", dtype_include="number")
    assert list(PlanEncoder(columns=selector).fit(table, Y[:90]).orders_) == ["postcode"]


def test_a_function_gets_the_users_own_frame():
    encoder = PlanEncoder(columns=lambda table: table.select(pl.selectors.string()).columns)
    assert list(encoder.fit(pl.DataFrame(X[:90].to_dict("list")), Y[:90]).orders_) == ["kind"]


def test_a_misspelt_column_is_explained():
    with pytest.raises(ValueError, match=r"also_encode.*postcod.*postcode"):
        quick(also_encode=["postcod"]).fit(X, Y)


@pytest.mark.filterwarnings("ignore:columns='auto' found no")
@pytest.mark.parametrize("table", [X, X.drop(columns="kind")])
def test_only_codes_that_would_gain_are_pointed_out(table):
    assert "also_encode=['postcode']" in " ".join(str(quick().fit(table, Y).report_).split())


def test_amounts_that_heap_at_round_values_are_not_taken_for_codes():
    amount = 500 * (PLACE % 12)
    y = amount / 2000 + 0.8 * (amount % 1000 == 0) + np.sin(AGE / 8)
    assert "also_encode" not in str(quick().fit(X.assign(postcode=amount), y).report_)


def test_a_few_codes_that_lie_in_some_order_are_pointed_out():
    effects = np.array([-0.8, 1, 1.2, 0.8, 1.3, 1, 0.4, -1.3, -0.5, 0.2, 0, -2.1])
    report = quick().fit(X.assign(postcode=PLACE % 12), effects[PLACE % 12] + np.sin(AGE / 8)).report_
    assert "also_encode=['postcode']" in str(report)


def test_a_code_for_an_encoded_column_is_not_pointed_out():
    assert "also_encode" not in str(quick().fit(X.assign(town=PLACE.astype(str)), Y).report_)
