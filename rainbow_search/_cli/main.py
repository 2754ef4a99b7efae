"""The entry point: run a command, and turn whatever goes wrong into one line."""

from __future__ import annotations

import importlib.util
import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from rainbow_search._cli import export
from rainbow_search._cli.arguments import PROGRAM, UsageError, make_parser
from rainbow_search._messages import Argument, Message

_OPTION_OF = {"output": "form", "random_state": "seed", "sample_weight": "weights"}  # the others share their names


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has the report's signs
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_: _say("warning", _describe(warning))  # type: ignore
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
    if arguments.command in ("sql", "onnx"):
        getattr(export, arguments.command)(arguments)
        return
    if absent := [name for name in ("duckdb", "pyarrow") if importlib.util.find_spec(name) is None]:
        raise ValueError(f"Reading tables needs {' and '.join(absent)}. Run: pip install {' '.join(absent)}")
    from rainbow_search._cli import fit, transform

    (fit.run if arguments.command == "fit" else transform.run)(arguments)


def _describe(error: BaseException) -> str:
    if error.args and isinstance(error.args[0], Message):
        return error.args[0].spelt(_as_option)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    is_expected = isinstance(error, ValueError | TypeError | OSError | ImportError | Warning)
    return str(error) if is_expected else f"{type(error).__name__}: {error}"


def _as_option(argument: Argument) -> str:
    option = "--" + _OPTION_OF.get(argument.name, argument.name).replace("_", "-")
    return option if argument.value is None or argument.value is True else f"{option} {argument.value}"


def _say(kind: str, message: str) -> None:
    print(f"{PROGRAM}: {kind}: {' '.join(message.splitlines())}", file=sys.stderr)
