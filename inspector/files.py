"""Small files that the user names, and writes that are complete or absent."""

import errno
import hashlib
import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inspector.errors import BadInput, Refused, describe_error

MAX_TEXT_CHARACTERS = 16 * 2**20
STALE_SECONDS = 24 * 3600

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)
_PREFIX, _SUFFIX = ".inspector-", ".tmp"


def read_text(path: Path) -> str:
    """A file, or a pipe that something is writing to, such as `<(command)`."""
    try:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
            raise BadInput(f"{path} is {'a folder' if stat.S_ISDIR(mode) else 'a device or socket'}, not a text file")
        with open(path, encoding="utf-8-sig", opener=_open_without_waiting) as file:
            text = file.read(MAX_TEXT_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text") from error
    except OSError as error:
        raise BadInput(describe_error(error)) from error
    if "\0" in text:
        raise BadInput(f"{path} is not UTF-8 text")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise BadInput(f"{path} is over the limit of {MAX_TEXT_CHARACTERS:,} characters")
    if not text and stat.S_ISFIFO(mode):
        raise BadInput(f"{path} is a pipe with nothing in it")
    return text


def _open_without_waiting(name: str, flags: int) -> int:
    """A plain open of a FIFO that nobody writes to would wait for ever."""
    no_wait = getattr(os, "O_NONBLOCK", 0)
    descriptor = os.open(name, flags | no_wait)
    if no_wait:
        os.set_blocking(descriptor, True)
    return descriptor


@contextmanager
def staged(folder: Path, chunks: Iterable[bytes], label: str = "") -> Iterator[Path]:
    """A private, synced temporary file in `folder`, gone when the block ends."""
    with failure_explained(folder):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        _sweep(folder)
        descriptor, name = tempfile.mkstemp(prefix=_PREFIX + label, suffix=_SUFFIX, dir=folder)
    try:
        with failure_explained(folder), os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        yield Path(name)
    finally:
        with suppress(OSError):  # The write stands or fails without this; a later one sweeps the file up.
            Path(name).unlink()


def leftovers(folder: Path, label: str = "") -> Iterator[Path]:
    """Temporary files of writes that were killed, or are still going on."""
    return folder.glob(f"{_PREFIX}{label}*{_SUFFIX}")


def _sweep(folder: Path) -> None:
    for path in leftovers(folder):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > STALE_SECONDS:
                path.unlink()


@contextmanager
def failure_explained(place: Path) -> Iterator[None]:
    """The system's own error names no file, or a temporary one."""
    try:
        yield
    except OSError as error:
        raise Refused(f"cannot write to {place}: {error.strerror or error}; nothing was changed") from error


def path_key(path: Path) -> str:
    """A name for what we keep about a file, whichever way its path is spelled."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]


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
