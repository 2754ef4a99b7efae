"""The commands and their options."""

import io
import re
import shlex
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from rainbow_search._exports.sql_dialects import DIALECTS
from rainbow_search._messages import Argument, Message
from rainbow_search._objectives import TASKS

PROGRAM = "rainbow-search"
_TABLE = "a CSV, TSV, Parquet or Excel file; or several, a folder or a pattern"
_ENCODER = "a file that fit --encoder or RainbowEncoder.save wrote"
_CHANGED = "where to save the changed encoder (default: in place)"
_TIME_FORMAT = "how the times are written, such as %%d/%%m/%%Y; needed where they could be read in two ways"
_OPTION_OF = {"output": "form", "random_state": "seed", "sample_weight": "weights", "y": "target"}


class UsageError(ValueError):
    """The command line itself is wrong."""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False)  # or a new option could break a script

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


def with_options(message: str) -> str:
    """A message of the library's, with its arguments spelt as options."""
    return message.spelt(as_option) if isinstance(message, Message) else message


def as_option(argument: Argument) -> str:
    values = argument.value if isinstance(argument.value, list) else [argument.value]
    words = [shlex.quote(str(value)) for value in values if value is not None and value is not True]
    return " ".join(["--" + _OPTION_OF.get(argument.name, argument.name).replace("_", "-"), *words])


