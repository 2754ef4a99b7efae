"""The scikit-learn behaviour that the public transformers share."""

import inspect
import threading
from collections.abc import Hashable, Sequence
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from rainbow_search._encoding.encoding import HANDLE_UNKNOWN, Encoding
from rainbow_search._encoding.expressions import Cells, Lookup
from rainbow_search._encoding.forget import forget_levels, orders_without
from rainbow_search._encoding.inverse import invert
from rainbow_search._engines import transform as lazy
from rainbow_search._engines.table import LazyTable, is_lazy
from rainbow_search._input.table import Table, as_pandas
from rainbow_search._inspection import drift
from rainbow_search._inspection.attribution import by_input, read_contributions
from rainbow_search._inspection.drift import LevelCounts
from rainbow_search._messages import warn
from rainbow_search._public import PubliclyNamed
from rainbow_search._storage import packing, storage, version_1
from rainbow_search._update.leaks import warn_of_updated_rows

_PRIVATE_STATE = ("_encoding", "_aside", "_targets")
_ONE_UPDATE_AT_A_TIME = threading.Lock()  # or one of two would be lost
_PACKED = ("orders", "report_", "results_")


class _FinishedOutput(TransformerMixin):
    """Has scikit-learn turn an output into the frame that ``set_output`` asked for, under these names."""

    def __init__(self, output: Any, names: list[str]) -> None:
        self.output, self.names = output, names

    def transform(self, X: Any) -> Any:
        return self.output

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.names, dtype=object)


