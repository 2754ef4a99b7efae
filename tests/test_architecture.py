import re
from pathlib import Path

import pytest

import rainbow_search

LAYERS = ["_input", "_encoding", "strategies", "_scoring", "_search", "_report", "_estimator", "_cli"]


@pytest.mark.parametrize("layer", LAYERS[:-2])
def test_a_layer_imports_only_those_above_it(layer):
    sources = [path.read_text(encoding="utf-8") for path in Path(rainbow_search.__file__).parent.glob(f"{layer}/*.py")]
    imported = set(re.findall(r"from rainbow_search\.(\w+)", "".join(sources)))
    assert layer in imported and not imported & set(LAYERS[LAYERS.index(layer) + 1 :])
