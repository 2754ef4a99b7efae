import json
import os
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import planted, quick, rising
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit

from rainbow_search import plots
from rainbow_search._report.wording import figures

MARKUP = ["<script>document.title='run'</script>", '"><img src=x>', "a & b", "$\\frac$", "\x1b[31m"]


@pytest.fixture(scope="module")
def markup_report():
    values, y = rising(MARKUP)
    return quick().fit(pd.DataFrame({"<img src=y>": values}), y).report_


@pytest.fixture(scope="module")
def large_report():
    X, y, _ = planted(n_levels=5000, n_rows=12_000)
    others = pd.DataFrame(np.random.default_rng(0).integers(4, size=(len(y), 99)).astype(str)).add_prefix("other ")
    return quick(cv=ShuffleSplit(1, test_size=1 / 3, random_state=0)).fit(pd.concat([others, X], axis=1), y).report_


def table_of_plans(report):
    table = re.search('<table class="candidates">(.*?)</table>', report.to_html(), re.DOTALL)[1]
    return [[unescape(cell) for cell in re.findall("<t[hd].*?>(.*?)</t[hd]>", row)] for row in table.split("<tr")[1:]]


def test_every_rendering_opens_with_the_verdict(default_search, tmp_path):
    report = default_search.report_
    assert re.match(
        r"(Better than|Tied with|Worse than) one-hot: XGBoost's mean squared error .*95% interval.* instead of 2",
        str(report),
    )
    page = report.to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page and report._repr_html_() in page
    assert unescape(re.search("<h1.*?>(.*?)</h1>", page)[1]) == report.verdict == str(report).splitlines()[0]
    assert not re.search(r"https?:|src=|<script", page)
    assert report.to_frame().equals(pd.DataFrame(default_search.results_))


def test_sections_run_from_the_verdict_to_the_folded_plans(default_search):
    report, titles = default_search.report_, ["What matters", "What to do next", "Encoded columns", "Plans tried"]
    for rendering in str(report), report.to_html():
        assert sorted(titles, key=rendering.index) == titles
    assert '<details class="plans"><summary><h2>Plans tried' in report.to_html()


def test_importance_and_direction_reach_the_inputs_behind_a_sum():
    rng, n = np.random.default_rng(0), 2500
    rank, trade, shop, noise = rng.integers([3, 20, 40, 40], size=(n, 4)).T
    titles = np.array(["Chief of the", "Senior", "Junior"])[rank]
    X = pd.DataFrame({"job": [f"{title} t{code}" for title, code in zip(titles, trade, strict=True)]})
    X = X.assign(shop=shop.astype(str), noise=noise.astype(str), age=rng.normal(size=n))
    y = -3 * rank + rng.normal(size=40)[shop] - 0.5 * X["age"] + rng.normal(size=n)
    search = quick(wide=True, cv=2).fit(X, y)
    importance, text = search.report_.importance, " ".join(str(search.report_).split())
    assert "combined" in search.get_feature_names_out() and list(importance) == ["job", "shop", "age", "noise"]
    assert sum(importance.values()) == pytest.approx(1) and importance["noise"] < 0.1 * importance["job"]
    assert "age: the prediction is lowered by higher values" in text
    assert re.search("job: the prediction is raised by 'Chief[^;]*; lowered by 'Junior", text)
    assert "is raised by 'Chief', and lowered by 'Junior'" in text


def test_every_loss_is_shown_positive_under_the_users_own_name():
    scoring = {"fit": "r2", "miss": "neg_mean_absolute_error", "worst": "neg_max_error"}
    search = quick(scoring=scoring, cv=2).fit(*planted(n_rows=300)[:2])
    header, chosen = table_of_plans(search.report_)[:2]
    shown = dict(zip(header, chosen, strict=True))
    for name in scoring:
        assert float(shown[name]) == pytest.approx(abs(search.results_[name][0]), rel=1e-2)


def test_report_admits_a_loss():
    X, y, _ = planted(n_levels=30)
    report = quick(strategies=["natural"], estimator=Ridge(), output="order").fit(X, y).report_
    assert report.verdict.startswith("Worse than one-hot") and report.gain.high < 0
    assert "Ridge's" in report.verdict and "Plan 2 scores better, but it is the baseline" in report.to_html()
    assert "What to do next\n  - Keep one-hot" in str(report) and "Keep one-hot" in report.to_html()


def test_a_report_without_signal_names_judge_and_metric_and_advises():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.arange(400).astype(str), "c": rng.integers(5, size=400).astype(str)})
    lines = str(quick(scoring="roc_auc", max_seconds=0).fit(X, rng.integers(2, size=400)).report_).splitlines()
    assert lines[0].startswith("No gain over a constant prediction: XGBoost's roc_auc is")
    steps = lines[lines.index("What to do next") + 1 : lines.index("Keep in mind") - 1]
    assert [line.split()[1] for line in steps] == ["Check", "You", "Raise"] and "What matters" not in lines


