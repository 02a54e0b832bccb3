"""Finds the sessions of every supported client on this machine."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.transcript import lines
from inspector.transcript.formats import FORMATS
from inspector.transcript.storage import openclaw, storage_of

_DEEPEST_FOLDER = 5
_DEEPEST_SIDE_FOLDER = 3  # below a folder of subagents
# A folder is searched before the format of its files is known, so what any client keeps beside its sessions is skipped.
_FOREIGN_FOLDERS = {"node_modules", ".git"}
_SKIPPED_FOLDERS = {*_FOREIGN_FOLDERS, *(name for known in FORMATS for name in known.side_folders)}
_SKIPPED_FILE_PREFIXES = tuple(prefix for known in FORMATS for prefix in known.side_file_prefixes)
_SKIPPED_FILE_SUFFIXES = (".trajectory.jsonl",)  # OpenClaw's log of a session's requests


class SessionFile(NamedTuple):
    """What looks like a session by its name and place. Its records have not been read."""

    path: Path  # for a session in a database, this is a name and no file
    modified: float  # seconds since the epoch
    size: int  # the bytes of a file, or the rows in a database


class Transcripts(NamedTuple):
    """All that holds requests in some folders."""

    sessions: list[SessionFile]  # as `find_sessions` gives them, in any order
    others: list[SessionFile]  # the transcripts of subagents, and what sessions have left behind when they went on

    @property
    def files(self) -> list[SessionFile]:
        return self.sessions + self.others


def session_folders(config: Config) -> list[Path]:
    """Return the folders where the clients keep their sessions, whether or not they exist."""
    of_files = [folder for known in FORMATS for folder in known.folders(config)]
    return list(dict.fromkeys([*of_files, *openclaw.database_folders(config)]))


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
    return _is_session_name(path.name) and path.parent.name not in _SKIPPED_FOLDERS


def _is_session_name(name: str) -> bool:
    is_side_file = name.endswith(_SKIPPED_FILE_SUFFIXES) or name.startswith(_SKIPPED_FILE_PREFIXES)
    return name.endswith(lines.SUFFIXES) and not is_side_file


def is_stored(name: str) -> bool:
    """Return whether there is still a file with that path, or such a session in a database."""
    if os.path.lexists(name):
        return True
    path = Path(name)
    try:
        return openclaw.is_database(path.parent) and path.name in openclaw.directory_of(path.parent).ids
    except (Refused, OSError, ValueError):
        return False


def may_change_sessions(path: Path) -> bool:
    """Return whether a change to this file may be a change to a session, or to which sessions there are."""
    return is_session_file(path) or ".sqlite" in path.name


def holds_sessions(path: Path) -> bool:
    """Return whether a path is one that `find_sessions` can search: a folder, or a database."""
    return path.is_dir() or (openclaw.is_database(path) and path.is_file())


def find_sessions(folders: list[Path]) -> list[SessionFile]:
    """Return the sessions in and below the folders, most recent first. A folder that cannot be listed is skipped.

    A database may stand in for a folder. Of a session that has gone on in a later file, or under a later id in a
    database, only the later one is returned.
    """
    return most_recent_first(_current(_stored_files(folders)))


def most_recent_first(files: Iterable[SessionFile]) -> list[SessionFile]:
    """Return the files in the order of a list of sessions."""
    return sorted(files, key=lambda file: (-file.modified, file.path))


def find_transcripts(folders: list[Path]) -> Transcripts:
    """Return the sessions in and below the folders, and every other transcript there."""
    subagents: list[SessionFile] = []
    stored = list(dict.fromkeys(_stored_files(folders, subagents)))
    sessions = list(_current(stored))
    current = {file.path for file in sessions}
    left_behind: list[SessionFile] = []
    for file in stored:
        if file.path not in current:
            left_behind += _replaced_sessions_in(file.path) if openclaw.is_database(file.path) else [file]
    return Transcripts(sessions, list(dict.fromkeys(left_behind + subagents)))


def _replaced_sessions_in(database: Path) -> Iterator[SessionFile]:
    with suppress(Refused):
        directory = openclaw.directory_of(database)
        for session_id in sorted(directory.ids.difference(directory.current)):
            with suppress(Refused):
                yield SessionFile(database / session_id, *storage_of(database / session_id).revision())


def _stored_files(folders: list[Path], subagents: list[SessionFile] | None = None) -> list[SessionFile]:
    """Return the session files and the databases in and below the folders. Subagents' files are added to the list."""
    files = []
    for folder in folders:
        if openclaw.is_database(folder):
            with suppress(OSError):
                files.append(_described(folder.absolute(), folder.stat()))
        else:
            files += _files_under(folder.absolute(), _DEEPEST_FOLDER, subagents)
    return files


