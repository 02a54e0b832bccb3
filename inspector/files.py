"""Reads small text files that the user names, and writes files so that they are either complete or absent.

Every write goes to a temporary file in the destination's folder, which gets its name only once it is synced.
"""

import errno
import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inspector.errors import BadInput, Refused, describe_error

MAX_TEXT_CHARACTERS = 16 * 2**20
STALE_SECONDS = 24 * 3600  # A temporary file that is older than this was left by a write that was killed.

# The errors by which file systems say that they have no hard links.
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)
_WRITE_BUFFER_BYTES = 2**18  # The usual buffer is about one line of a transcript, which makes a system call of each.
_TEMPORARY_PREFIX = ".inspector-"
_TEMPORARY_SUFFIX = ".tmp"


def read_text(path: Path) -> str:
    """Return the text of a file, or of a pipe that something is writing to, such as a shell's `<(command)`.

    Raises `BadInput` if it cannot be read, is not UTF-8 text, is over `MAX_TEXT_CHARACTERS`, or is an empty pipe.
    """
    try:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
            what = "a folder" if stat.S_ISDIR(mode) else "a device or socket"
            raise BadInput(f"{path} is {what}, not a text file")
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
    """Open a file without waiting for a writer, which a plain open of a named pipe would do for ever."""
    no_wait = getattr(os, "O_NONBLOCK", 0)
    descriptor = os.open(name, flags | no_wait)
    if no_wait:
        os.set_blocking(descriptor, True)
    return descriptor


@contextmanager
def staged(folder: Path, chunks: Iterable[bytes], label: str = "") -> Iterator[Path]:
    """Write the chunks to a private, synced temporary file in `folder`, and delete it when the `with` block ends.

    `label` goes into the file's name, so that `leftovers` can find it. The folder is created if need be, and stale
    temporary files in it are deleted. Raises `Refused` if the file cannot be written.
    """
    with failure_explained(folder):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        _delete_stale_leftovers(folder)
        descriptor, name = tempfile.mkstemp(prefix=_TEMPORARY_PREFIX + label, suffix=_TEMPORARY_SUFFIX, dir=folder)
    try:
        with failure_explained(folder), os.fdopen(descriptor, "wb", buffering=_WRITE_BUFFER_BYTES) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        yield Path(name)
    finally:
        with suppress(OSError):  # If this fails, a later write deletes the file once it is stale.
            Path(name).unlink()


def leftovers(folder: Path, label: str = "") -> Iterator[Path]:
    """Yield the temporary files with that label, which belong to writes that were killed or are still going on."""
    return folder.glob(f"{_TEMPORARY_PREFIX}{label}*{_TEMPORARY_SUFFIX}")


def _delete_stale_leftovers(folder: Path) -> None:
    for path in leftovers(folder):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > STALE_SECONDS:
                path.unlink()


@contextmanager
def failure_explained(place: Path) -> Iterator[None]:
    """Turn an `OSError` into a `Refused` that names `place`, as the system's own names no file or a temporary one."""
    try:
        yield
    except OSError as error:
        raise Refused(f"cannot write to {place}: {error.strerror or error}; nothing was changed") from error


def path_key(path: Path) -> str:
    """Return a name under which to store data about a file. It is the same however the path is spelled."""
    import hashlib  # Commands that only read start sooner without it.

    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]


def refuse_existing(path: Path) -> None:
    """Raise `Refused` if anything has that path, even a broken link."""
    if os.path.lexists(path):
        raise Refused(f"{path} already exists; choose another name")


def create(path: Path, chunks: Iterable[bytes], verify: Callable[[Path], object] | None = None) -> None:
    """Write a new file with mode 0600. Raise `Refused` if the path exists or the content cannot be written.

    `verify` is given the temporary file before that gets its name. If it raises, no file is created.
    """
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
    """Write one of our own files over its previous version, in one step. Raise `Refused` if it cannot be written."""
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
