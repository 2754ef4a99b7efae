"""fit --time and update."""

import datetime
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import levels, numbers, read, write

from rainbow_search import PlanEncoder, RainbowEncoder
from rainbow_search._cli import streaming
from rainbow_search._cli.main import main

IN_TIME = ["--time", "day", "--refresh", "1D", "--delay", "2D", "--weights", "w", "--columns", "shop,floor,code"]
STREAMED = ["--memory-limit", "300MB", "--quiet"]


def positions(path="e.json"):
    rows = pa.table({"shop": ["s0", "s1", "s2"], "floor": [0, 1, 2], "code": ["00", "01", "02"]})
    return np.ravel(RainbowEncoder.load(path).transform(rows)).tolist()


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


@pytest.mark.parametrize(
    ("known", "cells", "learnt"),
    [
        ([1, 7], ["007", "08", "9.0"], {8, 9}),
        ([1, 7], pa.array(["7", "8", "8"]), {8}),
        ([0.5, 1.5], ["0.50", "2", "02.5"], {2, 2.5}),
        (["01", "7"], pa.array([1, 7, 8]), {"8"}),
        ([0, 1], pa.array([True, False, None]), {None}),
        ([b"a", b"b"], pa.array([b"a", b"c", b"c"]), {b"c"}),
        ([True, True], ["yes", "0", "FALSE"], {False}),
        ([Decimal("0.1"), Decimal("2.5")], ["0.10", "3.25", "2.5"], {Decimal("3.25")}),
        ([datetime.date(2020, 1, 1)] * 2, ["2020-01-01 00:00", "2020-01-02", ""], {datetime.date(2020, 1, 2), None}),
    ],
)
def test_an_update_learns_the_levels_that_transform_reads(run, known, cells, learnt):
    past = pa.table({"c": known * 20, "t": range(40), "y": np.arange(40) / 7})
    PlanEncoder(columns=["c"], refresh=1).fit(past, "y", time="t").encoder_.save("e.json")
    night = {"c": cells, "t": [40, 41, 42], "y": [0.5, 1.5, 2.5]}
    if isinstance(cells, list):
        table = write("night.csv", night)
    else:
        pq.write_table(pa.table(night), table := "night.parquet")
    run("update", "e.json", table)
    assert levels()["c"] == set(known) | learnt
    RainbowEncoder.load("e.json").set_params(handle_unknown="error").save("e.json")
    run("transform", "e.json", table)


@pytest.mark.parametrize("options", [[], STREAMED])
def test_an_update_needs_no_column_that_only_passes_through(run, options):
    run.fit(write("past.csv", log(1, 12, 3)), "--time", "day", "--refresh", "1D")
    night = log(13, 2, 6) | {"w": ["1", "-"] * 20}
    del night["floor"]
    run("update", "e.json", write("night.csv", night), *options)
    assert "s5" in levels()["shop"]


def test_a_streamed_update_reads_parquet_in_place(run, monkeypatch):
    run.fit(write("past.csv", log(1, 12, 3)), *IN_TIME)
    night = log(13, 2, 6)
    pq.write_table(pa.table(night | {"floor": pa.array(night["floor"], pa.int8())}), "night.parquet")
    monkeypatch.delattr(streaming, "_copy")
    run("update", "e.json", "night.parquet", *STREAMED)
    assert levels()["floor"] == set(range(6))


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


