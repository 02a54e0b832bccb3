"""Decides where a written session goes, and builds the shell command that resumes it."""

import uuid
from pathlib import Path

from inspector import files
from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript.formats.base import Serialiser
from inspector.transcript.model import UUID
from inspector.transcript.session import Session
from inspector.transcript.shells import POSIX, users_shell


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
    id_in_name = source.format.id_in_file_name(output.stem) if output else ""
    session_id = id_in_name if UUID.fullmatch(id_in_name) else str(uuid.uuid4())
    path = (output or _default_path(source, session_id, config)).absolute()
    files.refuse_existing(path)
    return session_id, path


def _default_path(source: Session, session_id: str, config: Config) -> Path:
    if config.scratch:  # A trial run, such as the demo, keeps out of the client's folders.
        return config.scratch / f"{session_id}.jsonl"
    path = serialiser_for(source).destination(source, session_id, config)
    is_beside_source = path.parent == source.path.absolute().parent
    if not is_beside_source and not POSIX.can_quote(path.parent.name):
        raise Refused("the session's working folder has control characters in its name", code="needs_output")
    return path


def resume_command(source: Session, output: Path, session_id: str, config: Config, model: str = "") -> str:
    """Return a shell command that resumes `output` in the working folder of `source`. It is safe to paste."""
    serialiser = serialiser_for(source)
    words = serialiser.resume_words(output, session_id, model, config)
    return users_shell().command_line([*serialiser.steps_before_resume(output, session_id), words], source.header.cwd)
