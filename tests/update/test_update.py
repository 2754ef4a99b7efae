import json
import pickle
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from logs import EVERY_KIND, TARGETS, days, encoded, log
from sklearn.model_selection import TimeSeriesSplit

from rainbow_search import PlanEncoder, RainbowEncoder
from rainbow_search._time.learning import Readout

pytestmark = pytest.mark.filterwarnings("ignore::rainbow_search.DriftWarning", "ignore::rainbow_search.LeakWarning")

X, y, effects = log()
DAY = days(X)
X.loc[(DAY >= 30) & (X["shop"] == "s0"), "shop"] = "new"
X.loc[(DAY >= 30) & (X["till"] == "t0"), "till"] = None
PAST = DAY < 25


def fitted(plan=EVERY_KIND, target=y, **settings):
    return PlanEncoder(plan, **{"refresh": "1D", **settings}).fit(X[PAST], target[PAST], time="when")


def served(encoder):
    return encoded(encoder.transform(X.drop(columns="when")))


def nightly(encoder, order=range(25, 40), target=y):
    for day in order:
        encoder.update(X[day == DAY], target[day == DAY])
    return encoder


@pytest.mark.parametrize("task", TARGETS)
def test_updates_follow_the_effects_and_learn_new_levels(task):
    target, today = TARGETS[task](y), DAY == 39
    encoder = fitted(None, target, task=task)
    before = served(encoder)[today, 0]
    after = served(nightly(encoder, target=target))[today, 0]
    stale, fresh = (abs(np.corrcoef(values, effects[today])[0, 1]) for values in (before, after))
    assert fresh > max(stale, 0.85) and "new" in encoder.orders_["shop"] and 0.5 < after.std() / before.std() < 3


@pytest.mark.parametrize("refresh", ["1D", None])
def test_columns_keep_their_names_and_the_inner_encoder_follows(refresh):
    encoder = fitted(refresh=refresh)
    names, before = list(encoder.get_feature_names_out()), served(encoder)
    assert list(nightly(encoder).get_feature_names_out()) == names
    assert np.array_equal(served(encoder.encoder_), served(encoder)) and not np.allclose(served(encoder), before)
    assert [int(rows.sum()) for rows in encoder._encoding.level_rows] == [len(y), len(y)]


def test_update_transform_obeys_a_handle_unknown_that_was_set_after_the_fit():
    set_before, set_after = fitted(handle_unknown="nan"), fitted().set_params(handle_unknown="nan")
    expected = encoded(set_before.update_transform(X[~PAST], y[~PAST]))
    assert np.isnan(expected).any()
    assert np.array_equal(encoded(set_after.update_transform(X[~PAST], y[~PAST])), expected, equal_nan=True)


def test_one_large_update_equals_the_nightly_ones():
    assert np.allclose(served(fitted().update(X[~PAST], y[~PAST])), served(nightly(fitted())), atol=1e-5)


def test_late_rows_count_but_do_not_displace_newer_ones():
    in_order, late = (served(nightly(fitted(None), order))[:, 0] for order in (range(25, 40), [*range(30, 40), 25, 26]))
    assert np.corrcoef(in_order, late)[0, 1] > 0.99
    encoder = fitted(None).update(X[DAY == 3].assign(shop="late")[:9], np.full(9, 9.0))
    assert encoder.orders_["shop"][-1] == "late"


@pytest.mark.parametrize("rows", [DAY == 26, PAST])
def test_a_batch_given_twice_is_counted_once(rows, tmp_path):
    nightly(fitted()).encoder_.save(tmp_path / "e.json")
    encoder, again = RainbowEncoder.load(tmp_path / "e.json"), np.flatnonzero(rows)[::-1]
    before = served(encoder)
    with pytest.warns(UserWarning, match="learnt already"):
        assert np.array_equal(served(encoder.update(X.iloc[again], y[again])), before)
    assert not np.array_equal(served(encoder.update(X.iloc[again], y[again] + 0.5)), before)


def test_rows_that_only_look_alike_are_both_counted():
    encoder, row = fitted(None), X[DAY == 25][:1]
    once = served(encoder.update(row, [9.0]))
    assert not np.array_equal(served(encoder.update(row.assign(when=row["when"] + pd.Timedelta("1s")), [9.0])), once)


def test_rows_without_a_target_wait():
    encoder, expected = fitted(), served(fitted().update(X[DAY == 25], y[DAY == 25]))
    encoder.update(X[:0], []).update(X[DAY == 31], [None] * 60)
    assert np.array_equal(served(encoder.update(X[~PAST], np.where(DAY == 25, y, np.nan)[~PAST])), expected)


def test_a_saved_or_pickled_encoder_goes_on_with_the_columns_that_the_fit_named(tmp_path):
    table = X.assign(sales=y, w=1 + DAY % 3)
    encoder = PlanEncoder(EVERY_KIND, refresh="1D").fit(table[PAST], "sales", "w", time="when")
    encoder.encoder_.save(tmp_path / "e.json")
    copies = RainbowEncoder.load(tmp_path / "e.json"), pickle.loads(pickle.dumps(encoder))
    expected = served(encoder.update(X[~PAST].drop(columns="when"), y[~PAST], table["w"][~PAST], time=X["when"][~PAST]))
    for copy in copies:
        assert np.array_equal(served(copy.update(table[~PAST])), expected)
        assert copy.transform(table)["sales"].equals(table["sales"])


