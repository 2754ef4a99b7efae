import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from logs import days, encoded, log
from sklearn.model_selection import KFold

from rainbow_search import Plan, PlanEncoder
from rainbow_search._plan.moving import Moving, MovingSum

X, y, effects = log()
DAY = days(X)


def error(values, truth):
    return np.var(np.asarray(values) - truth)


@pytest.mark.parametrize(("pace", "most"), [(0.0, 1.3), (0.3, 0.3)])
def test_a_column_forgets_as_fast_as_its_effects_move(pace, most):
    X, y, effects = log(n_shops=40, per_day=200, pace=pace)
    past = days(X) < 39
    served = PlanEncoder(refresh="1D").fit(X[past], y[past], time="when").transform(X[~past])["shop"]
    means = X["shop"][~past].map(pd.Series(y[past]).groupby(X["shop"][past]).mean())
    assert error(served, effects[~past]) < most * error(means, effects[~past])


def test_the_filter_agrees_with_a_plain_one():
    encoder = PlanEncoder(columns=["shop"], refresh="1D").fit(X.iloc[:1200], y[:1200], time="when")
    [learnt] = encoder._encoding.learning.filters
    track, levels = learnt.tracks[1], encoder._encoding.levels[0].values
    [(_, drift)], code = track.settings, levels.index("s3")
    mean, variance = track.mean[code, 0], track.variance[code, 0] + drift * (11 + learnt.now - track.last[code])
    rows = DAY == 30
    [after] = encoder.update(X[rows], y[rows])._encoding.learning.filters
    for value in y[rows & (X["shop"] == "s3")] - after.origin - after.tracks[0].mean[0, 0]:
        mean, variance = mean + variance / (variance + 1) * (value - mean), variance / (variance + 1)
    assert drift > 0 and np.allclose(
        [after.tracks[1].mean[code, 0], after.tracks[1].variance[code, 0]], [mean, variance]
    )


def test_a_trend_shows_only_where_the_overall_level_is_asked_for():
    plan = Plan("regression", (Moving(("till",)), Moving(("till",), with_overall=True), MovingSum(("shop", "till"))))
    plan = Plan("regression", (Moving(("shop",)), *plan.features))
    values = PlanEncoder(plan, refresh="1D").fit_transform(X, y + 0.5 * DAY, time="when")
    assert values["till"][DAY > 5].abs().max() < 0.5 and np.corrcoef(values["till__2"], DAY)[0, 1] > 0.99
    assert error(values["combined"], effects + 0.5 * DAY) < 0.5


def test_weights_count_and_their_unit_does_not():
    weights = np.where(np.arange(len(y)) % 2, 1e-3, 1.0)
    noisy, encoder = np.where(weights < 1, -y, y), PlanEncoder(refresh="1D")
    small, large = (encoder.fit_transform(X, noisy, unit * weights, time="when")["shop"] for unit in (1, 1000))
    assert np.allclose(small, large, atol=1e-5) and np.corrcoef(small, effects)[0, 1] > 0.8


def test_one_mistyped_target_leaves_the_other_levels_alone():
    values = PlanEncoder(refresh="1D").fit_transform(X, np.where(np.arange(len(y)) == 600, 1e9, y), time="when")
    assert np.corrcoef(values["shop"], effects)[0, 1] > 0.8


WHEN = X["when"]
SPELLINGS = {
    "text": (WHEN.astype(str), "24h"),
    "zone": (WHEN.dt.tz_localize("Asia/Tokyo"), dt.timedelta(days=1)),
    "dates": (WHEN.dt.date, pd.Timedelta("1D")),
    "numpy": (WHEN.to_numpy().astype("M8[s]"), np.timedelta64(1, "D")),
    "polars": (pl.from_pandas(WHEN).dt.date(), "1 day"),
    "numbers": (list(DAY * 10 - 70), 10),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_time_may_be_spelt_in_many_ways(spelling):
    time, refresh = SPELLINGS[spelling]
    expected = encoded(PlanEncoder(refresh="1D").fit_transform(X, y, time="when"))
    assert np.allclose(encoded(PlanEncoder(refresh=refresh).fit_transform(X, y, time=time)), expected)


def test_the_time_passes_through_and_transform_needs_none(frame):
    table = frame({"shop": X["shop"].tolist(), "when": WHEN.dt.to_pydatetime().tolist()})
    encoder = PlanEncoder(refresh="1D")
    assert encoder.fit_transform(table, y, time="when")["when"].to_list() == table["when"].to_list()
    assert list(encoder.transform(table[:5][["shop"]]).columns) == ["shop"]


@pytest.mark.parametrize(
    ("settings", "time", "message"),
    [
        ({}, WHEN.where(DAY != 3), "time is missing in 60"),
        ({}, np.where(DAY == 3, np.inf, DAY), "time is missing in 60"),
        ({}, X["shop"], "which is no date"),
        ({}, WHEN.dt.strftime("%d/%m/%Y"), "'01/01/2024', which is no date"),
        ({}, DAY[:5], "time has 5"),
        ({}, "wen", "Did you mean 'when'"),
        ({"refresh": "1D"}, DAY, "refresh='1D' does not suit the time, which holds numbers"),
        ({"delay": 5}, "when", "delay=5 does not suit the time, which holds dates"),
        ({"refresh": "1M"}, "when", "such as '2W'"),
        ({"refresh": "0D"}, "when", "above 0"),
        ({"delay": "-1D"}, "when", "0 or more"),
        ({"refresh": "1D"}, None, "Pass time to fit"),
        ({"cv": KFold(3)}, "when", "Pass a number of folds"),
    ],
)
def test_bad_times_and_durations_are_explained(settings, time, message):
    with pytest.raises(ValueError, match=message):
        PlanEncoder(**settings).fit(X, y, time=time)


def test_a_delay_longer_than_the_table_is_pointed_out():
    with pytest.warns(UserWarning, match="No target is known before"):
        PlanEncoder(refresh="1D", delay="50D").fit(X, y, time="when")


def test_the_default_plan_follows_a_trend_if_there_is_one():
    X, y, _ = log(pace=0)
    flat, rising = (PlanEncoder(refresh="1D").fit(X[DAY < 20], t[DAY < 20], time="when") for t in (y, y + 0.1 * DAY))
    before = rising.transform(X[["shop", "till"]])["till"].mean()
    rising.update(X[DAY >= 20], (y + 0.1 * DAY)[DAY >= 20])
    assert rising.transform(X[["shop", "till"]])["till"].mean() - before == pytest.approx(2, abs=0.5)
    assert flat.plan_.features == (Moving(("shop",)), Moving(("till",)))


@pytest.mark.filterwarnings("error")
def test_columns_that_act_together_are_pointed_out_and_wide_follows_them():
    joint = 3 * np.sin(X["shop"].str[1:].astype(int) * (2 + X["till"].str[1:].astype(int))).to_numpy()
    with pytest.warns(UserWarning, match="'shop' and 'till' act together.*wide=True"):
        PlanEncoder(refresh="1D").fit(X, y + joint, time="when")
    PlanEncoder(refresh="1D").fit(X, y, time="when")
    wide = PlanEncoder(refresh="1D", wide=True).fit_transform(X, y + joint, time="when")
    assert np.corrcoef(wide["combined"], effects + joint)[0, 1] > 0.9