@pytest.mark.parametrize("options", [[], STREAMED], ids=["loaded", "streamed"])
@pytest.mark.parametrize(
    ("spelling", "needs_format"),
    [("%Y/%m/%d", False), ("%d %b %Y", False), ("%Y-%m-%d 9:00 UTC", False), ("%d/%m/%Y", True), ("%Y%m%d", True)],
)
def test_times_in_other_spellings_give_the_same_or_name_the_flag(run, spelling, needs_format, options):
    for name, rows in ("past", log(1, 12, 3)), ("night", log(13, 2, 6)):
        write(f"{name}.csv", rows)
        write(f"spelt_{name}.csv", rows | {"day": [day.strftime(spelling) for day in rows["day"]]})
    run.fit("past.csv", *IN_TIME, *options)
    run("update", "e.json", "night.csv", *options)
    expected = positions()
    if needs_format:
        assert "--time-format" in run.fails("fit", "spelt_past.csv", "--target", "sales", *IN_TIME, *options)
        options = [*options, "--time-format", spelling]
    run.fit("spelt_past.csv", *IN_TIME, *options)
    run("update", "e.json", "spelt_night.csv", *options)
    assert positions() == expected


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+09:00", None])
def test_a_streamed_table_keeps_its_days(run, zone):
    """These mornings in Tokyo are on both sides of midnight in UTC."""
    for name, rows in ("past", log(1, 12, 3)), ("night", log(13, 2, 6)):
        write(f"{name}.csv", rows)
        times = pa.array([f"{day} {8 + row % 3:02}:00+09:00" for row, day in enumerate(rows["day"])])
        pq.write_table(pa.table(rows | {"day": times.cast(pa.timestamp("us", zone)) if zone else times}), f"{name}.pq")
    fit_options = STREAMED if zone == "Asia/Tokyo" else []
    found = []
    for ending in "csv", "pq":
        run.fit(f"past.{ending}", *IN_TIME, *fit_options)
        run("update", "e.json", f"night.{ending}", *STREAMED)
        found.append(positions())
    assert found[1] == pytest.approx(found[0], abs=1e-5)
    run.fit("past.pq", *IN_TIME, *STREAMED)
    assert ("periods follow UTC" in run.err) == (zone != "Asia/Tokyo")


@pytest.mark.parametrize("options", [[], STREAMED], ids=["loaded", "streamed"])
def test_a_window_replaces_what_was_learnt(run, options):
    run.fit(write("past.csv", log(1, 12, 3)), *IN_TIME, "--lookback", "5D", "--origin", "2023-12-31 00:00")
    fitted, night = positions(), log(13, 2, 3)
    run("update", "e.json", write("right.csv", night), "--output", "right.json")
    run("update", "e.json", write("wrong.csv", night | {"sales": night["sales"][::-1]}))
    assert positions() != pytest.approx(positions("right.json"), abs=1e-3)
    window = ["--replace-from", "2024-01-13", *options]
    run("update", "e.json", "right.csv", *window)
    assert positions() == pytest.approx(positions("right.json"), abs=1e-5)
    assert "--replace-from" in run.fails("update", "e.json", "right.csv", "--replace-from", "2024-01-02")
    run("update", "e.json", write("empty.csv", dict.fromkeys(night, ())), *window)
    assert "no rows" in run.err and positions() == pytest.approx(fitted, abs=1e-5)


def test_periods_start_at_the_origin(run):
    past = log(1, 28, 3)
    encoder = PlanEncoder(columns=["shop"], refresh="1W", origin="2024-01-01", random_state=0)
    expected = encoder.fit_transform(pa.table(past), "sales", time="day")["shop"].to_pylist()
    command = [write("past.csv", past), "--time", "day", "--refresh", "1W", "--columns", "shop", "--output", "out.csv"]
    for options in [], ["--origin", "2024-01-01"]:
        run.fit(*command, *options)
        assert (numbers(read("out.csv")["shop"]) == expected) == bool(options)


def test_an_update_follows_the_groups_of_the_fit(run):
    past, night = (
        rows | {"visit": [f"{len(rows['w'])}/{row // 30}" for row in range(len(rows["w"]))]}
        for rows in (log(1, 12, 3), log(13, 6, 3))
    )
    expected = PlanEncoder(columns=["shop", "floor", "code"], refresh="1D", delay="2D", random_state=0)
    expected.fit(pa.table(past), "sales", "w", "visit", "day").update(pa.table(night))
    run.fit(write("past.csv", past), *IN_TIME, "--groups", "visit")
    run("update", "e.json", write("night.csv", night))
    assert RainbowEncoder.load("e.json").to_dict() == expected.encoder_.to_dict()


