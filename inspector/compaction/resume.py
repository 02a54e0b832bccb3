"""The command that resumes a written session."""

import os
import re
import shlex
from pathlib import Path, PurePath

from inspector.config import Config
from inspector.errors import Refused
from inspector.text import inert
from inspector.transcript.formats.base import Serialiser
from inspector.transcript.session import Session


def serialiser_for(session: Session) -> Serialiser:
    serialiser = session.format.serialiser()
    if serialiser is None:
        raise Refused(f"{session.format.client} sessions can be read, but inspector cannot write them")
    if session.header.subagent:
        raise Refused("a subagent's transcript is read-only; compact the session that started it")
    return serialiser


def destination(source: Session, session_id: str, config: Config) -> Path:
    if config.scratch:
        return config.scratch / f"{session_id}.jsonl"
    path = serialiser_for(source).destination(source, session_id, config)
    if path.parent != source.path.absolute().parent and _plain(path.parent.name) != path.parent.name:
        raise Refused("the session's working folder has control characters in its name; give --output")
    return path


def resume_command(source: Session, output: Path, session_id: str, config: Config, model: str = "") -> str:
    quote, then = (_quote_for_powershell, ";") if os.name == "nt" else (shlex.quote, " &&")
    words = serialiser_for(source).resume_words(output, session_id, model, config)
    command, cwd = " ".join(quote(_plain(word)) for word in words), source.header.cwd
    return f"cd {quote(cwd)}{then} {command}" if PurePath(cwd).is_absolute() and _plain(cwd) == cwd else command


def _plain(word: str) -> str:
    """Without what acts even between quotes: controls, and a backslash, which ends fish's quoting early."""
    return re.sub(r"[\t\n]" if os.name == "nt" else r"[\t\n]|\\(?=['\\]|$)", "\ufffd", inert(word))


def _quote_for_powershell(word: str) -> str:
    return word if re.fullmatch(r"[\w-]+", word) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
