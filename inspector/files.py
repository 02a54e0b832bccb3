"""Small files that the user names, and writes that are complete or absent."""

import errno
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inspector.errors import BadInput, Refused, explain

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EINVAL)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text") from error
    except OSError as error:
        raise BadInput(explain(error)) from error


@contextmanager
def staged(folder: Path, chunks: Iterable[bytes]) -> Iterator[Path]:
    """A private, synced temporary file in `folder`, gone when the block ends."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor, name = tempfile.mkstemp(prefix=".inspector-", suffix=".tmp", dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise Refused(f"{path} already exists; choose another name")


def create(path: Path, chunks: Iterable[bytes], verify: Callable[[Path], object] | None = None) -> None:
    """Write a new file with mode 0600, never over an existing one. `verify` sees it first and may raise."""
    refuse_existing(path)
    with staged(path.parent, chunks) as temporary:
        if verify:
            verify(temporary)
        try:
            # Unlike a rename, a link fails if somebody has taken the name meanwhile.
            os.link(temporary, path)
        except OSError as error:
            refuse_existing(path)
            if error.errno not in _NO_HARD_LINKS:
                raise
            temporary.rename(path)
    _sync_folder(path.parent)


def replace(path: Path, data: bytes) -> None:
    """Write one of our own files, over its previous version."""
    with staged(path.parent, [data]) as temporary:
        temporary.replace(path)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
