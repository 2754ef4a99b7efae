"""fit --time and update."""

import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import levels, numbers, read, write

from rainbow_search import PlanEncoder, RainbowEncoder

IN_TIME = ["--time", "day", "--refresh", "1D", "--delay", "2D", "--weights", "w", "--columns", "shop,floor,code"]


def log(first_day, n_days, n_shops):
    """Twenty rows a day. Every tenth target isn't known yet."""
    rng, n = np.random.default_rng(first_day), 20 * n_days
    shop = rng.integers(n_shops, size=n)
    sales = [None if row % 10 == 0 else shop[row] + rng.normal() for row in range(n)]
    return {
        "day": [datetime.date(2024, 1, first_day + row // 20) for row in range(n)],
        "shop": [f"s{each}" for each in shop],
        "floor": rng.integers(n_shops, size=n).tolist(),
        "code": [f"0{each}" if n_shops < 5 else str(10 + each) for each in rng.integers(3, size=n)],
        "w": rng.integers(1, 4, size=n).tolist(),
        "sales": sales,
    }


@pytest.mark.parametrize("label", [float, lambda sales: int(sales > 1), lambda sales: "high" if sales > 1 else "low"])
def test_fit_and_update_give_the_librarys_result(run, label):
    past, night = log(1, 12, 3), log(13, 2, 6)
    for rows in past, night:
        rows["sales"] = [sales and label(sales) for sales in rows["sales"]]
    expected = PlanEncoder(columns=["shop", "floor", "code"], refresh="1D", delay="2D", random_state=0)
    train = expected.fit_transform(pa.table(past), "sales", "w", time="day")
    run.fit(write("past.csv", past), *IN_TIME, "--output", "train.csv")
    assert numbers(read("train.csv")["shop"]) == train["shop"].to_pylist()
    run("update", "e.json", write("night.csv", night | {"note": ["x"] * 40}))
    assert RainbowEncoder.load("e.json").to_dict() == expected.update(pa.table(night)).encoder_.to_dict()
    assert levels()["floor"] == set(range(6)) and "10" in levels()["code"]


def test_an_update_reads_blank_levels_and_blank_classes(run):
    past, night = log(1, 12, 3), log(13, 2, 6)
    for rows in past, night:
        rows["sales"] = [sales and ("high" if sales > 1 else "low") for sales in rows["sales"]]
    night["shop"][1] = night["floor"][2] = None
    run.fit(write("past.csv", past), *IN_TIME)
    run("update", "e.json", write("night.csv", night))
    assert None in levels()["shop"] and None in levels()["floor"]


def test_a_retry_or_a_failure_leaves_the_file_as_it_was(run):
    run.fit(write("past.csv", log(1, 12, 3)), *IN_TIME)
    night = log(13, 2, 6)
    run("update", "e.json", write("night.csv", night))
    updated = Path("e.json").read_bytes()
    pq.write_table(pa.table(night), "night.parquet")
    for table in "night.csv", "night.parquet":
        run("update", "e.json", table)
        assert "learnt already" in run.err and Path("e.json").read_bytes() == updated
    for name, cell, cause in [("day", "13/01/2024", "--time holds"), ("sales", "?", "'sales'"), ("w", "x", "'w'")]:
        assert cause in run.fails("update", "e.json", write("bad.csv", night | {name: [cell] * 40}))
    run("update", "e.json", write("bad.csv", night | {"floor": ["?", "1"] * 20}), status=1)
    assert "--missing '?'" in run.err and Path("e.json").read_bytes() == updated


def test_an_update_does_not_overwrite_one_that_ran_meanwhile(run, monkeypatch):
    run.fit(write("past.csv", log(1, 12, 3)), *IN_TIME)
    monkeypatch.setattr(RainbowEncoder, "update", lambda *_, **__: Path("e.json").touch())
    assert "another job" in run.fails("update", "e.json", write("night.csv", log(13, 2, 6)))


def test_columns_that_the_fit_did_not_name_are_given_as_options(run):
    X = pa.table({"shop": ["a", "b"] * 10})
    PlanEncoder(refresh=1).fit(X, np.arange(20) / 7, time=np.arange(20)).encoder_.save("e.json")
    write("night.csv", {"shop": "ac", "week": [20, 21], "sales": [2.5, 1.5]})
    assert "needs --target" in run.fails("update", "e.json", "night.csv")
    run("update", "e.json", "night.csv", "--target", "sales", "--time", "week")
    assert levels()["shop"] == set("abc")


def test_durations_suit_the_time(run):
    run.fit("shop.csv", "--time", "floor", "--refresh", "1", "--delay", "0.5")
    command = ["fit", "shop.csv", "--target", "sales", "--no-search"]
    assert "--refresh 1D does not suit" in run.fails(*command, "--time", "floor", "--refresh", "1D")
    assert "--time" in run.fails(*command, "--refresh", "1D")


def test_an_encoder_without_time_refuses(run):
    run.fit("shop.csv")
    assert "Fit it with --time" in run.fails("update", "e.json", "shop.csv")
