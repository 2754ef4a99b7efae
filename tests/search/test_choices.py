"""What the search hands back where scores alone would mislead: ties, noise, one-hot's wins and trends."""

import numpy as np
import pandas as pd
import pytest
from helpers import planted, quick
from lightgbm import LGBMRegressor
from logs import log
from sklearn.ensemble import HistGradientBoostingRegressor

from rainbow_search import Plan, PlanEncoder, RainbowEncoder, RainbowSearch

COLOURS = ["red", "orange", "yellow", "green", "blue"]


def searched(X, y, **settings):
    return RainbowSearch(**{"random_state": 0, "n_trials": 0, **settings}).fit(X, y)


def labels(rng, n_levels, n_rows):
    return [f"k{code}" for code in rng.integers(n_levels, size=n_rows)]


@pytest.mark.parametrize("levels", [COLOURS, [31, 7, 100, 12, 55]], ids=["names", "codes"])
def test_a_tie_does_not_go_to_an_order_without_meaning(levels):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        codes, x = rng.integers(5, size=600), rng.normal(size=600)
        X = pd.DataFrame({"c": np.array(levels)[codes], "x": x})
        search = searched(X, codes + x / 2 + rng.normal(0, 0.3, 600), columns=["c"])
        assert search.orders_["c"] == levels and "natural" not in search.results_["strategy"]


def test_the_alphabet_competes_where_names_bear_on_the_target_and_a_scale_always():
    rng = np.random.default_rng(0)
    chain, branch, size = rng.integers([26, 8, 3], size=(1200, 3)).T
    X = pd.DataFrame({"shop": [f"{chr(97 + a) * 3} {b}" for a, b in zip(chain, branch, strict=True)]})
    y = rng.normal(size=26)[chain] + rng.normal(size=1200)
    assert any(plan.endswith("alphabetical order for shop") for plan in searched(X, y).results_["plan"])
    X = pd.DataFrame({"size": np.array(["small", "medium", "large"])[size]})
    assert any(plan.endswith("natural order for size") for plan in searched(X, y).results_["plan"])


def test_the_alphabet_is_called_so_when_it_is_asked_for():
    X = pd.DataFrame({"colour": COLOURS * 12, "day": ["Mon", "Tue", "Wed"] * 20})
    plan = quick(strategies=["natural"]).fit(X, np.arange(60) % 5 + np.arange(60) % 3 / 2).plan_
    assert [feature.describe() for feature in plan.features] == ["alphabetical order", "natural order"]
    assert Plan.from_json(plan.to_json()) == plan


@pytest.mark.filterwarnings("ignore:The target has stray values")
def test_a_stray_value_does_no_more_harm_than_under_one_hot():
    (X, y, order), (new, truth, _) = planted(40, 2400), planted(40, 2400)
    y[7] = 5000

    def loss(search):
        model = LGBMRegressor(n_estimators=30, verbose=-1, n_jobs=1).fit(search.fit_transform(X, y), y)
        return np.mean((model.predict(search.transform(new)) - truth) ** 2)

    search = searched(X, y)
    assert search.transform(X[:5]).shape[1] == 40 and "output is one-hot" in search.report_.verdict
    assert np.corrcoef([order.index(level) for level in search.orders_["c"]], range(40))[0, 1] > 0.99
    assert search.report_.outcome == "tied"
    ordered = searched(X, y, output="order")
    assert ordered.transform(X[:5]).shape[1] == 1 and loss(search) <= 1.05 * loss(ordered)


@pytest.mark.filterwarnings("ignore:The target has stray values")
def test_a_row_of_totals_is_no_reason_for_one_hot():
    X, y, _ = planted(40, 2400)
    X.loc[7, "c"], y[7] = "Total", 5000
    assert searched(X, y).transform(X[:5]).shape[1] == 1


