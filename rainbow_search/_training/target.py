"""The target, the weights and the groups of a fit, checked and as plain arrays."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from scipy import stats
from scipy.special import xlogy

from rainbow_search import _limits
from rainbow_search._input import columns
from rainbow_search._input.levels import Factorized, Levels, as_levels, listing
from rainbow_search._input.matching import kinds_of
from rainbow_search._input.records import NamedColumns
from rainbow_search._messages import Argument, Message, warn
from rainbow_search._objectives import OBJECTIVES, Objective, Task

_SEVERAL_COLUMNS = ("multioutput", "multilabel")
NO_NUMBERS = Message(Argument("sample_weight"), " holds values that are not numbers. Convert them.")
_BRIEF = 0.05  # of the median exposure
FOR_SURVIVAL = (
    "Fit the encoder, with no estimator, on y=event / time with sample_weight=time and task='poisson'. "
    "Then train the survival model on its output."
)


def checked_column(values: Any, name: str, n_rows: int) -> Any:
    column = columns.as_column(values, name)
    if len(column) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows and {name} has {len(column):,}. Pass one value per row.")
    return column


def read_weights(sample_weight: Any, n_rows: int, may_be_zero: bool = False) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = columns.to_numbers(checked_column(sample_weight, "sample_weight", n_rows))
    if weights is None:
        raise TypeError(NO_NUMBERS)
    check_weights(np.count_nonzero(~np.isfinite(weights) | (weights < 0)), np.count_nonzero(weights) + may_be_zero)
    return weights


def check_weights(n_bad: int | np.integer, n_positive: int | np.integer) -> None:
    if n_bad:
        cause = f" is missing, infinite or negative in {n_bad:,} rows. Use 0 to ignore a row."
        raise ValueError(Message(Argument("sample_weight"), cause))
    if not n_positive:
        raise ValueError("Every sample weight is zero. Give at least some rows a positive weight.")


def without_brief_exposures(rates: np.ndarray, exposures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same events, over just enough exposure that no rate exceeds those of the rows with a usual one.

    A claim in a policy's first hour is one claim. As a rate of 9,000 a year, it would pass for enormous noise.
    """
    usual = np.median(exposures)
    highest = rates[exposures >= _BRIEF * usual].max() or np.inf
    stretched = np.minimum(exposures * rates / highest, usual)
    return np.minimum(rates, highest), np.maximum(exposures, stretched)


def read_groups(groups: Any, n_rows: int, rows: Any) -> np.ndarray | None:
    if groups is None:
        return None
    found = columns.factorize(checked_column(groups, "groups", n_rows)).take(rows)
    return Levels.learn("groups", found).codes(found)


def target_parts(y: Any, n_rows: int) -> list[Any]:
    """The target's columns, checked for their length."""
    if y is None:
        raise ValueError("This encoder requires y to be passed, but the target y is None.")
    fields = y.dtype.names if isinstance(y, np.ndarray) else None
    if fields and len(fields) == 2 and y.dtype[0] == np.bool_:  # as scikit-survival has them
        raise ValueError(f"The target holds survival times, in the fields {listing(fields)}. {FOR_SURVIVAL}")
    return [_durations_in_seconds(checked_column(part, "y", n_rows)) for part in target_columns(y)]


def has_target(parts: list[Any]) -> np.ndarray:
    """Whether each row has a value in all of the target's columns."""
    is_known = np.ones(len(parts[0]), dtype=bool)
    for part in parts:
        numbers = columns.to_numbers(part)
        if numbers is None:
            found = columns.factorize(part)
            numbers = np.array([np.nan if value is None else 0.0 for value in found.values]).take(found.index)
        is_known &= ~np.isnan(numbers)
    return is_known


