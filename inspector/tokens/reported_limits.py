"""The window and the threshold that a running client has reported through the plugin, which need no inferring."""

from pathlib import Path
from typing import Literal

import msgspec

from inspector.config import Config
from inspector.tokens.models import model_key
from inspector.transcript import live_files
from inspector.transcript.session import Session


class ReportedLimits(msgspec.Struct, frozen=True, kw_only=True):
    """A stored format: see docs/formats.md."""

    version: Literal[1] = 1
    model: str  # as the client names it, which may be with a suffix for the window
    window: int
    auto_compact_window: int
    threshold: int | None  # where it compacts; None if it does not do so in advance
    length: int  # of the transcript at the time, in bytes


def save(transcript: Path, limits: ReportedLimits, config: Config) -> None:
    """Store what the client has reported. Raises `Refused` if that fails."""
    live_files.save(_path(transcript, config), limits)


def load(session: Session, config: Config) -> ReportedLimits | None:
    """Return the client's last report, or None if there is none or the session has gone on with another model."""
    limits = live_files.load(_path(session.path, config), ReportedLimits)
    if limits is None or min(limits.window, limits.auto_compact_window) < 1:
        return None
    if session.rounds:
        last = session.rounds[-1]
        is_newer = last.reply.lines[0].offset >= limits.length
        if is_newer and model_key(last.model) != model_key(limits.model):
            return None
    return limits


def _path(transcript: Path, config: Config) -> Path:
    return live_files.folder_of(transcript, config) / "limits.json"
