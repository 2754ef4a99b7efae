"""What each row of a lazy table adds to the sums of its levels, as expressions for its engine."""

from __future__ import annotations

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.expressions import Add, Constant, Lookup
from rainbow_search._engines.engine import Frame
from rainbow_search._engines.joins import Joins
from rainbow_search._input.columns import factorize
from rainbow_search._input.levels import Levels
from rainbow_search._lazy_fit.sampling import LazySample
from rainbow_search._objectives._base import pooled
from rainbow_search._objectives.log_link import LogLink
from rainbow_search._training.additive import additive_model, bin_edges, coded_columns
from rainbow_search._training.sample import Sample

_MOST_TERMS = 32  # of the model; each is a join in the engine


def reliable_effects(sample: Sample) -> list[np.ndarray]:
    """The sample's additive model. It serves every fold, so it keeps only what no single row or group can move."""
    effects, explained, groups = list[np.ndarray](), [], sample.dataset.folds.groups
    for fit, (codes, size) in zip(additive_model(sample)[0], coded_columns(sample), strict=True):
        once_per_group = codes if groups is None else np.unique(groups.astype(np.int64) * size + codes) % size
        is_reliable = np.bincount(once_per_group, minlength=size) >= sample.reliable_rows
        is_key = len(effects) not in sample.dataset.lists  # no look-up is joined on a column of lists
        effects.append(fit.values * is_reliable * is_key)
        explained.append((effects[-1] ** 2 * np.bincount(codes, minlength=size)).sum())
    for weak in np.argsort(np.negative(explained), kind="stable")[_MOST_TERMS:]:
        effects[weak][:] = 0
    return effects


def row_expressions(
    lazy_sample: LazySample, frame: Frame, sample: Sample, model: list[np.ndarray]
) -> tuple[Frame, dict[str, list[nw.Expr]]]:
    """For each quantity of ``Totals``, an expression per dimension. They are to be evaluated on the returned frame."""
    population, objective = lazy_sample.population, sample.dataset.objective
    joins, parts = Joins(population.table, sample.dataset.levels), {}
    working = _classes(lazy_sample, sample) if objective.classes else _quantities(lazy_sample, sample)
    for d, target in enumerate(working):
        effects = [term[d] for term in model]
        parts[f"t{d}"] = target
        parts[f"categorical{d}"] = _categorical_part(joins, effects[: sample.n_columns])
        parts[f"numeric{d}"] = _numeric_part(lazy_sample, sample, effects[sample.n_columns :])
    targets = [nw.col(f"t{d}") for d in range(len(working))]
    others = [nw.col(f"categorical{d}") for d in range(len(working))]
    fits = [term + nw.col(f"numeric{d}") for d, term in enumerate(others)]
    nets = [target - fit for target, fit in zip(targets, fits, strict=True)]

    summands, weight = {}, population.weight * (1 / population.mean_weight)
    information = weight
    if isinstance(objective, LogLink):  # as its left_over does in memory
        rates = sample.uncentred_target()[0]
        # A rate that was pulled in keeps its events, over a longer exposure.
        highest = _bounds(rates)[1] * float(objective.divisors(sample.y)[0])
        weight = nw.max_horizontal(weight, (weight * nw.col("y0").cast(nw.Float64) / highest).clip(0.0, 1.0))
        terms = zip(model, coded_columns(sample), strict=True)
        expected = np.exp(sum(term[0].take(codes) for term, (codes, _) in terms))
        precision = expected ** (2 - objective.power)
        mean_rate = float(np.average(rates, weights=sample.weights))
        mean_ratio = float(np.average(rates / expected, weights=precision * sample.weights))
        mean_precision = float(np.average(precision, weights=sample.weights))
        nets = [(targets[0] + mean_rate) / (fits[0].exp() * mean_ratio) - 1]
        targets = [targets[0] / mean_rate]
        information = weight * (fits[0] * (2 - objective.power)).exp() / mean_precision
        summands["information"] = [information]
    if population.roles.weight is not None:
        summands |= {"weight": [weight], "weight_squares": [weight * weight]}
    for name, values, by in ("target", targets, weight), ("net", nets, information), ("others", others, weight):
        summands[name] = [by * value for value in values]
        summands[f"{name}_squares"] = [by * nw.sum_horizontal(value * value for value in values)]
    return joins.applied(frame).with_columns(**parts), summands


def _classes(lazy_sample: LazySample, sample: Sample) -> list[nw.Expr]:
    """The working target, in which each dimension marks some classes."""
    population, objective = lazy_sample.population, sample.dataset.objective
    keys, classes = population.table.keys_of(Levels(population.roles.targets[0], list(objective.classes)))
    first_rows = np.unique(sample.y, return_index=True)[1]
    dimensions = []
    for by_class in objective.working_target(sample.y)[:, first_rows]:
        marked = keys.filter((by_class[classes] > 0).tolist()).to_list()
        dimensions.append(nw.col("y0").is_in(marked).cast(nw.Float64) * float(by_class.max()))
    return dimensions


def _quantities(lazy_sample: LazySample, sample: Sample) -> list[nw.Expr]:
    """The working target, centred so that its squares lose no precision, and with wild values pulled in."""
    objective, columns = sample.dataset.objective, []
    for place, divisor in enumerate(objective.divisors(sample.y).tolist()):
        column = nw.col(f"y{place}")
        if objective.has_classes:  # a label counts if it has the later of its two values
            name = lazy_sample.population.roles.targets[place]
            column = column == Levels.learn(name, factorize(lazy_sample.column(name))).values[-1]
        columns.append(column.cast(nw.Float64) / divisor)
    dimensions = []
    for values, tamed in zip(pooled(columns), sample.uncentred_target(), strict=True):
        dimensions.append(values.clip(*_bounds(tamed)) - float(np.average(tamed, weights=sample.weights)))
    return dimensions


def _bounds(tamed: np.ndarray) -> tuple[float, float]:
    """Wider than the sample's range, since the whole table has longer tails."""
    return float(tamed.min() - np.ptp(tamed)), float(tamed.max() + np.ptp(tamed))


def _categorical_part(joins: Joins, effects: list[np.ndarray]) -> nw.Expr:
    lookups = []
    for column, by_level in enumerate(effects):
        codes = np.flatnonzero(by_level)
        if len(codes):
            lookups.append(Lookup((column,), (len(by_level),), codes, by_level[codes], Constant(0.0)))
    return joins.value(Add(tuple(lookups))).cast(nw.Float64)


def _numeric_part(lazy_sample: LazySample, sample: Sample, effects: list[np.ndarray]) -> nw.Expr:
    total = nw.lit(0.0)
    for name, numbers, by_bin in zip(sample.dataset.header.numeric, sample.numbers, effects, strict=True):
        if by_bin.any():
            column = lazy_sample.population.table.number(name)
            edges = bin_edges(numbers)
            edges = (edges.astype(float) + np.nextafter(edges, -np.inf)) / 2  # the sample was rounded to float32
            found = _staircase(column, edges.tolist(), by_bin.tolist())
            total += nw.when(column.is_null()).then(float(by_bin[-1])).otherwise(found)
    return total


def _staircase(column: nw.Expr, edges: list[float], values: list[float]) -> nw.Expr:
    """The value of the number's bin, by a binary search."""
    if not edges:
        return nw.lit(values[0], nw.Float64)
    half = len(edges) // 2
    below = _staircase(column, edges[:half], values)
    above = _staircase(column, edges[half + 1 :], values[half + 1 :])
    return nw.when(column < edges[half]).then(below).otherwise(above)
