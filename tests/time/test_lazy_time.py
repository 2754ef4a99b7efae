"""A lazy table in time order gives what the same table gives in memory."""

import numpy as np
import pandas as pd
import pytest
from engines import collect
from logs import EVERY_KIND, TARGETS, days, encoded, log
from test_time_leaks import Median

from rainbow_search import Plan, PlanEncoder
from rainbow_search._plan.order import Order

pytestmark = pytest.mark.filterwarnings("ignore::rainbow_search.DriftWarning", "ignore::rainbow_search.LeakWarning")

X, y, _ = log(n_days=30, per_day=50)
DAY = days(X)
X.loc[(DAY >= 25) & (X["shop"] == "s0"), "shop"] = "new"
X.loc[X["till"] == "t0", "till"] = None
TABLE = X.assign(row=np.arange(len(y)), y=np.where(np.arange(len(y)) % 9, y, np.nan), w=np.arange(len(y)) % 4)


def assert_equal_to_memory(engine, table, settings, **roles):
    lazy, past = PlanEncoder(**settings), table[DAY < 22]
    found = collect(lazy.fit_transform(engine(past), time="when", **roles)).sort_values("row")
    eager = PlanEncoder(**settings | {"plan": lazy.plan_, "task": "auto"})  # a sample tells whether there is a trend
    expected = eager.fit_transform(past, time="when", **roles)
    assert list(found) == list(expected) and np.allclose(encoded(found), encoded(expected), atol=1e-4)
    lazy.update(engine(table[DAY >= 22]))
    eager.update(table[DAY >= 22])
    assert np.allclose(encoded(lazy.transform(table)), encoded(eager.transform(table)), atol=1e-4)
    return lazy


def test_fit_transform_and_update_on_every_engine(any_engine):
    plan = None if any_engine.name == "spark" else EVERY_KIND
    settings = {"plan": plan, "refresh": "2D", "delay": "1D"}
    lazy = assert_equal_to_memory(any_engine, TABLE, settings, y="y", sample_weight="w")
    with pytest.warns(UserWarning, match="learnt already"):
        lazy.update(TABLE[DAY >= 22])


@pytest.mark.parametrize(
    ("changes", "refresh", "roles"),
    [
        ({"when": DAY - 5, "y": TARGETS["binary"](y)}, 1.5, {}),
        ({"when": X["when"].dt.date, "g": np.arange(len(y)) // 14}, "1D", {"groups": "g"}),
        ({"when": X["when"].dt.tz_localize("Asia/Tokyo"), "y": pd.to_timedelta(y.round(2), unit="h")}, "1D", {}),
    ],
)
def test_other_times_targets_and_groups(engine, small_sample, changes, refresh, roles):
    table = TABLE.assign(**changes)
    engine._duckdb.execute("SET TimeZone = 'Asia/Tokyo'")  # its columns have no zone of their own
    if "g" in table:
        table["g"] = np.where(DAY < 22, table["g"], np.arange(len(y)) + 100)
    assert_equal_to_memory(engine, table, {"refresh": refresh}, y="y", **roles)


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "multioutput"])
def test_a_lazy_update_without_a_refresh_and_with_several_classes(engine, task):
    targets = pd.DataFrame(TARGETS[task](y)).add_prefix("y")
    table = pd.concat([X.assign(row=TABLE["row"]), targets], axis=1)
    assert_equal_to_memory(engine, table, {"task": task}, y=list(targets))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"when": X["when"].where(DAY != 3)}, "time is missing in 50"),
        ({"when": X["when"].astype(str)}, "cast it to a date"),
        ({"when": DAY}, "held dates at fit"),
        ({"y": np.where(DAY == 3, np.inf, y)}, "infinite in 38"),
        ({"w": np.where(DAY == 3, -1, 1)}, "negative in 50"),
    ],
)
def test_bad_rows_in_a_lazy_update_are_explained(engine, changes, message):
    encoder = PlanEncoder(refresh="1D").fit(TABLE[:500], "y", "w", time="when")
    with pytest.raises((TypeError, ValueError), match=message):
        encoder.update(engine(TABLE.assign(**changes)))


def test_an_order_that_needs_rows_is_refused_on_a_large_table(engine, small_sample):
    with pytest.raises(ValueError, match="without: 'median'"):
        PlanEncoder(Plan("regression", (Order(("shop",), Median()),))).fit(engine(TABLE), "y", time="when")
