"""Decides where a written session goes, and builds the shell command that resumes it."""

import os
import re
import shlex
import uuid
from pathlib import Path, PurePath

from inspector import files
from inspector.config import Config
from inspector.errors import Refused
from inspector.text import sanitise_for_terminal
from inspector.transcript.formats.base import Serialiser
from inspector.transcript.model import UUID
from inspector.transcript.session import Session

_TAB_OR_NEWLINE = r"[\t\n]"
_BACKSLASH_THAT_FISH_READS = r"\\(?=['\\]|$)"  # Between single quotes, fish takes this one for an escape.


def serialiser_for(session: Session) -> Serialiser:
    """Return the writer for the session's format. Raises `Refused` if the format or this file is read-only."""
    serialiser = session.format.serialiser()
    if serialiser is None:
        raise Refused(f"{session.format.client} sessions can be read, but inspector cannot write them")
    if session.header.subagent:
        raise Refused("a subagent's transcript is read-only; compact the session that started it")
    return serialiser


def new_session(source: Session, output: Path | None, config: Config) -> tuple[str, Path]:
    """Return the id and the path for a new session that is written from `source`. Nothing is created.

    Clients go by a file's name, so an `output` that is named like an id gives the session that id. Raises `Refused` if
    the path is taken, or if no safe one can be chosen.
    """
    session_id = output.stem if output and UUID.fullmatch(output.stem) else str(uuid.uuid4())
    path = (output or _default_path(source, session_id, config)).absolute()
    files.refuse_existing(path)
    return session_id, path


def _default_path(source: Session, session_id: str, config: Config) -> Path:
    if config.scratch:  # A trial run, such as the demo, keeps out of the client's folders.
        return config.scratch / f"{session_id}.jsonl"
    path = serialiser_for(source).destination(source, session_id, config)
    is_beside_source = path.parent == source.path.absolute().parent
    if not is_beside_source and _safe_in_quotes(path.parent.name) != path.parent.name:
        raise Refused("the session's working folder has control characters in its name", code="needs_output")
    return path


def resume_command(source: Session, output: Path, session_id: str, config: Config, model: str = "") -> str:
    """Return a shell command that resumes `output` in the working folder of `source`. It is safe to paste."""
    quote = _quote_for_powershell if os.name == "nt" else shlex.quote
    and_then = "; " if os.name == "nt" else " && "
    words = serialiser_for(source).resume_words(output, session_id, model, config)
    command = " ".join(quote(_safe_in_quotes(word)) for word in words)
    cwd = source.header.cwd
    if PurePath(cwd).is_absolute() and _safe_in_quotes(cwd) == cwd:
        return f"cd {quote(cwd)}{and_then}{command}"
    return command


def _safe_in_quotes(word: str) -> str:
    """Replace with U+FFFD each character that a terminal or a shell would act on even between quotes."""
    unsafe = _TAB_OR_NEWLINE if os.name == "nt" else f"{_TAB_OR_NEWLINE}|{_BACKSLASH_THAT_FISH_READS}"
    return re.sub(unsafe, "\ufffd", sanitise_for_terminal(word))


def _quote_for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w-]+", word):
        return word
    doubled_quotes = re.sub("['‘’‚‛]", r"\g<0>\g<0>", word)  # PowerShell takes typographic quotes for plain ones.
    return f"'{doubled_quotes}'"