class LevelTransformer(TransformerMixin, BaseEstimator, metaclass=PubliclyNamed, auto_wrap_output_keys=None):
    """A transformer whose fitted state is an ``Encoding``.

    scikit-learn doesn't wrap its methods: ``get_feature_names_out`` can't know which named columns pass through.
    """

    _encoding: Encoding
    _aside: Sequence[Hashable] = ()  # the columns that the fit named, which transform accepts and doesn't need
    _targets: Sequence[Hashable] = ()  # those of them that are the target
    handle_unknown: str

    def _adopt(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self.n_features_in_ = len(encoding.names)
        if encoding.learning:
            self._aside = [name for names in encoding.learning.roles.values() for name in names]
            self._targets = encoding.learning.roles["y"]
        if encoding.has_names and all(isinstance(name, str) for name in encoding.names):
            self.feature_names_in_ = np.array(encoding.names, dtype=object)

    def _check_handle_unknown(self) -> None:
        check_choice("handle_unknown", self.handle_unknown, HANDLE_UNKNOWN)

    def _forget(self) -> None:
        """Drop an earlier fit, so that nothing stale survives a refit, even a failed one."""
        for name in list(vars(self)):
            if name in _PRIVATE_STATE or (name.endswith("_") and not name.startswith("_")):
                delattr(self, name)

    def __getstate__(self) -> dict[str, Any]:
        """The encoding goes as the saved file's text, which later releases open. Nothing names a private class."""
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__():
            state["_encoding"] = storage.pack(self._encoding)
            state["_packed"] = {name: packing.pack(state.pop(name)) for name in _PACKED if name in state}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An argument that is newer than the pickle gets its default."""
        arguments = inspect.signature(type(self)).parameters.values()
        state = {each.name: each.default for each in arguments if each.default is not each.empty} | state
        state.pop("_sklearn_auto_wrap_output_keys", None)  # with it, earlier releases turned set_output off
        if isinstance(state.get("_encoding"), Encoding):
            state["_encoding"] = version_1.from_pickle(state["_encoding"])
        elif "_encoding" in state:
            state["_encoding"] = storage.unpack(**state["_encoding"])
        for name, packed in state.pop("_packed", {}).items():
            try:
                state[name] = packing.unpack(**packed)
            except LookupError:  # the encoder still serves
                warn(f"This {type(self).__name__} was saved by another release, so it has lost its {name}.")
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return "_encoding" in vars(self)

    def _fitted(self) -> Encoding:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        if self.handle_unknown != self._encoding.handle_unknown:  # set since the fit, as on a loaded encoder
            self._check_handle_unknown()
            self._encoding = replace(self._encoding, handle_unknown=self.handle_unknown)
        return self._encoding

    @property
    def orders_(self) -> dict[Hashable, list[Any]]:
        """Each encoded column's levels, in its first order. None is the missing level."""
        encoding = self._fitted()
        firsts = map(encoding.first_mapping, range(len(encoding.levels)))
        return {encoding.levels[first.columns[0]].column: list(encoding.entries(first.operand)) for first in firsts}

    @property
    def all_orders_(self) -> dict[Hashable, list[Any]]:
        """Every order by its output name, further orders and pairs too. A pair's levels are tuples."""
        encoding = self._fitted()
        firsts = {encoding.first_mapping(column) for column in range(len(encoding.levels))}
        further = {
            output.name: list(encoding.entries(output.mapping.operand))
            for output in encoding.outputs
            if output.mapping and output.mapping not in firsts and isinstance(output.mapping.operand, Lookup)
        }
        return self.orders_ | further

    def _aligned(self, X: Any) -> Table:
        encoding = self._fitted()
        table = LazyTable(X) if is_lazy(X) else Table(X)
        table.set_aside(self._aside)
        table.align(encoding.names, encoding.has_names, type(self).__name__)
        return table

    def transform(self, X: Any) -> Any:
        """Encode new rows.

        Parameters
        ----------
        X : table
            A frame, a lazy frame, an array or records. Columns are matched by name, or by position for arrays.

        Returns
        -------
        table
            A frame comes back as a frame of its own kind, and a lazy one stays lazy. Anything else gives an array.

        Examples
        --------
        >>> from rainbow_search import RainbowEncoder
        >>> encoder = RainbowEncoder({0: ["S", "M", "L"]}).fit([["M"], ["S"], ["L"]])
        >>> encoder.transform([["L"], ["new"]]).tolist()
        [[2.0], [1.5]]
        """
        table = self._aligned(X)
        encoding = self._encoding  # read once, since an update in another thread may replace it
        if isinstance(table, LazyTable):
            return self._transform_lazily(encoding, table)
        return self._as_asked(encoding, table, self._transform(encoding, table, encoding.read(table)))

    def _transform_lazily(self, encoding: Encoding, table: LazyTable) -> Any:
        return lazy.transformed(encoding, table)

    def _transform(self, encoding: Encoding, table: Table, cells: Cells) -> Any:
        encoding.check_unseen(cells)
        encoding.check_blank_columns(table)
        warn_of_updated_rows(encoding, table)
        for message in drift.drift_messages(encoding, cells).values():
            warn(message, drift.DriftWarning)
        return self._encode(encoding, table, cells)

    def _encode(self, encoding: Encoding, table: Table, cells: Cells) -> Any:
        return encoding.assemble(table, encoding.encode(cells, table.n_rows))

    def _as_asked(self, encoding: Encoding, table: Table, output: Any) -> Any:
        """As ``set_output`` says."""
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform") or get_config()["transform_output"]
        if wanted == "default":
            return output
        names = [str(each.name) for each in encoding.layout(table)]
        finished = _FinishedOutput(as_pandas(output) if wanted == "pandas" else output, names)
        return finished.set_output(transform=wanted).transform(table.data)

    def inverse_transform(self, X: Any) -> Any:
        """Turn the output of ``transform`` back into levels.

        Parameters
        ----------
        X : table
            From ``transform``. The cross-fitted rows of ``fit_transform`` can't be inverted.

        Returns
        -------
        table
            Of the same kind, with None for an unseen level.

        Examples
        --------
        >>> from rainbow_search import RainbowEncoder
        >>> encoder = RainbowEncoder({0: ["S", "M", "L"]}).fit([["M"], ["S"], ["L"]])
        >>> encoder.inverse_transform([[2.0], [1.5]]).tolist()
        [['L'], [None]]
        """
        return invert(self._fitted(), X, type(self).__name__)

    def forget(self, column: Hashable, levels: Any) -> Self:
        """Delete levels in place. They are unseen from now on, and are in nothing that is written from this object.

        Other levels keep their numbers, so a trained model stays.

        Parameters
        ----------
        column : name
            An encoded column.
        levels : list
            One that the column lacks gives a warning.

        Returns
        -------
        self

        Examples
        --------
        >>> from rainbow_search import RainbowEncoder
        >>> RainbowEncoder().fit({"customer": ["c1", "c2", "c3"]}).forget("customer", ["c2"]).orders_
        {'customer': ['c1', 'c3']}
        """
        self._fitted()
        keeper: Any = getattr(self, "encoder_", self)
        with _ONE_UPDATE_AT_A_TIME:
            encoding, gone = forget_levels(keeper._fitted(), column, levels)
            for transformer in {self, keeper}:
                transformer._drop_levels(column, gone)
                transformer._encoding = encoding
        return self

    def _drop_levels(self, column: Hashable, gone: set[Any]) -> None:
        """From the arguments and the fitted attributes that name them."""
        if orders := getattr(self, "orders", None):
            self.orders = orders_without(orders, self._encoding.names, column, gone)

    def unseen_share(self, X: Any) -> dict[Hashable, float]:
        """For each encoded column, the share of these rows whose level was not seen at fit.

        Parameters
        ----------
        X : table
            As for ``transform``. A lazy one takes a pass.

        Returns
        -------
        dict
            A share by column name.

        Examples
        --------
        >>> import pandas as pd
        >>> from rainbow_search import RainbowEncoder
        >>> encoder = RainbowEncoder().fit(pd.DataFrame({"city": ["Oslo", "Rome"]}))
        >>> encoder.unseen_share(pd.DataFrame({"city": ["Oslo", "Lima"]}))
        {'city': 0.5}
        """
        encoding = self._fitted()
        counts = self._count_levels(encoding, X)
        return {levels.column: batch.unseen_share for levels, batch in zip(encoding.levels, counts, strict=True)}

    def drift(self, X: Any) -> Any:
        """Compare a batch with the training rows, column by column.

        Parameters
        ----------
        X : table
            As for ``transform``. A lazy one takes a pass.

        Returns
        -------
        DataFrame
            A row for each encoded ``column``. ``moved`` is the share of rows that would have to change level to give
            the fit's mix. ``unseen_then``, ``unseen_now``, ``missing_then`` and ``missing_now`` are shares of rows.
            ``drifted`` says whether any of these has risen by more than chance and by enough to matter, and
            ``finding`` says how. The frame is of polars if X is, and else of pandas; without pandas it is a dict.

        Examples
        --------
        >>> import pandas as pd
        >>> from rainbow_search import RainbowEncoder
        >>> X = pd.DataFrame({"city": ["Oslo", "Rome"] * 50, "size": ["S", "M", "L", "XL"] * 25})
        >>> RainbowEncoder().fit(X).drift(X.assign(city=None))[["column", "drifted", "missing_now"]]
          column  drifted  missing_now
        0   city     True          1.0
        1   size    False          0.0
        """
        encoding = self._fitted()
        return _new_frame(drift.drift_table(encoding, self._count_levels(encoding, X)), like=X)

    def _count_levels(self, encoding: Encoding, X: Any) -> list[LevelCounts]:
        table = self._aligned(X)
        if isinstance(table, LazyTable):
            return drift.count_lazily(encoding, table)
        return drift.count_cells(encoding, encoding.read(table))

    def attribute(self, X: Any, contributions: Any) -> Any:
        """Credit a model's SHAP values, or a booster's own contributions, to the input columns.

        An output that reads several columns is split by its terms in that row. Each row keeps its total.

        Parameters
        ----------
        X : table
            The rows before ``transform``, in memory.
        contributions : array, frame or shap.Explanation
            One for each row and column of ``transform(X)``, perhaps followed by the bias. Several classes may be laid
            out as SHAP, XGBoost, LightGBM or CatBoost give them, or be a list with a table for each.

        Returns
        -------
        DataFrame, or for several classes a list with one for each
            A column for each input column, and then ``bias`` if that was given. The frame is of polars if X is, and
            else of pandas; without pandas it is a dict.

        Examples
        --------
        >>> import pandas as pd
        >>> from rainbow_search import RankHotEncoder
        >>> X = pd.DataFrame({"size": ["L", "M", "S"], "price": [3, 2, 1]})
        >>> encoder = RankHotEncoder({"size": ["S", "M", "L"]}).fit(X)  # two columns for size, and the price
        >>> encoder.attribute(X[:1], [[0.5, 0.25, -1.0]])
           size  price
        0  0.75   -1.0
        """
        encoding, table = self._fitted(), self._aligned(X)
        if isinstance(table, LazyTable):
            raise TypeError("X is a lazy frame. Collect it first, and pass the rows that the contributions are for.")
        given = read_contributions(contributions, encoding, table, self._targets)
        totals = by_input(encoding, encoding.read(table), given)
        frames = []
        for place in range(len(given.values)):
            frame = _new_frame({name: by_class[place] for name, by_class in totals.items()}, like=X)
            frames.append(frame.set_axis(X.index) if table.is_pandas else frame)
        return frames if given.is_by_class else frames[0]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the output columns.

        Parameters
        ----------
        input_features : list of str, optional
            Names for the input columns, if the fit had none. Those that it named, such as the time, pass through.

        Returns
        -------
        array of str

        Examples
        --------
        >>> from rainbow_search import RainbowEncoder
        >>> encoder = RainbowEncoder({0: ["S", "M", "L"]}).fit([["M"], ["S"], ["L"]])
        >>> encoder.get_feature_names_out(["size"]).tolist()
        ['size']
        """
        encoding = self._fitted()
        outputs = encoding.outputs
        if input_features is not None:
            given = [name for name in input_features if name not in self._aside]
            if hasattr(self, "feature_names_in_") and given != encoding.names:
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(given) != len(encoding.names):
                raise ValueError(f"input_features should have length equal to {len(encoding.names)}, got {len(given)}.")
            outputs = encoding.named_outputs(given)
            if len(given) < len(input_features):
                outputs = encoding.layout(self._aligned({name: [] for name in input_features}))
        return np.array([str(output.name) for output in outputs], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class UpdatableTransformer(LevelTransformer):
    def update(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        *,
        replace_from: Any = None,
    ) -> Self:
        """Learn further rows in place. Output columns keep their names, meaning and scale, so a trained model stays.

        Rows may come in any order, or late. Periods that were learnt already are skipped. If the update fails, nothing
        has changed.

        Parameters
        ----------
        X : table
            With the fit's columns. It may be lazy.
        y, sample_weight, groups, time : values or names of columns, optional
            As in ``fit``. By default, the columns that the fit named. Rows without a target are left out.
        replace_from : time, optional
            The start of a period within the fit's ``lookback``. These rows replace all that was learnt from then on.

        Returns
        -------
        self

        Examples
        --------
        >>> import pandas as pd
        >>> from rainbow_search import PlanEncoder
        >>> X = pd.DataFrame({"shop": ["a", "b"] * 4, "day": [0, 0, 1, 1, 2, 2, 3, 3]})
        >>> encoder = PlanEncoder(refresh=1).fit(X, [1.0, 2.0] * 3 + [1.5, 2.5], time="day")
        >>> encoder.update(pd.DataFrame({"shop": ["c", "a"], "day": [4, 4]}), [4.0, 1.0]).orders_
        {'shop': ['a', 'b', 'c']}
        """
        self._update(X, replace_from, serves=False, y=y, sample_weight=sample_weight, groups=groups, time=time)
        return self

    def update_transform(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        *,
        replace_from: Any = None,
    ) -> Any:
        """Learn further rows, and give each the positions that it would have been served. Train the next model on them.

        Parameters
        ----------
        X, y, sample_weight, groups, time, replace_from : as in ``update``

        Returns
        -------
        table
            Of the same kind as X.

        Examples
        --------
        >>> import pandas as pd
        >>> from rainbow_search import PlanEncoder
        >>> X = pd.DataFrame({"shop": ["a", "b"] * 4, "day": [0, 0, 1, 1, 2, 2, 3, 3]})
        >>> encoder = PlanEncoder(refresh=1).fit(X, [1.0, 2.0] * 3 + [1.5, 2.5], time="day")
        >>> log = pd.DataFrame({"shop": ["c", "a", "c"], "day": [4, 4, 5]})
        >>> served = encoder.update_transform(log, [4.0, 1.0, 4.0])["shop"]
        >>> bool(served[0] < served[2])  # only the second row of "c" knows of the first
        True
        """
        return self._update(X, replace_from, serves=True, y=y, sample_weight=sample_weight, groups=groups, time=time)

    def _update(self, X: Any, replace_from: Any, serves: bool, **roles: Any) -> Any:
        from rainbow_search._update.update import updated_with  # serving alone should not wait for its imports

        self._fitted()
        keeper: Any = getattr(self, "encoder_", self)  # it has the same state, unless it was updated on its own
        table = LazyTable(X) if is_lazy(X) else Table(X)
        with _ONE_UPDATE_AT_A_TIME:
            encoding, output = updated_with(keeper._fitted(), table, roles, replace_from, type(self).__name__, serves)
            if isinstance(output, np.ndarray):
                output = self._as_asked(encoding, table, encoding.assemble(table, output))
            keeper._encoding = self._encoding = encoding
        return output


def _new_frame(columns: dict[Any, Any], like: Any) -> Any:
    if nw.dependencies.is_polars_dataframe(like) or nw.dependencies.is_polars_lazyframe(like):
        return import_module("polars").DataFrame({str(name): values for name, values in columns.items()})
    return import_module("pandas").DataFrame(columns) if find_spec("pandas") else columns


def check_choice(name: str, value: Any, allowed: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}.")


def training_table(X: Any) -> Table:
    table = Table(X)
    shape = (table.n_rows, len(table.names))
    if 0 in shape:
        what = "sample" if table.n_rows == 0 else "feature"
        raise ValueError(f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required. Pass a table with data.")
    return table
