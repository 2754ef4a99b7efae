"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path, with the same ending, that becomes ``path`` if the block succeeds."""
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"Can't write {path}: the folder {final.parent} does not exist. Create it first.")
    if final.exists() and not final.is_file():
        raise OSError(f"Can't write {path}: it is not a regular file. Give the name of a file.")
    scratch = final.with_name(f".{secrets.token_hex(6)}.{final.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)
