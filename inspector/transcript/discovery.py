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
from inspector.transcript.storage import storage_of

_DEEPEST_FOLDER = 5
# A folder is searched before the format of its files is known, so what any client keeps beside its sessions is skipped.
_SKIPPED_FOLDERS = {"node_modules", ".git", *(name for known in FORMATS for name in known.side_folders)}
_SKIPPED_FILE_PREFIXES = tuple(prefix for known in FORMATS for prefix in known.side_file_prefixes)
_SKIPPED_FILE_SUFFIXES = (".trajectory.jsonl",)  # OpenClaw's log of a session's requests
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
        path.name.endswith(lines.SUFFIXES)
        and not path.name.endswith(_SKIPPED_FILE_SUFFIXES)
        and not path.name.startswith(_SKIPPED_FILE_PREFIXES)
        and path.parent.name not in _SKIPPED_FOLDERS
    )


def find_sessions(folders: list[Path]) -> list[SessionFile]:
    """Return the session files in and below the folders, most recent first. What cannot be listed is skipped.

    Of a session that has gone on in a later file, only that file is returned.
    """
    files = [file for folder in folders for file in _sessions_under(folder.absolute(), _DEEPEST_FOLDER)]
    paths = [file.path for file in files]
    superseded = {path for known in FORMATS for path in known.superseded(paths)}
    current = [file for file in files if file.path not in superseded] if superseded else files
    return sorted(current, key=lambda file: (-file.modified, file.path))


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
    if os.path.lexists(name) or name.endswith(lines.SUFFIXES) or Path(name).name != name:
        return Path(name)
    stems = {file.path: lines.stem_of(file.path) for file in find_sessions(session_folders(config))}
    fits = [path for path, stem in stems.items() if stem == name]
    if not fits:
        fits = [
            path
            for path, stem in stems.items()
            if any(known.id_in_file_name(stem).startswith(name) for known in FORMATS)
        ]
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
    storage, byte_count = storage_of(path), _FIRST_LOOK_BYTES
    while True:
        with storage.open() as contents:
            start = contents.line_start_near_end(byte_count)
        if start == contents.start:
            return Reader(storage).read()
        with suppress(BadInput):  # There is no record in that part.
            ending = Reader(storage, start).read()
            if _tells_present_size(ending):
                return _with_opening(ending)
        byte_count *= 3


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
    reader = Reader(ending.storage, most_lines=_OPENING_LINES_PER_READ)
    top, end = Header(), ending.header
    for _ in range(_MOST_OPENING_READS):
        with suppress(BadInput):  # There is no record yet.
            top = reader.read().header
        if top.first_prompt:
            break
    session_id = end.session_id or top.session_id
    if ending.earlier_files:  # The oldest file may be that of another session, from which this one was forked.
        with suppress(BadInput):
            session_id = Reader(ending.storage, start=0, most_lines=1).read().header.session_id or session_id
    header = replace(
        end,
        session_id=session_id,
        cwd=top.cwd or end.cwd,
        title=end.title or top.title,
        first_prompt=top.first_prompt or end.first_prompt,
        window=end.window or top.window,
    )
    return replace(ending, header=header)
