import inspect
import pickle
import subprocess
import sys
from abc import ABC
from pathlib import Path

import cloudpickle
import pytest
from helpers import FIXTURES

import rainbow_search
from rainbow_search import Plan, strategies

PUBLIC = [getattr(module, name) for module in (rainbow_search, strategies) for name in module.__all__]
RELEASED = Path(__file__).parent / "released" / "files_2"

# A module that is None in sys.modules can't be imported.
SERVICE = """
import pickle, sys
sys.modules.update(dict.fromkeys("jinja2 optuna pandas polars pyarrow sqlglot tqdm xgboost".split()))
from rainbow_search import RainbowEncoder
encoder, rows = RainbowEncoder.load(sys.argv[1]), [{"job": "Senior Cook", "x": 0, "zip": "N12"}] * 100
assert encoder.transform(rows).shape == (100, 7) and encoder.drift(rows)["unseen_now"] == [1, 0]
assert "rainbow_search.strategies" not in sys.modules
search = pickle.loads(open(sys.argv[2], "rb").read())
print(len(search.transform([{"job": "chief cook", "x": 0, "shop": "s1", "size": "S"}])), search.report_.task)
"""


@pytest.mark.parametrize("kind", [*filter(inspect.isclass, PUBLIC)], ids=lambda kind: kind.__name__)
def test_source_of_a_public_class_is_found(kind):
    source = inspect.getsource(kind)
    assert f"class {kind.__name__}" in source and kind.__doc__.splitlines()[0] in source


def test_every_name_is_listed_and_no_other_is_found():
    assert set(rainbow_search.__all__) <= set(dir(rainbow_search)) and not hasattr(rainbow_search, "Rainbow")


def test_subclass_keeps_its_own_module():
    class Residual(strategies.Residual, ABC):
        pass

    assert Residual.__module__ == __name__ and strategies.Residual.__module__ == "rainbow_search.strategies"
    assert pickle.loads(cloudpickle.dumps(Residual(axis=1))).axis == 1


def test_serving_needs_only_scikit_learn_and_narwhals():
    command = [sys.executable, "-c", SERVICE, FIXTURES / "encoder_v2.json", RELEASED / "search.pickle"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "regression"], done.stderr


@pytest.mark.parametrize("depth", [400, 100_000])
def test_deeply_nested_plan_is_refused(depth):
    head = '{"format": "rainbow-search-plan", "version": 1, "task": "binary", "time_ordered": false, "features": '
    with pytest.raises(ValueError, match="Can't read this text as a plan"):
        Plan.from_json(head + "[" * depth + "]" * depth + "}")
