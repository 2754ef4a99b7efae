"""The pieces that a column's levels are spelt of: words, tags, prefixes, or runs of characters. And their axes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from rainbow_search._encoding.cuts import Cut, Grams, Prefixes, Words
from rainbow_search._encoding.expressions import Add, Constant, Lookup, WordSum
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._input.levels import Level
from rainbow_search._plan.feature import Feature, Learnt
from rainbow_search._plan.members import member_names
from rainbow_search._plan.placement import dominant_level
from rainbow_search._rounding import power_of_two, rounded
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import LONGEST_PREFIX, MOST_SEPARATORS, SPELLING_AXES, SURVEYED_LEVELS

# Thai, Lao, Tibetan, Myanmar, Khmer, Japanese, Chinese and Korean, where spaces don't part what has a meaning.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")
_SEPARATOR = re.compile(
    r"[\s!-/:-@\[-`{-~\u00a0-\u00bf\u060c\u2010-\u2027\u3001-\u3011\u30fb\uff08-\uff0f\uff1a\uff1b]"
)


class Spelling:
    """``counts`` has a row per level and a column per piece. Spellings that differ only in case are one piece."""

    def __init__(self, levels: Sequence[Level]) -> None:
        texts = [level if isinstance(level, str) else "" for level in levels]
        self.cuts = _cuts_for(texts[:: len(texts) // SURVEYED_LEVELS + 1])
        self._numbers: list[dict[str, int]] = []  # for each cut, the column of a piece as it is spelt
        blocks = [sp.csr_matrix((len(texts), 0), dtype=np.float32)]
        for cut in self.cuts:
            pieces = list(map(cut.pieces, texts))
            flat = list(chain.from_iterable(pieces))
            folded: dict[str, int] = {}
            places = {piece: folded.setdefault(piece.lower(), len(folded)) for piece in dict.fromkeys(flat)}
            start = sum(block.shape[1] for block in blocks)
            self._numbers.append({piece: start + place for piece, place in places.items()})
            cells = np.ones(len(flat), np.float32), [places[piece] for piece in flat], np.cumsum([0, *map(len, pieces)])
            blocks.append(sp.csr_matrix(cells, shape=(len(texts), len(folded))))
        self.counts = sp.hstack(blocks, format="csr")
        self.counts.sum_duplicates()

    @classmethod
    def of(cls, sample: Sample, column: int) -> Spelling:
        texts = member_names(sample, column)
        return sample.dataset.about_levels.get(("spelling", sample.name(column)), lambda: cls(texts))

    def lookup(self, column: int, of_levels: np.ndarray, pieces: np.ndarray, values: np.ndarray, grid: float) -> Lookup:
        """A known level gets its value in ``of_levels`` plus those of its ``pieces``, and an unseen one the latter."""
        by_piece = np.zeros(self.counts.shape[1])
        by_piece[pieces] = rounded(values, grid)
        sums = [
            WordSum(column, cut, _in_any_case(each, by_piece))
            for cut, each in zip(self.cuts, self._numbers, strict=True)
        ]
        fallback = Add(tuple(each for each in sums if each.values))
        return Lookup.by_code(column, rounded(of_levels, grid) + self.counts @ by_piece, fallback)


def shared_pieces(counts: sp.csr_matrix) -> np.ndarray:
    """The pieces that link levels: those in two of them at least, but not in all."""
    spread = counts.getnnz(axis=0)
    return np.flatnonzero((spread >= 2) & (spread < counts.shape[0]))


def _in_any_case(numbers: dict[str, int], by_piece: np.ndarray) -> dict[str, float]:
    """Engines fold case differently, so none has to: the usual spellings are all listed."""
    values = by_piece.tolist()
    seen = {piece: values[number] for piece, number in numbers.items() if values[number]}
    return {
        case(piece): value for case in (str.capitalize, str.upper, str.lower) for piece, value in seen.items()
    } | seen


def _cuts_for(texts: list[str]) -> list[Cut]:
    """Words where levels share them, and otherwise finer pieces. None for random IDs."""
    texts = [text for text in texts if text]
    if not texts or _are_random_ids(texts):
        return []
    joined = "".join(texts)
    separators = Counter(_SEPARATOR.findall(joined)).most_common(MOST_SEPARATORS)
    words = Words("".join(sorted(mark for mark, _ in separators)) or " ")
    if len(_UNSPACED.findall(joined)) > 0.1 * len(joined):
        return [words, Grams(1), Grams(2)]
    words_by_text = [{word.lower() for word in words.pieces(text)} for text in texts]
    spread = Counter(chain.from_iterable(words_by_text))
    if sum(map(str.isdigit, joined)) > 0.2 * len(joined):  # codes
        return [words, Prefixes(LONGEST_PREFIX)]
    shares_a_word = [any(spread[word] > 1 for word in text_words) for text_words in words_by_text]
    return [words] if np.mean(shares_a_word) > 0.5 else [words, Grams(3)]


def _common_start(left: str, right: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, left, right)))


def _are_random_ids(texts: list[str]) -> bool:
    """Hashes and UUIDs: long, and mixing letters and digits at every place, where a code keeps each to its own."""
    texts = sorted(texts)
    shared = np.median([_common_start(*pair) for pair in pairwise(texts)] or [0])
    endings = [text[int(shared) :] for text in texts if len(text) >= shared + 4]
    places = zip(*endings, strict=False)
    digits = [np.mean([*map(str.isdigit, place)]) for place in places if place[0].isalnum()]
    return bool(digits) and all(0.05 < share < 0.95 for share in digits)


@dataclass(frozen=True)
class SpellingAxis(Feature):
    """A principal axis of the levels' pieces, rare pieces weighing more. It needs no target."""

    axis: int

    def describe(self) -> str:
        return "likeness of names"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        spelling, counts = Spelling.of(sample, self.column), sample.counts(self.column)
        pieces, axes = sample.cached(("spelling axes", self.column), lambda: leading_axes(spelling.counts, counts > 0))
        values = axes[self.axis] if self.axis < len(axes) else np.zeros(len(pieces))
        grid = power_of_two(np.abs(values).max(initial=0)) * 2.0**-12
        lookup = spelling.lookup(self.column, np.zeros(len(counts)), pieces, values, grid)
        dominant = dominant_level(counts)
        position = lookup if dominant is None else Add((lookup, Constant(-float(lookup.values[dominant]))))
        return Learnt(Mapping(self.columns, (position,), "spelling"))


def leading_axes(counts: sp.csr_matrix, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pieces, and a row of their values for each axis."""
    pieces = shared_pieces(counts[seen])
    if not len(pieces):
        return pieces, np.empty((0, 0))
    counts = counts[seen][:, pieces]
    rarity = 1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0)))
    axes = randomized_svd(normalize(counts @ sp.diags(rarity)), SPELLING_AXES, n_iter=4, random_state=0)[2]
    return pieces, axes * rarity
