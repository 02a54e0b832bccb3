"""The small files that inspector keeps about a session that a client runs with the plugin.

Each session has a folder `live/<its id>/` in the data folder. docs/formats.md lists the files in it.
"""

from pathlib import Path
from typing import TypeVar

import msgspec

from inspector import files
from inspector.config import Config

_Stored = TypeVar("_Stored")


def root(config: Config) -> Path:
    """Return the folder that holds the folders of all sessions."""
    return config.data_folder / "live"


def folder_of(transcript: Path, config: Config) -> Path:
    """Return a session's folder, which need not exist. The client names a transcript after its session's id."""
    return root(config) / (transcript.stem.strip(".") or "unnamed")


def save(path: Path, value: msgspec.Struct) -> None:
    """Write a value over the file's earlier one, in one step. Raises `Refused` if that fails."""
    files.replace(path, msgspec.json.encode(value))


def load(path: Path, kind: type[_Stored]) -> _Stored | None:
    """Return the value in a file, or None if the file is missing or holds no such value."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return None
