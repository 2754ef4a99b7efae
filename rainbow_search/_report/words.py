"""Which words move a level up or down."""

from __future__ import annotations

from itertools import chain

import numpy as np

from rainbow_search._encoding.cuts import Grams, Prefixes
from rainbow_search._encoding.expressions import WordSum, walk
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._input.levels import listing
from rainbow_search._plan.combined import Combined
from rainbow_search._training.sample import Sample

_MOST_WORDS = 5
# They stand in for the words around them. scikit-learn's list would also drop "fire", "system" and "part".
_STOP_WORDS = "an and at by de del der des di du el et for from in la le of on or the to und von with".split()  # noqa: SIM905


def word_notes(sample: Sample, column: int, mappings: list[Mapping]) -> list[str]:
    """For a column whose spelling the encoder reads: the strongest pieces, in a sum of that column's effects alone."""
    if not any(_word_sums(mapping, column) for mapping in mappings):
        return []
    levels = sample.levels(column)
    texts = [level for level in levels[:: len(levels) // 2000 + 1] if isinstance(level, str)]
    effects: dict[str, tuple[float, str]] = {}
    for node in _word_sums(Combined((column,), spelt=(0,)).learn(sample, cross_fit=False).mapping, column):
        if node.cut == Grams(3):  # scraps of words, which tell a reader nothing
            continue
        for piece in sorted(set(chain.from_iterable(map(node.cut.pieces, texts))) & node.values.keys()):
            shown = f"{piece}..." if isinstance(node.cut, Prefixes) else piece
            if shown.lower() not in _STOP_WORDS and shown not in ("a", "s"):  # unlike a grade "A" or a size "S"
                effects.setdefault(shown.lower(), (node.values[piece], shown))
    least = 0.2 * max((abs(value) for value, _ in effects.values()), default=0.0)
    clauses = []
    for sign, verb in (1, "raised"), (-1, "lowered"):
        strongest = sorted(effects.values(), reverse=sign > 0)[:_MOST_WORDS]
        if words := [word for value, word in strongest if sign * value > least]:
            clauses.append(f"{verb} by {listing(words)}")
    subject = sample.dataset.objective.subject(np.eye(len(sample.working_target()))[0])
    return [f"Words in a level's name matter: its {subject} is {', and '.join(clauses)}."] if clauses else []


def _word_sums(mapping: Mapping, column: int) -> list[WordSum]:
    return [node for node in walk(mapping.operand) if isinstance(node, WordSum) and node.column == column]
