"""A growing list of ONNX nodes, and how they cut text with ONNX's one tool for it, a split at a fixed separator.

Pieces are kept flat, beside the row that each came from, since padding would multiply with every split.
"""

from typing import Any, NamedTuple

import numpy as np

from rainbow_search._encoding.cuts import Prefixes, Words
from rainbow_search._exports.cuttings import Cutting

try:
    from onnx import helper, numpy_helper
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "ONNX export needs the extra 'onnx' of rainbow-search. Run: pip install onnx skl2onnx"
    ) from error

ML = "ai.onnx.ml"
MOST_CHARACTERS = 200  # each costs a split of every text
_TEXT_OPSET = 20


class Nodes:
    """``nodes``, whose names start with ``prefix``, and the lowest ``opsets`` that will do, for older runtimes."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[Any] = []
        self.opsets = {"": 13, ML: 2}
        self._prefix = prefix

    def add(self, operator: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> str:
        """Add a node, and name its first output; a second has one more underscore. An input is a name or a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        name, domain = f"{self._prefix}{len(self.nodes)}", ML if operator == "LabelEncoder" else ""
        outputs = [name + "_" * place for place in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, names, outputs, name, domain=domain, **attributes))
        return name

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        if array.dtype.kind == "i":
            array = array.astype(np.int64)
        return self.add("Constant", value=numpy_helper.from_array(array))


def texts(*values: str) -> np.ndarray:
    """Of objects, since NumPy's own text type drops a trailing NUL."""
    return np.array(values, dtype=object)


class Pieces(NamedTuple):
    texts: str
    rows: str


def alphabet(cutting: Cutting) -> list[str]:
    """The characters to split off, one by one, on the way to prefixes or runs."""
    return [] if isinstance(cutting.cut, Words) else sorted(set("".join(cutting.pieces)))


def cut(graph: Nodes, cutting: Cutting, column: str) -> Pieces:
    """The pieces of a column of shape [N, 1]. Some may be empty."""
    graph.opsets[""] = _TEXT_OPSET
    pieces = _without_empty(graph, column, _places(graph, column))
    if isinstance(cutting.cut, Words):
        for separator in cutting.cut.separators:
            parts = graph.add("StringSplit", pieces.texts, n_outputs=2, delimiter=separator)
            pieces = _without_empty(graph, parts, pieces.rows)
        return pieces
    for character in alphabet(cutting):
        pieces = _split_off(graph, pieces, character)
    if isinstance(cutting.cut, Prefixes):
        return _runs(graph, pieces, range(1, cutting.cut.longest + 1), only_first=True)
    return _runs(graph, pieces, range(cutting.cut.length, cutting.cut.length + 1), only_first=False)


def _places(graph: Nodes, tensor: str, axis: int = 0) -> str:
    return graph.add("Range", 0, graph.add("Gather", graph.add("Shape", tensor), axis), 1)


def _without_empty(graph: Nodes, padded: str, rows: str) -> Pieces:
    """``rows`` runs along the first axis of ``padded``."""
    is_kept = graph.add("Not", graph.add("Equal", padded, texts("")))
    places = graph.add("Transpose", graph.add("NonZero", is_kept))
    owners = graph.add("Gather", places, 0, axis=1)
    return Pieces(graph.add("GatherND", padded, places), graph.add("Gather", rows, owners))


def _split_off(graph: Nodes, pieces: Pieces, character: str) -> Pieces:
    """Make each occurrence a piece of its own. What is left at the end is in no known piece."""
    parts = graph.add("StringSplit", pieces.texts, n_outputs=2, delimiter=character)
    n_gaps = graph.add("Unsqueeze", graph.add("Sub", f"{parts}_", 1), [1])
    gaps = graph.add("Where", graph.add("Less", _places(graph, parts, 1), n_gaps), texts(character), texts(""))
    in_turn = graph.add("Concat", *(graph.add("Unsqueeze", each, [2]) for each in (parts, gaps)), axis=2)
    return _without_empty(graph, in_turn, pieces.rows)


def _runs(graph: Nodes, characters: Pieces, lengths: range, only_first: bool) -> Pieces:
    """Join neighbouring characters, from each one or from each row's first."""
    places = _places(graph, characters.rows)
    padded = graph.add("Concat", characters.texts, texts(*[""] * lengths[-1]), axis=0)
    padded_rows = graph.add("Concat", [-1], characters.rows, [-1] * lengths[-1], axis=0)

    def is_same_row(offset: int) -> str:
        rows = graph.add("Gather", padded_rows, graph.add("Add", places, offset + 1))
        return graph.add("Equal", rows, characters.rows)

    run, runs = characters.texts, []
    for length in range(1, lengths[-1] + 1):
        if length in lengths:
            is_run = is_same_row(length - 1)
            is_wanted = graph.add("And", is_run, graph.add("Not", is_same_row(-1))) if only_first else is_run
            runs.append(graph.add("Where", is_wanted, run, texts("")))
        if length < lengths[-1]:
            run = graph.add("StringConcat", run, graph.add("Gather", padded, graph.add("Add", places, length)))
    return Pieces(graph.add("Concat", *runs, axis=0), graph.add("Concat", *[characters.rows] * len(runs), axis=0))