def make_parser() -> ArgumentParser:
    parser = _Parser(prog=PROGRAM, description="Encode each categorical column of a table as one number.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str, reads_table: bool = True) -> ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        if name != "fit":
            subparser.add_argument("encoder", type=Path, metavar="ENCODER", help=_ENCODER)
        if reads_table:
            subparser.add_argument("table", type=Path, nargs="+", metavar="TABLE", help=_TABLE)
            _add_reading(subparser.add_argument_group("reading").add_argument)
        return subparser

    fit = command("fit", "Search the best orders, and print the report.")
    _add_roles(fit.add_argument_group("columns").add_argument)
    _add_fit_outputs(fit.add_argument_group("output").add_argument)
    _add_fitting(fit.add_argument_group("fitting").add_argument)
    _add_search(fit.add_argument_group("search").add_argument)

    transform = command("transform", "Apply a saved encoder to new rows.")
    _add_table_output(transform.add_argument, "a .csv, .tsv or .parquet file (default: CSV on standard output)")

    update = command("update", "Learn further rows into an encoder that was fitted with --time.")
    for role in "target", "time", "weights", "groups":
        update.add_argument(f"--{role}", metavar="COLUMN", help="default: the column that the fit named")
    update.add_argument("--time-format", metavar="FORMAT", help=_TIME_FORMAT)
    replaced = "these rows replace all that was learnt from this time on, such as 2024-03-01; needs fit --lookback"
    update.add_argument("--replace-from", type=_number_or_text, metavar="TIME", help=replaced)
    update.add_argument("--output", type=Path, metavar="FILE", help=_CHANGED)
    _add_resources(update.add_argument)

    forget = command("forget", "Delete levels from a saved encoder.", reads_table=False)
    forget.add_argument("column", metavar="COLUMN", help="an encoded column")
    forget.add_argument("level", nargs="+", metavar="LEVEL", help="spelt as in a CSV file; '' is the missing level")
    forget.add_argument("--output", type=Path, metavar="FILE", help=_CHANGED)
    forget.set_defaults(decimal=".", missing=[])

    command("drift", "Compare new rows with the training rows. The exit status is 3 if a column has drifted.")

    sql = command("sql", "Print a saved encoder as a SELECT statement.", reads_table=False)
    sql.add_argument("--table", required=True, metavar="NAME", help="the table to select from: name or schema.name")
    sql.add_argument("--dialect", choices=DIALECTS, default="duckdb", help="default: duckdb")
    sql.add_argument("--keep", **_several("COLUMN"), help="further columns to select first, such as an ID")
    sql.add_argument("--exact-names", action="store_true", help="on Snowflake, keep lower-case names as they are")

    onnx = command("onnx", "Write a saved encoder as an ONNX model.", reads_table=False)
    onnx.add_argument("--output", type=Path, required=True, metavar="FILE", help="where to write the model")
    onnx.add_argument("--missing", default="", metavar="TEXT", help="what text inputs take as missing (default: empty)")
    onnx.add_argument("--skip-spelling", action="store_true", help="give every unseen level the neutral position")
    return parser


def _add_roles(add: Callable[..., Any]) -> None:
    add("--target", required=True, metavar="COLUMN", help="the column to predict, or several joined by commas")
    add("--columns", **_several("COLUMN"), help="the columns to encode (default: text and boolean columns)")
    add("--also-encode", **_several("COLUMN"), help="columns to encode besides those, such as integer codes")
    add("--drop", **_several("COLUMN"), help="columns to leave out, such as IDs and leaks")
    add("--groups", metavar="COLUMN", help="rows with the same value here stay in one fold")
    add("--weights", metavar="COLUMN", help="the rows' weights")
    add("--time", metavar="COLUMN", help="dates or numbers: each row learns only from earlier ones")
    add("--time-format", metavar="FORMAT", help=_TIME_FORMAT)


def _add_fit_outputs(add: Callable[..., Any]) -> None:
    add("--encoder", type=Path, metavar="FILE", help="write the encoder, as JSON")
    add("--report", type=Path, metavar="FILE", help="write the report, as HTML")
    _add_table_output(add, "write the cross-fitted table: .csv, .tsv or .parquet")


def _add_table_output(add: Callable[..., Any], meaning: str) -> None:
    add("--output", type=Path, metavar="FILE", help=meaning)
    add("--escape-formulas", action="store_true", help="in CSV and TSV output, put ' before text such as =1+1")


def _add_fitting(add: Callable[..., Any]) -> None:
    add("--no-search", action="store_true", help="fit the default plan: far quicker, with no report and no XGBoost")
    add("--wide", action="store_true", help="add any column that earns its place: sums, spelling, counts and more")
    add("--task", choices=TASKS, default="auto", help="default: auto")
    add(
        "--refresh",
        type=_number_or_text,
        metavar="DURATION",
        help="how often you will run update, such as 6h, 1D or 1MS",
    )
    add("--delay", type=_number_or_text, metavar="DURATION", help="how long after its time a row's target is known")
    add("--lookback", type=_number_or_text, metavar="DURATION", help="how far back update --replace-from may reach")
    add("--origin", type=_number_or_text, metavar="TIME", help="when some period starts, such as '2024-01-01 04:00'")
    add("--seed", type=_at_least(0), default=0, metavar="N", help="default: 0")
    _add_resources(add)


def _add_resources(add: Callable[..., Any]) -> None:
    add("--n-jobs", type=int, metavar="N", help="threads; -1 for all cores")
    add("--memory-limit", type=_size, metavar="SIZE", help="such as 4GB: stream the table, however small it is")
    add("--quiet", action="store_true", help="print only warnings and errors")


def _add_search(add: Callable[..., Any]) -> None:
    add("--strategies", **_several("NAME"), help="such as residual or target_mean (default: all)")
    add("--scoring", metavar="NAME", help="a scikit-learn scorer (default: log loss or squared error)")
    add("--cv", type=_at_least(2), metavar="N", help="the number of folds (default: 3)")
    add("--max-orders", type=_at_least(1), metavar="N", help="the most orders per column (default without --wide: 1)")
    add("--max-pairs", type=_at_least(0), metavar="N", help="the most columns for pairs (default without --wide: 0)")
    add("--form", choices=("auto", "order", "rank_hot"), help="auto (default) may keep one-hot; rank_hot suits a GLM")
    add("--n-trials", type=_at_least(0), metavar="N", help="trials for each of the random and optuna strategies")
    add("--max-seconds", type=_at_least(0, float), metavar="S", help="start no further candidate after this long")


def _add_reading(add: Callable[..., Any]) -> None:
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    add("--separator", type=_separator, metavar="CHAR", help="such as ';' or tab (default: detected)")
    add("--decimal", choices=(".", ","), default=".", metavar="MARK", help="'.' (default) or ','")
    add("--thousands", choices=(",", "."), metavar="MARK", help="the mark in 6,300 or 6.300 separates thousands")
    add("--missing", action="append", default=[], metavar="TEXT", help="text that means missing; may be repeated")
    add("--header", action=BooleanOptionalAction, help="whether the first row holds names (default: detected)")
    add("--skip-rows", type=_at_least(0), default=0, metavar="N", help="lines to skip above the table")
    add("--sheet", metavar="NAME", help="a workbook's sheet (default: the first)")


def _several(metavar: str) -> dict[str, Any]:
    return {"nargs": "+", "action": "extend", "default": [], "metavar": metavar}


def _at_least(least: int, convert: Callable[[str], float] = int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not convert(text) >= least:
            raise ArgumentTypeError(f"must be at least {least}, not {text}")
        return convert(text)

    return number


def _number_or_text(text: str) -> float | str:
    return float(text) if re.fullmatch(r"-?\d*\.?\d+", text) else text


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"(?i)(\d+(?:\.\d+)?) ?([KMGT])(i?)B?", text)) or not float(match[1]):
        raise ArgumentTypeError(f"must be a size such as 800MB or 4GB, not {text!r}")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** ("KMGT".index(match[2].upper()) + 1))


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is no text encoding; try cp1252, latin-1 or utf-16") from None
    return name


def _separator(text: str) -> str:
    separator = "\t" if text in ("tab", r"\t") else text
    if len(separator) != 1 or separator in '"\r\n':
        raise ArgumentTypeError(f"must be one character, such as ';', or the word tab; not {text!r}")
    return separator