def test_durations_suit_the_time(run):
    run.fit("shop.csv", "--time", "floor", "--refresh", "1", "--delay", "0.5")
    command = ["fit", "shop.csv", "--target", "sales", "--no-search"]
    assert "--refresh 1D does not suit" in run.fails(*command, "--time", "floor", "--refresh", "1D")
    assert "--time" in run.fails(*command, "--refresh", "1D")


def test_an_encoder_without_time_refuses(run):
    run.fit("shop.csv")
    assert "Fit it with --time" in run.fails("update", "e.json", "shop.csv")


@pytest.mark.parametrize(
    ("second", "shops"),
    [
        (["update", "link.json", "B.csv"], {"s0", "s1", "s2", "A", "B"}),
        (["update", "old.json", "B.csv", "--output", "e.json"], {"s0", "s1", "s2", "B"}),
        (["fit", "B.csv", "--target", "sales", "--no-search", *IN_TIME, "--encoder", "e.json"], {"B"}),
    ],
)
def test_a_second_command_waits_until_the_first_has_saved(run, monkeypatch, second, shops):
    run.fit(write("past.csv", log(1, 12, 3)), *IN_TIME)
    Path("old.json").write_bytes(Path("e.json").read_bytes())
    os.symlink("e.json", "link.json")
    for shop, day in ("A", 13), ("B", 14):
        write(f"{shop}.csv", log(day, 1, 3) | {"shop": [shop] * 20})
    save, jobs = RainbowEncoder.save, []

    def slow_save(encoder, path):
        if not jobs:
            jobs.append(pool.submit(main, second))
            wait(jobs, timeout=0.5)
        save(encoder, path)

    monkeypatch.setattr(RainbowEncoder, "save", slow_save)
    with ThreadPoolExecutor(1) as pool:
        run("update", "e.json", "A.csv")
    assert jobs[0].result() == 0 and levels()["shop"] == shops


def test_a_killed_command_blocks_no_other(run):
    run.fit(write("past.csv", log(1, 12, 3)), *IN_TIME)
    command = ["update", "e.json", write("night.csv", log(13, 2, 6))]
    script = """
import sys
from rainbow_search import RainbowEncoder
from rainbow_search._cli.main import main
RainbowEncoder.save = lambda *_: input("saving\\n")
main(sys.argv[1:])
"""
    with subprocess.Popen(
        [sys.executable, "-c", script, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as job:
        assert job.stdout.readline().strip() == b"saving"
        job.kill()
    run(*command)
    assert "s5" in levels()["shop"]


def test_an_update_may_go_to_another_file(run):
    run.fit(write("past.csv", log(1, 12, 3)), *IN_TIME)
    before, command = Path("e.json").read_bytes(), ["update", "e.json", write("night.csv", log(13, 2, 6))]
    assert "would overwrite the input" in run.fails(*command, "--output", "night.csv")
    run(*command, "--output", "new.json")
    assert Path("e.json").read_bytes() == before
    run(*command, "--output", "e.json")
    assert Path("e.json").read_bytes() == Path("new.json").read_bytes() != before


@pytest.mark.parametrize("stored", [pa.int64(), pa.float64()])
def test_a_new_code_in_parquet_is_the_text_that_a_csv_file_has(run, stored):
    past = log(1, 12, 3)
    codes = [f"{'0123'[row % 4]}{row % 23:03}" for row in range(len(past["shop"]))]
    run.fit(write("past.csv", past | {"shop": codes}), *IN_TIME)
    night = log(13, 2, 3) | {"shop": ["3099"] * 40}
    pq.write_table(pa.table(night | {"shop": pa.array([3099] * 40, stored)}), "night.parquet")
    run("update", "e.json", "night.parquet")
    assert levels()["shop"] == {*codes, "3099"}
