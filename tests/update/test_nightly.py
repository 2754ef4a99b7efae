"""A job that nobody watches: overlaps, corrections, and the values that were served."""

import copy
import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from engines import collect
from logs import EVERY_KIND, START, TARGETS, days, encoded, log

from rainbow_search import LeakWarning, Plan, PlanEncoder, RainbowEncoder
from rainbow_search._storage.storage import _checksum

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::rainbow_search.DriftWarning")

X, y, _ = log(n_days=30, per_day=30)
DAY = days(X)
LOG = X.assign(y=y)
LOG.loc[(DAY >= 24) & (X["shop"] == "s0"), "shop"] = "new"
LEVELS = ["shop", "till"]


def date(day):
    return START + pd.Timedelta(days=int(day))


def between(first, last, table=LOG):
    return table[(days(table) >= first) & (days(table) <= last)]


def fitted(plan=EVERY_KIND, table=LOG, **settings):
    return PlanEncoder(plan, **{"refresh": "1D", **settings}).fit(between(0, 19, table), "y", time="when")


def served(encoder, table=LOG):
    return encoded(encoder.transform(table[LEVELS]))


def same(one, other, table=LOG):
    return np.allclose(served(one, table), served(other, table), rtol=0, atol=1e-5, equal_nan=True)


def reopened(encoder, folder):
    getattr(encoder, "encoder_", encoder).save(folder / "e.json")
    return RainbowEncoder.load(folder / "e.json")


