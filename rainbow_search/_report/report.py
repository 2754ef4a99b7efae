"""The report that a user holds."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any

from rainbow_search._files import replacing
from rainbow_search._input.levels import Level
from rainbow_search._input.table import suggestion
from rainbow_search._report import rendering, wording
from rainbow_search._report.evidence import ColumnEvidence, Evidence
from rainbow_search._search.gain import Gain


class Report:
    """The evidence of one search. Print it, show it in a notebook, or call ``to_html`` or ``to_frame``.

    Examples
    --------
    >>> import pandas as pd
    >>> from rainbow_search import RainbowSearch
    >>> X = pd.DataFrame({"size": ["S", "M", "L"] * 40})
    >>> report = RainbowSearch(strategies=["target_mean"]).fit(X, [1.5, 2.5, 4.0] * 40).report_
    >>> report.task, report.importance
    ('regression', {'size': 1.0})
    """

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
        """Each input's share of a small model's SHAP values, as far as held-out rows bear them out. It may be empty."""
        return {driver.name: driver.share for driver in self._evidence.drivers}

    @property
    def uninformative(self) -> list[Hashable]:
        """The encoded columns that show no more effect than noise, alone or with another column."""
        return [column.name for column in self._evidence.columns if column.is_uninformative]

    def __str__(self) -> str:
        return rendering.as_text(self._evidence)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return rendering.as_html(self._evidence, is_page=False)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page, also written to ``path`` if that is given.

        Parameters
        ----------
        path : str or path, optional

        Returns
        -------
        str

        Examples
        --------
        >>> from rainbow_search import RainbowSearch
        >>> search = RainbowSearch(strategies=["natural"]).fit([["S"], ["M"], ["L"]] * 20, [0.5, 1.5, 4.0] * 20)
        >>> search.report_.to_html()[:15]
        '<!doctype html>'
        """
        page = rendering.as_html(self._evidence, is_page=True)
        if path is not None:
            with replacing(path) as scratch:
                scratch.write_text(page, encoding="utf-8", errors="backslashreplace")
        return page

    def to_frame(self, column: Hashable | None = None) -> Any:
        """The candidates, or one column's levels in order.

        Parameters
        ----------
        column : name, optional

        Returns
        -------
        DataFrame
            Of polars if X was, or else of pandas. Without ``column`` it holds ``results_``. With it, each ``level``
            has its ``position``, ``rows``, ``effect``, ``effect_se`` and ``group``.

        Examples
        --------
        >>> from rainbow_search import RainbowSearch
        >>> search = RainbowSearch(strategies=["target_mean"]).fit([["S"], ["M"], ["L"]] * 20, [0.5, 1.5, 4.0] * 20)
        >>> search.report_.to_frame(0)["effect"].round(2).tolist()
        [-1.5, -0.5, 2.0]
        """
        data = self._evidence.results if column is None else self._column(column).table()
        library = importlib.import_module(self._frame_library)
        return library.DataFrame(data, **({"strict": False} if self._frame_library == "polars" else {}))

    def _spelt(self, spell: Callable[[str], str]) -> Report:
        """With the arguments in its messages spelt for the command line."""
        notices, steps = (list(map(spell, texts)) for texts in (self._evidence.notices, self._evidence.next_steps))
        return Report(replace(self._evidence, notices=notices, next_steps=steps), self._frame_library)

    def _without(self, name: Hashable, gone: Collection[Level]) -> Report:
        """With no trace of some levels of a column."""
        columns = [each.without(gone) if each.name == name else each for each in self._evidence.columns]
        drivers = []
        for driver in self._evidence.drivers:
            names_one = driver.name == name and any(wording.quoted(level) in driver.direction for level in gone)
            drivers.append(driver._replace(direction="") if names_one else driver)
        return Report(replace(self._evidence, columns=columns, drivers=drivers), self._frame_library)

    def _column(self, name: Hashable) -> ColumnEvidence:
        columns = {column.name: column for column in self._evidence.columns}
        if name not in columns:
            raise ValueError(f"Column {name!r} was not encoded. {suggestion(name, columns)}")
        return columns[name]
