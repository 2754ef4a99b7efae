"""The warning that rows get positions which their own targets have placed."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._input.table import Table
from rainbow_search._messages import warn


class LeakWarning(UserWarning):
    """``transform`` was given rows whose own targets placed their levels: the training table, or those of an update.

    Examples
    --------
    >>> import warnings
    >>> warnings.simplefilter("error", LeakWarning)  # stop rather than train on such rows
    >>> warnings.simplefilter("default", LeakWarning)
    """


def warn_of_updated_rows(encoding: Encoding, table: Table) -> None:
    """They can be told only by their time, if the table has the column that the fit named."""
    learning, n_rows = encoding.learning, 0
    if not (learning and learning.updated and set(learning.roles["time"]) & set(table.all_names)):
        return
    from rainbow_search._time.times import read_times  # other encoders should not wait for its imports

    with suppress(TypeError, ValueError):  # transform needs no time, so it refuses none
        times = learning.calendar.placed(read_times(table.column(*learning.roles["time"])))
        n_rows = int(np.sum((times >= learning.updated[0]) & (times <= learning.updated[1])))
    if n_rows:
        warn(
            f"transform was given {n_rows:,} row(s) from times that an update has learnt, so they see their own "
            "targets or later ones. To train or score a model on them, load an earlier encoder and use "
            "update_transform.",
            LeakWarning,
        )
