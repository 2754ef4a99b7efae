"""The methods that learn further rows."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from rainbow_search._estimators.base import LevelTransformer
from rainbow_search._estimators.fitted import ONE_CHANGE_AT_A_TIME, read_table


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
        table = read_table(X)
        with ONE_CHANGE_AT_A_TIME:
            encoding = replace(self._encoder._fitted(), handle_unknown=self.handle_unknown)
            encoding, output = updated_with(encoding, table, roles, replace_from, type(self).__name__, serves)
            if isinstance(output, np.ndarray):
                output = self._as_asked(encoding, table, encoding.assemble(table, output))
            self._encoder._encoding = self._encoding = encoding
        return output
