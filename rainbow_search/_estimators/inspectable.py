"""The methods that examine rows without encoding them."""

from collections.abc import Hashable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._engines.table import LazyTable
from rainbow_search._estimators.fitted import FittedTransformer
from rainbow_search._inspection import drift
from rainbow_search._inspection.attribution import by_input, read_contributions
from rainbow_search._inspection.drift import LevelCounts


class InspectableTransformer(FittedTransformer):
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


def _new_frame(columns: dict[Any, Any], like: Any) -> Any:
    if nw.dependencies.is_polars_dataframe(like) or nw.dependencies.is_polars_lazyframe(like):
        return import_module("polars").DataFrame({str(name): values for name, values in columns.items()})
    return import_module("pandas").DataFrame(columns) if find_spec("pandas") else columns
