"""Spelling, sums, counts and interaction orders: each recovers what was planted, and none leaks."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import planted, predictiveness, quick
from lightgbm import LGBMRegressor

from rainbow_search import Plan, PlanEncoder, RainbowEncoder, RainbowSearch
from rainbow_search._plan import combined
from rainbow_search._plan.combined import Combined
from rainbow_search._plan.count import Count
from rainbow_search._plan.order import Order
from rainbow_search._plan.ridge import Ridge, Term
from rainbow_search._plan.spelling import Spelling, SpellingAxis
from rainbow_search.strategies import Interaction, Residual

RANKS = ["Senior", "Junior", "Lead", "Trainee", "Chief", "Deputy", "Acting", "Staff"]
TRADES = ["Engineer", "Cook", "Nurse", "Pilot", "Clerk", "Welder", "Analyst", "Driver"]
SPELLINGS = {
    "words": lambda a, b, n: f"{RANKS[a]} {TRADES[b]} x{n}",
    "tags": lambda a, b, n: f"{RANKS[a].lower()};{TRADES[b]};tag{n}",
    "codes": lambda a, b, n: f"{'ABCDEFGH'[a]}{b}{n:04}",
    "cyrillic": lambda a, b, n: f"{'бвгджзкл'[a]}ой {'мнпрстфх'[b]}ак {n}",
    "chinese": lambda a, b, n: f"{'高初中副总代新老'[a]}级{'工厨护飞文焊析司'[b]}师{chr(0x5000 + n % 500)}",
    "no spaces": lambda a, b, n: f"{RANKS[a]}{TRADES[b]}{''.join('qxzjk'[int(d) % 5] for d in str(n))}".lower(),
}


def titles(spell=SPELLINGS["words"], n_rows=1500, seed=0):
    """Nearly every level is rare, and its effect is that of its first two parts."""
    rng = np.random.default_rng(seed)
    a, b, n = rng.integers(8, size=n_rows), rng.integers(8, size=n_rows), rng.integers(3000, size=n_rows)
    effect = np.array([3, -3, 1, -2, 2, 0, -1, 0.0])[a] + b / 4
    return pd.DataFrame({"title": list(map(spell, a, b, n))}), effect + rng.normal(0, 0.5, n_rows), effect


def learnt(features, *data, task="regression", in_time=False, cross_fit=True, **fit):
    """The last feature's column, for the training rows."""
    names = dict.fromkeys(name for feature in features for name in feature.columns)
    plan = Plan(task, (*(Order((name,), Residual()) for name in names), *features), in_time)
    return PlanEncoder(plan, cross_fit=cross_fit, random_state=0).fit_transform(*data, **fit).iloc[:, -1]


@pytest.fixture(scope="module")
def title_search():
    return quick(wide=True).fit(*titles()[:2])


@pytest.mark.filterwarnings("ignore::rainbow_search.DriftWarning")
@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_unseen_levels_are_placed_by_their_spelling(spell):
    (X, y, _), (new, _, effect) = titles(spell), titles(spell, seed=1)
    search = quick(wide=True).fit(X, y)
    assert search.unseen_share(new)["title"] > 0.8
    assert predictiveness(search.transform(new), effect) > 0.9


def test_case_does_not_matter_to_a_new_level(title_search):
    new = pd.DataFrame({"title": ["Senior Pilot", "SENIOR PILOT", "senior pilot", "Junior Pilot", "?"]})
    out = title_search.transform(new)
    assert (
        len(out[:3].drop_duplicates()) == 1
        and out["title__combined"][0] > 0 == out["title__combined"][4] > out["title__combined"][3]
    )


def test_report_names_the_words(title_search):
    text = " ".join(str(title_search.report_).split())
    assert "raised by 'Senior', 'Chief'" in text and "lowered by 'Junior', 'Trainee'" in text


def test_default_keeps_its_width_and_says_where_wide_would_gain(default_search):
    search = quick()
    assert list(search.fit_transform(*titles()[:2])) == ["title"]
    assert "wide=True, which adds columns: levels spelt alike act alike in 'title'" in " ".join(
        str(search.report_).split()
    )
    assert "'day' and 'colour' act together" in " ".join(str(default_search.report_).split())
    assert "wide=True" not in str(quick().fit(*planted(n_levels=100)[:2]).report_)


def test_random_ids_are_not_spelt():
    rng = np.random.default_rng(0)
    ids = [rng.bytes(8).hex() for _ in range(300)]
    assert not Spelling(ids).cuts and not Spelling([f"user-{each}" for each in ids]).cuts
    level = rng.integers(300, size=1500)
    search = quick(wide=True).fit(
        pd.DataFrame({"id": np.array(ids)[level]}), rng.normal(size=300)[level] + rng.normal(size=1500)
    )
    assert not any("names" in plan or "sum" in plan for plan in search.results_["plan"])


