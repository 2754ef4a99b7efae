"""The search and its report, for a column of lists."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import quick
from recipes import EFFECTS, recipes
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge


@pytest.mark.parametrize("tags", [[[]] * 60, [None, []] * 30, [["x"]] * 60, [[str(n)] for n in range(60)]])
def test_lists_that_say_nothing(tags):
    search = quick(also_encode=["tags"], wide=True)
    assert np.isfinite(search.fit_transform({"tags": tags}, np.sin(np.arange(60)))).all()
    assert "leading items" not in str(search.report_) and search.report_.to_html()
    assert search.transform({"tags": [["new"]]})[0, 0] == 0


@pytest.mark.parametrize("judge", [None, Ridge(), HistGradientBoostingRegressor(max_iter=20)], ids=str)
def test_the_baseline_is_multi_hot_and_the_report_names_the_leading_items(judge):
    columns, y = recipes()
    search = quick(also_encode=["tags"], estimator=judge, output="order").fit(pd.DataFrame(columns), y)
    assert search.results_["width"][search.results_["strategy"].index("one_hot")] == len(EFFECTS) + 1 + 3
    text = " ".join(str(search.report_).split())
    assert re.search("raised by [^;]*'E13.6'", text) and "lowered by 'E13.1', 'oil'" in text
    assert list(search.report_.to_frame("tags")["level"][:5]) == search.orders_["tags"][:5]


def test_on_a_large_lazy_table(engine, small_sample):
    columns, y = recipes()
    search = quick(also_encode=["tags"]).fit(engine(columns | {"y": y}), "y")
    text = " ".join(str(search.report_).split())
    assert re.search("raised by [^;]*'E13.6'", text) and "Learnt on a sample" in text
