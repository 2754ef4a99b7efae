"""The report that a user holds."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from rainbow_search._files import replacing
from rainbow_search._input.table import suggestion
from rainbow_search._report import html, text, wording
from rainbow_search._report.evidence import ColumnEvidence, Evidence
from rainbow_search._search.gain import Gain


class Report:
    """The evidence of one search. Print it, show it in a notebook, or call ``to_html`` or ``to_frame``."""

    def __init__(self, evidence: Evidence, frame_library: str) -> None:
        self._evidence = evidence
        self._frame_library = frame_library

    @property
    def verdict(self) -> str:
        """The result against one-hot, in words."""
        return wording.verdict(self._evidence)

    @property
    def outcome(self) -> str:
        """Against one-hot: "better", "tied" or "worse", or "unknown" if there was no fair comparison."""
        return self._evidence.comparison.outcome if self._evidence.comparison else "unknown"

    @property
    def task(self) -> str:
        """Such as "regression", "binary", "multiclass" or "poisson"."""
        return self._evidence.task

    @property
    def gain(self) -> Gain | None:
        """The expected gain over one-hot on new rows: ``estimate``, ``low``, ``high`` and ``is_relative``."""
        return self._evidence.comparison.over_one_hot if self._evidence.comparison else None

    @property
    def gain_over_constant(self) -> Gain | None:
        """The same, over a model that reads no column."""
        return self._evidence.comparison.over_constant if self._evidence.comparison else None

    @property
    def importance(self) -> dict[Hashable, float]:
        """Each input's share of a small model's SHAP values, largest first. Empty without signal, or time to spare."""
        return {driver.name: driver.share for driver in self._evidence.drivers}

    def __str__(self) -> str:
        return text.render(self._evidence)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html.render(self._evidence, is_page=False)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page, also written to ``path`` if that is given."""
        page = html.render(self._evidence, is_page=True)
        if path is not None:
            with replacing(path) as scratch:
                scratch.write_text(page, encoding="utf-8", errors="backslashreplace")
        return page

    def to_frame(self, column: Hashable | None = None) -> Any:
        """The candidates, or one column's levels in order. A polars frame if X was one, or else pandas."""
        data = self._evidence.results if column is None else self._column(column).table()
        library = importlib.import_module(self._frame_library)
        return library.DataFrame(data, **({"strict": False} if self._frame_library == "polars" else {}))

    def _spelt(self, spell: Callable[[str], str]) -> Report:
        """With the arguments in its messages spelt for the command line."""
        notices, steps = (list(map(spell, texts)) for texts in (self._evidence.notices, self._evidence.next_steps))
        return Report(replace(self._evidence, notices=notices, next_steps=steps), self._frame_library)

    def _column(self, name: Hashable) -> ColumnEvidence:
        columns = {column.name: column for column in self._evidence.columns}
        if name not in columns:
            raise ValueError(f"Column {name!r} was not encoded. {suggestion(name, columns)}")
        return columns[name]
