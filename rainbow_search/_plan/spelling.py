"""The pieces that a column's levels are spelt of: words, tags, prefixes, or runs of characters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, takewhile

import numpy as np
import scipy.sparse as sp

from rainbow_search._encoding.cuts import Cut, Grams, Prefixes, Words
from rainbow_search._encoding.expressions import Add, Lookup, WordSum
from rainbow_search._input.levels import Level
from rainbow_search._rounding import rounded
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import LONGEST_PREFIX, MOST_SEPARATORS, SURVEYED_LEVELS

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
            pieces, folded = list(map(cut.pieces, texts)), dict[str, int]()
            flat, start = list(chain.from_iterable(pieces)), sum(block.shape[1] for block in blocks)
            number = {piece: folded.setdefault(piece.lower(), len(folded)) for piece in dict.fromkeys(flat)}
            cells = np.ones(len(flat), np.float32), [*map(number.get, flat)], np.cumsum([0, *map(len, pieces)])
            blocks.append(sp.csr_matrix(cells, shape=(len(texts), len(folded))))
            self._numbers.append({piece: start + own for piece, own in number.items()})
        self.counts = sp.hstack(blocks, format="csr")
        self.counts.sum_duplicates()

    @classmethod
    def of(cls, sample: Sample, column: int) -> Spelling:
        return sample.dataset.about_levels.get(("spelling", sample.name(column)), lambda: cls(sample.levels(column)))

    @property
    def shares_words(self) -> bool:
        """Whether most levels have a word in common with another, so that no finer cut was needed."""
        return [*map(type, self.cuts)] == [Words]

    def shared(self, seen: np.ndarray) -> np.ndarray:
        """The pieces that link seen levels: those in two of them at least, but not in all."""
        spread = self.counts[seen].getnnz(axis=0)
        return np.flatnonzero((spread >= 2) & (spread < np.count_nonzero(seen)))

    def lookup(self, column: int, own: np.ndarray, pieces: np.ndarray, values: np.ndarray, grid: float) -> Lookup:
        """A known level gets its ``own`` value plus those of its ``pieces``, and an unseen one just the latter."""
        by_piece = np.zeros(self.counts.shape[1])
        by_piece[pieces] = rounded(values, grid)
        sums = [
            WordSum(column, cut, _in_any_case(each, by_piece))
            for cut, each in zip(self.cuts, self._numbers, strict=True)
        ]
        fallback = Add(tuple(each for each in sums if each.values))
        return Lookup.by_code(column, rounded(own, grid) + self.counts @ by_piece, fallback)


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
    own_words = [{word.lower() for word in words.pieces(text)} for text in texts]
    spread = Counter(chain.from_iterable(own_words))
    if sum(map(str.isdigit, joined)) > 0.2 * len(joined):  # codes
        return [words, Prefixes(LONGEST_PREFIX)]
    return [words] if np.mean([any(spread[w] > 1 for w in own) for own in own_words]) > 0.5 else [words, Grams(3)]


def _are_random_ids(texts: list[str]) -> bool:
    """Hashes and UUIDs: long, and mixing letters and digits at every place, where a code keeps each to its own."""
    texts = sorted(texts)
    shared = np.median([len([*takewhile(bool, map(str.__eq__, *pair))]) for pair in pairwise(texts)] or [0])
    places = zip(*(text[int(shared) :] for text in texts if len(text) >= shared + 4), strict=False)
    digits = [np.mean([*map(str.isdigit, place)]) for place in places if place[0].isalnum()]
    return bool(digits) and all(0.05 < share < 0.95 for share in digits)
