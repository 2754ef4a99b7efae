"""Copies, strays and brief exposures, in memory and in an engine, each beside a table that only looks like it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from engines import collect
from helpers import planted, predictiveness, quick

from rainbow_search import PlanEncoder, _tuning
from rainbow_search._training import problem, sample


def products(n_products, n_rows):
    rng = np.random.default_rng(0)
    product = rng.integers(n_products, size=n_rows)
    X = pd.DataFrame({"product": product.astype(str), "brand": (product % 20).astype(str)})
    return X, rng.normal(size=n_products)[product], product


@pytest.mark.parametrize("has_price", [False, True])
@pytest.mark.parametrize("is_label", [False, True])
def test_a_target_that_the_product_decides_is_learnt_in_full(is_label, has_price):
    X, y, product = products(100, 2000)
    X, y = X.assign(price=np.sqrt(product)) if has_price else X, y > 0 if is_label else y
    with warnings.catch_warnings(record=True, action="always") as said:
        encoded = PlanEncoder(random_state=0).fit_transform(X, y)
    assert len(said) == has_price
    assert predictiveness(encoded[["product"]], y) > (0.7 if has_price else 0.95)


def test_regulars_that_decide_the_rarer_classes_are_no_balancing():
    rng = np.random.default_rng(0)
    payee = np.where(rng.random(3000) < 0.5, rng.integers(60, size=3000), 100 + np.arange(3000))
    X, y = pd.DataFrame({"payee": payee.astype(str), "bank": (payee % 7).astype(str)}), payee < 60
    with pytest.warns(UserWarning, match="taken for ordinary rows"):
        assert predictiveness(PlanEncoder(random_state=0).fit_transform(X, y)[["payee"]], y) > 0.9


def test_many_copies_of_named_rows_get_no_verdict():
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(200), 10)
    X = pd.DataFrame({"id": rows.astype(str), "shop": rng.integers(40, size=200).astype(str)[rows]})
    with pytest.warns(UserWarning, match="If they are copies"):
        assert quick().fit(X, (rng.random(200) < 0.3)[rows]).report_.outcome != "better"


def test_rows_that_may_be_copies_keep_their_encoding_and_get_no_verdict():
    X, y, _ = products(400, 1600)
    search = quick(output="order")
    with pytest.warns(UserWarning, match="taken for ordinary rows.*groups"):
        assert predictiveness(search.fit_transform(X, y)[["product"]], y) > 0.9
    assert search.report_.gain.low > 0 and search.report_.outcome == "unknown"


@pytest.mark.parametrize("has_price", [False, True])
def test_a_label_that_two_columns_decide_is_learnt(has_price):
    X, y, product = products(100, 3000)
    X = pd.DataFrame({"model": (product // 2).astype(str), "shop": (product * 7 % 53).astype(str)})
    X = X.assign(price=np.sqrt(product)) if has_price else X
    with pytest.warns(UserWarning, match="taken for ordinary rows"):
        assert predictiveness(PlanEncoder(random_state=0).fit_transform(X, y > 0), y > 0) > 0.7


def test_balanced_classes_are_copies_although_a_column_names_each_row():
    rows = np.r_[np.arange(500), np.tile(np.arange(500, 540), 12)]
    X, y = pd.DataFrame({"id": rows.astype(str), "size": np.sin(rows)}), rows >= 500
    with pytest.warns(UserWarning, match="copies of others"):
        assert PlanEncoder(random_state=0).fit_transform(X, y)["id"].nunique() == 1


@pytest.mark.parametrize("columns", [["agent"], ["agent", "desk"]])
def test_classes_balanced_by_copying_in_very_few_columns_get_no_verdict(columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"agent": rng.integers(1500, size=1500), "desk": rng.integers(3, size=1500)}).astype(str)
    rows = np.r_[np.arange(1320), rng.integers(1320, 1500, size=1320)]
    with pytest.warns(UserWarning, match="If they are copies"):
        report = quick().fit(X[columns].iloc[rows], rows >= 1320).report_
    assert report.gain.low > 0 and report.outcome == "unknown"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_balanced_classes_with_a_real_effect_in_one_column_keep_their_verdict(n_classes):
    X, y, _ = planted(300, 3000)
    assert quick().fit(X.iloc[:, :1], pd.qcut(y, n_classes, labels=False)).report_.outcome == "better"


def test_a_join_that_fans_out_shares_folds_beyond_the_sample(engine, small_sample, monkeypatch):
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"agent": rng.integers(200, size=1000).astype(str)} | {c: rng.random(1000) for c in "xy"})
    lines = pd.concat([orders] * 4, ignore_index=True).assign(price=rng.random(4000))
    with pytest.warns(UserWarning, match="copies of others"):
        out = collect(PlanEncoder(random_state=0).fit_transform(engine(lines), "y"))
    assert predictiveness(out[["agent"]], out["y"]) < 0.1 and out.groupby("x")["agent"].nunique().max() == 1
    monkeypatch.setattr(problem, "find_copies", lambda dataset: None)
    out = collect(PlanEncoder(random_state=0).fit_transform(engine(lines), "y"))
    assert predictiveness(out[["agent"]], out["y"]) > 0.25


def test_a_stray_outside_the_scored_rows_withholds_the_verdict(monkeypatch):
    monkeypatch.setattr(sample, "MOST_SCORED_ROWS", 1200)
    monkeypatch.setattr(sample, "FEWEST_SCORED_ROWS", 1200)
    X, y, _ = planted(200, 12_000)
    y[5] = 1e6
    for seed in range(2):
        with pytest.warns(UserWarning, match="stray values"):
            search = quick(random_state=seed).fit(X, y)
        assert search.report_.outcome == "unknown" and len(search.get_feature_names_out()) == 1


def test_a_stray_outside_the_sample_is_told_and_pulled_in(engine, small_sample, recwarn):
    X, y, order = planted(10, 20_000)
    PlanEncoder(random_state=0).fit(
        engine(X.assign(y=np.exp(y / 5 + np.random.default_rng(0).normal(size=len(y))))), "y"
    )
    assert not recwarn
    y[5] = -1e6
    with pytest.warns(UserWarning, match="stray values.*-1000000"):
        assert PlanEncoder(random_state=0).fit(engine(X.assign(y=y)), "y").orders_["c"] == order


@pytest.mark.parametrize("task", ["poisson", "tweedie"])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_claim_in_a_brief_exposure_counts_as_one_claim(engine, monkeypatch, task, is_lazy):
    monkeypatch.setattr(_tuning, "MOST_SAMPLED_ROWS", 2000)
    rng = np.random.default_rng(0)
    region, years = rng.integers(20, size=6000), rng.uniform(0.3, 1, 6000)
    claims = rng.poisson(0.2 * np.exp(rng.normal(0, 0.5, 20)[region]) * years)
    brief = years.copy()
    brief[np.flatnonzero(claims)[:6]] = 1e-6
    found = []
    for exposure in years, brief:
        table = pd.DataFrame({"region": region.astype(str), "rate": claims / exposure, "years": exposure})
        fitted = PlanEncoder(task=task, random_state=0).fit(engine(table) if is_lazy else table, "rate", "years")
        found.append(fitted.encoder_.transform(table)["region"])
    assert np.abs(found[1] - found[0]).max() < 0.2 * found[0].std()
