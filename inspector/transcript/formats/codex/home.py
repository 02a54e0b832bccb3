"""Codex's own folder: its settings, where it looks for rollouts, and the locks that it holds on open ones."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from inspector.config import Config
from inspector.transcript import safe_json
from inspector.transcript.formats.client_files import is_plain_name
from inspector.transcript.formats.values import as_dict
from inspector.transcript.lines import MAX_LINE_BYTES, stem_of
from inspector.transcript.model import UUID_CHARS, Record

SESSION_FOLDERS = ("sessions", "archived_sessions")
# A revert goes on in a new file, whose name has an id of its own after the thread's.
_ROLLOUT_STEM = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-(?P<thread>.{36})(?:_(?P<revert>.{36}))?")


def codex_folder(config: Config) -> Path:
    """Return the folder in which Codex keeps everything, whether or not it exists."""
    return Path(config.env.get("CODEX_HOME") or config.home / ".codex")


def settings(config: Config) -> Record:
    """Return what Codex's `config.toml` holds, or nothing if it cannot be read."""
    import tomllib  # It is loaded late because most sessions are not Codex's.

    try:
        return tomllib.loads((codex_folder(config) / "config.toml").read_text(encoding="utf-8"))
    except (OSError, ValueError, RecursionError):
        return {}


def new_rollout_name(session_id: str) -> str:
    """Return where in its sessions folder Codex would put a thread that starts now. It goes by local time."""
    return f"{datetime.now():%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{session_id}.jsonl"


def ids_in_name(stem: str) -> tuple[str, str]:
    """Return the thread's id in a file's name, and the id that a revert added, or ""."""
    name = _ROLLOUT_STEM.fullmatch(stem)
    return (name["thread"], name["revert"] or "") if name else (stem[-UUID_CHARS:], "")


def is_found_by_id(path: Path, session_id: str) -> bool:
    """Return whether the file is named and placed so that Codex can find it by that id."""
    name = _ROLLOUT_STEM.fullmatch(path.stem)
    return bool(name and name["thread"] == session_id) and any(folder.name == "sessions" for folder in path.parents)


def current_files(paths: Iterable[Path]) -> dict[Path, Path]:
    """For each of the rollouts that a revert has left behind, return the one in which its thread goes on."""
    by_thread: dict[str, list[tuple[str, Path]]] = {}
    for path in paths:
        if path.name.startswith("rollout-"):
            thread_id, revert_id = ids_in_name(stem_of(path))
            by_thread.setdefault(thread_id, []).append((revert_id, path))
    current: dict[Path, Path] = {}
    for files in by_thread.values():
        latest_id, latest = max(files)  # These ids start with the time, in UTC.
        current |= {path: latest for revert_id, path in files if revert_id != latest_id}
    return current


def session_folders_around(rollout: Path) -> list[Path]:
    """Return the folders of sessions of the Codex that the rollout belongs to, or none if it lies elsewhere."""
    for folder in rollout.absolute().parents:
        if folder.name in SESSION_FOLDERS:
            return [folder.with_name(name) for name in SESSION_FOLDERS]
    return []


def rollouts_around(rollout: Path) -> list[Path]:
    """Return all rollouts of the Codex that this one belongs to, or else those beside it."""
    folders, pattern = session_folders_around(rollout), "rollout-*.jsonl*"
    if not folders:
        return list(rollout.absolute().parent.glob(pattern))
    return [path for folder in folders for path in folder.rglob(pattern)]


def rollouts_built_on(rollout: Path) -> list[Path]:
    """Return the forks and reverts that take their earlier history from this file."""
    found = []
    for path in rollouts_around(rollout):
        with suppress(OSError, ValueError):
            if not path.is_file():
                continue
            with path.open("rb") as file:
                meta = as_dict(as_dict(safe_json.loads(file.readline(MAX_LINE_BYTES))).get("payload"))
            if as_dict(meta.get("history_base")).get("thread_id") == rollout.stem[-UUID_CHARS:]:
                found.append(path)
    return found


@contextmanager
def writer_lock(rollout: Path, thread_id: str, config: Config, create: bool) -> Iterator[bool]:
    """Take the lock that Codex holds while it has a thread open. Yield False if somebody else holds it.

    Without `create`, a lock that has no file is free. Versions of Codex that have no folder of locks take none.
    """
    around = session_folders_around(rollout)  # Our environment need not name the folder of that Codex.
    path = (around[0].parent if around else codex_folder(config)) / "thread-writer-locks" / f"{thread_id}.lock"
    if not is_plain_name(thread_id) or not (path.is_file() or (create and path.parent.is_dir())):
        yield True
        return
    with path.open("ab" if create else "rb") as file:  # Closing the file releases the lock.
        yield _try_to_lock(file)


def _try_to_lock(file: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(0)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