def test_wide_encoder_and_plan_can_be_stored(title_search, tmp_path):
    (X, y, _), new = titles(), titles(seed=1)[0][:50]
    title_search.encoder_.save(tmp_path / "e.json")
    assert json.loads((tmp_path / "e.json").read_text())["version"] == 2
    refitted = PlanEncoder(Plan.from_json(title_search.plan_.to_json()), random_state=0).fit(X, y)
    for encoder in RainbowEncoder.load(tmp_path / "e.json"), refitted:
        assert encoder.transform(new).equals(title_search.transform(new))


def test_many_small_effects_are_summed():
    rng = np.random.default_rng(0)
    codes = rng.integers(20, size=(2000, 14))
    effect = sum(rng.normal(size=20)[column] for column in codes.T) + 1.5 * rng.normal(size=(20, 20))[*codes.T[:2]]
    out = quick(wide=True).fit_transform(
        pd.DataFrame(codes.astype(str)).add_prefix("c"), effect + rng.normal(size=2000)
    )
    assert np.corrcoef(out["combined"], effect)[0, 1] > 0.95


def test_a_large_table_keeps_only_the_combinations_that_matter(monkeypatch):
    monkeypatch.setattr(combined, "MOST_TUNING_ROWS", 2000)
    rng = np.random.default_rng(0)
    codes = rng.integers(10, size=(6000, 3))
    effect = rng.normal(size=(10, 10))[*codes.T[:2]]
    X, feature = pd.DataFrame(codes, columns=list("abc")), Combined(tuple("abc"), joint=((0, 1), (1, 2)))
    encoder = PlanEncoder(Plan("regression", (*(Order((c,), Residual()) for c in "abc"), feature)))
    assert np.corrcoef(encoder.fit_transform(X, effect + rng.normal(size=6000))["combined"], effect)[0, 1] > 0.98
    assert [part["columns"] for part in encoder.encoder_.to_dict()["combined"]["parts"]][3:] == [["a", "b"]]


def test_caps_hold_beside_wide(shops):
    names = quick(wide=True, max_orders=1, max_pairs=0).fit(*shops).get_feature_names_out()
    assert "combined" in names and not any("__x__" in name or name.endswith("__2") for name in names)


def test_useless_extras_are_turned_down():
    X, y, _ = planted()
    X["other"] = (np.arange(len(X)) % 17).astype(str)
    assert list(quick(wide=True).fit_transform(X, y)) == ["c", "other"]


def test_ridge_finds_the_exact_solution_and_the_true_penalties():
    rng = np.random.default_rng(0)
    a, b, weights = rng.integers(200, size=4000), rng.integers(150, size=4000), rng.uniform(0.5, 1.5, 4000)
    y = (rng.normal(size=200)[a] + rng.normal(size=150)[b] / 4 + rng.normal(size=4000) / np.sqrt(weights))[:, None]
    ridge = Ridge([Term(a, 200), Term(b, 150)])
    penalties, noise = ridge.tune(y, weights, np.full(4, 10.0))
    assert noise == pytest.approx(1, rel=0.05) and penalties[:2].tolist() == [1, 16]
    design = np.hstack([np.eye(200)[a], np.eye(150)[b]])
    exact = np.linalg.solve(
        design.T * weights @ design + np.diag(np.repeat([1, 16], [200, 150])), design.T * weights @ y
    )
    assert np.allclose(ridge.solve(y, weights, penalties), exact, atol=0.02)


def two_columns(kind, n_rows=4000, size=20):
    rng = np.random.default_rng(0)
    a, b, x = rng.integers(size, size=n_rows), rng.integers(size, size=n_rows), rng.normal(size=n_rows)
    u, v = (rng.permutation(np.linspace(-1, 1, size)) for _ in range(2))
    effect = {"exclusive or": (u[a] > 0) ^ (v[b] > 0), "product": 3 * u[a] * v[b], "slope": u[a] * x}[kind]
    return pd.DataFrame({"a": a.astype(str), "b": b.astype(str), "x": x}), effect + rng.normal(0, 0.1, n_rows)


@pytest.mark.parametrize("kind", ["exclusive or", "product", "slope"])
def test_columns_that_matter_only_together_are_ordered_by_default(kind):
    X, y = two_columns(kind)

    def loss(seen, new):
        return np.mean((LGBMRegressor(verbose=-1, n_jobs=1).fit(seen, y[:2000]).predict(new) - y[2000:]) ** 2)

    search, dummies = RainbowSearch(random_state=0), pd.get_dummies(X, dtype=float)
    ours = loss(search.fit_transform(X[:2000], y[:2000]), search.transform(X[2000:]))
    assert search.results_["strategy"][0] == "interaction" and search.n_features_in_ == len(
        search.get_feature_names_out()
    )
    assert ours < 1.05 * loss(dummies[:2000], dummies[2000:])


SUM = Combined(("title", "shop"), joint=((0, 1),), spelt=(0,))
LEARNT_FROM_THE_TARGET = {"sum": SUM, "interaction": Order(("shop",), Interaction())}


