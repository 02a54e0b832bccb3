"""The ways in which clients store sessions. All reading of a transcript goes through a `Storage`."""

from pathlib import Path

from inspector.transcript.storage.base import Storage
from inspector.transcript.storage.jsonl import JsonlStorage
from inspector.transcript.storage.openclaw import OpenClawStorage, is_database


def storage_of(path: Path) -> Storage:
    """Return the storage of the session with that name, whether or not there is such a session."""
    return OpenClawStorage(path) if is_database(path.parent) or is_database(path) else JsonlStorage(path)
