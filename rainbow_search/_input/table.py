"""A user's table, read by column and rebuilt in its own kind."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec
from itertools import groupby
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from rainbow_search import _messages
from rainbow_search._input import columns
from rainbow_search._input.levels import Factorized, as_level, listing
from rainbow_search._input.lists import LIST_DTYPES, LIST_TYPES, MultiHot, read_lists
from rainbow_search._input.records import NamedColumns


class Table:
    """Columns by name. An array's names are its positions. Records and dicts of columns come back as arrays."""

    list_names: Container[Hashable] = ()  # the columns that a fit encodes by their items

    def __init__(self, X: Any) -> None:
        self.is_pandas = nw.dependencies.is_pandas_dataframe(X)
        self.is_polars = nw.dependencies.is_polars_dataframe(X)
        self.is_sparse = sp.issparse(X)
        self.data = X if self.is_pandas or self.is_sparse else _as_frame_or_array(X)
        self.has_names = self.is_pandas or isinstance(self.data, nw.DataFrame | NamedColumns)
        self.n_rows: int = self.data.shape[0]
        names = self.data.columns if self.has_names else range(self.data.shape[1])
        self._set_names(list(names))

    def _set_names(self, names: list[Hashable]) -> None:
        self.names = self.all_names = names
        self._place = {name: place for place, name in enumerate(names)}
        if len(set(map(str, names))) < len(names):
            repeated = [name for name, count in Counter(map(str, names)).items() if count > 1]
            raise ValueError(f"The table has duplicate column names: {listing(repeated)}. Rename or drop the copies.")

    @property
    def aside(self) -> list[Hashable]:
        features = set(self.names)
        return [name for name in self.all_names if name not in features]

    def set_aside(self, names: Sequence[Hashable]) -> None:
        """Leave these columns out of ``names``. They can still be read, and they keep their place in the output."""
        self.names = [name for name in self.names if name not in names]

    def column(self, name: Hashable) -> Any:
        place = self._place[name]
        if self.is_sparse:
            raise TypeError(f"Column {name!r} is in a sparse matrix, which can't be encoded. Pass a dense table.")
        if isinstance(self.data, NamedColumns):
            return self.data.values[place]
        return self.data[self.data.columns[place]] if self.is_pandas else self.data[:, place]

    def factorize(self, name: Hashable) -> Factorized:
        column = self.column(name)
        try:
            return columns.factorize(column)
        except TypeError as error:
            raise TypeError(
                f"Column {name!r} holds values that can't be levels ({error}): the argument must be "
                "a string, a number or another hashable scalar. A column of lists can have no order of its own: name "
                "it in also_encode of RainbowSearch or PlanEncoder."
            ) from error

    def dense_names(self, without: Container[Hashable] = ()) -> list[Hashable]:
        """The columns that can be read one by one. A sparse matrix has none."""
        return [] if self.is_sparse else [name for name in self.names if name not in without]

    def categorical_names(self) -> list[Hashable]:
        return [name for name in self.dense_names() if columns.is_categorical(self.column(name))]

    def blank_names(self, encoded: Container[Hashable]) -> list[Hashable]:
        """The columns that are not encoded and have no value, so that their type is unknown."""
        return [name for name in self.dense_names(without=encoded) if columns.is_blank(self.column(name))]

    def holds_lists(self, name: Hashable) -> bool:
        """Tuples are levels if they stand among other levels, or all have one length, as (city, street) does."""
        column = self.column(name)
        dtype = str(column.dtype if (arrow := columns.as_arrow(column)) is None else arrow.type).lower()
        if dtype != "object":
            return dtype.startswith(LIST_DTYPES)
        types = set(map(type, column)).intersection(LIST_TYPES)
        if not types or not types <= {tuple, frozenset}:
            return bool(types)
        cells = [cell for cell in column if as_level(cell) is not None]
        if not set(map(type, cells)) <= types:
            return False
        return frozenset in types or len(set(map(len, cells))) > 1

    def lists(self, name: Hashable) -> MultiHot:
        return read_lists(name, self.column(name))

    def warn_of_lists(self, encoded: Container[Hashable]) -> None:
        if lists := [name for name in self.dense_names(without=encoded) if self.holds_lists(name)]:
            _messages.warn(
                f"Columns of lists pass through unencoded: {listing(lists)}. "
                "To encode one, name it in also_encode of RainbowSearch or PlanEncoder (--also-encode in a command)."
            )

    def pandas_types(self) -> Any:
        """The columns as pandas would type them, for selectors that read nothing else. It may have no rows."""
        if isinstance(self.data, NamedColumns):
            return import_module("pandas").DataFrame({name: list(self.column(name)) for name in self.names})
        return self.data.head(0).to_pandas() if isinstance(self.data, nw.DataFrame) else self.data

    def resolve(self, wanted: Any, argument: str) -> Hashable:
        """The column that a name, or failing that a position, refers to."""
        if not isinstance(wanted, bool | np.bool_):
            if wanted in self._place:
                return self.all_names[self._place[wanted]]
            if isinstance(wanted, int | np.integer) and -len(self.all_names) <= wanted < len(self.all_names):
                return self.all_names[wanted]
        raise ValueError(f"{argument} names {wanted!r}, which is not in the table. {suggestion(wanted, self.names)}")

    def align(self, fitted: Sequence[Hashable], fitted_had_names: bool, owner: str, warn: bool = True) -> None:
        """Check that these are the columns seen at fit: by name if both have names, or else by position."""
        if isinstance(self.data, NamedColumns) and self.data.shape == (0, 0):  # an empty batch names no columns
            self.data = NamedColumns.read({name: [] for name in fitted})
            self._set_names(list(fitted))
        elif self.has_names and fitted_had_names:
            if self.names != fitted and self.names == [str(name) for name in fitted]:
                self._set_names(list(fitted))  # set_output turns integer names into text
            known = set(fitted)
            absent = [name for name in fitted if name not in self._place]
            added = [name for name in self.names if name not in known]
            if absent or added:
                differences = {"Absent": absent, "Added": added}
                problems = [f"{what}: {listing(names, 20)}." for what, names in differences.items() if names]
                raise ValueError(f"The columns differ from those at fit. {' '.join(problems)} Pass the same columns.")
        elif len(self.names) != len(fitted):
            raise ValueError(
                f"X has {len(self.names)} features, but {owner} is expecting {len(fitted)} features as input."
            )
        else:
            if warn and any(isinstance(name, str) for name in fitted):
                _messages.warn(f"X has no column names, but {owner} had them at fit; matching by position.")
            self._set_names(list(fitted))

    def rebuild(self, layout: Sequence[tuple[Hashable, Any]], numbers: np.ndarray, keep_types: bool = False) -> Any:
        """Make a table of this kind from (name, source) pairs.

        A source is None for the next column of ``numbers``, or else a column. An array is made of
        floats if it can be, unless ``keep_types`` is set.
        """
        if self.is_pandas:
            frame = self._rebuild_pandas(layout, numbers)
            return frame.infer_objects() if keep_types else frame
        new = iter(numbers.T)
        if isinstance(self.data, nw.DataFrame):
            backend = self.data.implementation
            series = {
                str(name): source if isinstance(source, nw.Series) else _new_series(source, new, backend)
                for name, source in layout
            }
            return nw.from_dict({name: each.to_native() for name, each in series.items()}, backend=backend).to_native()
        if numbers.shape[1] == len(layout):
            return numbers
        parts = [next(new) if source is None else source for _, source in layout]
        floats = [columns.to_numbers(part) for part in parts]
        if not keep_types and all(part is not None for part in floats):
            return np.array(floats, dtype=np.float32 if getattr(self.data, "dtype", None) == np.float32 else float).T
        return np.array([columns.to_objects(part) for part in parts]).T

    def _rebuild_pandas(self, layout: Sequence[tuple[Hashable, Any]], numbers: np.ndarray) -> Any:
        pandas = nw.dependencies.get_pandas()
        index, parts, start = self.data.index, [], 0
        for is_new, run in groupby(layout, key=lambda entry: entry[1] is None):
            sources = [source for _, source in run]
            if is_new:
                parts.append(pandas.DataFrame(numbers[:, start : start + len(sources)], index=index, copy=False))
                start += len(sources)
            else:
                parts.extend(pandas.Series(source, index, dtype=source.dtype) for source in sources)
        frame = parts[0] if len(parts) == 1 and start else pandas.concat(parts or [self.data.iloc[:, :0]], axis=1)
        frame.columns = [name for name, _ in layout]
        return frame