@pytest.fixture(scope="module")
def planted_and_own():
    """A target with a real interaction, and the part of it that is each row's own noise."""
    X, _, effect = titles(lambda a, b, n: f"{RANKS[a]} {TRADES[b]}", n_rows=3000)
    rng = np.random.default_rng(1)
    shop, own = rng.integers(40, size=3000), rng.normal(size=3000)
    shop[:4] = 40  # the first row's shop is a rare one
    return X.assign(shop=shop.astype(str)), (effect - effect.mean()) * rng.normal(size=41)[shop] + own, own


@pytest.mark.parametrize("feature", LEARNT_FROM_THE_TARGET.values(), ids=LEARNT_FROM_THE_TARGET)
def test_a_rows_own_target_does_not_move_its_value(planted_and_own, feature):
    X, y, _ = planted_and_own
    plan = [Count(("title",)), feature] if len(feature.columns) == 1 else [feature]
    changed = np.append(y[0] + 4, y[1:])
    shifts = [abs(learnt(plan, X, changed, cross_fit=c)[0] - learnt(plan, X, y, cross_fit=c)[0]) for c in (True, False)]
    assert shifts[0] == 0 and shifts[1] > 0.02


def test_sums_keep_groups_whole():
    groups = np.repeat(np.arange(150), 8)
    X, y = (
        pd.DataFrame({"title": [f"ward {g}" for g in groups], "shop": "s"}),
        np.random.default_rng(0).normal(size=150)[groups],
    )
    assert predictiveness(learnt([SUM], X, y, groups=groups), y) < 0.25 and predictiveness(learnt([SUM], X, y), y) > 0.9


@pytest.mark.parametrize("feature", [SUM, Count(("title", "shop"))], ids=["sum", "count"])
def test_rows_in_time_order_see_only_earlier_ones(feature):
    X, y, _ = titles(lambda a, b, n: f"{RANKS[a]} {TRADES[b]}")
    X["shop"], turned = "s", np.r_[:750, 1499:749:-1]
    future = (
        X.assign(title=X["title"].where(X.index < 750, X["title"][0])) if isinstance(feature, Count) else X.iloc[turned]
    )
    same = [
        np.array_equal(learnt([feature], X, y, in_time=t)[:750], learnt([feature], future, y[turned], in_time=t)[:750])
        for t in (True, False)
    ]
    assert same == [True, False]


def test_sums_follow_the_weights():
    X, y = pd.DataFrame({"title": list("aabc") * 50, "shop": "s"}), np.tile([0.0, 10, 4, 6], 50)
    low, high = (learnt([SUM], X, y, sample_weight=np.tile(w, 50)) for w in ([9, 1, 5, 5], [1, 9, 5, 5]))
    assert low[0] < low[2] and high[0] > high[3]


def test_a_row_does_not_count_itself():
    X, y = pd.DataFrame({"a": list("aaabbc" + "d" * 20), "b": "x"}), np.arange(26.0)
    assert learnt([Count(("a", "b"))], X, y).tolist() == [2, 2, 2, 1, 1, 0] + [20] * 20
    assert learnt([Count(("a", "b"))], X, y, cross_fit=False).tolist()[:6] == [3, 3, 3, 2, 2, 1]


def test_axes_of_spelling_need_no_target():
    X, y, effect = titles()
    axes = [[SpellingAxis(("title",), n)] for n in range(8)]
    assert learnt(axes[1], X, y).equals(learnt(axes[1], X, y[::-1]))
    assert predictiveness(np.column_stack([learnt(axis, X, y) for axis in axes]), effect) > 0.4


def test_plan_encoder_adds_what_its_screens_find_and_trains_no_model(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    (X, y, _), (new, _, effect) = titles(), titles(seed=1)
    encoder = PlanEncoder(wide=True, random_state=0).fit(X, y)
    assert np.corrcoef(encoder.encoder_.transform(new[:99])["title__combined"], effect[:99])[0, 1] > 0.9
    assert PlanEncoder(encoder.plan_, random_state=0).fit(X, y).transform(new[:99]).equals(encoder.transform(new[:99]))


def test_plan_encoder_adds_no_sum_and_no_words_where_they_hold_nothing():
    X, y, _ = planted()
    X["other"] = (np.arange(len(X)) % 17).astype(str)
    assert list(PlanEncoder(wide=True).fit_transform(X, y)) == ["c", "other"]


def test_screened_columns_do_not_leak():
    X = titles()[0].assign(shop=(np.arange(1500) % 400).astype(str))
    y = np.random.default_rng(1).normal(size=1500)
    plan = PlanEncoder(wide=True, random_state=0).fit(X, titles()[1]).plan_  # for noise, the screens add nothing
    protected, control = (PlanEncoder(plan, cross_fit=c, random_state=0).fit_transform(X, y) for c in (True, False))
    assert protected.shape[1] > 2 and predictiveness(protected, y) < 0.2 and predictiveness(control, y) > 0.5


def test_wide_is_refused_beside_a_plan(title_search):
    with pytest.raises(ValueError, match="its own columns, width"):
        PlanEncoder(title_search.plan_, wide=True).fit(*titles()[:2])
