"""The rows of an Excel sheet, as the cells that a CSV file of it would hold."""

from __future__ import annotations

import datetime
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from rainbow_search._cli.delimited import Line
from rainbow_search._input.table import suggestion


def sheet_lines(path: Path, options: Namespace, stack: ExitStack) -> Iterator[Line]:
    """Empty cells at the end of a row are left off. A formula gives the value that was saved with it."""
    try:
        import openpyxl
    except ImportError as error:
        raise ValueError("Reading a workbook needs openpyxl. Run: pip install openpyxl") from error

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it would not write back
    try:
        book = stack.enter_context(closing(openpyxl.load_workbook(path, read_only=True, data_only=True)))
    except Exception as error:  # whatever the zip and XML readers raise
        raise ValueError(f"{path} is damaged, has a password or is no workbook ({error}). Save it again.") from error
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    name = options.sheet or next(iter(sheets))
    if name not in sheets:
        raise ValueError(f"--sheet names {name!r}, which is not a sheet of {path}. {suggestion(name, sheets)}")
    sheets[name].reset_dimensions()  # some programs record a wrong size
    first = options.skip_rows + 1
    for number, values in enumerate(sheets[name].iter_rows(min_row=first, values_only=True), first):
        cells = [_text(value, options.decimal) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())  # Excel has no type for a day alone
    return "" if value is None else str(value)
