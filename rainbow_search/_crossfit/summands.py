"""What each row of a lazy table adds to the sums of its levels."""

from __future__ import annotations

from collections.abc import Hashable

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._crossfit.offset import Offset
from rainbow_search._encoding.joins import Joins
from rainbow_search._engines.engine import Frame
from rainbow_search._input.columns import factorize
from rainbow_search._input.levels import Levels
from rainbow_search._objectives.log_link import LogLink
from rainbow_search._training.population import Drawn
from rainbow_search._training.sample import Sample


def row_summands(drawn: Drawn, frame: Frame, sample: Sample, offset: Offset) -> tuple[Frame, dict[str, list[nw.Expr]]]:
    """For each quantity of a ``Tally``, an expression per dimension, and the frame to evaluate them on."""
    population, objective = drawn.population, sample.dataset.objective
    table = population.table
    joins, parts, working = Joins(table, sample.dataset.levels), {}, _working_target(drawn, sample)
    for d, target in enumerate(working):
        parts[f"t{d}"], parts[f"categorical{d}"] = target, offset.categorical_part(joins, d)
        parts[f"numeric{d}"] = offset.numeric_part(table, d)
    frame = joins.applied(frame).with_columns(**parts)
    targets, effects = ([nw.col(f"{name}{d}") for d in range(len(working))] for name in ("t", "categorical"))
    fits = [own + nw.col(f"numeric{d}") for d, own in enumerate(effects)]

    weight = population.weight * (population.n_counted / population.total_weight)  # 1 on average, as in memory
    summands = {} if population.roles.weight is None else {"weight": [weight], "weight_squared": [weight * weight]}
    residuals, information = [target - fit for target, fit in zip(targets, fits, strict=True)], weight
    if isinstance(objective, LogLink):  # as its left_over does in memory
        objective.check(np.append(population.lowest_targets, sample.y))
        target, expected = sample.uncentred_target()[0], np.exp(offset.on_sample()[0])
        mean = float(np.average(target, weights=sample.weights))
        precision = expected ** (2 - objective.power)
        scale = float(np.average(target / expected, weights=precision * sample.weights))
        residuals, targets = [(targets[0] + mean) / (fits[0].exp() * scale) - 1], [targets[0] / mean]
        information = (
            weight * (fits[0] * (2 - objective.power)).exp() / float(np.average(precision, weights=sample.weights))
        )
        summands["information"] = [information]
    for name, values in {"target": targets, "effects": effects, "residual": residuals}.items():
        own = information if name == "residual" else weight
        summands[name] = [own * value for value in values]
        summands[f"{name}_squares"] = [own * nw.sum_horizontal(value * value for value in values)]
    return frame, summands


def _working_target(drawn: Drawn, sample: Sample) -> list[nw.Expr]:
    """On the sample's scale. Numbers are centred, so that large ones lose no precision when they are squared."""
    table, names, objective = drawn.population.table, drawn.population.roles.targets, sample.dataset.objective
    working = objective.working_target(sample.y).astype(float)
    if objective.classes:
        classes = table.keys_of(Levels(names[0], list(objective.classes)))[0]
        key, by_class = table.key(names[0]), working[:, np.unique(sample.y, return_index=True)[1]]
        return [
            key.is_in(classes.filter((t > 0).tolist()).to_list()).cast(nw.Float64) * float(t.max()) for t in by_class
        ]
    columns = [_label(drawn, name) if objective.has_classes else table.number(name) for name in names]
    y = sample.y.reshape(len(sample.y), -1).astype(float)
    centre, found = np.median(y, axis=0), []
    # Each dimension is a sum of multiples of the target's columns, which the sample tells.
    for own, tamed in zip(working, sample.uncentred_target(), strict=True):
        *factors, constant = _exact_fit(y - centre, own)
        terms = ((column - float(c)) * f for column, c, f in zip(columns, centre, factors, strict=True) if f)
        mean, reach = float(np.average(tamed, weights=sample.weights)), float(np.ptp(tamed))
        value = sum(terms, nw.lit(constant - mean))
        found.append(value.clip(float(tamed.min()) - mean - reach, float(tamed.max()) - mean + reach))
    return found


def _exact_fit(columns: np.ndarray, values: np.ndarray) -> list[float]:
    """The factors, and then the constant."""
    sizes = np.where((largest := np.abs(columns).max(axis=0)) > 0, largest, 1.0)
    factors = np.linalg.lstsq((columns - columns.mean(axis=0)) / sizes, values - values.mean(), rcond=None)[0]
    factors = np.where(np.abs(factors) > 1e-9 * np.abs(factors).max(), factors / sizes, 0.0)
    return [*factors.tolist(), float(np.median(values - columns @ factors))]


def _label(drawn: Drawn, name: Hashable) -> nw.Expr:
    """1 for the later of a label's two values."""
    last = Levels.learn(name, factorize(drawn.column(name))).values[-1]
    return (drawn.population.table.key(name) == last).cast(nw.Float64)
