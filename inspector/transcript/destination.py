"""Where a written session goes, and the command that resumes it."""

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
from inspector.transcript.session import UUID, Session


def serialiser_for(session: Session) -> Serialiser:
    serialiser = session.format.serialiser()
    if serialiser is None:
        raise Refused(f"{session.format.client} sessions can be read, but inspector cannot write them")
    if session.header.subagent:
        raise Refused("a subagent's transcript is read-only; compact the session that started it")
    return serialiser


def new_session(source: Session, output: Path | None, config: Config) -> tuple[str, Path]:
    """The id and the free path of a session written from `source`. The client goes by the file's name."""
    session_id = output.stem if output and UUID.fullmatch(output.stem) else str(uuid.uuid4())
    path = (output or _destination(source, session_id, config)).absolute()
    files.refuse_existing(path)
    return session_id, path


def _destination(source: Session, session_id: str, config: Config) -> Path:
    if config.scratch:
        return config.scratch / f"{session_id}.jsonl"
    path = serialiser_for(source).destination(source, session_id, config)
    if path.parent != source.path.absolute().parent and _plain(path.parent.name) != path.parent.name:
        raise Refused("the session's working folder has control characters in its name", code="needs_output")
    return path


def resume_command(source: Session, output: Path, session_id: str, config: Config, model: str = "") -> str:
    quote, then = (_quote_for_powershell, ";") if os.name == "nt" else (shlex.quote, " &&")
    words = serialiser_for(source).resume_words(output, session_id, model, config)
    command, cwd = " ".join(quote(_plain(word)) for word in words), source.header.cwd
    return f"cd {quote(cwd)}{then} {command}" if PurePath(cwd).is_absolute() and _plain(cwd) == cwd else command


def _plain(word: str) -> str:
    """Without what acts even between quotes: controls, and a backslash, which ends fish's quoting early."""
    return re.sub(r"[\t\n]" if os.name == "nt" else r"[\t\n]|\\(?=['\\]|$)", "\ufffd", sanitise_for_terminal(word))


def _quote_for_powershell(word: str) -> str:
    return word if re.fullmatch(r"[\w-]+", word) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
