"""The entry point: run a command, and turn whatever goes wrong into one line."""

import functools
import importlib.util
import io
import os
import signal
import sys
import threading
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from rainbow_search._cli.arguments import PROGRAM, UsageError, make_parser, with_options
from rainbow_search._messages import Message, printable

_MODULE_OF = {"drift": "transform", "forget": "update", "sql": "export", "onnx": "export"}  # others have their own


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has the report's signs
    say_once = functools.cache(_say)
    try:
        with _stopping_cleanly(), warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_: say_once("warning", _describe(warning))  # type: ignore
            status = _run(make_parser().parse_args(argv))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
        return 141
    except (Exception, KeyboardInterrupt) as error:
        for cause in error, error.__context__:  # DuckDB wraps an interrupt in an error of its own
            if isinstance(cause, KeyboardInterrupt):
                _say("error", "Interrupted.")
                return 128 + (cause.args[0] if cause.args else signal.SIGINT)
        _say("error", _describe(error))
        return 2 if isinstance(error, UsageError) else 1
    return status or 0


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Treat a kill or a closed terminal like Ctrl-C, so that unfinished files are removed."""

    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    with ExitStack() as stack:
        for number in signal.Signals if threading.current_thread() is threading.main_thread() else ():
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield


def _run(options: Namespace) -> int | None:
    """A command is the function of its name. Only those that read a table need the extra."""
    if getattr(options, "thousands", None) == getattr(options, "decimal", "."):
        raise UsageError(f"{options.decimal!r} can't be both marks. Pass --decimal too, with the other one.")
    module = _MODULE_OF.get(options.command, options.command)
    absent = [name for name in ("duckdb", "filelock", "pyarrow") if importlib.util.find_spec(name) is None]
    if absent and module != "export":
        raise ValueError(f"Reading tables needs {' and '.join(absent)}. Run: pip install {' '.join(absent)}")
    command = getattr(importlib.import_module(f"rainbow_search._cli.{module}"), options.command)
    return command(options)


def _describe(error: BaseException) -> str:
    if error.args and isinstance(error.args[0], Message):
        return with_options(error.args[0])
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    is_expected = isinstance(error, ValueError | TypeError | OSError | ImportError | Warning)
    return str(error) if is_expected else f"{type(error).__name__}: {error}"


def _say(kind: str, message: str) -> None:
    print(f"{PROGRAM}: {kind}: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
