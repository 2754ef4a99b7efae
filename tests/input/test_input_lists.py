"""A column of lists is passed through, and the user is told."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import quick

from rainbow_search import PlanEncoder, RainbowEncoder, RankHotEncoder

COLUMNS = {"shop": list("abc") * 30, "tags": [None, ["x"], ["x", "y"]] * 30, "y": np.sin(np.arange(90))}
WARNING = "lists pass through unencoded: 'tags'.*join"


@pytest.mark.parametrize("make", [PlanEncoder, quick, RainbowEncoder, RankHotEncoder])
def test_every_estimator_warns(make):
    with pytest.warns(UserWarning, match=WARNING):
        assert list(make().fit_transform(pd.DataFrame(COLUMNS), "y")["tags"]) == COLUMNS["tags"]


@pytest.mark.parametrize(
    "container", [pl.DataFrame, pa.table, lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_in_every_library(container):
    with pytest.warns(UserWarning, match=WARNING):
        PlanEncoder().fit(container(COLUMNS), "y")


def test_in_an_engine(engine):
    with pytest.warns(UserWarning, match=WARNING):
        PlanEncoder().fit(engine(COLUMNS), "y")


@pytest.mark.filterwarnings("error")
def test_tuples_that_are_named_are_levels():
    table = pd.DataFrame(COLUMNS | {"tags": [(), ("x",), ("x", "y")] * 30})
    assert len(PlanEncoder(also_encode=["tags"]).fit(table, "y").orders_["tags"]) == 3
