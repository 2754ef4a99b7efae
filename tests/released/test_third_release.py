"""The third release's commands run, and its files open and go on learning. Nothing in ``files_3`` may be edited."""

import json
import pickle
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import saved_by_release_3 as third
from saved_by_release_2 import facts, results, training_rows
from sklearn.base import clone

from rainbow_search import Plan, PlanEncoder, RainbowEncoder
from rainbow_search._cli.main import main

EXPECTED = json.loads((third.FILES / "results.json").read_text())
pytestmark = pytest.mark.filterwarnings("error:.*lost its")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unpickled(name):
    return pickle.loads((third.FILES / f"{name}.pickle").read_bytes())


def loaded(name):
    return RainbowEncoder.load(third.FILES / f"{name}.json")


def saved_again(encoder):
    encoder.save("again.json")
    return RainbowEncoder.load("again.json")


def assert_gives(transformer, name, tolerance=0.0):
    found = results(transformer)
    assert found["names"] == EXPECTED[name]["names"]
    np.testing.assert_allclose(found["rows"], EXPECTED[name]["rows"], rtol=0, atol=tolerance)


def test_commands_run(capsys):
    night, next_night = third.nights("daily")
    third.as_given_to("daily", third.log(0, third.FITTED_DAYS)).to_csv("past.csv", index=False)
    night.to_csv("night.csv", index=False)
    next_night.rename(columns={"y": "sales", "day": "date", "w": "weight"}).to_csv("renamed.csv", index=False)
    for command in (Path(__file__).parent / "programs" / "commands_3.txt").read_text().splitlines():
        assert main(shlex.split(command)) == 0, capsys.readouterr().err


@pytest.mark.parametrize("name", [*third.IN_TIME, "daily_updated"])
def test_file_of_version_3_gives_what_it_gave_also_when_saved_again(name):
    assert json.loads((third.FILES / f"{name}.json").read_text())["version"] == 3
    assert_gives(loaded(name), name)
    assert_gives(saved_again(loaded(name)), name)


@pytest.mark.parametrize("opened", [loaded, unpickled])
@pytest.mark.parametrize("name", third.IN_TIME)
def test_updates_go_on_as_they_would_have(name, opened):
    first, second = third.nights(name)
    transformer = opened(name).update(first)
    transformer = saved_again(transformer) if opened is loaded else pickle.loads(pickle.dumps(transformer))
    assert_gives(transformer.update(second), f"{name} after two updates", tolerance=1e-5)


def test_batch_that_the_release_learnt_is_not_learnt_again():
    first, second = third.nights("daily")
    encoder = loaded("daily_updated")
    with pytest.warns(UserWarning, match="learnt"):
        encoder.update(first)
    assert_gives(encoder, "daily_updated")
    assert_gives(encoder.update(second), "daily after two updates", tolerance=1e-5)


@pytest.mark.parametrize("name", [*third.IN_TIME, "search", "encoder", "rank_hot"])
def test_pickled_transformer_serves_and_is_fitted_again(name):
    transformer = unpickled(name)
    assert_gives(transformer, name)
    assert_gives(pickle.loads(pickle.dumps(transformer)), name)
    assert clone(transformer).get_params().keys() == type(transformer)().get_params().keys()
    assert repr(transformer).startswith(type(transformer).__name__)
    if name in third.IN_TIME:
        encoded = transformer.fit_transform(third.as_given_to(name, third.log(0, 20)), "y", "w", time="day")
    else:
        encoded = transformer.fit_transform(*training_rows())
    assert len(encoded) == 600


@pytest.mark.parametrize("name", ["moving", "gap"])
def test_saved_plan_opens_and_is_learnt(name):
    plan = Plan.from_json((third.FILES / f"{name}.plan.json").read_text())
    assert plan == unpickled("plans")[name] == Plan.from_json(plan.to_json())
    encoded = PlanEncoder(plan, random_state=0).fit_transform(*training_rows())
    assert encoded.shape[1] == len(plan.features) + 1 and encoded.notna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "file"), [("search", "search"), ("search_in_time", "search_in_time"), ("search_in_time", "report")]
)
def test_pickled_report_is_whole(name, file):
    opened = unpickled(file)
    for each in opened, pickle.loads(pickle.dumps(opened)):
        report = getattr(each, "report_", each)
        assert facts(report) | {"importance": report.importance} == EXPECTED[f"{name} report"]
        assert re.match(r"\w+", report.verdict)[0] == re.match(r"\w+", EXPECTED[f"{name} verdict"])[0]
        assert "job" in str(report) and "senior cook" in report.to_html()
