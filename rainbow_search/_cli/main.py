"""The entry point: run a command, and turn whatever goes wrong into one line."""

from __future__ import annotations

import importlib.util
import io
import os
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from rainbow_search._cli.arguments import PROGRAM, UsageError, make_parser
from rainbow_search._encoding.encoder import RainbowEncoder

# The library's messages name Python arguments.
_AS_OPTIONS = {
    r"\btask='(\w+)'": r"--task \1",
    r"\boutput='(\w+)'": r"--form \1",
    r"^sample_weight\b": "The --weights column",
    r"^(strategies|scoring) names\b": r"--\1 names",
    r"\b([Ll]ower|Change|set) (cv|scoring|task)\b": r"\1 --\2",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has the report's signs
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _run(make_parser().parse_args(argv))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
        return 141
    except (Exception, KeyboardInterrupt) as error:
        # DuckDB wraps a Ctrl-C in an error of its own.
        if isinstance(error, KeyboardInterrupt) or isinstance(error.__context__, KeyboardInterrupt):
            _say("error", "Interrupted.")
            return 130
        _say("error", _describe(error))
        return 2 if isinstance(error, UsageError) else 1
    return 0


def _run(arguments: Namespace) -> None:
    if arguments.command == "sql":
        query = RainbowEncoder.load(arguments.encoder).to_sql(tuple(arguments.table.split(".")), arguments.dialect)
        sys.stdout.buffer.write(f"{query}\n".encode())  # an escaped level would match nothing
        return
    if absent := [name for name in ("duckdb", "pyarrow") if importlib.util.find_spec(name) is None]:
        raise ValueError(f"Reading tables needs {' and '.join(absent)}. Run: pip install {' '.join(absent)}")
    from rainbow_search._cli import fit, transform

    (fit.run if arguments.command == "fit" else transform.run)(arguments)


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, ValueError | TypeError | OSError) else f"{type(error).__name__}: {error}"


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("warning", str(message))


def _say(kind: str, message: str) -> None:
    for pattern, option in _AS_OPTIONS.items():
        message = re.sub(pattern, option, message)
    print(f"{PROGRAM}: {kind}: {' '.join(message.splitlines())}", file=sys.stderr)
