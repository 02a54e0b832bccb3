"""Whether a text that is to be redacted occurs at all. A mistyped one would look removed."""

from inspector.compaction.resume import serialiser_for
from inspector.compaction.workspace import Workspace
from inspector.errors import NothingToDo
from inspector.text import one_line
from inspector.transcript.lines import open_transcript
from inspector.transcript.redaction import needles

_SHOWN_CHARS = 12  # enough to tell which one is meant, and not all of a key


def require_found(workspace: Workspace, text: str) -> int:
    """How many records hold it, in the session and in the files that a write copies."""
    session, spellings = workspace.session, needles([text])
    beside = [path for path, _ in serialiser_for(session).sidecars(session, session.path)]
    with open_transcript(session.path) as file:
        found = sum(any(each in line for each in spellings) for line in file)
    for path in beside:
        found += sum(any(each in line for each in spellings) for line in path.read_bytes().splitlines())
    if not found:
        raise NothingToDo(
            f"“{one_line(text, _SHOWN_CHARS)}” is nowhere in the session, so it was not redacted; the case must match"
        )
    return found
