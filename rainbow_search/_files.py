"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path, with the same ending, that becomes ``path`` if the block succeeds.

    A file that is replaced keeps its permissions.
    """
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"Can't write {path}: the folder {final.parent} does not exist. Create it first.")
    if final.exists() and not final.is_file():
        raise OSError(f"Can't write {path}: it is not a regular file. Give the name of a file.")
    scratch = final.with_name(f".{secrets.token_hex(6)}.{final.name[-50:]}")
    earlier = final.stat() if final.exists() else None
    try:
        scratch.touch(0o600 if earlier else 0o666)  # never more open than the file that it replaces
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if earlier:
            for owner in (-1, earlier.st_gid), (earlier.st_uid, -1):
                with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no owners
                    os.chown(scratch, *owner)
            scratch.chmod(stat.S_IMODE(earlier.st_mode))
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)
