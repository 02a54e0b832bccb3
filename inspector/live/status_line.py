"""Reads the JSON that Claude Code gives to the command of its status line."""

from pathlib import Path
from typing import Annotated

import msgspec

from inspector.errors import BadInput

_Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class _ContextWindow(msgspec.Struct):
    context_window_size: _Tokens | None = None


class StatusLineInput(msgspec.Struct):
    """The keys that we use."""

    transcript_path: str
    context_window: _ContextWindow | None = None

    @property
    def transcript(self) -> Path | None:
        """The session's file, or None before its first prompt, when there is none yet."""
        path = Path(self.transcript_path)
        return path if path.is_file() and path.stat().st_size else None

    @property
    def window(self) -> int:
        """The model's window in tokens, or 0 if it is not given."""
        return (self.context_window and self.context_window.context_window_size) or 0


def read_status_line(data: bytes) -> StatusLineInput:
    """Return what the client sent. Raises `BadInput` if it is anything else."""
    try:
        return msgspec.json.decode(data.decode("utf-8-sig", errors="replace"), type=StatusLineInput)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"give a session, or Claude Code's status-line JSON on stdin ({error})") from error