def test_one_hot_is_returned_where_it_clearly_wins():
    X, y, _ = log(pace=0.5, per_day=150)  # the effects wander, and nothing will update them
    fits = [RainbowSearch(output=output, random_state=0).fit(X, y, time="when") for output in ("auto", "order")]
    assert "shop__is__s1" in fits[0].get_feature_names_out() and "output is one-hot" in str(fits[0].report_)
    assert fits[1].report_.outcome == "worse"
    assert not any("__is__" in name for name in fits[1].get_feature_names_out())


@pytest.mark.parametrize("kind", [RainbowSearch, PlanEncoder])
def test_noise_gets_no_added_columns(kind):
    rng, (X, y, _) = np.random.default_rng(0), planted(60, 2400, noise=15)
    X = X.assign(noise_20=labels(rng, 20, 2400), noise_400=labels(rng, 400, 2400), x=rng.normal(size=2400))
    X["c"] = np.where(y > 30, "senior ", "junior ") + X["c"]  # a control: its words earn added columns
    encoder = kind(wide=True, random_state=0).fit(X, y)
    reading = [name for feature in encoder.plan_.features for name in feature.columns]
    assert reading.count("noise_20") == reading.count("noise_400") == 1 < reading.count("c")


def test_noise_gives_trees_nothing_to_cut_until_an_effect_shows():
    rng, (X, y, _) = np.random.default_rng(0), planted(10, 3000, noise=3)
    X["noise"] = labels(rng, 12, 3000)
    search = RainbowSearch(n_trials=0, random_state=0)
    assert search.fit_transform(X, y)["noise"].nunique() == 1 and len(search.orders_["noise"]) == 12
    later = PlanEncoder(search.plan_, random_state=0).fit_transform(X, y + 3 * X["noise"].eq("k3"))
    assert later["noise"][X["noise"] == "k3"].min() > later["noise"][X["noise"] != "k3"].max()


@pytest.mark.parametrize("judge", [None, HistGradientBoostingRegressor(max_iter=30)], ids=["default", "own"])
def test_one_hot_gets_the_time_too(judge):
    X, y, _ = log(n_days=100, per_day=20, pace=0)
    y = y + (X["when"] - X["when"].min()).dt.days.to_numpy() / 15

    def baseline(table):
        results = RainbowSearch(estimator=judge, n_trials=0, random_state=0).fit(table, y, time="when").results_
        return -results["neg_mean_squared_error"][results["plan"].index("one-hot")]

    assert baseline(X) < 1.3 * baseline(X.assign(day=np.arange(2000) // 20)) < y.var() / 1.5


def test_wide_adds_indicators_in_time_order_that_updates_leave_alone(tmp_path):
    X, y, _ = log()
    search = RainbowSearch(wide=True, refresh="1D", random_state=0).fit(X[:1800], y[:1800], time="when")
    search.encoder_.save(tmp_path / "encoder.json")
    today = X[-200:].assign(shop=["new", *X["shop"][-199:]], when=X["when"].max() + pd.Timedelta("2D"))
    encoder = RainbowEncoder.load(tmp_path / "encoder.json")
    before = encoder.transform(today)
    after = encoder.update(X[1800:].replace("s2", "new"), y[1800:]).transform(today)
    indicators = [name for name in before if name.startswith("shop__is__")]
    assert len(indicators) == 12 and not any("till__is__" in name for name in before)
    assert after[indicators].equals(before[indicators]) and not after["shop"].equals(before["shop"])


def test_a_small_lead_of_one_hot_under_the_default_judge_leaves_the_order():
    rng = np.random.default_rng(14)
    for _ in range(4):
        codes, x = rng.integers(5, size=1000), rng.normal(size=1000)
        search = searched(
            pd.DataFrame({"c": np.array(COLOURS)[codes], "x": x}), codes + x / 2 + rng.normal(0, 0.3, 1000)
        )
        assert list(search.get_feature_names_out()) == ["c", "x"]
