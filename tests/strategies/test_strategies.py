from dataclasses import dataclass

import numpy as np
import optuna
import pandas as pd
import pytest
from helpers import planted, quick
from scipy.stats import spearmanr
from sklearn.tree import DecisionTreeRegressor

from rainbow_search import RainbowSearch
from rainbow_search.strategies import OptunaSearch, Strategy

NAMES = ["target_mean", "residual", "natural", "frequency", "context", "declared", "interaction", "random", "optuna"]


def agreement(found, order):
    return abs(spearmanr([found.index(level) for level in order], range(len(order)))[0])


def test_default_fit_tries_every_strategy(default_search):
    unasked = {"declared", "frequency", "context", "natural"}  # no column here is a scale, or sorts by its effects
    assert set(default_search.results_["strategy"]) == {*NAMES, "one_hot"} - unasked


@pytest.mark.parametrize("name", ["target_mean", "residual"])
def test_planted_order_is_recovered(name):
    X, y, order = planted(n_levels=25)
    assert quick(strategies=[name]).fit(X, y).orders_["c"] == order


def test_multiclass_axis_recovers_a_planted_order():
    X, y, order = planted(n_levels=6, n_rows=6000, noise=3)
    assert agreement(quick().fit(X, np.digitize(y, [1, 4])).orders_["c"], order) == pytest.approx(1)


def test_a_lucky_rare_level_is_shrunk():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"c": ["low", "high"] * 200 + ["lucky"]})
    y = np.append(np.tile([-0.5, 0.5], 200) + 2 * rng.normal(size=400), 2.0)
    assert quick().fit(X, y).orders_["c"] == ["low", "lucky", "high"]


def test_residual_sees_through_a_confounder():
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=3000)
    x = level + rng.normal(size=3000)
    X, y = pd.DataFrame({"c": level.astype(str), "x": x}), x - 0.6 * level + 0.1 * rng.normal(size=3000)
    assert quick().fit(X, y).orders_["c"] == list("0123")
    assert quick(strategies=["residual"]).fit(X, y).orders_["c"] == list("3210")


def test_frequency_and_context_need_no_target():
    X, score, order = planted()
    y = np.random.default_rng(1).normal(size=len(X))
    assert agreement(quick(strategies=["context"]).fit(X.assign(x=score), y).orders_["c"], order) == pytest.approx(1)
    found = quick(strategies=["frequency"]).fit(X, y).orders_["c"]
    assert X["c"].value_counts()[found].is_monotonic_increasing


def test_the_best_declared_order_wins():
    X, y, order = planted(n_levels=8)
    judge = DecisionTreeRegressor(max_depth=2)
    for strategies in ["declared"], ["natural", "frequency"]:
        search = quick(strategies=strategies, orders={"c": [sorted(order)[::-1], order]}, estimator=judge).fit(X, y)
        assert search.orders_["c"] == order and search.results_["strategy"][0] == "declared"


@pytest.mark.parametrize("seed", [0, 1])
def test_cold_optuna_recovers_a_planted_order_and_beats_random(seed):
    X, y, order = planted(n_levels=12, seed=seed)
    tuned, random = (
        quick(strategies=[name], n_trials=150, random_state=seed).fit(X, y) for name in ("optuna", "random")
    )
    assert agreement(tuned.orders_["c"], order) > max(0.9, agreement(random.orders_["c"], order))


def test_cold_optuna_beats_random_on_held_out_rows_for_a_small_tree():
    X, y, _ = planted(n_levels=20)
    judge = DecisionTreeRegressor(max_depth=2)
    tuned, random = (quick(strategies=[name], n_trials=150, estimator=judge).fit(X, y) for name in ("optuna", "random"))
    assert tuned.results_["neg_mean_squared_error"][0] > 0.7 * random.results_["neg_mean_squared_error"][0]


def test_warm_optuna_replaces_a_poor_incumbent():
    X, y, order = planted(n_levels=12)
    judge = DecisionTreeRegressor(max_depth=2)
    search = quick(strategies=["natural", "optuna"], n_trials=60, estimator=judge, output="order").fit(X, y)
    assert search.results_["strategy"][0] == "optuna" and agreement(search.orders_["c"], order) > 0.8
    assert "gain comes from that one" in str(search.report_)


@pytest.mark.parametrize("others", [[], ["target_mean"]])
def test_optuna_needs_few_keys_for_5000_levels(others):
    storage = optuna.storages.InMemoryStorage()
    X, y, _ = planted(n_levels=5000, n_rows=15_000)
    search = quick(strategies=[*others, OptunaSearch(3, storage=storage, study_name="s")]).fit(X, y)
    assert len(search.orders_["c"]) == X["c"].nunique()
    assert len(optuna.load_study(study_name="s", storage=storage).trials[-1].params) <= 35


class InterruptedSampler(optuna.samplers.RandomSampler):
    def after_trial(self, study, trial, state, values):
        if trial.number == 3:
            raise KeyboardInterrupt


def test_interrupted_study_resumes(tmp_path):
    X, y, _ = planted()
    where = {"storage": f"sqlite:///{tmp_path / 'trials.db'}", "study_name": "orders"}
    verbosity = optuna.logging.get_verbosity()
    with pytest.raises(KeyboardInterrupt):
        quick(strategies=[OptunaSearch(8, InterruptedSampler(0), **where)]).fit(X, y)
    before = optuna.load_study(**where).trials
    quick(strategies=[OptunaSearch(8, optuna.samplers.RandomSampler(0), **where)]).fit(X, y)
    after = optuna.load_study(**where).trials
    assert len(before) == 4 and after[:4] == before
    assert len({tuple(sorted(trial.params.items())) for trial in after}) == len(after) == 8
    assert optuna.logging.get_verbosity() == verbosity
    with pytest.raises(ValueError, match="other data"):
        quick(strategies=[OptunaSearch(8, **where)], scoring="r2").fit(X, y)
    with pytest.raises(ValueError, match="other data"):
        quick(strategies=[OptunaSearch(8, **where)]).fit(X, -y)


@dataclass
class Custom(Strategy):
    """A plain dataclass, and so unhashable."""

    function: object
    name = "mine"

    def scores(self, sample, column):
        return self.function(sample, column)


def test_a_users_strategy_is_learnt_inside_each_fold():
    X, y, order = planted(n_rows=600)
    sizes = set()

    def medians(sample, column):
        sizes.add(len(sample.y))
        return pd.Series(sample.y).groupby(sample.codes(column)).median().reindex(range(len(sample.levels(column))))

    search = RainbowSearch(strategies=[Custom(medians)], random_state=0).fit(X, y)
    assert search.orders_["c"] == order and search.results_["strategy"][0] == "mine"
    # All rows and a scoring fold, each whole and less a tenth. The report's stability sorts the held-out rows apart.
    assert sizes == {600, 540, 400, 360, 200}


@pytest.mark.parametrize(("scores", "message"), [([1, 2], "one per level: 10"), ([np.nan] * 10, "not finite")])
def test_a_faulty_strategy_is_named(scores, message):
    with pytest.raises(ValueError, match=f"'mine', for column 'c'.*{message}"):
        quick(strategies=[Custom(lambda sample, column: scores)]).fit(*planted()[:2])
