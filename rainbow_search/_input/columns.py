"""Reading one column of pandas, NumPy or any library that narwhals wraps."""

from __future__ import annotations

import datetime
import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._input.levels import Factorized, Level, as_levels
from rainbow_search._input.matching import kinds_of

# Below this, a dict beats the set-up cost of any vectorised route.
_FEW_ROWS = 64
_ARROW_NUMBERS = ("int", "uint", "halffloat", "float", "double", "decimal", "bool", "null")


def factorize(column: Any) -> Factorized:
    """Raises TypeError if a value is unhashable."""
    if len(column) <= _FEW_ROWS:
        return _factorize_list(_to_list(column))
    if (arrow := as_arrow(column)) is not None:
        return _factorize_arrow(arrow)
    if isinstance(column, nw.Series):
        return _factorize_narwhals(column)
    if sys.modules.get("pandas") and column.dtype.kind not in "US":
        return _factorize_pandas(column)
    return _factorize_list(_to_list(column))


def as_arrow(column: Any) -> Any:
    """The chunked array of a pyarrow column, or of a pandas one with an ArrowDtype. Otherwise None."""
    if isinstance(column, nw.Series):
        return column.to_native() if column.implementation.is_pyarrow() else None
    return column.array.__arrow_array__() if hasattr(column.dtype, "pyarrow_dtype") else None


def _to_list(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray):
        return list(column) if column.dtype.kind in "Mm" else column.tolist()
    return column.to_list() if (arrow := as_arrow(column)) is None else arrow.to_pylist()


def numbered(values: Iterable[Any]) -> Factorized:
    """The distinct values in the order in which they first occur. They are not converted to levels."""
    place_of: dict[Any, int] = defaultdict(count().__next__)
    index = np.fromiter(map(place_of.__getitem__, values), np.int32)
    return Factorized(list(place_of), index)


def _factorize_list(values: list[Any]) -> Factorized:
    found = numbered(values)
    if _has_datetimes(found.values):
        found = numbered(as_levels(values))
    return Factorized(as_levels(found.values), found.index)


def _has_datetimes(values: Iterable[Any]) -> bool:
    """Until they are levels, the two passes of the hour that repeats at the end of summer time are equal."""
    return any(issubclass(value_type, datetime.datetime) for value_type in set(map(type, values)))


def _factorize_arrow(column: Any) -> Factorized:
    pa = sys.modules["pyarrow"]
    try:
        if pa.types.is_dictionary(column.type):  # the chunks' dictionaries together may outgrow their index type
            column = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
        encoded = column.dictionary_encode().combine_chunks()
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return _factorize_list(column.to_pylist())
    return Factorized([*as_levels(encoded.dictionary.to_pylist()), None], encoded.indices.fill_null(-1).to_numpy())


def _factorize_pandas(column: Any) -> Factorized:
    # pandas codes missing as -1, which indexes the None at the end.
    if column.dtype.name == "category" and len(column.dtype.categories) <= len(column):
        index, distinct = column.array.codes, column.dtype.categories
    else:
        index, distinct = sys.modules["pandas"].factorize(column)
        if column.dtype == object and _has_datetimes(distinct):
            return _factorize_list(_to_list(column))
    return Factorized([*as_levels(_to_list(distinct)), None], index)


def _factorize_narwhals(column: nw.Series[Any]) -> Factorized:
    if column.dtype in (nw.Categorical, nw.Enum) and column.implementation.is_polars():
        native = column.to_native()
        physical = (native.to_physical().cast(sys.modules["polars"].Int32) + 1).fill_null(0).to_numpy()
        row_of = np.full(physical.max() + 1, -1)
        row_of[physical] = np.arange(len(physical))
        occurs = row_of >= 0
        return Factorized(native.gather(row_of[occurs]).to_list(), (np.cumsum(occurs) - 1).take(physical))
    if not (column.dtype == nw.String or column.dtype.is_integer()) or column.null_count() == len(column):
        return _factorize_list(column.to_list())
    distinct = column.drop_nulls().unique().to_list()
    index = column.replace_strict(distinct, range(len(distinct)), default=-1, return_dtype=nw.Int32)
    return Factorized([*distinct, None], index.fill_null(-1).to_numpy())


