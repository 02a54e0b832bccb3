"""Reads a session from a JSONL file, which may be compressed, and may continue earlier files.

A file's first record can say that the session begins with the first so many bytes of another file, which may in turn
continue a third. Those bytes get the negative offsets that end at 0. The session's own file thus keeps its true
offsets, which appending, undo and stored lengths rely on, whether or not the earlier files can be found.
"""

import io
import os
from bisect import bisect_right
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple

from inspector.errors import BadInput
from inspector.transcript import lines
from inspector.transcript.formats import detect
from inspector.transcript.formats.base import EarlierFile
from inspector.transcript.formats.client_files import is_plain_name
from inspector.transcript.storage import zstd
from inspector.transcript.storage.base import Contents, Revision, Run, Storage

MAX_EARLIER_FILES = 200  # Each is held open during a read, and macOS allows a process 256 open files.
MAX_DECOMPRESSED_BYTES = 2**30  # A compressed file is held in memory.
_FINGERPRINT_BYTES = 256
_CHUNK_BYTES = 2**16  # A larger chunk is slower to search, as its copies leave the processor's cache.


class _Part(NamedTuple):
    """What one file adds to a session."""

    path: Path
    file: BinaryIO
    identity: Hashable  # differs once another file has taken the name
    offset: int  # the offset in the session of the file's first byte
    length: int


class JsonlStorage(Storage):
    """A session in a file of its own, with one record a line."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if path.name.endswith(lines.COMPRESSED_SUFFIX):
            self.why_unchangeable = "a compressed session is never changed"
        # These spare each later `open` the decompressing, the parsing and the searching.
        self._decompressed: dict[Path, tuple[Hashable, bytes]] = {}
        self._earlier: dict[Path, tuple[Hashable, EarlierFile | None]] = {}
        self._found: dict[str, Path] = {}

    @contextmanager
    def open(self) -> Iterator[Contents]:
        with ExitStack() as open_files:
            parts = [self._open_part(self.path, open_files)]
            missing_history = ""
            while not missing_history and (earlier := self._earlier_than(parts[0])):
                missing_history = self._prepend(earlier, parts, open_files)
            yield _JoinedFiles(parts, missing_history)

    def revision(self) -> Revision:
        try:
            status = self.path.stat()
        except OSError as error:
            raise BadInput(f"{self.path}: {error.strerror}") from error
        return Revision(status.st_mtime, status.st_size)

    def _open_part(self, path: Path, open_files: ExitStack) -> _Part:
        file = open_files.enter_context(lines.open_transcript(path))
        status = os.fstat(file.fileno())
        if not path.name.endswith(lines.COMPRESSED_SUFFIX):
            return _Part(path, file, status.st_ino, 0, status.st_size)
        identity = status.st_ino, status.st_size, status.st_mtime_ns
        known_identity, data = self._decompressed.get(path, (None, b""))
        if known_identity != identity:
            try:
                data = zstd.decompress(file, MAX_DECOMPRESSED_BYTES)
            except ValueError as error:
                raise BadInput(f"{path} {error}") from error
            self._decompressed[path] = identity, data
        return _Part(path, io.BytesIO(data), identity, 0, len(data))

    def _earlier_than(self, part: _Part) -> EarlierFile | None:
        """Return what the file's first record says that it continues."""
        state = part.identity, part.length
        known_state, earlier = self._earlier.get(part.path, (None, None))
        if known_state != state:
            earlier = _earlier_file_named_in(part)
            self._earlier[part.path] = state, earlier
        return earlier

    def _prepend(self, earlier: EarlierFile, parts: list[_Part], open_files: ExitStack) -> str:
        """Put an earlier file in front of the parts. Return what is wrong with it instead, if anything is."""
        if len(parts) > MAX_EARLIER_FILES:
            return f"continues more than {MAX_EARLIER_FILES} earlier files, and the oldest were not read"
        path = self._find(earlier, parts)
        if path is None:
            return f"continues an earlier file that cannot be found (its name ends in {earlier.name_ending})"
        try:
            part = self._open_part(path, open_files)
        except BadInput as error:
            return f"continues an earlier file that cannot be read ({error})"
        part.file.seek(min(earlier.length - 1, part.length))
        if part.file.read(1) != b"\n":
            return f"continues {path.name} from byte {earlier.length:,}, but that file has been cut or rewritten"
        length = earlier.length
        if earlier.session_id and earlier.session_id in path.name:  # The session has left that file for good.
            part.file.seek(part.length - 1)
            length = part.length if part.file.read(1) == b"\n" else length
        part.file.seek(0)
        parts.insert(0, part._replace(offset=parts[0].offset - length, length=length))
        return ""

    def _find(self, earlier: EarlierFile, later_parts: list[_Part]) -> Path | None:
        if not is_plain_name(earlier.name_ending):  # It comes from a transcript, and goes into a pattern.
            return None
        taken = {part.path.resolve() for part in later_parts}  # Files that name each other must not make a loop.
        known = self._found.get(earlier.name_ending)
        if known and known.is_file() and known.resolve() not in taken:
            return known
        places = [(later_parts[0].path.resolve().parent, ""), *((folder, "**/") for folder in earlier.folders)]
        for folder, below in places:
            for path in sorted(folder.glob(f"{below}*{earlier.name_ending}.jsonl*")):
                if path.name.endswith(lines.SUFFIXES) and path.resolve() not in taken:
                    self._found[earlier.name_ending] = path
                    return path
        return None


