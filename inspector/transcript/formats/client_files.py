"""Cautious access to the files that clients keep around a transcript.

Their paths and names often come from the transcript itself, and so may point anywhere.
"""

import re
from pathlib import Path

from inspector.transcript import safe_json
from inspector.transcript.formats.values import as_dict
from inspector.transcript.model import Record

_LARGEST_SETTINGS_BYTES = 2**25
_PLAIN_NAME = re.compile(r"\w[\w.-]{0,200}")


def read_settings(path: Path) -> Record:
    """Return the object in a client's small JSON file, or an empty one if the file is missing, large or unreadable."""
    try:
        if is_remote(path) or not path.is_file() or path.stat().st_size > _LARGEST_SETTINGS_BYTES:
            return {}
        return as_dict(safe_json.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError):
        return {}


def is_remote(path: Path) -> bool:
    """Return whether the path is a Windows network path. Even looking at such a path reaches the network."""
    return path.drive.startswith("\\")


def is_plain_name(name: str) -> bool:
    """Return whether the name, when joined to a folder, can only mean something directly in that folder."""
    return _PLAIN_NAME.fullmatch(name) is not None


def file_inside(folder: Path, name: str) -> Path | None:
    """Return the folder's file of that name, or None if there is none or the name or a link leads elsewhere."""
    path = folder / name
    return path if is_plain_name(name) and path.is_file() and not path.is_symlink() else None
