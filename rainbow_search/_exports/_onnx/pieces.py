"""Cutting text with ONNX's one tool for it, a split at a fixed separator.

Pieces are kept flat, beside the row that each came from, since padding would multiply with every split.
"""

from typing import NamedTuple

from rainbow_search._encoding.cuts import Prefixes, Words
from rainbow_search._exports._onnx.nodes import Nodes, texts
from rainbow_search._exports._spelling import Cutting

MOST_CHARACTERS = 200  # each costs a split of every text
_TEXT_OPSET = 20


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
            pieces = _without_empty(
                graph, graph.add("StringSplit", pieces.texts, n_outputs=2, delimiter=separator), pieces.rows
            )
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
    places = graph.add("Transpose", graph.add("NonZero", graph.add("Not", graph.add("Equal", padded, texts("")))))
    return Pieces(
        graph.add("GatherND", padded, places), graph.add("Gather", rows, graph.add("Gather", places, 0, axis=1))
    )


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
        return graph.add(
            "Equal", graph.add("Gather", padded_rows, graph.add("Add", places, offset + 1)), characters.rows
        )

    run, runs = characters.texts, []
    for length in range(1, lengths[-1] + 1):
        if length in lengths:
            is_run = is_same_row(length - 1)
            is_wanted = graph.add("And", is_run, graph.add("Not", is_same_row(-1))) if only_first else is_run
            runs.append(graph.add("Where", is_wanted, run, texts("")))
        if length < lengths[-1]:
            run = graph.add("StringConcat", run, graph.add("Gather", padded, graph.add("Add", places, length)))
    return Pieces(graph.add("Concat", *runs, axis=0), graph.add("Concat", *[characters.rows] * len(runs), axis=0))
