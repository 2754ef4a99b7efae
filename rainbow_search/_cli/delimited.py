"""The lines of a CSV or TSV file, as cells."""

from __future__ import annotations

import csv
import io
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from rainbow_search._limits import MAX_CELL_CHARACTERS

Line = tuple[int, list[str]]  # its number in the file, and its cells
_SEPARATORS = ",;\t|"
_DETECTION_LINES = 200


class IrregularLine(Exception):
    """The quick reader can go no further."""


@dataclass(frozen=True)
class Delimited:
    """In a ``padded`` file, spaces before a cell only line it up."""

    path: Path
    options: Namespace
    separator: str
    padded: bool

    @classmethod
    def detect(cls, path: Path, options: Namespace) -> Delimited:
        ways = [cls(path, options, mark, pad) for pad in (False, True) for mark in options.separator or _SEPARATORS]
        return max(ways, key=cls._merit)

    def _merit(self) -> tuple[float, ...]:
        """The right separator splits most lines into the same number of cells."""
        rows = [cells for _, cells in islice(self.lines(strict=False), _DETECTION_LINES) if "".join(cells).strip()]
        width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))
        padding = sum(cell.startswith(' "') or (self.separator == " " and not cell) for cell in chain(*rows))
        is_likely = self.separator != self.options.decimal
        return width > 1 and count / len(rows), is_likely, -padding, not self.padded, width

    def lines(self, strict: bool = True) -> Iterator[Line]:
        encoding, skipped = self.options.encoding or "utf-8", self.options.skip_rows
        number = skipped + 1
        with io.TextIOWrapper(pa.input_stream(str(self.path)), encoding, newline="") as file:
            text = (line.removeprefix("\ufeff") for line in islice(file, skipped, None))
            if self.padded and self.separator == " ":
                text = (line.strip() + "\n" for line in text)
            reader = csv.reader(text, delimiter=self.separator, skipinitialspace=self.padded, strict=strict)
            try:
                for cells in reader:
                    if number == 1 and "\0" in "".join(cells):
                        raise UnicodeError  # UTF-16 without its mark, or no text at all
                    yield number, cells
                    number = skipped + reader.line_num + 1
            except UnicodeError as error:
                raise ValueError(
                    f"{self.path} is not {encoding} text. "
                    "Pass its encoding, such as --encoding cp1252 (Windows), latin-1 or utf-16."
                ) from error
            except csv.Error as error:
                if strict:
                    raise ValueError(f"Line {number:,} of {self.path} {_fault(error)}") from error
            except OSError as error:
                raise ValueError(f"Can't read {self.path} ({error}). Export it again.") from error

    def plain_batches(self, schema: pa.Schema, first_line: int) -> Iterator[pa.RecordBatch]:
        """Several times as fast as ``lines``, which alone can read or explain an irregular line."""
        if self.options.encoding or self.padded or len(schema) == 1 or not self.separator.isascii():
            raise IrregularLine
        block_size = MAX_CELL_CHARACTERS // 2  # a row may span two blocks
        reading = pa.csv.ReadOptions(block_size=block_size, skip_rows=first_line - 1, column_names=schema.names)
        reading.use_threads = False
        parsing = pa.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True)
        types = pa.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True)
        try:
            with pa.csv.open_csv(str(self.path), reading, parsing, types) as batches:
                for batch in batches:
                    if any(map(_has_quote_or_break, batch.columns)):
                        raise IrregularLine  # pyarrow lets a stray quote mangle its cell, or swallow later rows
                    yield batch
        except (pa.ArrowInvalid, OSError) as error:
            raise IrregularLine from error


def _has_quote_or_break(column: pa.Array) -> bool:
    characters = column.buffers()[2].to_pybytes()
    return any(mark in characters for mark in (b'"', b"\n", b"\r"))


def _fault(error: csv.Error) -> str:
    if "field limit" in str(error):
        return (
            f"starts a cell of more than {MAX_CELL_CHARACTERS:,} characters, which is the limit. "
            "Shorten it, or close its quote."
        )
    return 'has a quote that is not closed right at the end of its cell. Correct it; a quote inside a cell is "".'
