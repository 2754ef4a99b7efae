"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path, with the same ending, that becomes ``path`` if the block succeeds.

    A file that is replaced keeps its permissions, with its access control list (ACL).
    """
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"Can't write {path}: the folder {final.parent} does not exist. Create it first.")
    if final.exists() and not final.is_file():
        raise OSError(f"Can't write {path}: it is not a regular file. Give the name of a file.")
    scratch = final.with_name(f".{secrets.token_hex(6)}.{final.name[-50:]}")
    is_replaced = final.exists()
    try:
        scratch.touch(0o600 if is_replaced else 0o666)  # never more open than the file that it replaces
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if is_replaced and final.exists():
            _copy_access(final, scratch)
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def _copy_access(source: Path, copy: Path) -> None:
    earlier = source.stat()
    for owner in (-1, earlier.st_gid), (earlier.st_uid, -1):
        with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no owners
            os.chown(copy, *owner)
    with suppress(OSError, AttributeError):  # an ACL that the folder handed down; only Linux has the call
        os.removexattr(copy, "system.posix_acl_access")
    shutil.copystat(source, copy)  # the mode and the ACL, but also the times
    os.utime(copy)
    if copy.stat().st_gid != earlier.st_gid:  # another group gets only what everybody had
        copy.chmod(earlier.st_mode & 0o707 | (earlier.st_mode & 0o7) << 3)
