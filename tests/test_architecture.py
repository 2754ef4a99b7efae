import ast
from collections import Counter
from pathlib import Path

import pytest

import rainbow_search

PACKAGE = Path(rainbow_search.__file__).parent
BASICS = ["_files", "_limits", "_messages", "_public", "_rounding", "_threads", "_tuning", "theory"]
LAYERS = [
    *BASICS, "_input", "_encoding", "_engines", "_objectives", "_time", "_training", "_update", "_storage", "_exports",
    "_inspection", "strategies", "_plan", "_proposals", "_crossfit", "_lazy_fit", "_scoring", "_search", "_report",
    "_estimators", "plots", "onnx", "_cli", "__main__",
]  # fmt: skip


def imported_layers(source):
    """A public name from the package's top, or a relative import, counts as one from the last layer."""
    paths = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            paths += [f"{alias.name}.".split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = "rainbow_search." if node.level else node.module
            paths += [f"{module}.{alias.name}".split(".") for alias in node.names]
    return {path[1] if path[1] in LAYERS else LAYERS[-1] for path in paths if path[0] == "rainbow_search"}


@pytest.mark.parametrize("layer", sorted({path.stem for path in PACKAGE.glob("*") if path.stem[:2] != "__"} - {"py"}))
def test_a_layer_imports_only_those_above_it(layer):
    files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    imported = set().union(*(imported_layers(file.read_text(encoding="utf-8")) for file in files))
    assert files and imported <= set(LAYERS[: LAYERS.index(layer) + 1])


@pytest.mark.parametrize(
    ("source", "layer"),
    [
        ("from rainbow_search import _search", "_search"),
        ("from rainbow_search import RainbowSearch", "__main__"),
        ("import rainbow_search._search.gain", "_search"),
        ("def f():\n    from rainbow_search._search.gain import Gain", "_search"),
        ("from .. import _search", "__main__"),
    ],
)
def test_every_form_of_import_is_seen(source, layer):
    assert imported_layers(source) == {layer}


def test_no_two_classes_share_a_name():
    """A pickled report finds its records by name alone."""
    sources = [file.read_text(encoding="utf-8") for file in PACKAGE.glob("**/*.py")]
    names = Counter(node.name for text in sources for node in ast.parse(text).body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