def read_target(y: Any, task: Task, n_rows: int, rows: Any) -> tuple[Objective, np.ndarray]:
    """Read the target of ``rows``, and work out the task if it is "auto"."""
    parts = target_parts(y, n_rows)
    if len(parts) == 1 and task.name in _SEVERAL_COLUMNS:
        raise ValueError(f"The task is {task.name}, but the target has one column. Pass all of its columns.")
    if len(parts) == 1:
        objective, values = _read_values(parts[0], task.name, rows)
    else:
        objective, values = _read_several(parts, task.name, rows)
    objective = replace(objective, parameter=task.parameter)
    objective.check(values)
    return objective, values


def target_columns(y: Any) -> list[Any]:
    if NamedColumns.can_read(y) and len(y):
        return NamedColumns.read(y).values
    frame = nw.from_native(y, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and frame.columns:
        return [column.to_native() for column in frame.iter_columns()]
    if sp.issparse(y):
        return list(y.toarray().T)
    if isinstance(frame, nw.Series) or getattr(y, "ndim", None) == 1:
        return [y]
    array = np.asarray(y)
    return list(array.T) if array.ndim == 2 and array.shape[1] > 1 else [y]


def _durations_in_seconds(column: Any) -> Any:
    """Any other column comes back as it is."""
    if not str(column.dtype).lower().startswith(("duration", "timedelta", "object")):
        return column
    values = np.asarray(column)
    if values.dtype == object:
        if not kinds_of(values) & {"timedelta", "Timedelta", "timedelta64"}:
            return column
        values = np.array(as_levels(values.tolist()), dtype="timedelta64[us]")
    return values / np.timedelta64(1, "s")


def _read_several(parts: list[Any], task: str, rows: Any) -> tuple[Objective, np.ndarray]:
    """Labels if every column has at most two values, and otherwise quantities."""
    if task not in ("auto", "classification", "regression", *_SEVERAL_COLUMNS):
        raise ValueError(f"The task is {task}, but the target has {len(parts)} columns. Pass one at a time.")
    numbers = [columns.to_numbers(part) for part in parts]
    if len(parts) == 2 and numbers[1] is not None and np.isposinf(numbers[1][rows]).any():
        raise ValueError(f"The target's second column has infinite values, as bounds on survival do. {FOR_SURVIVAL}")
    found = [columns.factorize(part).take(rows) for part in parts]
    levels = [Levels.learn("y", each) for each in found]
    many = [place for place, each in enumerate(levels) if len(set(each.values) - {None}) > 2]
    if is_numeric_task(task) or (task == "auto" and many and all(each is not None for each in numbers)):
        values = np.column_stack([_read_values(part, "regression", rows)[1] for part in parts])
        if task != "multioutput" and len(parts) == 2 and len(many) == 1 and values.min() >= 0:
            cause = "The target is a quantity and a flag, which are learnt as two outputs. If so, pass "
            warn(Message(cause, Argument("task", "multioutput"), f". If they are survival times: {FOR_SURVIVAL}"))
        return OBJECTIVES["multioutput"](n_columns=len(parts)), values
    if many:
        raise ValueError(
            f"Column {many[0] + 1} of the target has {len(levels[many[0]].values):,} classes. A target of several "
            "columns must hold all numbers, or two classes in each: give each class a column of its own."
        )
    # A label that every row has is a column with the one value 1, whose code would be 0.
    codes = [_class_codes(labels, each) + (labels.values == [1]) for labels, each in zip(levels, found, strict=True)]
    return OBJECTIVES["multilabel"](n_columns=len(parts)), np.column_stack(codes)


def is_numeric_task(task: str) -> bool:
    return task in OBJECTIVES and not OBJECTIVES[task].has_classes


def _read_values(column: Any, task: str, rows: Any) -> tuple[Objective, np.ndarray]:
    if is_numeric_task(task) and getattr(column.dtype, "name", "") == "category":
        column = np.asarray(column)
    numbers = None if columns.is_categorical(column) and not is_numeric_task(task) else columns.to_numbers(column)
    if numbers is not None:
        numbers = numbers[rows]
        refuse_targets(np.count_nonzero(~np.isfinite(numbers)), "missing (NaN) or infinite")
        if is_numeric_task(task) or (task == "auto" and _is_quantity(numbers, _holds_floats(column))):
            return OBJECTIVES["regression" if task == "auto" else task](), numbers
    elif is_numeric_task(task):
        raise TypeError(f"The task is {task}, but the target holds values that are not numbers. Convert them.")
    return _read_classes(column, task, rows)


def _read_classes(column: Any, task: str, rows: Any) -> tuple[Objective, np.ndarray]:
    found = columns.factorize(column).take(rows)
    levels = Levels.learn("y", found)
    codes, classes = _class_codes(levels, found), levels.values
    if len(classes) == 1:
        raise ValueError(
            f"The target has one class only: {classes[0]!r} in all {len(codes):,} rows. Add rows of another class."
        )
    if task == "auto" and len(classes) > 2 and levels.kinds <= {"date", "datetime"}:
        cause = "The target holds dates. Subtract a start, which gives a duration, or if they are classes pass "
        raise ValueError(Message(cause, Argument("task", "classification"), "."))
    if len(classes) > _limits.MAX_CLASSES:
        cause = (
            f"The target has {len(classes):,} classes ({listing(classes, 3)}); the limit is {_limits.MAX_CLASSES:,}."
        )
        fix = " Pool the rare ones, or pass numbers and ", Argument("task", "regression"), " if it is a quantity."
        raise ValueError(Message(cause, *fix))
    if task in ("auto", "classification", "multiclass"):
        task = "binary" if len(classes) == 2 else "multiclass"
    return OBJECTIVES[task](tuple(classes)), codes


def _class_codes(classes: Levels, found: Factorized) -> np.ndarray:
    codes = classes.codes(found)
    if classes.values[-1] is None:
        refuse_targets(np.count_nonzero(codes == len(classes) - 1), "missing")
    return codes


def refuse_targets(count: int | np.integer, problem: str) -> None:
    if count:
        rows = "1 row" if count == 1 else f"{count:,} rows"
        raise ValueError(f"The target is {problem} in {rows}. Drop or fill those rows.")


def _holds_floats(column: Any) -> bool:
    if isinstance(column.dtype, np.dtype) and column.dtype == object:
        return not all(isinstance(value, Integral) for value in column)
    return any(word in str(column.dtype).lower() for word in ("float", "double", "decimal"))


def _is_quantity(numbers: np.ndarray, is_float: bool) -> bool:
    """Tell a count, price or rating from class labels."""
    if len(np.unique(numbers[:10_000])) > 100:
        return True
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) <= 2 or is_float:
        return len(values) > 2
    # Counts thin out steadily toward their largest value; labels are numbered without regard to size.
    tail = counts[counts.argmax() :]
    thins_out = np.all(np.diff(tail) <= np.sqrt(tail[:-1]) + 1) and tail[-1] < 0.05 * tail[0]
    if thins_out and len(values) >= 6 and len(tail) >= 4:
        return True
    if values[0] == 0 and values[-1] < 12 and counts[-1] < 0.1 * counts[0] and _fits_rare_events(values, counts):
        return True
    is_numbered = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    return not (len(values) <= 12 or (is_numbered and len(values) <= 50))


def _fits_rare_events(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether a Poisson or negative binomial law explains the counts, and that no larger value occurs."""
    n_rows, mean = counts.sum(), np.average(values, weights=counts)
    shapes = np.array([0.25, 0.5, 1, 2, 4, 1e4] if len(values) > 3 else [1, 2, 4, 1e4])[:, None]
    expected = n_rows * stats.nbinom.pmf(values, shapes, shapes / (shapes + mean))
    deviance = 2 * xlogy(counts, counts / expected).sum(axis=1).min()
    return bool(deviance < stats.chi2.ppf(0.99, len(values) - 1) + 0.002 * n_rows)  # real counts follow no law exactly
