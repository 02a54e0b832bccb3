"""Finds the sessions on this machine, and takes a quick look at one."""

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
_NOT_SESSIONS = {"subagents", "tool-results", "node_modules", ".git"}
_FIRST_LOOK_BYTES = 24 * 2**10
_OPENING_LINES, _OPENING_READS = 3, 4


class SessionFile(NamedTuple):
    path: Path
    modified: float
    size: int


def session_folders(config: Config) -> list[Path]:
    return [folder for each in FORMATS for folder in each.folders(config)]


def samples_folder() -> Path:
    package = Path(__file__).parent.parent
    installed = package / "sample_transcripts"
    return installed if installed.is_dir() else package.parent / "sample_transcripts"


def is_sample(path: Path) -> bool:
    """Return whether the path, or the file that it links to, is one of the samples that come with inspector."""
    return path.resolve().parent == samples_folder().resolve()


def is_session_file(path: Path) -> bool:
    """Subagents have files of their own, and are no sessions."""
    return path.suffix == ".jsonl" and not path.name.startswith("agent-") and path.parent.name not in _NOT_SESSIONS


def find_sessions(folders: list[Path]) -> list[SessionFile]:
    """Most recent first."""
    found = (each for folder in folders for each in _walk(folder.absolute(), _DEEPEST_FOLDER))
    return sorted(found, key=lambda each: (-each.modified, each.path))


def _walk(folder: Path, depth: int) -> Iterator[SessionFile]:
    with suppress(OSError), os.scandir(folder) as listing:
        for each in listing:
            with suppress(OSError):
                if each.is_file() and is_session_file(path := Path(each.path)):
                    status = each.stat()
                    yield SessionFile(path, status.st_mtime, status.st_size)
                elif depth and each.name not in _NOT_SESSIONS and each.is_dir():
                    yield from _walk(Path(each.path), depth - 1)


def locate(name: str, config: Config) -> Path:
    """The file that a path, a session id or the start of one stands for."""
    if os.path.lexists(name) or name.endswith(".jsonl") or Path(name).name != name:
        return Path(name)
    everything = [each.path for each in find_sessions(session_folders(config))]
    # Other clients put a time before the id.
    found = [path for path in everything if path.stem == name] or [
        path for path in everything if path.stem.startswith(name) or path.stem[-36:].startswith(name)
    ]
    if not found or not name:
        raise BadInput(f"{name or 'an empty name'} is neither a file nor a session's id; `inspector list` shows them")
    if len(found) > 1:
        raise BadInput(f"{name} fits {len(found)} sessions, such as {found[0]} and {found[1]}; give more, or the path")
    return found[0]


def read_ending(path: Path) -> Session:
    """Enough of the end of a file to size its next request. Its round numbers and history are not the file's."""
    reach = _FIRST_LOOK_BYTES
    while start := _line_near_end(path, reach):
        with suppress(BadInput):
            session = Reader(path, start).read()
            measured = [item for item in session.live if item.reply and item.reply.has_usage]
            whole = session.header.provenance and session.chain and session.chain[0].role is Role.BOUNDARY
            # The first reply in view may have lost its first lines.
            if not session.header.subagent and (whole or (measured and measured[-1].key > 1)):
                return _with_opening(session)
        reach *= 3
    return Reader(path).read()


def _with_opening(ending: Session) -> Session:
    """The id, the folder and the first prompt stand at the top of the file."""
    reader, top, end = Reader(ending.path, most_lines=_OPENING_LINES), Header(), ending.header
    for _ in range(_OPENING_READS):
        with suppress(BadInput):  # No record yet.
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


def _line_near_end(path: Path, reach: int) -> int:
    with lines.open_transcript(path) as file:
        size = file.seek(0, os.SEEK_END)
        if size <= reach:
            return 0
        file.seek(size - reach)
        file.readline(lines.MAX_LINE_BYTES)
        return file.tell()
