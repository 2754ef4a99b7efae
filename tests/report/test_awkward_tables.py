"""The report's sentences stay true on tables that its screens and its one split find hard."""

import numpy as np
import pandas as pd
import pytest
from helpers import planted, quick
from sklearn.linear_model import Ridge

from rainbow_search import PlanEncoder, RainbowSearch


@pytest.mark.parametrize("partner", ["shop", "price", None])
def test_an_item_that_only_acts_with_another_column_is_not_dropped(partner):
    rng = np.random.default_rng(0)
    holds, shop, price = rng.random((1000, 12)) < 0.5, rng.choice([-1, 1], 1000), rng.normal(size=1000)
    X = pd.DataFrame({"shop": shop.astype(str), "price": price})
    X["tags"] = [[f"t{item}" for item in np.flatnonzero(row)] for row in holds]
    y = price + 4 * (holds[:, 0] - 0.5) * {"shop": shop, "price": price, None: 0}[partner] + rng.normal(size=1000)
    report = quick(also_encode=["tags"]).fit(X, y).report_
    assert report.uninformative == {"shop": [], "price": ["shop"], None: ["shop", "tags"]}[partner]
    assert (f"items of 'tags' act together with {partner!r}" in str(report)) == bool(partner)
    wide = PlanEncoder(also_encode=["tags"], wide=True, random_state=0).fit(X, y)
    assert ("commonest items" in repr(wide.plan_)) == bool(partner)


@pytest.mark.parametrize("strength", [0, 3])
def test_three_columns_that_only_act_together_are_not_dropped(strength):
    rng = np.random.default_rng(0)
    bits, x = rng.integers(2, size=(3000, 3)), rng.normal(size=3000)
    X = pd.DataFrame(bits.astype(str), columns=list("abc")).assign(x=x)
    report = quick().fit(X, x + strength * (bits.sum(axis=1) % 2) + rng.normal(size=3000) / 3).report_
    assert report.uninformative == ([] if strength else list("abc"))


@pytest.mark.parametrize("n_rows", [30, 300])
def test_the_advice_to_drop_a_column_admits_that_rows_are_few(n_rows):
    text = str(quick().fit({"c": list("abc") * (n_rows // 3)}, np.sin(np.arange(n_rows))).report_)
    assert "You can drop" in text and ("rows are few" in text) == (n_rows == 30)


def test_a_few_groups_can_confirm_a_strong_column():
    X, y, _ = planted(n_rows=900)
    X["noise"] = np.random.default_rng(1).normal(size=900)
    assert quick().fit(X, y, groups=np.arange(900) % 12).report_.importance == {"c": 1.0, "noise": 0.0}


def test_the_page_gives_no_importance_where_none_was_confirmed():
    X, y, _ = planted(n_rows=300)
    unconfirmed = quick().fit(X, y, groups=np.arange(300) % 3).report_
    assert not unconfirmed.importance and "of the importance" not in unconfirmed.to_html()
    assert "100% of the importance" in quick().fit(X, y).report_.to_html()


def test_the_chart_of_many_classes_is_measured_along_the_axis_that_sorted_it():
    X, y, _ = planted(n_rows=1200, noise=1)
    chart = quick().fit(X, pd.qcut(y, 30, labels=False).astype(str)).report_._column("c").chart
    assert abs(np.corrcoef(chart.effects, np.arange(10))[0, 1]) > 0.85


def test_a_quantiles_effects_are_not_called_means():
    X, y, _ = planted(n_rows=300)
    assert "the level&#39;s 0.5 quantile" in quick(strategies=["residual"], task="quantile").fit(X, y).report_.to_html()


def test_a_word_is_named_once_and_not_with_each_of_its_prefixes():
    codes = np.random.default_rng(0).integers(300, size=900)
    X = {"part": [f"{['steel', 'brass', 'oak'][code % 3]} {code * 37}" for code in codes]}
    y = np.array([2, -2, 0])[codes % 3] + np.sin(np.arange(900))
    assert "raised by 'steel', and lowered by 'brass'." in str(quick(wide=True).fit(X, y).report_)


@pytest.mark.filterwarnings("ignore:The target has stray values")
def test_strays_are_the_stated_reason_only_for_the_columns_that_they_made_one_hot():
    X, y, _ = planted(n_rows=600, noise=0.01)
    y[3] = 1e6
    settings = {"n_trials": 0, "random_state": 0, "verbose": 0}
    with_noise = X.assign(noise=np.random.default_rng(1).choice(list("abcd"), 600))
    assert "The output is one-hot for 'c': trees" in str(RainbowSearch(**settings).fit(with_noise, y).report_)
    linear = RainbowSearch(strategies=["natural"], estimator=Ridge(), **settings).fit(X, y).report_
    assert "output is one-hot itself" in linear.verdict and "stray" not in linear.verdict


def test_a_plan_in_time_order_names_the_features_that_move():
    rng = np.random.default_rng(0)
    a, b = rng.integers(6, size=(2, 900))
    y = 2 * rng.normal(size=(6, 6))[a, b] + a + b + rng.normal(size=900)
    search = quick(output="rank_hot", max_pairs=1, refresh=1)
    search.fit({"a": a.astype(str), "b": b.astype(str)}, y, time=np.arange(900) // 30)
    assert "moving effect" in repr(search.plan_) and "updates will change nothing" not in str(search.report_)
