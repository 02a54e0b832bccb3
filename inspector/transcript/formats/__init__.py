"""The transcript formats. Only this package knows the keys of a format, and no format imports another."""

from inspector.transcript.formats.base import Format
from inspector.transcript.formats.claude.reader import ClaudeCode
from inspector.transcript.formats.codex.reader import Codex
from inspector.transcript.formats.pi.reader import Pi
from inspector.transcript.model import Record

# These are tried in order. Claude Code comes last, because its test of a record is the loosest.
FORMATS: tuple[type[Format], ...] = (Pi, Codex, ClaudeCode)
CLIENT_NAMES = f"{ClaudeCode.client}, {Pi.client} or {Codex.client}"  # for messages


def detect(record: Record) -> type[Format] | None:
    """Return the format that a record is in, or None if no format recognises it."""
    for candidate in FORMATS:
        if candidate.recognises(record):
            return candidate
    return None