def _new_series(source: np.ndarray | None, new: Any, backend: Any) -> nw.Series[Any]:
    return nw.new_series("", next(new) if source is None else source.tolist(), backend=backend)


def _as_frame_or_array(X: Any) -> Any:
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            "X is a lazy frame. Collect it first. Only transform and a fit with a target read one in place, "
            "and only if it is of polars, DuckDB or Spark."
        )
    if isinstance(frame, nw.DataFrame):
        return frame
    if NamedColumns.can_read(X):
        return NamedColumns.read(X)
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns; got an array of shape {array.shape}. "
            "Reshape your data: pass df[['name']] for one column, and rows of equal length in a list."
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass the real and imaginary parts as columns.")
    return array


def as_pandas(output: Any) -> Any:
    """For ``set_output("pandas")``, where scikit-learn would lose the types of an Arrow or polars table."""
    frame = nw.from_native(output, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or frame.implementation.is_pandas():
        return output
    return frame.to_pandas() if find_spec("pyarrow") else output  # which polars needs for that


def suggestion(wanted: Any, names: Iterable[Hashable]) -> str:
    """For an error about an unknown name: the nearest name, or else the choices."""
    by_text = {str(name).casefold(): name for name in names}
    nearest = difflib.get_close_matches(str(wanted).casefold(), by_text, n=1)
    if nearest and isinstance(wanted, str):
        return f"Did you mean {by_text[nearest[0]]!r}?"
    return f"Choose from {listing(list(by_text.values()), 20)}."
