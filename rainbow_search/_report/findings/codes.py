"""Integer columns that look like codes, and would gain from an order."""

from __future__ import annotations

import numpy as np

from rainbow_search._input.levels import listing
from rainbow_search._messages import Argument, Message
from rainbow_search._training.sample import Dataset, Sample, hashed
from rainbow_search._training.sums import Grouping
from rainbow_search._tuning import MOST_SCORED_ROWS

_FEWEST_LEVELS = 6  # a tree parts fewer in any order
_LEAST_SHARE = 0.01  # of the target's variance
_MOST_TREND = 2 / 3  # of the column's effect


def advice_on_codes(dataset: Dataset) -> list[str]:
    sample = Sample(dataset.take(np.arange(0, len(dataset), len(dataset) // MOST_SCORED_ROWS + 1)))
    columns = zip(dataset.header.numeric, sample.numbers, strict=True)
    if not (names := [name for name, numbers in columns if _is_telling_code(sample, numbers)]):
        return []
    cause = f"Whole numbers in {listing(names)} look like codes: they affect the target, but not in their own order."
    return [Message(f"{cause} Try ", Argument("also_encode", names), ".")]


def _is_telling_code(sample: Sample, numbers: np.ndarray) -> bool:
    """Whether neighbouring values differ in their effect as much as any two do, and by more than noise."""
    rows = np.flatnonzero(~np.isnan(numbers))
    if (numbers[rows] % 1).any():
        return False
    values, codes = np.unique(numbers[rows], return_inverse=True)
    if not _FEWEST_LEVELS <= len(values) <= len(rows) / 2:
        return False
    target = sample.cached("codes' target", sample.working_target)[:, rows]
    grouping = Grouping(codes, len(values), None if sample.weights is None else sample.weights[rows])
    means, effects = grouping.means(target), grouping.effects(target)
    variances = 1 / grouping.rows[1:] + 1 / grouping.rows[:-1]
    jumps = np.mean(np.diff(means) ** 2 / variances) / effects.noise**2 - 1  # 0 if the effect is smooth
    unordered = np.mean(2 / effects.prior_rows / variances)  # what it would be for codes
    share = np.clip(1 - 2.6 / np.sqrt(len(values)), 0.25, 0.5)  # a few codes may lie in some order by chance
    if jumps < max(share * unordered, 6 * np.sqrt(3 / len(variances) / len(target))):
        return False
    explained = (effects.values**2 * grouping.mass).sum()
    if explained < _LEAST_SHARE * grouping.sum_of_squares(target):
        return False
    # Round amounts differ from their odd neighbours too, but most of their effect is a trend.
    ranks = np.cumsum(grouping.mass) - grouping.mass / 2 - grouping.mass.sum() / 2
    if ((effects.values @ (grouping.mass * ranks)) ** 2).sum() > _MOST_TREND * explained * (grouping.mass @ ranks**2):
        return False
    # Nothing is gained if a column that is encoded already holds the code.
    others = (sample.codes(column)[rows] for column in range(sample.n_columns))
    return all(len(np.unique(hashed([other, codes]))) > len(np.unique(other)) for other in others)
