"""Memories: short facts that outlive a session, stored on this machine by project."""

import builtins
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path

import msgspec

from inspector.api.options import OFFLINE_SUMMARISER, refuse_unused_model
from inspector.api.requests import Breakers, PreparedRequest
from inspector.api.settings import load_config
from inspector.config import Config
from inspector.credentials import mask_credentials
from inspector.errors import BadInput
from inspector.memory.model import IMPORTANCES as IMPORTANCES
from inspector.memory.model import Memory
from inspector.memory.model import MemoryType as MemoryType
from inspector.memory.store import MemoryStore
from inspector.notices import Notice, OnNotice
from inspector.quantities import format_dollars
from inspector.summary.request import JobControl
from inspector.transcript.session import Session

EXTRACTORS = (OFFLINE_SUMMARISER, "api", "claude")  # by rules, or by a model that is reached in one of two ways
_Folder = str | PathLike[str]


class StoredMemory(msgspec.Struct, frozen=True, kw_only=True):
    """One memory in the store."""

    id: int
    type: MemoryType
    content: str
    importance: int  # from 1 to 5
    project: str  # the folder that its session worked in
    session_id: str  # empty for a memory that was added by hand
    round: int | None
    expires: str | None  # in ISO 8601; None if it never does


class FoundMemories(msgspec.Struct, frozen=True):
    """The result of a search or an extraction, with notices on how it was obtained."""

    memories: list[StoredMemory]
    notices: list[Notice]


class Memories:
    """The store of memories. Any thread may use it. Where `project` is None, all projects are meant."""

    def __init__(self, config: Config | None = None) -> None:
        self._config = config or load_config()
        self._store = MemoryStore(self._config)

    def list(self, project: _Folder | None = None) -> builtins.list[StoredMemory]:
        """Return the memories that have not expired."""
        return _as_values(self._store.list(_project_name(project)))

    def search(self, text: str, project: _Folder | None = None) -> FoundMemories:
        """Search by keyword and, if the model for that is installed, by meaning. The best match comes first."""
        matches = self._store.search(text, _project_name(project))
        method = Notice("search_method", matches.note or "Searched by meaning and by keyword.")
        return FoundMemories(_as_values(matches.memories), [method])

    def add(
        self, text: str, project: _Folder | None = None, type: str = MemoryType.PROJECT, importance: int = 3
    ) -> StoredMemory:
        """Store a memory for the project, by default the current folder. Raises `BadInput` for an invalid one.

        A likely secret in it is masked.
        """
        folder, text = _project_name(project), mask_credentials(text)
        return _as_values([self._store.add(text, str(Path.cwd()) if folder is None else folder, type, importance)])[0]

    def holding(self, texts: Sequence[str]) -> builtins.list[StoredMemory]:
        """Return the memories, of any project, that hold one of these texts or a piece of one."""
        return _as_values(self._store.holding(texts))

    def forget(self, id: int) -> StoredMemory:
        """Erase a memory for good, and return it. Raises `BadInput` if there is none with this id."""
        return _as_values([self._store.forget(id)])[0]

    def export(self, project: _Folder | None = None) -> str:
        """Return the memories as Markdown, for a CLAUDE.md."""
        return self._store.export(_project_name(project))

    def fetch_model(self) -> Path:
        """Download the model for search by meaning from Hugging Face, and return its folder."""
        from inspector.memory.meaning import fetch_model

        return fetch_model(self._config)


def request_extraction(
    session: Session, config: Config, breakers: Breakers, summarizer: str, model: str, redact: Sequence[str]
) -> PreparedRequest[FoundMemories]:
    """Return a request that finds the session's memories and stores them when it is run.

    No text in `redact` is sent or stored. Raises `Refused` if a model is chosen and its credentials are missing.
    """
    if summarizer not in EXTRACTORS:
        raise BadInput(f"{summarizer} cannot extract memories; choose one of {', '.join(EXTRACTORS)}")
    from inspector.analysis.secrets import masker_for

    store = MemoryStore(config)
    if summarizer == OFFLINE_SUMMARISER:
        from inspector.analysis.memories import remember

        refuse_unused_model(model)

        def extract_by_rules(_: JobControl) -> FoundMemories:
            return FoundMemories(_as_values(remember(session, config, redact)), [])

        return PreparedRequest(None, extract_by_rules)

    from inspector.memory.by_model import disclose_extraction, extract_by_model

    def extract_and_store(control: JobControl) -> FoundMemories:
        extraction = extract_by_model(session, summarizer, config, redact, model, control)
        cost = Notice("cost", f"That cost {format_dollars(extraction.cost_usd) or 'an unknown amount'}.")
        mask = masker_for(session, config)
        harmless = [memory for memory in extraction.memories if mask(memory.content) == memory.content]
        return FoundMemories(_as_values(store.remember(harmless)), [cost])

    disclosure = disclose_extraction(session, summarizer, config, redact, model)
    return PreparedRequest(disclosure, extract_and_store, breakers.named(summarizer, config.summary.breaker_failures))


def extract_memories(
    session: Session,
    config: Config,
    summarizer: str,
    model: str,
    *,
    redact_secrets: bool,
    on_notice: OnNotice,
    ask_to_redact: Callable[[], bool],
) -> FoundMemories:
    """Disclose and run an extraction in one call. `ask_to_redact` is called before any secret is sent."""
    from inspector.api.secrets import Secrets

    def prepare(without_secrets: bool) -> PreparedRequest[FoundMemories]:
        redact = Secrets(session, config).texts() if without_secrets else []
        return request_extraction(session, config, Breakers(), summarizer, model, redact)

    request = prepare(redact_secrets)
    if request.disclosure:
        on_notice(Notice("sending", request.disclosure.text))
    if request.disclosure and request.disclosure.secrets and not redact_secrets:
        on_notice(Notice("sending_secrets", request.disclosure.about_secrets))
        if ask_to_redact():
            request = prepare(without_secrets=True)
    return request.run(JobControl(on_status=lambda text: on_notice(Notice("progress", text))))


def _project_name(project: _Folder | None) -> str | None:
    """A text is a project's name as the store has it, and is taken as it is. A path is resolved first."""
    return project if project is None or isinstance(project, str) else str(Path(project).resolve())


def _as_values(memories: Iterable[Memory]) -> list[StoredMemory]:
    return [
        StoredMemory(
            id=memory.id,
            type=memory.type,
            content=memory.content,
            importance=memory.importance,
            project=memory.project,
            session_id=memory.session,
            round=memory.round,
            expires=memory.expires.isoformat() if memory.expires else None,
        )
        for memory in memories
    ]
