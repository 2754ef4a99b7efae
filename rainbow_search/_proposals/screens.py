"""Cheap tests, with no model, of which columns show nothing, which act together, and whose spelling matters."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from rainbow_search._plan.members import commonest, member_matrix, member_rows
from rainbow_search._plan.moving import forecast_z_score
from rainbow_search._plan.spelling import Spelling, shared_pieces
from rainbow_search._training.additive import coded_columns, unexplained
from rainbow_search._training.sample import Sample
from rainbow_search._training.signal import chance_of_effects
from rainbow_search._training.sums import Grouping
from rainbow_search._tuning import (
    FEWEST_SPELT_LEVELS,
    MOST_SPELT_COLUMNS,
    SCANNED_COLUMNS,
    SURE_SIGNAL,
    SURVEYED_LEVELS,
)
from rainbow_search.strategies._base import once_per_sample
from rainbow_search.strategies._effects import columns_by_importance
from rainbow_search.strategies._interaction import PairSurvey, synergies

_SHUFFLES = 40
# Any of several tests clears a column, so each is strict enough that noise passes one in under 5% of tables.
_CHANCE = 0.005
_FAINT_SIGNAL = 3.0  # in standard errors
_SURE_SYNERGY = 5.0  # a column has many partners, and a long-tailed target gives one of them 4 by chance
_PAIRED_ITEMS = 16  # the commonest of a column of lists
_SURE_ITEM_SYNERGY = 8.0  # each item has as many partners again


@once_per_sample
def uninformative_columns(sample: Sample) -> list[int]:
    """Those that show no more effect than noise: by their levels, with another column, by their words, or in time."""
    return [column for column in range(sample.n_columns) if not _shows_something(sample, column)]


def _shows_something(sample: Sample, column: int) -> bool:
    if column in sample.dataset.lists:
        return (
            _item_z_score(sample, column) > _FAINT_SIGNAL
            or has_effects(sample, column)
            or bool(partners_of_items(sample, column))
        )
    n_levels = int(np.count_nonzero(sample.counts(column)))
    return n_levels > 1 and (
        has_effects(sample, column)
        or any(column in pair and each.z_score > _SURE_SYNERGY for pair, each in synergies(sample).items())
        or (n_levels > FEWEST_SPELT_LEVELS and spelling_z_score(sample, column) > _FAINT_SIGNAL)
        or (sample.dataset.folds.in_time_order and forecast_z_score(sample, column) > _FAINT_SIGNAL)
        or any(column in partners_of_items(sample, lists) for lists in sample.dataset.lists)
    )


def has_effects(sample: Sample, column: int) -> bool:
    return chance_of_effects(sample, column) < _CHANCE


def joint_columns(sample: Sample, least_share: float = 0.0) -> list[tuple[int, int]]:
    """The pairs that surely act together, the surest first, if that holds this share of the unexplained variance."""
    usable = set(range(sample.n_columns)).difference(uninformative_columns(sample))
    found = {pair: each for pair, each in synergies(sample).items() if usable >= {*pair}}
    return sorted((pair for pair in found if found[pair].share > least_share), key=lambda pair: -found[pair].z_score)


@once_per_sample
def partners_of_items(sample: Sample, column: int) -> list[int]:
    """The columns that surely act together with a common item of these lists. Numeric ones are numbered last."""
    coded, found = coded_columns(sample), set()
    others = [*columns_by_importance(sample), *range(sample.n_columns, len(coded))][: 2 * SCANNED_COLUMNS]
    items = member_matrix(sample, column)[:, commonest(member_rows(sample, column), _PAIRED_ITEMS)]
    for has_item in items.toarray().astype(np.intp).T:
        # The additive model knows whole lists only, so the item's own effect is still to be taken out.
        own_effect = Grouping(has_item, 2, sample.weights).means(unexplained(sample))[:, has_item]
        survey = PairSurvey(sample, unexplained(sample) - own_effect)
        found |= {c for c in others if survey.synergy(has_item, 2, *coded[c]).z_score > _SURE_ITEM_SYNERGY}
    return sorted(found)


def spelt_columns(sample: Sample) -> list[int]:
    """The columns in which levels that are spelt alike surely act alike, the surest first."""
    many = [c for c in columns_by_importance(sample) if np.count_nonzero(sample.counts(c)) > FEWEST_SPELT_LEVELS]
    z_score = {c: spelling_z_score(sample, c) for c in many[:SCANNED_COLUMNS]}
    return sorted((c for c in z_score if z_score[c] > SURE_SIGNAL), key=lambda c: -z_score[c])[:MOST_SPELT_COLUMNS]


@once_per_sample
def spelling_z_score(sample: Sample, column: int) -> float:
    """How far the effects of levels that share pieces agree."""
    grouping, levels = sample.grouping(column), sample.levels(column)
    codes = commonest(grouping.mass, SURVEYED_LEVELS)
    spelling = Spelling([levels[code] for code in codes])
    pieces = spelling.counts[:, shared_pieces(spelling.counts)].sign()
    prior_rows = sample.effects(column).prior_rows
    effects = grouping.means(sample.working_target()) * np.sqrt(grouping.rows / (grouping.rows + prior_rows))
    effects = (effects[:, codes] - effects[:, codes].mean(axis=1, keepdims=True)).T
    return _agreement(pieces.T, effects)


def _item_z_score(sample: Sample, column: int) -> float:
    """How far the targets of rows that share an item agree."""
    targets = sample.working_target() * (1.0 if sample.weights is None else sample.weights)
    return _agreement(member_matrix(sample, column).T, targets.T)


def _agreement(groups: sp.spmatrix, values: np.ndarray) -> float:
    """How alike the values are within each of the ``groups``, in standard errors of the same for shuffled values."""
    rng, rarity = np.random.default_rng(0), 1 / groups.getnnz(axis=1).clip(min=1)
    observed, *shuffled = (
        rarity @ ((groups @ each) ** 2 - groups @ each**2).sum(axis=1)
        for each in (values, *(rng.permutation(values) for _ in range(_SHUFFLES)))
    )
    return float((observed - np.mean(shuffled)) / (np.std(shuffled) + 1e-9))