class _JoinedFiles(Contents):
    """The earlier files of a session, if it has any, and then its own."""

    def __init__(self, parts: list[_Part], missing_history: str) -> None:
        self._parts = parts
        self._own = parts[-1]
        self.start, self.end = parts[0].offset, self._own.length
        self.missing_history = missing_history
        self.earlier_files = tuple(part.path for part in parts[:-1])

    def runs(self, offset: int) -> Iterator[Run]:
        for part in self._parts:
            position = max(offset - part.offset, 0)
            part.file.seek(position)
            if part is self._own:
                yield Run(position, _lines_of(part.file))
            elif position < part.length:
                yield Run(part.offset + position, _lines_of_earlier(part))

    def chunks(self) -> Iterator[bytes]:
        for part in self._parts:
            part.file.seek(0)
            yield from chunks_of(part.file) if part is self._own else _lines_of_earlier(part)

    def line_at(self, offset: int, length: int) -> bytes:
        if offset >= 0:  # This runs for every record of a search.
            file = self._own.file
            file.seek(offset)
            return file.read(length)
        return self._file_at(offset).read(length) if offset >= self.start else b""

    def fingerprint(self, offset: int) -> Hashable:
        start = max(offset - _FINGERPRINT_BYTES, self._part_at(offset).offset)
        last_bytes = self.line_at(start, max(offset - start, 0))
        return tuple(part.identity for part in self._parts), self.missing_history, last_bytes

    def line_start_near_end(self, byte_count: int) -> int:
        offset = self.end - byte_count
        if offset <= self.start:
            return self.start
        return offset + len(self._file_at(offset).readline(lines.MAX_LINE_BYTES))

    def _part_at(self, offset: int) -> _Part:
        if offset >= 0:
            return self._own
        return self._parts[max(bisect_right(self._parts, offset, key=attrgetter("offset")) - 1, 0)]

    def _file_at(self, offset: int) -> BinaryIO:
        """Return the file that holds an offset, positioned there."""
        part = self._part_at(offset)
        part.file.seek(offset - part.offset)
        return part.file


def _earlier_file_named_in(part: _Part) -> EarlierFile | None:
    first_line = next((line for line in _lines_of(part.file) if line.removeprefix(lines.BOM).strip()), b"")
    try:
        record = lines.record_at(first_line, 0) if len(first_line) < lines.MAX_LINE_BYTES else None
    except IndexError:  # The line holds no record.
        return None
    file_format = detect(record) if isinstance(record, dict) else None
    if not record or not file_format:
        return None
    earlier = file_format.earlier_file(record, part.path.resolve() if part.path.is_symlink() else part.path.absolute())
    return earlier if earlier and earlier.length > 0 else None


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    """Yield the rest of a file in pieces that end with a line."""
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk + file.readline(lines.MAX_LINE_BYTES)


def _lines_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.readline, lines.MAX_LINE_BYTES), b"")


def _lines_of_earlier(part: _Part) -> Iterator[bytes]:
    bytes_left = part.length - part.file.tell()
    while line := part.file.readline(min(bytes_left, lines.MAX_LINE_BYTES)):
        bytes_left -= len(line)
        yield line
