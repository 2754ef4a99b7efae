"""The fitted state that the public transformers share, and how it is pickled."""

import inspect
import threading
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from rainbow_search._encoding.encoding import HANDLE_UNKNOWN, Encoding
from rainbow_search._encoding.expressions import Lookup
from rainbow_search._engines.table import LazyTable, is_lazy
from rainbow_search._input.table import Table
from rainbow_search._messages import warn
from rainbow_search._public import PubliclyNamed
from rainbow_search._storage import packing, storage, version_1

_PRIVATE_STATE = ("_encoding", "_aside", "_targets")
_PACKED = ("orders", "report_", "results_")
ONE_CHANGE_AT_A_TIME = threading.Lock()  # or one of two updates would be lost


class FittedTransformer(TransformerMixin, BaseEstimator, metaclass=PubliclyNamed):
    """A transformer whose fitted state is an ``Encoding``."""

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

    def _reset(self) -> None:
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
            check_choice("handle_unknown", self.handle_unknown, HANDLE_UNKNOWN)
            self._encoding = replace(self._encoding, handle_unknown=self.handle_unknown)
        return self._encoding

    @property
    def _encoder(self) -> Any:
        """A search shares its state with its ``encoder_``. That may be ahead, since it can be updated on its own."""
        return getattr(self, "encoder_", self)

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
        table = read_table(X)
        table.set_aside(self._aside)
        table.align(encoding.names, encoding.has_names, type(self).__name__)
        return table


def check_choice(name: str, value: Any, allowed: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}.")


def read_table(X: Any) -> Table:
    return LazyTable(X) if is_lazy(X) else Table(X)


def training_table(X: Any) -> Table:
    table = Table(X)
    shape = (table.n_rows, len(table.names))
    if 0 in shape:
        what = "sample" if table.n_rows == 0 else "feature"
        raise ValueError(f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required. Pass a table with data.")
    return table
