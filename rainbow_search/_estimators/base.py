"""What every public transformer does: ``transform``, its inverse, its output's names, and ``forget``."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import TransformerMixin

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Cells
from rainbow_search._encoding.forget import forget_levels, orders_without
from rainbow_search._encoding.inverse import invert
from rainbow_search._engines import transform as lazy
from rainbow_search._engines.table import LazyTable
from rainbow_search._estimators.fitted import ONE_CHANGE_AT_A_TIME
from rainbow_search._estimators.inspectable import InspectableTransformer
from rainbow_search._input.table import Table, as_pandas
from rainbow_search._inspection import drift
from rainbow_search._update.leaks import warn_of_updated_rows


class _FinishedOutput(TransformerMixin):
    """Has scikit-learn turn an output into the frame that ``set_output`` asked for, under these names."""

    def __init__(self, output: Any, names: list[str]) -> None:
        self.output, self.names = output, names

    def transform(self, X: Any) -> Any:
        return self.output

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.names, dtype=object)


class LevelTransformer(InspectableTransformer, auto_wrap_output_keys=None):
    """scikit-learn doesn't wrap its methods: ``get_feature_names_out`` can't know which named columns pass through."""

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
        drift.warn_of_drift(encoding, cells)
        return self._encode(encoding, table, cells)

    def _encode(self, encoding: Encoding, table: Table, cells: Cells) -> Any:
        return encoding.assemble(table, encoding.encode(cells, table.n_rows))

    def _as_asked(self, encoding: Encoding, table: Table, output: Any) -> Any:
        """The output as the kind of frame that ``set_output`` has asked for."""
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
        with ONE_CHANGE_AT_A_TIME:
            encoding, gone = forget_levels(self._encoder._fitted(), column, levels)
            for transformer in {self, self._encoder}:
                transformer._drop_levels(column, gone)
                transformer._encoding = encoding
        return self

    def _drop_levels(self, column: Hashable, gone: set[Any]) -> None:
        """Take the levels out of the arguments and the fitted attributes that name them."""
        if orders := getattr(self, "orders", None):
            self.orders = orders_without(orders, self._encoding.names, column, gone)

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