def test_the_file_is_of_version_3_and_does_not_grow_with_the_history(tmp_path):
    sizes = []
    for n_days in 20, 200:
        X, y, _ = log(n_days, n_shops=50)
        PlanEncoder(refresh="1D").fit(X, y, time="when").encoder_.save(tmp_path / "e.json")
        sizes.append((tmp_path / "e.json").stat().st_size)
    assert json.loads((tmp_path / "e.json").read_text())["version"] == 3 and sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize(
    ("table", "target", "message"),
    [
        (X.drop(columns="when"), y, "time names 'when'"),
        (X.drop(columns="till"), y, "Absent: 'till'"),
        (X.assign(when=DAY), y, "held dates at fit"),
        (X.assign(till=DAY), y, "Column 'till'"),
        (X, np.where(DAY == 39, np.inf, y), "infinite"),
        (X, y[:3], "one value per row"),
        (X, None, "The update needs y"),
    ],
)
def test_an_update_that_fails_changes_nothing(table, target, message):
    encoder = fitted()
    before = encoder._encoding
    with pytest.raises((ValueError, TypeError), match=message):
        encoder.update(table, target)
    assert encoder._encoding is encoder.encoder_._encoding is before


def test_an_interrupted_update_can_be_repeated(monkeypatch):
    encoder, expected = fitted(), served(fitted().update(X[~PAST], y[~PAST]))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Readout, "mapping", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        encoder.update(X[~PAST], y[~PAST])
    assert np.array_equal(served(encoder.update(X[~PAST], y[~PAST])), expected)


def test_new_classes_and_targets_in_another_unit_are_pointed_out():
    with pytest.raises(ValueError, match="'maybe'"):
        fitted(None, TARGETS["binary"](y)).update(X[-2:], ["yes", "maybe"])
    with pytest.warns(UserWarning, match="Check their unit"):
        fitted().update(X[~PAST], 1000 * y[~PAST])


def test_a_transform_in_another_thread_sees_the_old_state_or_the_new():
    encoder, twin = fitted(), fitted()
    states = {served(twin).tobytes(), *(served(nightly(twin, [day])).tobytes() for day in range(25, 40))}
    thread, seen = threading.Thread(target=nightly, args=[encoder]), set()
    thread.start()
    while thread.is_alive():
        seen.add(served(encoder).tobytes())
    assert seen <= states


@pytest.mark.parametrize("encoder", [PlanEncoder(), PlanEncoder(cv=TimeSeriesSplit(2)), RainbowEncoder()])
def test_an_encoder_fitted_without_time_says_what_to_do(encoder):
    with pytest.raises(ValueError, match="PlanEncoder with time"):
        encoder.fit(X, y).update(X, y, time="when")


@pytest.mark.parametrize("handle_unknown", ["neutral", "nan"])
@pytest.mark.parametrize("export", ["in_duckdb", "in_sqlite", "in_onnx", "in_polars"])
def test_exports_give_the_updated_numbers(export, handle_unknown):
    runners = pytest.importorskip("runners")
    encoder = nightly(fitted(handle_unknown=handle_unknown)).encoder_
    rows = pl.from_pandas(X[::7].drop(columns="when").replace("s1", "unseen"))
    assert np.array_equal(getattr(runners, export)(encoder, rows), encoder.transform(rows), equal_nan=True)


def test_positions_stay_distinct_so_they_can_be_inverted():
    X, y, _ = log(n_shops=1500)
    encoder = PlanEncoder(refresh="1D").fit(X, y > 0, time="when")
    assert encoder.inverse_transform(encoder.transform(X.drop(columns="when")))["shop"].tolist() == X["shop"].tolist()


@pytest.mark.parametrize("as_table", [pd.DataFrame, lambda frame: pl.from_pandas(frame).lazy()])
def test_a_time_far_in_the_future_is_refused_and_a_long_pause_warns(as_table):
    encoder, batch = fitted(None), X[DAY == 25].assign(y=y[DAY == 25]).reset_index(drop=True)
    before = served(encoder)
    mistyped = batch.assign(when=batch["when"].mask(batch.index == 0, pd.Timestamp("2042-01-26")))
    with pytest.raises(ValueError, match="far past that of all rows"):
        encoder.update(as_table(mistyped), "y")
    assert np.array_equal(served(encoder), before)
    with pytest.warns(UserWarning, match="further from the latest rows"):
        encoder.update(as_table(batch.assign(when=batch["when"] + pd.Timedelta("365D"))), "y")
    assert not np.array_equal(served(encoder), before)


def test_a_lazy_target_without_a_type_is_not_known_yet():
    encoder = fitted(None)
    before = served(encoder)
    encoder.update(pl.from_pandas(X[DAY == 25]).with_columns(y=None).lazy(), "y")
    assert np.array_equal(served(encoder), before)


def test_drift_follows_levels_that_come_and_go():
    rng, day = np.random.default_rng(0), np.repeat(np.arange(50), 200)
    table, target = pd.DataFrame({"advert": (day // 10 * 4 + rng.integers(4, size=len(day))).astype(str)}), day % 2
    past, today = day < 49, table[day == 49]
    refreshed, frozen = (
        PlanEncoder(refresh=refresh).fit(table[past], target[past], time=day[past]) for refresh in (1, None)
    )
    assert not refreshed.drift(today)["drifted"].any() and frozen.drift(today)["drifted"].all()
    assert refreshed.drift(table[day == 0])["drifted"].all()
    assert refreshed.drift(today)["unseen_then"][0] == pytest.approx(1 / 17)