@pytest.mark.parametrize("search", ["default_search", "wide_search"])
def test_the_table_has_plain_words_one_format_per_column_and_a_reason(search, request):
    search = request.getfixturevalue(search)
    results = search.results_
    numbers, plans, *cells = zip(*table_of_plans(search.report_)[1:], strict=True)
    cells = [numbers, *cells]
    assert all(len({len(cell.partition(".")[2]) for cell in column}) == 1 for column in cells)
    assert list(map(float, cells[3])) == pytest.approx(-np.array(results["neg_mean_squared_error"]), rel=1e-3)
    assert (
        "order by mean target" in "".join(plans) and "target_mean" in results["strategy"] and "_" not in "".join(plans)
    )
    is_best = all(max(results[name]) == results[name][0] for name in ("vs_one_hot", "neg_mean_squared_error"))
    assert ("scores better, but" in search.report_.to_html()) != is_best


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([1234.5, 0.02, 987], ["1,234", "0", "987"]),
        ([0.5, -1e-9, 0.0123], ["0.5000", "0.0000", "0.0123"]),
        ([0, 2e-9], ["0.00e+00", "2.00e-09"]),
    ],
)
def test_figures_share_a_format(values, cells):
    assert figures(values) == cells


def test_column_evidence_matches_the_truth():
    X, ranks, order = planted(n_levels=12, n_rows=3000, noise=0)
    y = 10.0 * (ranks // 4) + np.random.default_rng(0).normal(size=3000)
    report = quick().fit(pl.from_pandas(X), y).report_
    levels = report.to_frame("c")
    assert [order.index(level) // 4 for level in levels["level"]] == levels["group"].to_list()
    truth = pd.Series(y - y.mean()).groupby(X["c"]).agg(["mean", "size"]).loc[levels["level"].to_list()]
    assert np.allclose(levels["effect"], truth["mean"]) and np.array_equal(levels["rows"], truth["size"])
    assert np.allclose(levels["effect_se"], truth["size"] ** -0.5, rtol=0.1)
    assert "Trees tell apart 3 groups of levels" in report.to_html()
    ours, theirs = map(int, re.search(r"needed (\d+) splits, and (\d+) with one-hot", str(report)).groups())
    assert ours < theirs and f"needed {ours} splits" in report.to_html()


def test_stability_tells_signal_from_noise():
    X, y, _ = planted(n_levels=50)
    X["noise"] = np.random.default_rng(1).integers(50, size=len(y)).astype(str)
    report = quick().fit(X, y).report_
    assert float(*re.findall(r"Stability of the order: (\S+)", report.to_html())) > 0.95
    assert abs(report._column("noise").stability) < 0.3


def test_text_stays_short_and_safe_for_a_terminal(large_report, markup_report, wide_search):
    assert len(str(large_report).splitlines()) < 100 + 20 and "\x1b" not in str(markup_report)
    assert len(str(wide_search.report_).splitlines()) <= 30


PROBE = """<script>document.body.dataset.probe = JSON.stringify({
    title: document.title, images: document.images.length, height: document.body.scrollHeight,
    overflow: document.documentElement.scrollWidth > innerWidth,
    cramped: [...document.querySelectorAll('.scroll')].some(box => box.scrollWidth > box.clientWidth),
    names: [...document.querySelectorAll('details[open] td.name')].map(cell => cell.textContent),
    sections: [...document.querySelectorAll('summary b')].map(name => name.textContent),
    dots: [...document.querySelectorAll('details[open] .dot')].map(dot => dot.getBoundingClientRect().left),
})</script>"""


def in_chromium(report, folder, width=800):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not installed")
    page = folder / "page.html"
    page.write_text(report.to_html().replace("</body>", PROBE + "</body>"), encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        "--disable-sync",
        f"--window-size={width},600",
        f"--user-data-dir={folder / 'profile'}",
    ]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = subprocess.run([*command, "--dump-dom", page.as_uri()], capture_output=True, timeout=120, check=True).stdout
    return json.loads(unescape(re.search('data-probe="(.*?)"', dom.decode())[1]))


def test_levels_stay_text_in_a_browser(markup_report, tmp_path):
    seen = in_chromium(markup_report, tmp_path)
    assert seen["title"] == "Rainbow Search report" and seen["images"] == 0
    assert seen["names"][:4] == MARKUP[:4] and seen["sections"] == ["<img src=y>"]
    assert np.all(np.diff(seen["dots"]) > 20)


def test_page_stays_readable_with_5000_levels_and_100_columns(large_report, tmp_path):
    seen = in_chromium(large_report, tmp_path)
    assert len(seen["sections"]) == 100 and seen["sections"][0] == "c"
    assert len(seen["names"]) < 60 and seen["height"] < 7000 and not seen["overflow"]


def test_page_fits_a_narrow_screen(wide_search, tmp_path):
    seen = in_chromium(wide_search.report_, tmp_path, width=500)
    assert seen["dots"] and not seen["overflow"] and not seen["cramped"]


def drawn(plot, *args):
    ax = Figure().subplots()
    assert plot(*args, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return ax


def test_plots(markup_report, large_report, default_search):
    labels = drawn(plots.plot_rainbow, markup_report, "<img src=y>").get_yticklabels()
    assert labels[3].get_text() == "$\\frac$ (30)"
    assert len(drawn(plots.plot_rainbow, large_report, "c").get_yticks()) <= 30
    assert len(drawn(plots.plot_candidates, default_search.report_).get_yticks()) == len(
        default_search.results_["plan"]
    )
    lines = {line.get_label(): line.get_ydata()[0] for line in drawn(plots.plot_split_counts, [(2, 2)]).lines}
    assert lines["Rainbow, best"] == 1 and lines["one-hot, average"] == pytest.approx(8 / 3)
    with pytest.raises(ValueError, match="Did you mean 'city'"):
        plots.plot_rainbow(default_search.report_, "citty")
