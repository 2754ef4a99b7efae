"""Which sums over words can share the cutting of a text, and on which rows."""

from typing import NamedTuple

from rainbow_search._encoding.cuts import Cut
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Lookup, WordSum, all_pieces, walk


class Cutting(NamedTuple):
    column: int
    cut: Cut  # as in its sums, so None for lists
    sums: tuple[WordSum, ...]
    known: Lookup | None  # has every level of the column; if given, only unseen levels reach the sums

    @property
    def pieces(self) -> list[str]:
        return all_pieces(self.sums)


def cuttings(encoding: Encoding) -> dict[WordSum, Cutting]:
    """For each sum that has any pieces."""
    nodes = [node for mapping in encoding.mappings for node in mapping.nodes()]
    known: dict[WordSum, Lookup] = {}
    for node in nodes:
        if isinstance(node, Lookup) and node.is_complete:
            sums = [inner for inner in walk(node.fallback) if isinstance(inner, WordSum)]
            known |= {inner: node for inner in sums if (inner.column,) == node.columns}
    groups: dict[tuple[int, Cut, bool], list[WordSum]] = {}
    for node in nodes:
        if isinstance(node, WordSum) and node.pieces:
            groups.setdefault((node.column, node.cut, node in known), []).append(node)
    shared = [Cutting(column, cut, tuple(sums), known.get(sums[0])) for (column, cut, _), sums in groups.items()]
    return {node: cutting for cutting in shared for node in cutting.sums}
