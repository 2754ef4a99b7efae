"""The one query that sums all rows of a lazy table by level and fold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search import _limits, _tuning
from rainbow_search._crossfit.offset import Offset
from rainbow_search._crossfit.summands import row_summands
from rainbow_search._encoding.expressions import joint_keys
from rainbow_search._encoding.joins import FOLD
from rainbow_search._engines.engine import Frame
from rainbow_search._input.columns import factorize
from rainbow_search._input.levels import Levels
from rainbow_search._plan.feature import joint_sample
from rainbow_search._training.population import CHANGING, CHECKSUM, Drawn
from rainbow_search._training.sample import Memo, Sample
from rainbow_search._training.sums import Tally, Totals
from rainbow_search.strategies._effects import class_spread


def sum_all_rows(drawn: Drawn, frame: Frame, sample: Sample, combinations: Sequence[tuple[int, ...]]) -> Totals:
    """``frame`` has the column ``FOLD``. ``sample`` is weighted so that it stands for the table."""
    population, dataset = drawn.population, sample.dataset
    table, singles = population.table, [(column,) for column in range(sample.n_columns)]
    for (column,) in singles:
        if (n_levels := _fewest_distinct(sample.counts(column), population.n_counted)) > _limits.MAX_LEVELS:
            raise ValueError(
                f"Column {sample.name(column)!r} has about {n_levels:,} levels, to judge by a sample; the limit is "
                f"{_limits.MAX_LEVELS:,}. Drop the column if it is an ID, or pool its rare levels."
            )
    combinations = [own for own in combinations if _are_few(sample, own, population.n_counted)]
    offset = Offset(sample)
    frame, summands = row_summands(drawn, population.counted(frame), sample, offset)
    keys = {f"k{column}": table.key(levels.column) for column, levels in enumerate(dataset.levels)}
    values = {f"{name}{d}": value for name, own in summands.items() for d, value in enumerate(own)}
    values["checksum"] = CHECKSUM.cast(nw.Float64)
    found = table.tally(
        frame.select(FOLD, **keys, **values),
        [[f"k{column}" for column in columns] for columns in (*singles, *combinations)],
        [FOLD],
        rows0=nw.len(),
        **{name: nw.col(name).sum() for name in values},
    )

    n_columns, widths = sample.n_columns, {"rows": 1} | {name: len(own) for name, own in summands.items()}
    levels, tallies, joint = [], [], {}
    for column in range(n_columns):
        own = factorize(found[column][f"k{column}"])
        levels.append(Levels.learn(sample.name(column), own))
        tallies.append(_tally(found[column], levels[-1].codes(own), widths))
    for columns, sums in zip(combinations, found[n_columns:], strict=True):
        codes = [levels[column].codes(factorize(sums[f"k{column}"])) for column in columns]
        distinct, places = np.unique(joint_keys(codes, [len(levels[c]) for c in columns]), return_inverse=True)
        joint[columns] = distinct, _tally(sums, places, widths)
    effects = [*map(spread_over, offset.of_levels, dataset.levels, levels)]
    weights = np.ones(0) if "weight" in summands else None
    no_rows = replace(dataset.take(np.arange(0)), levels=levels, weights=weights, about_levels=Memo())
    chances = drawn.hashes["chance"].to_numpy()
    like_table = sample.y[np.random.default_rng(0).random(len(chances)) * chances <= chances.min()]
    reliable_rows, unit = dataset.objective.reliable_rows(like_table), dataset.objective.unit(sample.y)
    return Totals(
        no_rows, tallies, joint, effects, reliable_rows, unit, class_spread(sample), found[0]["checksum"].sum()
    )


def codes_among(levels: Levels, all_levels: Levels) -> np.ndarray:
    """For each of the sample's levels, its code among those of the table."""
    try:
        return np.array([all_levels.code_of[level] for level in levels.values])
    except KeyError:
        raise ValueError(CHANGING) from None


def spread_over(values: np.ndarray, levels: Levels, all_levels: Levels, fill: float = 0.0) -> np.ndarray:
    """From a column per level of the sample to one per level of the table."""
    spread = np.full((len(values), len(all_levels)), fill, dtype=values.dtype)
    spread[:, codes_among(levels, all_levels)] = values
    return spread


def _fewest_distinct(counts: np.ndarray, n_rows: int) -> int:
    """Chao's lower bound on how many values the table has, from how often the sample has each."""
    once, twice = (int(np.count_nonzero(counts == times)) for times in (1, 2))
    return min(len(counts) + once * (once - 1) // (2 * twice + 2), len(counts) + once * n_rows // int(counts.sum()))


def _are_few(sample: Sample, columns: tuple[int, ...], n_rows: int) -> bool:
    return _fewest_distinct(joint_sample(sample, columns)[1].counts(0), n_rows) <= _tuning.MOST_SUMMED_COMBINATIONS


def _tally(found: nw.DataFrame[Any], codes: np.ndarray, widths: dict[str, int]) -> Tally:
    folds = found[FOLD].to_numpy().astype(np.uint8)
    sums = {name: np.array([found[f"{name}{d}"].to_numpy() for d in range(n)]) for name, n in widths.items()}
    squares = {name: np.bincount(folds, sums.pop(f"{name}_squares")[0]) for name in ("target", "residual", "effects")}
    return Tally(codes, folds, sums, squares)
