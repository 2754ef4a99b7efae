from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rainbow_search._encoding.expressions import Add, Constant, Expression, ItemSum, Lookup
from rainbow_search._encoding.mappings import Mapping
from rainbow_search._input.lists import MultiHot
from rainbow_search._plan.feature import Feature, Learnt
from rainbow_search._plan.members import member_rows
from rainbow_search._plan.ridge import Ridge, Term
from rainbow_search._plan.spelling import Spelling, shared_pieces
from rainbow_search._rounding import power_of_two, rounded
from rainbow_search._training.additive import binned_numbers, numbers_by_importance
from rainbow_search._training.folds import as_mask
from rainbow_search._training.sample import Sample
from rainbow_search._tuning import FIRST_PENALTIES, MOST_SUMMED_COLUMNS, MOST_TUNING_ROWS, SUM_GRID

Columns = tuple[int, ...]
Penalties = dict[Columns, Sequence[float]]  # for a term's levels, and for its pieces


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
        parts = {"levels": True, "combinations of levels": self.joint, "words in their names": self.spelt}
        return f"sum of the effects of {', '.join(part for part, is_used in parts.items() if is_used)}"

    def learn(self, sample: Sample, cross_fit: bool) -> Learnt:
        design = self._design(sample)
        noise = self._tuned(sample)[1]

        def mapping(source: Sample) -> Mapping:
            effects = self._effects(sample, source)
            grid = effect_grid(effects, noise)
            total = design.expression(source, effects[:, self.dimension % effects.shape[1]], grid)
            return Mapping(self.columns, (total,), "combined")

        return Learnt(mapping(sample), mapping if cross_fit else None, len(sample.y) * cross_fit)

    def _effects(self, sample: Sample, source: Sample) -> np.ndarray:
        """From the rows of ``source``: all of the sample, or a fold. The folds share the sample's penalties."""
        design, penalties = self._design(sample), self._tuned(sample)[0]
        return source.cached(replace(self, dimension=0), lambda: design.solve(source, penalties))

    def item_effects(self, sample: Sample, source: Sample) -> tuple[np.ndarray, float]:
        """If the first column is one of lists: its items' effects by dimension, and the noise."""
        design = self._design(sample)
        own, of_pieces = design.ridge.by_term(self._effects(sample, source))[0]
        return design.of_items(source, self.columns[:1], own, of_pieces), self._tuned(sample)[1]

    def held_out_gain(self, sample: Sample) -> float:
        """The share of the squared error on held-out rows that its combinations and words remove."""
        train, test = sample.dataset.folds.held_out(5)
        if not (len(train) and len(test)):
            return 0.0
        source = Sample(sample.dataset, as_mask(train, len(sample.y)), sample)
        errors = []
        for feature in self, Combined(self.columns):
            design = feature._design(sample)
            errors.append(design.squared_errors(design.solve(source, feature._tuned(sample)[0]))[test].sum())
        return float(1 - errors[0] / max(errors[1], 1e-300))

    def _design(self, sample: Sample) -> _Design:
        key = "design", replace(self, dimension=0)
        return sample.cached(key, lambda: _Design(sample, self._useful(sample), self._spelt_columns()))

    def _terms(self) -> list[Columns]:
        return [*zip(self.columns), *(tuple(self.columns[place] for place in places) for places in self.joint)]

    def _spelt_columns(self) -> list[int]:
        return [self.columns[place] for place in self.spelt]

    def _tuned(self, sample: Sample) -> tuple[Penalties, float]:
        """A penalty is a ratio of variances, so a part of the rows tells it as well as all do."""

        def compute() -> tuple[Penalties, float]:
            if len(sample.y) < MOST_TUNING_ROWS:
                return self._design(sample).tune()
            rows = np.arange(0, len(sample.y), len(sample.y) // MOST_TUNING_ROWS + 1)
            return _Design(Sample(sample.dataset.take(rows)), self._terms(), self._spelt_columns()).tune()

        return sample.cached(("penalties", replace(self, dimension=0)), compute)

    def _useful(self, sample: Sample) -> list[Columns]:
        """On a large table a combination costs much time and memory, so it must have shown an effect in tuning."""
        if len(sample.y) < MOST_TUNING_ROWS:
            return self._terms()
        penalties = self._tuned(sample)[0]
        return [t for t in self._terms() if len(t) == 1 or penalties[t][0] < FIRST_PENALTIES[len(t) - 1] / 2]


def effect_grid(effects: np.ndarray, noise: float) -> float:
    """The step that effects are rounded to. It is a power of two, so that their sums are exact."""
    return power_of_two(max(SUM_GRID * noise, 2.0**-16 * np.abs(effects).max(initial=0)))


def item_sum(sample: Sample, column: int, by_item: np.ndarray) -> ItemSum:
    lists, kept = sample.dataset.lists[column].multi_hot, np.flatnonzero(by_item)
    items = [lists.values[place] for place in kept.tolist()]
    return ItemSum(column, None, dict(zip(items, by_item[kept].tolist(), strict=True)), lists)


class _Design:
    """The terms of a sum on one sample. Numeric columns are adjusted for, but stay out of the sum."""

    def __init__(self, sample: Sample, terms: list[Columns], spelt: list[int]) -> None:
        self._sample, parts = sample, []
        self._keys: dict[Columns, np.ndarray] = {}
        self._weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
        self._pieces: dict[Columns, np.ndarray] = {
            (c,): shared_pieces(Spelling.of(sample, c).counts[member_rows(sample, c) > 0]) for c in spelt
        }
        self._lists: dict[Columns, MultiHot] = {(c,): lists.multi_hot for c, lists in sample.dataset.lists.items()}
        for columns in terms:
            if lists := self._lists.get(columns):
                self._keys[columns], cells = np.arange(len(lists.values)), lists.matrix[sample.codes(*columns)]
            elif len(columns) == 1:
                self._keys[columns], cells = np.arange(len(sample.levels(*columns))), sample.codes(*columns)
            else:
                self._keys[columns], joint = sample.joint(columns)
                cells = joint.codes(0)
            pieces = Spelling.of(sample, *columns).counts[:, self._pieces[columns]] if columns in self._pieces else None
            parts.append(Term(cells, len(self._keys[columns]), pieces))
        numbers, binned = sorted(numbers_by_importance(sample)[:MOST_SUMMED_COLUMNS]), binned_numbers(sample)
        parts += [Term(*binned[number]) for number in numbers]
        self._names: list[Columns] = [*terms, *((sample.n_columns + number,) for number in numbers)]
        if self._lists.keys() & terms:  # lists differ in length, so their items can't stand in for an intercept
            parts.append(Term(np.zeros(len(sample.y), dtype=int), 1))
            self._names.append((-1,))
        self.ridge = Ridge(parts)

    def _stacked(self, penalties: Penalties) -> np.ndarray:
        pairs = [penalties.get(name, (FIRST_PENALTIES[len(name) - 1], FIRST_PENALTIES[1])) for name in self._names]
        return np.transpose(pairs).ravel()

    def tune(self) -> tuple[Penalties, float]:
        penalties, noise = self.ridge.tune(self._sample.working_target().T, self._weights, self._stacked({}))
        return dict(zip(self._names, penalties.reshape(2, -1).T.tolist(), strict=True)), noise

    def solve(self, source: Sample, penalties: Penalties) -> np.ndarray:
        """Rows outside ``source`` get weight 0."""
        rows, values = source.pick(np.arange(len(self._weights))), source.working_target()
        targets, weights = np.zeros((len(self._weights), len(values)), np.float32), np.zeros(len(self._weights))
        targets[rows], weights[rows] = values.T, self._weights[rows]
        return self.ridge.solve(targets, weights, self._stacked(penalties))

    def squared_errors(self, effects: np.ndarray) -> np.ndarray:
        errors = self._sample.working_target().T - self.ridge.predict(effects)
        return self._weights * (errors**2).sum(axis=1)

    def of_items(self, source: Sample, columns: Columns, own: np.ndarray, of_pieces: np.ndarray) -> np.ndarray:
        """An item's effect includes those of its words. One that ``source`` lacks is unseen, and adds nothing."""
        if columns not in self._pieces:
            return own
        effects = own + Spelling.of(self._sample, *columns).counts[:, self._pieces[columns]] @ of_pieces
        effects[member_rows(source, *columns) == 0] = 0
        return effects

    def expression(self, source: Sample, effects: np.ndarray, grid: float) -> Add:
        lookups: list[Expression] = []
        by_term = self.ridge.by_term(effects)  # the numeric columns' come last, and are left out
        for (columns, keys), (of_cells, of_pieces) in zip(self._keys.items(), by_term, strict=False):
            if columns in self._lists:
                by_item = rounded(self.of_items(source, columns, of_cells, of_pieces), grid)
                lookups.append(item_sum(self._sample, columns[0], by_item))
                continue
            if columns in self._pieces:
                spelling = Spelling.of(self._sample, *columns)
                lookups.append(spelling.lookup(columns[0], of_cells, self._pieces[columns], of_pieces, grid))
                continue
            values = rounded(of_cells, grid).astype(np.float32)
            kept = np.flatnonzero(values)
            if len(kept):
                sizes = tuple(len(self._sample.levels(column)) for column in columns)
                lookups.append(Lookup(columns, sizes, keys[kept], values[kept], Constant(0.0)))
        return Add(tuple(lookups))
