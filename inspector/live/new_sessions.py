"""Tells the user of an open session how to go on in a new session that was written from it.

A write happens in the app, whose last words the client wipes from the screen. So the command is also noted in a file,
and the plugin shows it when `/inspect` returns.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from inspector.config import Config
from inspector.errors import Refused
from inspector.live import presence
from inspector.transcript import live_files


class _Note(msgspec.Struct, frozen=True, kw_only=True):
    """A stored format: see docs/formats.md."""

    version: Literal[1] = 1
    time: float
    written: str  # the new session's path


def announce(source: Path, written: Path, session_id: str, config: Config) -> str | None:
    """Return what to type into the client that has `source` open, or None if no such client could find `written`."""
    is_found_by_id = written.resolve() == source.resolve().with_name(f"{session_id}.jsonl")
    if not is_found_by_id or written.resolve() == source.resolve() or not presence.client_of(source, config):
        return None
    if presence.has_plugin(source, config):
        with suppress(Refused, OSError):  # The write has succeeded, and its caller shows the command too.
            live_files.save(_path(source, config), _Note(time=time.time(), written=str(written.absolute())))
    return _command(written)


def announced_since(source: Path, since: float, config: Config) -> str | None:
    """Return the command for a session that was written after that time and not undone, or None."""
    note = live_files.load(_path(source, config), _Note)
    return _command(Path(note.written)) if note and note.time >= since and Path(note.written).exists() else None


def _command(written: Path) -> str:
    return f"/resume {written.stem}"


def _path(source: Path, config: Config) -> Path:
    return live_files.folder_of(source, config) / "written.json"
