"""The search's clock and progress bar."""

from __future__ import annotations

import math
import sys
import time
from typing import Any

_QUIET_SECONDS = 5.0
_OVERTIME, _LEAST_SECONDS = 1.25, 2.0  # room to finish the fits that have begun


def _new_bar(**settings: Any) -> Any:
    from tqdm import tqdm  # which a service that only unpickles a search may lack

    class Bar(tqdm):
        monitor_interval = 0  # or it starts a thread

    return Bar(**settings)


class Budget:
    """``verbose`` 0 shows nothing, 1 or more a bar at once, and None a bar once the fit turns out to be long."""

    def __init__(self, max_seconds: float | None = None, verbose: int | None = 0) -> None:
        self._start, self._max_seconds, self._stage_end = time.monotonic(), max_seconds, 0.0
        self._bar = _new_bar(
            total=1.0,
            bar_format="Rainbow search {percentage:3.0f}%|{bar:24}| {elapsed}{postfix}",
            disable=verbose is not None and not verbose,
            delay=_QUIET_SECONDS if verbose is None else 0,
            mininterval=0.1 if sys.stderr.isatty() else 2.0,  # a log keeps every line
            miniters=0,
        )
        self.cut_short = False
        # When the default judge stops boosting, on a clock that other processes share.
        self.deadline = math.inf if max_seconds is None else time.time() + max(_OVERTIME * max_seconds, _LEAST_SECONDS)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def is_overdue(self) -> bool:
        return time.time() > self.deadline

    def allows_more(self) -> bool:
        """Ask before each optional piece of work."""
        self.cut_short |= self._max_seconds is not None and self.seconds >= self._max_seconds
        return not self.cut_short

    def enter(self, stage: str, until: float) -> None:
        """Start a stage, at whose end the bar is ``until`` full."""
        self._bar.set_postfix_str(stage, refresh=False)
        self._bar.update(self._stage_end - self._bar.n)
        self._stage_end = until

    def count_fit(self) -> None:
        self._bar.update((self._stage_end - self._bar.n) / 12)  # the number of fits is not known beforehand

    def close(self) -> None:
        self.enter("done", 1.0)
        self._bar.close()
