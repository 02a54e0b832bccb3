"""The only code that knows the keys of a transcript format."""

from inspector.transcript.formats.base import Format
from inspector.transcript.formats.claude.reader import ClaudeCode
from inspector.transcript.formats.codex.reader import Codex
from inspector.transcript.formats.pi.reader import Pi
from inspector.transcript.model import Record

FORMATS: tuple[type[Format], ...] = (Pi, Codex, ClaudeCode)


def detect(record: Record) -> type[Format] | None:
    return next((each for each in FORMATS if each.recognises(record)), None)
