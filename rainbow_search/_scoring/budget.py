"""The search's clock and progress bar."""

from __future__ import annotations

import sys
import time

_QUIET_SECONDS = 5.0
_BAR_WIDTH = 24


class Budget:
    """``verbose`` 0 shows nothing, 1 or more a bar at once, and None a bar once the fit turns out to be long."""

    def __init__(self, max_seconds: float | None = None, verbose: int | None = 0) -> None:
        self._start = time.monotonic()
        self._max_seconds = max_seconds
        self._shown_after = _QUIET_SECONDS if verbose is None else 0.0 if verbose else float("inf")
        self._last_shown = float("-inf")
        self._stage, self._span, self._share, self._fits = "", (0.0, 0.0), 0.0, 0
        self.is_limited = max_seconds is not None
        self.cut_short = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def allows_more(self) -> bool:
        """Ask before each optional piece of work."""
        self.cut_short |= self._max_seconds is not None and self.seconds >= self._max_seconds
        return not self.cut_short

    def enter(self, stage: str, until: float) -> None:
        """Start a stage, at whose end the bar is ``until`` full."""
        self._stage, self._share, self._span = stage, self._span[1], (self._span[1], until)
        self._show()

    def count_fit(self) -> None:
        self._fits += 1
        self._share += (self._span[1] - self._share) / 12  # racing leaves the number of fits unknown
        self._show()

    def close(self) -> None:
        if self._last_shown > float("-inf"):
            self._stage, self._share = "done", 1.0
            self._draw()
            print(file=sys.stderr)

    def _show(self) -> None:
        pause = 0.1 if sys.stderr.isatty() else 2.0  # a log keeps every line
        if self.seconds >= max(self._shown_after, self._last_shown + pause):
            self._draw()

    def _draw(self) -> None:
        self._last_shown = self.seconds
        bar = ("#" * round(self._share * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
        line = f"Rainbow search [{bar}] {self._share:4.0%} {self.seconds:.0f}s, {self._fits} fits, {self._stage}"
        print(f"\r{line:<79}", end="", file=sys.stderr, flush=True)
