"""Finds the session files of every supported client on this machine, and takes a quick look at the end of one."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspector.config import Config
from inspector.errors import BadInput
from inspector.transcript import lines
from inspector.transcript.formats import FORMATS
from inspector.transcript.index import Header
from inspector.transcript.model import Role
from inspector.transcript.reader import Reader
from inspector.transcript.session import Session

_DEEPEST_FOLDER = 5
# A folder is searched before the format of its files is known, so what any client keeps beside its sessions is skipped.
_SKIPPED_FOLDERS = {"node_modules", ".git", *(name for known in FORMATS for name in known.side_folders)}
_SKIPPED_FILE_PREFIXES = tuple(prefix for known in FORMATS for prefix in known.side_file_prefixes)
_FIRST_LOOK_BYTES = 24 * 2**10
_OPENING_LINES_PER_READ = 3
_MOST_OPENING_READS = 4


class SessionFile(NamedTuple):
    """A file that looks like a session by its name and place. It has not been opened."""

    path: Path
    modified: float  # seconds since the epoch
    size: int  # bytes


def session_folders(config: Config) -> list[Path]:
    """Return the folders where the clients keep their sessions, whether or not they exist."""
    return [folder for known in FORMATS for folder in known.folders(config)]


def samples_folder() -> Path:
    """Return the folder of the bundled samples, which is inside an installed package and beside a checked-out one."""
    package = Path(__file__).parent.parent
    installed = package / "sample_transcripts"
    return installed if installed.is_dir() else package.parent / "sample_transcripts"


def is_sample(path: Path) -> bool:
    """Return whether the path, or the file that it links to, is one of the samples that come with inspector."""
    return path.resolve().parent == samples_folder().resolve()


def is_session_file(path: Path) -> bool:
    """Return whether a path is named like a session, and not like a subagent's transcript or another side file."""
    return (
        path.suffix == ".jsonl"
        and not path.name.startswith(_SKIPPED_FILE_PREFIXES)
        and path.parent.name not in _SKIPPED_FOLDERS
    )


def find_sessions(folders: list[Path]) -> list[SessionFile]:
    """Return the session files in and below the folders, most recent first. What cannot be listed is skipped."""
    files = [file for folder in folders for file in _sessions_under(folder.absolute(), _DEEPEST_FOLDER)]
    return sorted(files, key=lambda file: (-file.modified, file.path))


def _sessions_under(folder: Path, levels_left: int) -> Iterator[SessionFile]:
    with suppress(OSError), os.scandir(folder) as listing:
        for child in listing:
            path = Path(child.path)
            with suppress(OSError):
                if child.is_file() and is_session_file(path):
                    status = child.stat()
                    yield SessionFile(path, status.st_mtime, status.st_size)
                elif levels_left and child.name not in _SKIPPED_FOLDERS and child.is_dir():
                    yield from _sessions_under(path, levels_left - 1)


def locate(name: str, config: Config) -> Path:
    """Return the file that a path, a session id or the start of an id stands for.

    A path is returned whether or not it exists. Raises `BadInput` if an id fits no session, or several.
    """
    if os.path.lexists(name) or name.endswith(".jsonl") or Path(name).name != name:
        return Path(name)
    paths = [file.path for file in find_sessions(session_folders(config))]
    fits = [path for path in paths if path.stem == name]
    if not fits:
        fits = [path for path in paths if any(known.id_in_file_name(path.stem).startswith(name) for known in FORMATS)]
    if not fits or not name:
        raise BadInput(f"{name or 'an empty name'} is neither a file nor a session's id; `inspector list` shows them")
    if len(fits) > 1:
        raise BadInput(f"{name} fits {len(fits)} sessions, such as {fits[0]} and {fits[1]}; give more, or the path")
    return fits[0]


def read_ending(path: Path) -> Session:
    """Read only as much of the end of a file as it takes to size the session's next request.

    Round numbers and line numbers in the result count from where reading began, and earlier history is missing. Raises
    `BadInput` if the file cannot be read or is no transcript.
    """
    byte_count = _FIRST_LOOK_BYTES
    while start := _line_start_near_end(path, byte_count):
        with suppress(BadInput):  # There is no record in that part.
            ending = Reader(path, start).read()
            if _tells_present_size(ending):
                return _with_opening(ending)
        byte_count *= 3
    return Reader(path).read()


def _tells_present_size(ending: Session) -> bool:
    if ending.header.subagent:  # The session's own messages may lie further up.
        return False
    if ending.header.provenance and ending.chain and ending.chain[0].role is Role.BOUNDARY:
        return True  # The whole of a context that inspector wrote is in view.
    measured_rounds = [item.key for item in ending.live if item.reply and item.reply.has_usage]
    # The first reply in view may have lost its first lines.
    return bool(measured_rounds) and measured_rounds[-1] > 1


def _with_opening(ending: Session) -> Session:
    """Fill in the id, the working folder and the first prompt, which stand at the top of the file."""
    reader = Reader(ending.path, most_lines=_OPENING_LINES_PER_READ)
    top, end = Header(), ending.header
    for _ in range(_MOST_OPENING_READS):
        with suppress(BadInput):  # There is no record yet.
            top = reader.read().header
        if top.first_prompt:
            break
    header = replace(
        end,
        session_id=end.session_id or top.session_id,
        cwd=top.cwd or end.cwd,
        title=end.title or top.title,
        first_prompt=top.first_prompt or end.first_prompt,
        window=end.window or top.window,
    )
    return replace(ending, header=header)


def _line_start_near_end(path: Path, byte_count: int) -> int:
    """Return the offset of the first line that starts within the last `byte_count` bytes, or 0 for a smaller file."""
    with lines.open_transcript(path) as file:
        size = file.seek(0, os.SEEK_END)
        if size <= byte_count:
            return 0
        file.seek(size - byte_count)
        file.readline(lines.MAX_LINE_BYTES)
        return file.tell()