@pytest.mark.parametrize("seed", range(6))
def test_any_job_ends_with_the_numbers_of_the_clean_one(seed, tmp_path):
    rng = np.random.default_rng(seed)
    task = ["regression", "binary", "multiclass"][seed % 3]
    X, y, _ = log(n_days=30, per_day=int(rng.integers(10, 30)), n_shops=int(rng.integers(5, 60)), seed=seed)
    truth, day = X.assign(y=TARGETS[task](y), w=rng.integers(1, 4, len(y))), days(X)
    plan = Plan(task, EVERY_KIND.features) if seed % 2 else None
    settings = {"refresh": "1D", "delay": [None, "2D", "30h"][seed // 2 % 3], "handle_unknown": "nan"}
    clean, job = (
        PlanEncoder(plan, lookback=lookback, **settings).fit(truth[day < 20], "y", "w", time="when")
        for lookback in ("7D" if settings["delay"] == "30h" else None, "7D")  # that delay cuts the fit's last period
    )
    clean.update(truth[day >= 20])

    # A label comes up to two nights late, and may be wrong for two more, or be booked on a shop that doesn't exist.
    arrives = day + rng.choice(3, len(y), p=[0.7, 0.2, 0.1])
    is_right_from = np.where(day < 18, 0, arrives + rng.choice(3, len(y), p=[0.8, 0.1, 0.1]))
    wrong = truth.assign(y=rng.permutation(truth["y"]), shop=truth["shop"].where(rng.random(len(y)) < 0.7, "typo"))
    warnings.filterwarnings("ignore", "These rows have been learnt|The batch seems|The batch ends")
    for night in range(20, 35):
        if night % 2 and rng.random() < 0.5:
            continue
        first = min(night, 29) - int(rng.integers(6, 8))
        is_sent = (day >= first) & (arrives <= night)
        rows = pd.concat([truth[is_sent & (is_right_from <= night)], wrong[is_sent & (is_right_from > night)]])
        rows = rows.sample(frac=1, random_state=night)
        cut = int(rng.choice([0, len(rows) - 9, len(rows)]))
        for _ in range(rng.integers(1, 3)):
            job.update(rows[:cut], replace_from=date(first))
            job = [job, reopened(job, tmp_path), pickle.loads(pickle.dumps(job))][rng.integers(3)]
            job.update(rows[cut:])
        job.update(rows)  # an overlap that names no period
    assert same(job, clean, pd.concat([truth, wrong]))
    assert all(set(job.orders_[name]) == set(clean.orders_[name]) for name in LEVELS)
    assert [rows.sum() for rows in job._encoding.level_rows] == [len(y)] * 2


@pytest.mark.parametrize("lookback", [None, "3D"])
def test_a_window_skips_the_periods_that_were_learnt(lookback, tmp_path):
    windowed = fitted(lookback=lookback)
    for night in range(20, 30):
        windowed = reopened(windowed.update(between(night - 6, night)), tmp_path)
    assert same(windowed, fitted().update(between(20, 29)))
    with pytest.warns(UserWarning, match="learnt already"):
        assert same(copy.deepcopy(windowed).update(between(3, 22)), windowed)


def test_a_window_that_ends_within_a_period_loses_no_row():
    windowed, clean = fitted(), fitted()
    for night in range(21, 25):
        end = date(night) + pd.Timedelta("12h")
        windowed.update(LOG[LOG["when"].between(date(night - 3), end, "left")])
        clean.update(LOG[LOG["when"].between(date(20) if night == 21 else end - pd.Timedelta("1D"), end, "left")])
    assert same(windowed, clean)


def test_a_history_longer_than_the_ledger_is_skipped_too():
    X, y, _ = log(n_days=450, per_day=3)
    table = X.assign(y=y)
    whole, last = (PlanEncoder(refresh="1D").fit(table[:-3], "y", time="when") for _ in range(2))
    assert same(whole.update(table), last.update(table[-3:]))


def test_a_window_with_a_changed_period_warns_and_counts_nothing_twice():
    with pytest.warns(UserWarning, match="differs in 1 period.*2024-01-19.*replace_from"):
        encoder = fitted().update(between(16, 20, LOG.assign(y=y + (DAY == 18))))
    assert same(encoder, fitted().update(between(20, 20)))
    for first in 16, 19:
        with pytest.warns(UserWarning, match="seems to repeat.*replace_from"):
            fitted().update(between(first, 20, LOG.assign(y=y + 1)))


def test_late_rows_are_no_overlap():
    is_late = (np.arange(len(y)) % 10 == 0) & (DAY > 15)
    encoder = fitted(table=LOG[~is_late]).update(LOG[(is_late & (DAY < 20)) | (DAY == 20)])
    assert encoder._encoding.level_rows[0].sum() == (DAY <= 20).sum()


@pytest.mark.parametrize("lookback", ["5D", "19D", "2 months"])
def test_the_lookback_reaches_into_the_fit_and_changes_no_number_by_itself(lookback, tmp_path):
    plain, encoder = fitted(), reopened(fitted(lookback=lookback), tmp_path)
    assert same(encoder, plain)
    assert not same(encoder.update(between(15, 19, LOG.assign(y=-y)), replace_from=date(15)), plain)
    assert same(reopened(encoder, tmp_path).update(between(15, 19), replace_from="2024-01-16"), plain)


def test_an_old_window_that_is_sent_again_names_the_rows_that_it_takes_back():
    encoder = fitted(lookback="7D").update(between(20, 26))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        encoder.update(between(22, 26), replace_from=date(22))
    with pytest.warns(UserWarning, match="ends at 2024-01-26.*takes back the later rows, up to 2024-01-27"):
        encoder.update(between(21, 25), replace_from=date(21))
    assert same(encoder, fitted().update(between(20, 25)))


def test_an_empty_batch_takes_periods_back():
    encoder = fitted(lookback="7D").update(between(20, 26)).update(LOG[:0], replace_from=date(23))
    assert same(encoder, fitted().update(between(20, 22))) and "new" not in encoder.orders_["shop"]
    assert same(encoder.update(between(23, 26)), fitted().update(between(20, 26)))


@pytest.mark.parametrize(
    ("lookback", "first", "replace_from", "message"),
    [
        ("3D", 15, "2024-01-16", "further back than the lookback, which begins at 2024-01-17"),
        ("3D", 17, "2024-01-19", "a row of 2024-01-18.*before replace_from"),
        ("3D", 19, "2024-01-19 04:00", "Pass 2024-01-19 or 2024-01-20"),
        ("3D", 19, 19, "holds dates"),
        ("3D", 19, "last week", "replace_from holds 'last week'"),
        (None, 19, "2024-01-20", "fitted with lookback"),
    ],
)
def test_a_replacement_that_cannot_be_made_changes_nothing(lookback, first, replace_from, message):
    encoder = fitted(None, lookback=lookback)
    before = encoder._encoding
    with pytest.raises(ValueError, match=message):
        encoder.update(between(first, 20), replace_from=replace_from)
    assert encoder._encoding is before


@pytest.mark.parametrize("lookback", [None, "4D"])
@pytest.mark.parametrize("delay", [0, 2])
def test_update_transform_gives_what_each_row_was_served(lookback, delay):
    live, later = (fitted(lookback=lookback, delay=f"{delay}D", handle_unknown="nan") for _ in range(2))
    by_day = []
    for day in range(20, 30):
        by_day.append(served(live, between(day, day)))
        live.update(between(max(day - delay, 20), day - delay))
    found = later.update_transform(between(20, 29))
    assert list(found)[:2] == ["shop", "shop__2"] and found["y"].equals(between(20, 29)["y"])
    assert np.isnan(encoded(found)).any() and np.allclose(encoded(found), np.vstack(by_day), atol=1e-4, equal_nan=True)
    assert same(later, live.update(between(30 - delay, 29)))


def test_rows_that_were_learnt_are_served_without_their_targets_or_with_a_warning():
    encoder = PlanEncoder(EVERY_KIND, refresh="1D", lookback="4D")
    training = encoded(encoder.fit_transform(between(0, 19), "y", time="when"))
    assert np.allclose(encoded(encoder.update_transform(between(16, 20)))[:-30], training[-120:], atol=1e-5)
    for too_early in encoder, fitted():
        with pytest.warns(LeakWarning, match="update_transform"):
            too_early.update_transform(between(10, 21))


def test_transform_warns_of_updated_rows_by_their_time(tmp_path):
    encoder = reopened(fitted(lookback="5D").update(between(20, 24)), tmp_path)
    with pytest.warns(LeakWarning, match="60 row.*update_transform"):
        encoder.transform(between(23, 26))
    for rows in between(25, 25), between(23, 23)[LEVELS], between(23, 23).assign(when="soon"):
        encoder.transform(rows)
    encoder.update(LOG[:0], replace_from=date(23)).transform(between(23, 26))


def test_first_sightings_are_nan_in_training_rows():
    table = LOG.assign(shop=np.where(DAY == 0, "first", LOG["shop"]))
    nan, neutral = (
        PlanEncoder(EVERY_KIND, refresh="1D", handle_unknown=choice).fit_transform(table, "y", time="when")
        for choice in ("nan", "neutral")
    )
    is_first = table.assign(day=DAY).groupby("shop")["day"].transform("min") == DAY
    assert nan["shop"].isna().equals(is_first) and nan["combined"][is_first].isna().all()
    assert np.array_equal(nan["shop"][~is_first], neutral["shop"][~is_first]) and not neutral["shop"].isna().any()


@pytest.mark.parametrize(("groups", "are_followed"), [(DAY // 5, True), (np.arange(len(y)) % 10, False)])
def test_an_update_follows_groups_unless_the_fit_ignored_them(groups, are_followed, tmp_path):
    warnings.filterwarnings("ignore", "The groups recur")
    table = LOG.assign(group=groups)
    encoder = PlanEncoder(refresh="1D").fit(between(0, 19, table), "y", groups="group", time="when")
    batch = between(20, 24, table)
    at_end = batch.assign(when=batch["when"].max())
    assert same(reopened(encoder, tmp_path).update(batch), copy.deepcopy(encoder).update(at_end)) == are_followed
    assert same(copy.deepcopy(encoder).update(batch.drop(columns="group")), encoder.update(batch)) != are_followed


def test_a_plan_warns_when_it_is_learnt_without_its_refresh_or_delay():
    plan = Plan.from_json(fitted(None, delay="1D").plan_.to_json())
    fitted(plan, delay="1D")
    for name, settings in {"delay": {}, "refresh": {"refresh": None, "delay": "1D"}}.items():
        with pytest.warns(UserWarning, match=f"searched with {name}"):
            fitted(plan, **settings)


def test_an_engine_replaces_skips_and_serves_as_memory_does(engine, small_sample):
    table = LOG.assign(row=np.arange(len(y)))
    settings = {"refresh": "1D", "delay": "30h", "lookback": "5D", "handle_unknown": "nan"}
    lazy, eager = PlanEncoder(EVERY_KIND, **settings), PlanEncoder(EVERY_KIND, **settings)
    steps = [
        ("fit_transform", between(0, 21, table), {"y": "y", "time": "when"}),
        ("update_transform", between(18, 23, table), {}),
        ("update_transform", between(20, 26, table.assign(y=-y)), {"replace_from": date(20)}),
    ]
    for method, rows, arguments in steps:
        found = collect(getattr(lazy, method)(engine(rows), **arguments)).sort_values("row")
        expected = getattr(eager, method)(rows, **arguments)
        assert np.allclose(encoded(found), encoded(expected), atol=1e-4, equal_nan=True)
    lazy.update(engine(table[:0]), replace_from=date(25))
    eager.update(table[:0], replace_from=date(25))
    assert np.allclose(encoded(lazy.transform(table[:300])), encoded(eager.transform(table[:300])), atol=1e-4)


def test_the_file_grows_with_the_lookback_and_not_with_the_nights(tmp_path):
    X, y, _ = log(n_days=120, per_day=30)
    table, sizes = X.assign(y=y), []
    for lookback, last in ("5D", 39), ("5D", 119), ("50D", 119):
        reopened(fitted(None, table, lookback=lookback).update(between(20, last, table)), tmp_path)
        sizes.append((tmp_path / "e.json").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0] < sizes[2] / 2


TRACK = ("filters", 0, "tracks", 1)
DAMAGE = [
    (("calendar", "step"), 0),
    (("calendar", "delay"), "1D"),
    (("clock", "zone"), "Mars/Olympus"),
    (("roles",), {}),
    (("classes",), [["a", "b", "c"]]),
    (("weight_unit",), 0),
    (("readouts", 0, "mapping"), 99),
    (("readouts", 0, "filter"), 99),
    (("readouts", 0, "filter"), 2),
    (("readouts", 0, "tracks"), [7]),
    (("readouts", 0, "form"), "pair"),
    (("filters", 0, "bounds"), [[1.0], [0.0]]),
    (("filters", 0, "tracks"), []),
    ((*TRACK, "columns"), [9]),
    ((*TRACK, "codes", 0, -1), 99),
    ((*TRACK, "codes", 0, 0), 5),
    ((*TRACK, "mean"), [0.5]),
    ((*TRACK, "variance", 0), None),
    (("ledger", "records"), "AAAA"),
    (("window", "settled"), []),
    (("window", "open"), []),
    (("window", "open", 0, "weights"), [1.0]),
    (("window", "open", 0, "codes", 0, 0), 99),
    (("clock",), {}),
]


def test_a_file_whose_parts_do_not_fit_is_refused_at_load(tmp_path):
    reopened(fitted(lookback="3D"), tmp_path)
    text = (tmp_path / "e.json").read_text()
    for (*path, last), value in DAMAGE:
        content = json.loads(text)
        part = content["learning"]
        for key in path:
            part = part[key]
        part[last] = value
        del content["sha256"]
        (tmp_path / "e.json").write_text(json.dumps(content | {"sha256": _checksum(content)}))
        with pytest.raises(ValueError, match="is not a valid encoder"):
            RainbowEncoder.load(tmp_path / "e.json")


def test_a_forgotten_level_leaves_the_lookback_and_overlaps_are_still_recognised(tmp_path):
    encoder = reopened(fitted(lookback="5D").forget("shop", ["s1"]), tmp_path)
    assert '"s1"' not in (tmp_path / "e.json").read_text()
    later = between(20, 21, LOG[LOG["shop"] != "s1"])
    windowed = copy.deepcopy(encoder).update(pd.concat([between(17, 19), later]))
    assert same(windowed, encoder.update(later)) and "s1" not in windowed.orders_["shop"]
