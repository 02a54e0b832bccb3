"""Takes back inspector's last write to a session."""

from contextlib import suppress
from pathlib import Path

import msgspec

from inspector.api import saved_drafts
from inspector.compaction import undo as core
from inspector.config import Config
from inspector.notices import Notice


class UndoResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """What an undo did."""

    removed: bool  # True if a written file was deleted; False if an append was taken back
    session: Path  # the transcript to go on with
    notices: tuple[Notice, ...] = ()


def undo(path: Path, config: Config) -> UndoResult:
    """Take back the last write to `path`, and bring back the edited draft that was put aside for that write.

    Raises `Refused` if inspector has not written to the file, or if undoing would lose later work.
    """
    written = core.followed_link(path)
    undone = core.undo(written, config)
    with suppress(OSError):  # The undo stands either way.
        saved_drafts.unshelve_draft(undone.session, written, config, undone.length_before)
    return UndoResult(undone.removed, undone.session, (Notice("orphans", undone.notice),) if undone.notice else ())
