"""Checks that a text which is to be redacted occurs in the session, because a mistyped one would look removed."""

from inspector.compaction.workspace import Workspace
from inspector.errors import NothingToDo
from inspector.text import one_line
from inspector.transcript.ancestry import ancestors
from inspector.transcript.destination import serialiser_for
from inspector.transcript.redaction import lines_holding

_SHOWN_CHARS = 12  # enough to tell which one is meant, and not all of a key


def require_found(workspace: Workspace, text: str) -> int:
    """Return how many records hold the text, in the session, its side files or its sources. Raises `NothingToDo`."""
    session = workspace.session
    paths = [session.path, *(path for path, _ in serialiser_for(session).sidecars(session, session.path))]
    found = sum(lines_holding(path, [text]) for path in paths)
    found = found or sum(lines_holding(source.path, [text]) for source in ancestors(session, workspace.config))
    if not found:
        raise NothingToDo(
            f"“{one_line(text, _SHOWN_CHARS)}” is nowhere in the session, so it was not redacted; the case must match"
        )
    return found