def _files_under(folder: Path, levels_left: int, subagents: list[SessionFile] | None) -> Iterator[SessionFile]:
    with suppress(OSError), os.scandir(folder) as listing:
        children = list(listing)
        # Beside its database, an agent keeps the private folders of the programs that it runs.
        if any(child.name == openclaw.DATABASE_NAME for child in children):
            levels_left = 0
        may_hold_sessions = folder.name not in _SKIPPED_FOLDERS
        for child in children:
            name = child.name
            try:
                if child.is_file():
                    if (may_hold_sessions and _is_session_name(name)) or name == openclaw.DATABASE_NAME:
                        yield _described(folder / name, child.stat())
                    elif subagents is not None and name.startswith(_SKIPPED_FILE_PREFIXES) and name.endswith(".jsonl"):
                        subagents.append(_described(folder / name, child.stat()))
                elif levels_left and name not in _SKIPPED_FOLDERS and child.is_dir():
                    yield from _files_under(folder / name, levels_left - 1, subagents)
                elif subagents is not None and name in _SKIPPED_FOLDERS - _FOREIGN_FOLDERS and levels_left:
                    # What is named like a session in there is none, so only the list of subagents gains.
                    list(_files_under(folder / name, min(levels_left - 1, _DEEPEST_SIDE_FOLDER), subagents))
            except OSError:
                continue


def _described(path: Path, status: os.stat_result) -> SessionFile:
    return SessionFile(path, status.st_mtime, status.st_size)


def _current(stored: list[SessionFile]) -> Iterator[SessionFile]:
    """Yield the current sessions that some files hold."""
    paths = [file.path for file in stored]
    superseded = {path for known in FORMATS for path in known.superseded(paths)}
    for file in stored:
        if openclaw.is_database(file.path):
            yield from _sessions_in(file)
        elif not superseded or file.path not in superseded:
            yield file


def _sessions_in(database: SessionFile) -> list[SessionFile]:
    try:
        sessions = openclaw.directory_of(database.path).current
    except Refused:
        return [database]  # Whoever opens it is told why it cannot be read.
    return [SessionFile(database.path / session_id, *revision) for session_id, revision in sessions.items()]


def locate(name: str, config: Config) -> Path:
    """Return the session that a path, a session id, the start of an id or an OpenClaw key stands for.

    A path is returned whether or not it exists. One that leads into a database may end in any of the other three, or
    in the database itself if that has one session. Raises `BadInput` if a name fits no session, or several.
    """
    path = Path(name)
    if openclaw.is_database(path) and path.is_file():
        sessions = openclaw.directory_of(path).current
        return path / next(iter(sessions)) if len(sessions) == 1 else path
    if openclaw.is_database(path.parent) and path.parent.is_file():
        return _the_one(path.name, _fitting(path.name, _stored_files([path.parent])) or [path])
    is_key = name.startswith(openclaw.KEY_PREFIX)  # A key may hold a slash.
    if os.path.lexists(name) or (not is_key and (name.endswith(lines.SUFFIXES) or path.name != name)):
        return path
    return _the_one(name, _fitting(name, _stored_files(session_folders(config))) if name else [])


def _fitting(name: str, stored: list[SessionFile]) -> list[Path]:
    """Return the sessions that fit a name best: by their whole name, or else by the start of their id."""
    stems = {file.path: lines.stem_of(file.path) for file in stored if not openclaw.is_database(file.path)}
    keyed: list[Path] = []
    ids: dict[Path, str] = {}
    for database in (file.path for file in stored if file.path not in stems):
        with suppress(Refused):
            directory = openclaw.directory_of(database)
            ids |= {database / session_id: session_id for session_id in directory.ids}
            keyed += [database / directory.by_key[name]] if name in directory.by_key else []
    # A session that OpenClaw has imported may still lie beside it as a file, which OpenClaw no longer reads.
    imported = set(ids.values())
    stems = {path: stem for path, stem in stems.items() if stem not in imported} | ids
    if whole := keyed or [path for path, stem in stems.items() if stem == name]:
        return whole
    superseded = {path for known in FORMATS for path in known.superseded([file.path for file in stored])}
    return [
        path
        for path, stem in stems.items()
        if any(known.id_in_file_name(stem).startswith(name) for known in FORMATS) and path not in superseded
    ]


def _the_one(name: str, fits: list[Path]) -> Path:
    if not fits:
        raise BadInput(f"{name or 'an empty name'} is neither a file nor a session's id; `inspector list` shows them")
    if len(fits) > 1:
        first, second, *_ = sorted(fits)
        raise BadInput(f"{name} fits {len(fits)} sessions, such as {first} and {second}; give more, or the path")
    return fits[0]
