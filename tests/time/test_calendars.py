"""Periods as people count them, times as they write them, and times that are wrong."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import Engine, collect
from logs import days, encoded, log

from rainbow_search import PlanEncoder, RainbowEncoder
from rainbow_search._time.times import parse_time

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::rainbow_search.DriftWarning")


def table_at(times, per_time=4):
    rng, when = np.random.default_rng(0), pd.Index(times).repeat(per_time)
    shop = np.arange(len(when)) % 2
    return pd.DataFrame({"shop": shop.astype(str), "when": when, "y": shop + rng.normal(size=len(when))})


def trained_on(table, **settings):
    return encoded(PlanEncoder(**settings).fit_transform(table, "y", time="when"))


def first_to_see(table, time, **settings):
    """The earliest time whose rows move with the targets of this one."""
    changed = table.assign(y=table["y"] + 0.3 * ((table["when"] == time) & (table["shop"] == "0")))
    return table["when"][(trained_on(table, **settings) != trained_on(changed, **settings)).any(axis=1)].min()


HOURS = pd.date_range("2024-10-18", "2024-11-05", freq="2h")
DAYS = pd.date_range("2023-11-01", "2024-08-01")


@pytest.mark.parametrize(
    ("times", "settings", "time", "expected"),
    [
        (DAYS, {"refresh": "1W", "origin": "2020-01-06"}, "2024-01-09", "2024-01-15"),
        (HOURS, {"refresh": "1D", "origin": "2030-01-01 04:00"}, "2024-10-22 02:00", "2024-10-22 04:00"),
        (DAYS, {"refresh": "1MS"}, "2024-02-29", "2024-03-01"),
        (DAYS, {"refresh": "QS"}, "2024-01-05", "2024-04-01"),
        (DAYS, {"refresh": "2 months", "origin": "2024-02-15"}, "2024-02-15", "2024-04-15"),
        (DAYS, {"refresh": "1D", "delay": "1MS"}, "2024-01-31", "2024-03-01"),
        (DAYS, {"refresh": "MS", "delay": np.timedelta64(3, "M")}, "2024-01-01", "2024-05-01"),
        (DAYS, {"refresh": "1D", "delay": "3ms"}, "2024-01-01", "2024-01-02"),
        (HOURS.tz_localize("America/Denver"), {"refresh": "1D"}, "2024-11-03 22:00", "2024-11-04"),
        (
            HOURS.tz_localize("Asia/Tokyo"),
            {"refresh": "1D", "origin": "2024-01-01 04:00"},
            "2024-10-22",
            "2024-10-22 04:00",
        ),
        (HOURS.tz_localize("Europe/London"), {"refresh": "1D", "delay": "2D"}, "2024-10-26", "2024-10-29"),
    ],
)
def test_periods_begin_when_people_say(times, settings, time, expected):
    time, expected = (pd.Timestamp(text, tz=times.tz) for text in (time, expected))
    assert first_to_see(table_at(times), time, **settings) == expected


def test_the_hour_that_comes_twice_does_not_see_its_second_pass():
    times = pd.date_range("2024-10-26 20:00", periods=40, freq="15min", tz="UTC").tz_convert("Europe/London")
    assert first_to_see(table_at(times), times[20], refresh="15min") == times[21]


ZONED = pd.date_range("2024-02-20", "2024-05-05", freq="7h", tz="UTC").tz_convert("Europe/Oslo")


@pytest.mark.parametrize(
    "settings",
    [
        {"refresh": "1D", "origin": "2024-01-01 04:00"},
        {"refresh": "1MS", "delay": "36h"},
        {"refresh": "10h", "delay": "1MS", "origin": "2024-01-01 04:00"},
    ],
)
def test_engines_have_the_periods_of_memory(engine, settings):
    assert_updates_as_memory(engine, settings)


def assert_updates_as_memory(engine, settings):
    table = table_at(ZONED).assign(row=lambda rows: rows.index)
    lazy, eager = (PlanEncoder(**settings).fit(table[:600], "y", time="when") for _ in range(2))
    found = collect(lazy.update_transform(engine(table[600:]))).sort_values("row")
    assert np.allclose(encoded(found), encoded(eager.update_transform(table[600:])), atol=1e-5)


def test_spark_has_the_periods_of_memory(spark):
    assert_updates_as_memory(Engine("spark", spark), {"refresh": "1D"})


def test_polars_keeps_a_time_on_a_boundary_in_its_period():
    table = pl.from_pandas(table_at(DAYS))
    lazy, eager = (PlanEncoder(refresh="3W").fit(table[:400], "y", time="when") for _ in range(2))
    assert lazy.update_transform(table[400:].lazy()).collect().equals(eager.update_transform(table[400:]))


def test_later_rows_follow_the_zone_of_the_fit_however_they_are_written():
    table = table_at(ZONED)
    when, found = table["when"][400:], []
    for spelt in when, when.dt.tz_convert("UTC"), when.astype(str), when.dt.tz_localize(None):
        encoder = PlanEncoder(refresh="1D").fit(table[:400], "y", time="when")
        found.append(encoded(encoder.update_transform(table[400:].assign(when=spelt))))
    assert all(np.array_equal(values, found[0]) for values in found)
    as_text = table.assign(when=table["when"].astype(str))
    assert np.array_equal(trained_on(as_text, refresh="1D"), trained_on(table, refresh="1D"))


@pytest.mark.parametrize(
    ("zone", "settings", "version"),
    [
        (None, {"refresh": "1D", "delay": "1D"}, 3),
        ("UTC", {"refresh": "1D"}, 3),
        ("Asia/Tokyo", {"refresh": "6h"}, 3),
        ("Asia/Tokyo", {"refresh": "1D"}, 4),
        (None, {"refresh": "1MS"}, 4),
        (None, {"delay": "1MS"}, 4),
        (None, {"refresh": "1W", "origin": "2024-01-01"}, 4),
        (None, {"refresh": "1D", "lookback": "3D"}, 4),
    ],
)
def test_only_what_is_new_needs_version_4(zone, settings, version, tmp_path):
    encoder = PlanEncoder(**settings).fit(table_at(DAYS[:90].tz_localize(zone)), "y", time="when").encoder_
    encoder.save(tmp_path / "e.json")
    assert json.loads((tmp_path / "e.json").read_text())["version"] == version
    calendars = [vars(each._encoding.learning.calendar) for each in (encoder, RainbowEncoder.load(tmp_path / "e.json"))]
    assert json.dumps(calendars[0]) == json.dumps(calendars[1])


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024/01/31", "2024-01-31"),
        ("2024/2/1", "2024-02-01"),
        ("31 Jan 2024", "2024-01-31"),
        ("January 3, 2024 4:05 PM", "2024-01-03 16:05"),
        ("2024-01-31 9:00", "2024-01-31 09:00"),
        ("2024-01-31 09:00:00 UTC", "2024-01-31 09:00Z"),
        ("Wed Jan 31 2024 09:00:00 GMT+0100", "2024-01-31 09:00+01:00"),
        ("2024-02", "2024-02-01"),
        (pd.Period("2024Q2"), "2024-04-01"),
    ],
)
def test_spellings_of_a_time(text, iso):
    assert parse_time(text).isoformat() == pd.Timestamp(iso).isoformat()


@pytest.mark.parametrize(
    "text", ["01/02/2024", "1.2.2024 9:00 UTC", "2024-13-01", "31 Jan 24", "May", "2024-01-31 9:00 CST"]
)
def test_a_time_that_could_be_read_in_two_ways_needs_its_format(text):
    with pytest.raises(ValueError, match="--time-format"):
        parse_time(text)
    assert parse_time("01/02/2024", "%d/%m/%Y").month == 2


@pytest.mark.parametrize("spelling", ["%Y%m%d", "%Y%m"])
def test_dates_as_integers_are_pointed_out(spelling):
    table = table_at(DAYS[::9].strftime(spelling).astype(int))
    with pytest.raises(ValueError, match="dates as integers, such as 202311"):
        trained_on(table, refresh=1, delay=7)
    with pytest.warns(UserWarning, match="dates as integers"):
        trained_on(table, refresh=1)
    trained_on(table_at(20240101 + np.arange(200)), refresh=1, delay=7)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lookback": "3D"}, "Pass refresh too"),
        ({"refresh": "1D", "lookback": 3}, "lookback=3 does not suit"),
        ({"refresh": "1D", "origin": 4}, "origin=4 does not suit"),
        ({"refresh": "1MS", "origin": "2024-01-31"}, "some months lack"),
        ({"refresh": "1.5 months"}, "does not suit"),
    ],
)
def test_calendars_that_cannot_be_are_explained(settings, message):
    with pytest.raises(ValueError, match=message):
        trained_on(table_at(DAYS[:9]), **settings)


X, y, _ = log(n_days=40, per_day=20)
DAY = days(X)
LOG = X.assign(y=y).astype({"when": "datetime64[s]"})


def mistyped(rows, time):
    return rows.assign(when=rows["when"].mask(rows.index == rows.index[3], pd.Timestamp(time)))


@pytest.mark.parametrize("refresh", ["1D", None])
@pytest.mark.parametrize("time", ["2025-01-31", "9999-12-31", "2024-03-15", "1970-01-01", "2023-01-31"])
def test_one_wrong_time_is_named(time, refresh):
    complaint = pytest.raises(ValueError, match=time) if time > "2025" else pytest.warns(UserWarning, match=time)
    with complaint:
        trained_on(mistyped(LOG, time), refresh=refresh)
    encoder = PlanEncoder(refresh=refresh).fit(LOG[DAY < 30], "y", time="when")
    complaint = pytest.raises(ValueError, match=time) if time > "2025" else pytest.warns(UserWarning, match=time)
    with complaint:
        encoder.update(mistyped(LOG[DAY == 30], time))


def test_a_time_that_is_a_few_days_off_does_not_close_the_lookback():
    encoder, clean = (PlanEncoder(refresh="1D", lookback="3D").fit(LOG[DAY < 30], "y", time="when") for _ in range(2))
    encoder.update(mistyped(LOG[DAY == 30], "2024-02-10")).transform(LOG[DAY == 31])
    with pytest.warns(UserWarning, match="takes back the later rows, up to 2024-02-10"):
        encoder.update(LOG[(DAY >= 29) & (DAY < 32)], replace_from="2024-01-30")
    assert encoder.orders_ == clean.update(LOG[(DAY >= 30) & (DAY < 32)]).orders_


@pytest.mark.parametrize("refresh", ["1D", "1h", "1s"])
def test_weekends_and_holidays_raise_nothing(refresh):
    days = pd.bdate_range("2024-12-19", "2025-01-08").difference(pd.date_range("2024-12-24", "2025-01-03"))
    table = table_at([day + pd.Timedelta(hours=hour) for day in days for hour in range(9, 17)])
    encoder = PlanEncoder(refresh=refresh).fit(table[:64], "y", time="when")
    for start in range(64, len(table), 32):
        encoder.update(table[start : start + 32])
    assert encoder._encoding.level_rows[0].sum() == len(table)
    trained_on(table[:97], refresh=refresh)  # with one row after the holidays