def is_categorical(column: Any) -> bool:
    """Whether ``columns="auto"`` takes the column: text, categories and booleans."""
    if (arrow := as_arrow(column)) is not None:
        return str(arrow.type).startswith(("string", "large_string", "bool", "dictionary"))
    if isinstance(column, nw.Series):
        if column.dtype != nw.Object:
            return column.dtype in (nw.String, nw.Categorical, nw.Enum, nw.Boolean)
    elif column.dtype != object:
        return column.dtype.kind in "bUST" or column.dtype.name in ("category", "str", "string")
    types = set(map(type, _to_list(column)))
    hashable = all(value_type.__hash__ for value_type in types)
    return hashable and any(issubclass(value_type, str | bool | np.bool_) for value_type in types)


def is_blank(column: Any) -> bool:
    """Whether it has no value. File readers type such a column as numbers, whatever it is meant to hold."""
    first = column[:1] if isinstance(column, np.ndarray) else column.head(1)
    for rows in first, column:  # the first row mostly settles it
        numbers = to_numbers(rows)
        if numbers is None or not np.isnan(numbers).all():
            return False
    return True


def declared_order(column: Any) -> list[Level] | None:
    """The order that an ordered Categorical or an Enum carries."""
    if (arrow := as_arrow(column)) is not None:
        return arrow.combine_chunks().dictionary.to_pylist() if getattr(arrow.type, "ordered", False) else None
    if isinstance(column, nw.Series):
        return list(column.dtype.categories) if isinstance(column.dtype, nw.Enum) else None
    return as_levels(column.dtype.categories.to_list()) if getattr(column.dtype, "ordered", False) else None


def to_numbers(column: Any) -> np.ndarray | None:
    """The column as floats with NaN for missing, or None if it holds anything but numbers."""
    if (arrow := as_arrow(column)) is not None:
        is_numeric = str(arrow.type).startswith(_ARROW_NUMBERS)
        return arrow.cast("float64", safe=False).to_numpy() if is_numeric else None
    if isinstance(column, nw.Series):
        is_null_type = column.dtype == nw.Unknown and column.null_count() == len(column)
        if column.dtype.is_numeric() or column.dtype == nw.Boolean or is_null_type:
            return column.cast(nw.Float64).to_numpy()
        return None
    if column.dtype.kind in "biuf":
        if isinstance(column, np.ndarray):
            return column.astype(float)
        return column.to_numpy(dtype=float, na_value=np.nan)
    if column.dtype != object:
        return None
    values = _to_list(column)
    if not all(value_type.__hash__ for value_type in set(map(type, values))):
        return None
    values = as_levels(values)
    return np.array(values, dtype=float) if kinds_of(values) <= {"number"} else None


def as_column(values: Any, name: str) -> Any:
    """Wrap a target, weights or groups, given as any 1-D container or a one-column table."""
    frame = nw.from_native(values, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and frame.shape[1] == 1:
        frame = frame[:, 0]
    if isinstance(frame, nw.Series):
        return frame.to_native() if frame.implementation.is_pandas() else frame
    if getattr(getattr(values, "dtype", None), "name", "") == "category":
        return sys.modules["pandas"].Series(values)
    if nw.dependencies.get_pyarrow() and isinstance(values, sys.modules["pyarrow"].Array):
        return as_column(sys.modules["pyarrow"].chunked_array([values]), name)
    array = np.asarray(values)
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        array = np.array(values, dtype=object)  # or NumPy would spell NaN as the text "nan"
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} should be a 1d array with one value per row; got an array of shape {array.shape}.")
    return array


def to_objects(column: Any) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return column.astype(object)
    return np.fromiter(_to_list(column), object, len(column))
