"""What every way of storing a session provides.

A storage presents a session as lines of JSON. Each line has an *offset*, and offsets grow from line to line. In a plain
file they count bytes. Elsewhere they may be negative or leave gaps, so other code only compares and stores them.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from inspector.transcript.index import Header
from inspector.transcript.session_view import DatabaseSession


class Revision(NamedTuple):
    """What can be learnt about a stored session without reading it. It differs after every change."""

    modified: float  # seconds since the epoch
    size: int  # the bytes of a file, or the rows in a database


class Run(NamedTuple):
    """Lines that follow one another without a gap, so that each one's offset follows from the lengths before it."""

    offset: int  # of the first line
    lines: Iterable[bytes]


class Contents(ABC):
    """The lines of a session, while its storage is open."""

    start: int = 0  # the offset of the first line
    end: int = 0  # the offset just past the last line, when the storage was opened
    missing_history: str = ""  # if the session's start cannot be found, this completes the sentence "Line 1 …"
    earlier_files: tuple[Path, ...] = ()  # the files that the session continues, the oldest first
    database: DatabaseSession | None = None

    @abstractmethod
    def runs(self, offset: int) -> Iterator[Run]:
        """Yield everything from an offset on. Each run must be used up before the next is asked for."""

    @abstractmethod
    def line_at(self, offset: int, length: int) -> bytes:
        """Return a line that was read before, or other bytes if the session has been rewritten since."""

    @abstractmethod
    def fingerprint(self, offset: int) -> Hashable:
        """Return a value that stays the same for as long as the session is only added to after that offset."""

    @abstractmethod
    def line_start_near_end(self, byte_count: int) -> int:
        """Return the offset of a line about that many bytes before the end, or `start` for a smaller session."""

    def complete(self, header: Header) -> None:  # noqa: B027 (most storages know nothing more)
        """Add to a header what the storage knows about the session, and its records do not say."""

    def chunks(self) -> Iterator[bytes]:
        """Yield all the lines, in pieces of one or more whole lines, as fast as the storage can."""
        return self.lines()

    def lines(self, start: int | None = None, end: int | None = None) -> Iterator[bytes]:
        """Yield the lines that begin at or after `start` and before `end`. By default that is all of them."""
        for offset, run in self.runs(self.start if start is None else start):
            for line in run:
                if end is not None and offset >= end:
                    return
                yield line
                offset += len(line)


class Storage(ABC):
    """Where one session is kept. Making one opens nothing, and several threads may share it."""

    why_unchangeable: str = ""  # why inspector can neither add to the session nor cut it; "" if it can

    def __init__(self, path: Path) -> None:
        self.path = path  # the session's name, which need not be that of a file

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Storage) and other.path == self.path

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def file(self) -> Path:
        """The file that holds the session, perhaps among others."""
        return self.path

    @abstractmethod
    def open(self) -> AbstractContextManager[Contents]:
        """Open the session for reading. Raises `BadInput` if it is not there or cannot be read."""

    @abstractmethod
    def revision(self) -> Revision:
        """Return when the session last changed, and its size. Raises `BadInput` if it is not there."""

    def length(self) -> int:
        """Return the offset just past the session's last line. Raises as `open` does."""
        with self.open() as contents:
            return contents.end

    def changes_with(self, file_name: str) -> bool:
        """Return whether a change to the file of that name, beside the real `file`, may change the session."""
        return file_name == self.file.resolve().name

    def session_with_key(self, key: str) -> Path | None:
        """Return the session that the client keeps under that key in the same storage, if there is one."""
        return None
