"""The command that resumes a written session."""

import os
import re
import shlex
from pathlib import Path, PurePosixPath, PureWindowsPath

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
    return serialiser_for(source).destination(source, session_id, config)


def resume_command(source: Session, output: Path, session_id: str, config: Config, model: str = "") -> str:
    quote, then = (_quote_for_powershell, ";") if os.name == "nt" else (shlex.quote, " &&")
    command = " ".join(map(quote, serialiser_for(source).resume_words(output, session_id, model, config)))
    cwd = source.header.cwd
    absolute = PurePosixPath(cwd).is_absolute() or PureWindowsPath(cwd).is_absolute()
    return f"cd {quote(cwd)}{then} {command}" if absolute and inert(cwd) == cwd and "\n" not in cwd else command


def _quote_for_powershell(word: str) -> str:
    return word if re.fullmatch(r"[\w-]+", word) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
