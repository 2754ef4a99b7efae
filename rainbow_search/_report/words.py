"""Which words move a level up or down."""

from __future__ import annotations

import numpy as np

from rainbow_search._encoding.cuts import Prefixes
from rainbow_search._encoding.expressions import WordSum, walk
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._input.levels import listing
from rainbow_search._plan.combined import Combined
from rainbow_search._training.sample import Sample

_MOST_WORDS = 5


def word_notes(sample: Sample, column: int, mappings: list[Mapping]) -> list[str]:
    """For a column whose spelling the encoder reads: the strongest pieces, in a sum of that column's effects alone."""
    if not any(_word_sums(mapping, column) for mapping in mappings if column in mapping.columns):
        return []
    effects: dict[str, tuple[float, str]] = {}
    spelt = {
        level for level in sample.levels(column)[:: len(sample.levels(column)) // 2000 + 1] if isinstance(level, str)
    }
    for node in _word_sums(Combined((column,), spelt=(0,)).learn(sample, cross_fit=False).mapping, column):
        for piece in sorted({piece for text in spelt for piece in node.cut.pieces(text)} & node.values.keys()):
            shown = piece + "..." * isinstance(node.cut, Prefixes)
            effects.setdefault(shown.lower(), (node.values[piece], shown))
    rising = sorted(effects.values())
    least = 0.2 * max((abs(value) for value, _ in rising), default=0.0)
    up, down = ([word for value, word in rising[::-sign][:_MOST_WORDS] if sign * value > least] for sign in (1, -1))
    subject = sample.dataset.objective.subject(np.eye(len(sample.working_target()))[0])
    parts = [f"{verb} by {listing(words)}" for verb, words in (("raised", up), ("lowered", down)) if words]
    return [f"Spelling: a level's {subject} is {', and '.join(parts)}."] if parts else []


def _word_sums(mapping: Mapping, column: int) -> list[WordSum]:
    return [node for node in walk(mapping.operand) if isinstance(node, WordSum) and node.column == column]
