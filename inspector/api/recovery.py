"""Takes back a write, together with the draft that was put aside for it."""

from contextlib import suppress
from pathlib import Path

from inspector.api import saved_drafts
from inspector.compaction import undo as undoing
from inspector.compaction.undo import Undone
from inspector.config import Config


def undo(path: Path, config: Config) -> Undone:
    """Take back the last write to `path`. Raises `Refused` if that would lose later work."""
    written = undoing.followed_link(path)
    undone = undoing.undo(written, config)
    with suppress(OSError):  # The undo stands either way.
        saved_drafts.unshelve_draft(undone.session, written, config)
    return undone
