"""Write a file whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

_DRAFT_SUFFIX = ".part"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def naming_full_disk(path: Any) -> Iterator[None]:
    """Give the error of a full disk, which names no file, the name `path`."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and (error.filename is None or str(error.filename).endswith(_DRAFT_SUFFIX)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


def check_writable(path: Any, *, overwrite: bool) -> None:
    """Raise the OSError that writing to `path` would, so that long work need not come first."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a folder, not a file", str(path))
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(path.parent))
    if not overwrite and (path.is_file() or (path.is_symlink() and not path.exists())):
        raise FileExistsError(errno.EEXIST, "File exists; pass overwrite=True to replace it", str(path))
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))


@contextmanager
def atomic_write(path: Any, *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the name `path` only once the block has succeeded.

    Parameters
    ----------
    path : path
        Where the file goes. A device or a named pipe is written to directly.
    overwrite : bool, default=False
        Whether an existing file may be replaced. It keeps its permissions.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     with atomic_write(path := Path(folder, "notes.txt")) as file:
    ...         file.write(b"half"), path.exists()
    ...     path.read_text()
    (4, False)
    'half'
    """
    check_writable(path, overwrite=overwrite)
    if os.path.exists(path) and not os.path.isfile(path):
        with naming_full_disk(path), open(path, "wb") as device:
            yield device
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}{_DRAFT_SUFFIX}")
    try:
        with naming_full_disk(path), open(draft, "x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        check_writable(path, overwrite=overwrite)  # it may have appeared meanwhile
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
