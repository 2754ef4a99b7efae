"""Each rule on what a training row may see. The control changes targets that it may see, or drops the rule."""

import numpy as np
import pandas as pd
import pytest
from helpers import predictiveness
from logs import EVERY_KIND, TARGETS, days, encoded, log
from sklearn.model_selection import TimeSeriesSplit

from rainbow_search import Plan, PlanEncoder
from rainbow_search._plan.order import Order
from rainbow_search.strategies import Residual, Strategy

X, y, effects = log()
DAY = days(X)


class Median(Strategy):
    name = "median"

    def scores(self, sample, column):
        return pd.Series(sample.y).groupby(sample.codes(column)).median().reindex(range(len(sample.levels(column))))


def moved_by(changed_rows, plan=EVERY_KIND, settings=None, **roles):
    """Whether each row's values change along with the targets of some rows."""
    encoder = PlanEncoder(plan, **({"refresh": "1D"} if settings is None else settings))
    roles = {"time": "when", **roles}
    before, after = (encoder.fit_transform(X, target, **roles) for target in (y, np.where(changed_rows, -2 * y, y)))
    return (encoded(before) != encoded(after)).any(axis=1)


def test_a_row_sees_earlier_periods_and_neither_its_own_nor_later_ones():
    moved = moved_by(DAY >= 20)
    assert not moved[DAY <= 20].any() and moved[DAY == 21].all()


def test_a_longer_refresh_hides_all_of_its_period():
    moved = moved_by(DAY >= 17, settings={"refresh": "1W"})  # weeks begin on Thursdays, such as day 17
    assert not moved[DAY < 24].any() and moved[DAY == 24].all()


def test_a_target_is_hidden_until_its_delay_is_over():
    moved = moved_by(DAY >= 20, settings={"refresh": "1D", "delay": "5D"})
    assert not moved[DAY <= 25].any() and moved[DAY == 26].all()


@pytest.mark.parametrize("settings", [{}, {"refresh": 0.001}])
def test_rows_with_one_time_never_see_each_other(settings):
    moved = moved_by(DAY == 19, settings=settings, time=DAY)
    assert not moved[DAY <= 19].any() and moved[DAY == 20].all()


def test_without_a_refresh_training_values_go_stale_too():
    stale, fresh = (PlanEncoder(refresh=refresh).fit_transform(X, y, time="when") for refresh in (None, "1D"))
    late = DAY >= 20
    assert stale["shop"][late].nunique() <= 7 * 12 < 15 * 12 < fresh["shop"][late].nunique()


def test_no_row_sees_its_own_group():
    groups = (DAY + 3 * np.isin(X["till"], ["t0", "t1"])) // 4 * 2 + np.isin(X["till"], ["t0", "t1"])
    assert not moved_by(groups == 10, groups=groups)[groups == 10].any()
    assert moved_by(groups == 10)[groups == 10].any()


def test_a_row_without_weight_teaches_nothing():
    assert not moved_by(DAY == 20, sample_weight=(DAY != 20) * 2.0).any()
    assert moved_by(DAY == 20, sample_weight=1.0 + (DAY != 20)).any()


def test_a_row_without_a_target_gets_the_values_of_its_own_period():
    encoder, unknown = PlanEncoder(EVERY_KIND, refresh="1D"), (DAY == 20) | (DAY > 36)
    whole, partial = (encoded(encoder.fit_transform(X, t, time="when")) for t in (y, np.where(unknown, np.nan, y)))
    assert np.array_equal(partial[DAY <= 20], whole[DAY <= 20]) and not np.allclose(
        partial[DAY == 21], whole[DAY == 21]
    )
    assert np.allclose(partial[DAY > 36], encoded(encoder.transform(X[DAY > 36])), atol=1e-4)


@pytest.mark.parametrize("delay", [0, 3])
def test_a_training_row_gets_what_a_fit_on_its_past_would_have_served(delay):
    encoder, past = PlanEncoder(EVERY_KIND, refresh="1D", delay=f"{delay}D"), 25 - delay > DAY
    training = encoded(encoder.fit_transform(X, y, time="when"))[DAY == 25]
    served = encoded(encoder.fit(X[past], y[past], time="when").transform(X[DAY == 25]))
    assert np.allclose(training, served, atol=1e-4)


def test_rows_may_come_in_any_order():
    order, encoder = np.random.default_rng(0).permutation(len(y)), PlanEncoder(EVERY_KIND, refresh="1D")
    shuffled = encoded(encoder.fit_transform(X.iloc[order], y[order], time="when"))
    assert np.allclose(shuffled, encoded(encoder.fit_transform(X, y, time="when"))[order], atol=1e-5)


@pytest.mark.parametrize("recipe", [None, Residual(), Median()])
@pytest.mark.parametrize("n_shops", [2, 12])
def test_a_forward_splitter_hides_later_targets_and_its_gap(recipe, n_shops):
    X, y, _ = log(n_shops=n_shops)
    plan = recipe and Plan("regression", (Order(("shop",), recipe),))

    def early_rows_move(**settings):
        targets = y, np.r_[y[:1200], y[1200:] * -9 if recipe is None else -y[1200:]]
        before, after = (PlanEncoder(plan, **settings).fit_transform(X, t)["shop"][750:1700] for t in targets)
        return np.abs(before - after).max() > 0.2 * (recipe is not None)  # an order's rounding is a setting

    assert not early_rows_move(cv=TimeSeriesSplit(2, gap=500)) and early_rows_move(cv=TimeSeriesSplit(2))


def test_with_a_forward_splitter_training_and_served_rows_have_one_scale():
    X, y, _ = log(n_days=100, n_shops=400, pace=0)
    for target in y, np.random.default_rng(1).normal(size=len(y)):
        encoder = PlanEncoder(cv=TimeSeriesSplit(3))
        training = encoder.fit_transform(X[:5000], target[:5000])["shop"][2500:]
        assert 0.6 < training.std() / encoder.transform(X[5000:])["shop"].std() < 1.5


@pytest.mark.parametrize("task", TARGETS)
def test_every_task_follows_the_effects_and_leaves_an_id_unpredictive(task):
    target, table = TARGETS[task](y), X.assign(id=(np.arange(len(y)) // 2).astype(str))
    values = PlanEncoder(task=task, refresh="1D").fit_transform(table, target, time="when")
    assert abs(np.corrcoef(values["shop"], effects)[0, 1]) > 0.8
    assert values["id"].groupby(DAY).nunique().max() == 1  # it holds the overall level at most
    leaky = PlanEncoder(task=task, refresh="1D", cross_fit=False).fit_transform(table, target, time="when")
    assert predictiveness(np.column_stack([y, np.abs(y)]), leaky["id"]) > 0.3
