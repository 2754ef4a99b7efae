"""The words in a column's names that raise or lower the target."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from rainbow_search._encoding.cuts import Grams, Prefixes
from rainbow_search._encoding.expressions import WordSum, walk
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._input.levels import listing
from rainbow_search._plan.combined import Combined
from rainbow_search._plan.members import commonest
from rainbow_search._proposals.screens import spelt_columns
from rainbow_search._report.findings.held_out import CONFIRMED, HeldOut

_MOST_WORDS = 5
_LEAST_EFFECT = 0.2  # of the strongest word's
_MOST_READ_LEVELS = 2_000
# They stand in for the words around them. scikit-learn's list would also drop "fire", "system" and "part".
_STOP_WORDS = "an and at by de del der des di du el et for from in la le of on or the to und von with".split()  # noqa: SIM905


def word_notes(held_out: HeldOut, column: int) -> list[str]:
    """For a column whose spelling the encoder reads. The training rows pick the words, and the others must agree."""
    mappings = held_out.fold.mappings(held_out.plan)
    if not (any(_word_sums(mapping, column) for mapping in mappings) and column in spelt_columns(held_out.train)):
        return []
    effects, codes_with = _words(held_out, column)
    all_rows = np.arange(len(held_out.test.y))
    target = held_out.centred(held_out.test.working_target()[:1], all_rows)[0]
    least = _LEAST_EFFECT * max(map(abs, effects.values()), default=0.0)
    clauses = []
    for sign, verb in (1, "raised"), (-1, "lowered"):
        named = []
        for word in sorted(effects, key=effects.__getitem__, reverse=sign > 0)[:_MOST_WORDS]:
            rows = np.flatnonzero(np.isin(held_out.test.codes(column), codes_with[word]))
            if sign * effects[word] > least and held_out.z_score(sign * target[rows], rows) > CONFIRMED:
                named.append(word)
        if named:
            clauses.append(f"{verb} by {listing(named)}")
    subject = held_out.test.dataset.objective.subject(np.eye(len(held_out.test.working_target()))[0])
    return [f"Words in a level's name matter: its {subject} is {', and '.join(clauses)}."] if clauses else []


def _words(held_out: HeldOut, column: int) -> tuple[dict[str, float], dict[str, list[int]]]:
    """Each word's effect in a sum of that column's effects alone, and the held-out levels that hold it."""
    codes, levels = commonest(held_out.test.counts(column), _MOST_READ_LEVELS), held_out.test.levels(column)
    texts = {code: text for code in codes.tolist() if isinstance(text := levels[code], str)}
    effects: dict[str, float] = {}
    codes_with, spelling = defaultdict[str, list[int]](list), dict[str, str]()
    for node in _word_sums(Combined((column,), spelt=(0,)).learn(held_out.train, cross_fit=False).mapping, column):
        if node.cut == Grams(3):  # scraps of words, which tell a reader nothing
            continue
        for code, text in texts.items():
            for piece in sorted(set(node.cut.pieces(text)) & node.values.keys()):
                shown = f"{piece}..." if isinstance(node.cut, Prefixes) else piece
                if shown.lower() not in _STOP_WORDS and shown not in ("a", "s"):  # unlike a grade "A" or a size "S"
                    word = spelling.setdefault(shown.lower(), shown)
                    effects.setdefault(word, node.values[piece])
                    codes_with[word].append(code)
    # A prefix that picks the same levels as a word, or as a shorter prefix, says nothing new.
    first_with: dict[tuple[int, ...], str] = {}
    for word in list(effects):
        first = first_with.setdefault(tuple(codes_with[word]), word)
        if first != word and word.endswith("..."):
            effects[first] += effects.pop(word)
    return effects, codes_with


def _word_sums(mapping: Mapping, column: int) -> list[WordSum]:
    return [node for node in walk(mapping.operand) if isinstance(node, WordSum) and node.column == column]
