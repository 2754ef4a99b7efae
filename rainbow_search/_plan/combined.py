from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rainbow_search._encoding.expressions import Add, Constant, Lookup
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._plan.feature import Feature, Learnt, combinations_in
from rainbow_search._plan.ridge import Ridge, Term
from rainbow_search._plan.spelling import Spelling
from rainbow_search._rounding import power_of_two, rounded
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import FIRST_PENALTIES, MOST_SUMMED_COLUMNS, SUM_GRID
from rainbow_search.strategies._residual import binned_numbers, numbers_by_importance


@dataclass(frozen=True)
class Combined(Feature):
    """One column that adds up many shrunk effects, since trees are poor at summing small terms.

    They are those of every column's levels, of the combinations in ``joint`` and of the words of the columns in
    ``spelt``; both count places in ``columns``. With several classes or targets, ``dimension`` picks one.
    """

    joint: tuple[tuple[int, ...], ...] = ()
    spelt: tuple[int, ...] = ()
    dimension: int = 0

    def describe(self) -> str:
        parts = ["levels", *["combinations"] * bool(self.joint), *["words"] * bool(self.spelt)]
        return f"sum of the effects of {', '.join(parts)}"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        key = replace(self, dimension=0)
        model = sample.cached(("model", key), lambda: _Model(self, sample))

        def mapping(source: Sample) -> Mapping:
            effects, grid = source.cached(key, lambda: model.fit(source))
            return Mapping(
                self.columns, (model.expression(effects[:, self.dimension % effects.shape[1]], grid),), "combined"
            )

        return Learnt(mapping(sample), mapping if cross_fit else None, len(sample.y) * cross_fit)


class _Model:
    """The terms, which the folds share. Numeric columns are adjusted for, but stay out of the sum."""

    def __init__(self, feature: Combined, sample: Sample) -> None:
        self._sample, terms = sample, []
        self._weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
        self._columns = [(c,) for c in feature.columns] + [tuple(feature.columns[p] for p in j) for j in feature.joint]
        spelt = [feature.columns[place] for place in feature.spelt]
        self._pieces = {(c,): Spelling.of(sample, c).shared(sample.counts(c) > 0) for c in spelt}
        self._keys = {}
        for columns in self._columns:
            if len(columns) == 1:
                self._keys[columns], cells = np.arange(len(sample.levels(*columns))), sample.codes(*columns)
            else:
                self._keys[columns], cells = combinations_in(sample, columns)
            pieces = Spelling.of(sample, *columns).counts[:, self._pieces[columns]] if columns in self._pieces else None
            terms.append(Term(cells, len(self._keys[columns]), FIRST_PENALTIES[len(columns) - 1], pieces))
        binned = binned_numbers(sample)
        terms += [Term(*binned[n], FIRST_PENALTIES[0]) for n in numbers_by_importance(sample)[:MOST_SUMMED_COLUMNS]]
        self._ridge = Ridge(terms, piece_penalty=FIRST_PENALTIES[1])

    def _problem(self, source: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The targets and weights of all rows, with weight 0 for those outside ``source``."""
        visible, values = (
            np.ones(len(self._weights), bool) if source.mask is None else source.mask,
            source.working_target(),
        )
        targets = np.zeros((len(visible), len(values)), dtype=np.float32)
        targets[visible] = values.T
        return targets, self._weights * visible

    def fit(self, source: Sample) -> tuple[np.ndarray, float]:
        """The effects, and the grid to round them to."""
        tuned_on = source.whole if source.dataset.time is None else source  # the future is not to be seen at all
        penalties, noise = tuned_on.cached(self, lambda: self._ridge.tune(*self._problem(tuned_on)))
        effects = self._ridge.solve(*self._problem(source), penalties)
        return effects, power_of_two(max(SUM_GRID * noise, 2.0**-16 * np.abs(effects).max()))

    def expression(self, effects: np.ndarray, grid: float) -> Add:
        lookups = []
        for columns, (own, of_pieces) in zip(self._columns, self._ridge.by_term(effects), strict=False):
            if columns in self._pieces:
                spelling = Spelling.of(self._sample, *columns)
                lookups.append(spelling.lookup(columns[0], own, self._pieces[columns], of_pieces, grid))
            elif (kept := np.flatnonzero(values := rounded(own, grid).astype(np.float32))).size:
                sizes = tuple(len(self._sample.levels(column)) for column in columns)
                lookups.append(Lookup(columns, sizes, self._keys[columns][kept], values[kept], Constant(0.0)))
        return Add(tuple(lookups))
