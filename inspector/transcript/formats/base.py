"""What a format provides: a reader, the facts about its client, and at most one serialiser."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import orjson

from inspector.transcript.index import Index
from inspector.transcript.model import Body, Entry, Record

if TYPE_CHECKING:
    from inspector.config import Config
    from inspector.transcript.formats.record_editor import RecordEditor
    from inspector.transcript.provenance import Seal
    from inspector.transcript.session import Session
    from inspector.transcript.write_spec import Addition, Copy, WriteSpec

_LARGEST_SETTINGS_BYTES = 2**22


class ClientLimits(NamedTuple):
    """What the client's own settings say about its thresholds. 0: they say nothing."""

    auto_compact: bool = True
    largest_window: int = 0
    auto_compact_window: int = 0
    auto_compact_percent: float = 0
    reserve: int = 0  # held back from the window, in place of the summary's reserve
    auto_compact_tokens: int = 0  # where it compacts, if its rule is not Claude Code's: this far below the window
    auto_compact_share: float = 0  # or at this share of the window


class Format(ABC):
    """An instance reads one file."""

    name: ClassVar[str]
    client: ClassVar[str]
    records_window: ClassVar[bool] = True  # else `Header.window` follows from the model
    has_simulated_rules: ClassVar[bool] = False  # the simulator models this client's own thresholds
    signs_thinking: ClassVar[bool] = False  # its client sends thinking as it is, so the API needs a signature
    harmless: ClassVar[frozenset[str]] = frozenset()  # kinds of fault that its client makes and mends as a routine
    needs_header: ClassVar[bool] = False  # its client reads no file whose first record does not name the session
    summary_frame: ClassVar[tuple[str, ...]] = ()  # the first words of the lines that its client puts around a summary

    def __init__(self) -> None:
        self.index = Index()

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool: ...

    @abstractmethod
    def add(self, record: Record, line: int, offset: int, length: int, piece: int) -> None:
        """Index one record. No value in it can be trusted to have its usual type."""

    @abstractmethod
    def chain(self, first: Entry | None) -> list[Entry]:
        """The live branch in sending order. It may start at `first`, if that lies on it."""

    @staticmethod
    @abstractmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        """One body for each of the entry's blocks."""

    @staticmethod
    @abstractmethod
    def is_record_of(record: Record, entry: Entry) -> bool:
        """Whether a record read again is still the one that was indexed."""

    @staticmethod
    @abstractmethod
    def sent_content(record: Record) -> object:
        """The part of a record that the model sees, to compare two that have the same id."""

    @staticmethod
    @abstractmethod
    def folders(config: Config) -> list[Path]:
        """Where the client keeps its sessions."""

    def title(self) -> str:
        return self.index.header.title

    @staticmethod
    def limits(session: Session, config: Config) -> ClientLimits:
        return ClientLimits()

    @staticmethod
    def compacts_early(version: str) -> bool:
        """Return whether that version of the client auto-compacted earlier than today's does."""
        return False

    @staticmethod
    def may_wait_for_refusal(version: str) -> bool:
        """Return whether that version of the client compacts some models only after the API has refused a request."""
        return False

    @staticmethod
    def error_notice_in(summary: str) -> str:
        """Return the error message that the client saved in place of a summary, or "" if the text holds none."""
        return ""

    @staticmethod
    def is_failed_compaction(notice: str) -> bool:
        """Return whether a notice from the client says that its own compaction failed."""
        return False

    @staticmethod
    def serialiser() -> Serialiser | None:
        return None

    @staticmethod
    def record_editor() -> RecordEditor | None:
        return None

    @staticmethod
    def subagent_path(session: Session, agent_id: str) -> Path | None:
        return None

    @staticmethod
    def notes_path(session: Session) -> Path | None:
        """Notes that the client kept during the session."""
        return None

    @staticmethod
    def saved_output_path(session: Session, name: str) -> Path | None:
        return None


class Serialiser(ABC):
    @abstractmethod
    def lines(self, spec: WriteSpec) -> Iterator[bytes]:
        """Every line of a write but the last. They must read as a session on their own."""

    @abstractmethod
    def closing_line(self, spec: WriteSpec, seal: Seal) -> bytes: ...

    @abstractmethod
    def destination(self, source: Session, session_id: str, config: Config) -> Path:
        """Where a new session goes so that the client finds it."""

    @abstractmethod
    def resume_words(self, path: Path, session_id: str, model: str, config: Config) -> list[str]:
        """The command that resumes a written file. `model` is empty if the file carries it."""

    def with_large_window(self, model: str) -> str:
        """Return the name by which the client selects a model together with its optional large window."""
        return model

    def resume_notices(self, path: Path, session_id: str) -> list[str]:
        """What the client does with a file of that name that the user would not expect."""
        return []

    def api_blocks(self, parts: Sequence[Copy | Addition]) -> Iterator[tuple[str, Record]] | None:
        """The parts as (role, content block) of the Messages API, if the format stores such blocks."""
        return None

    def sidecars(self, source: Session, output: Path) -> list[tuple[Path, Path]]:
        """Files that a new session needs beside it, as (from, to)."""
        return []

    def client_holding(self, session: Session, config: Config) -> int | None:
        """The process id of a client that has the session open."""
        return None


def placed_id(offset: int, piece: int) -> str:
    """An id for a record that has none. It is the same wherever reading starts."""
    return f"@{offset}.{piece}"


def read_settings(path: Path) -> Record:
    """A client's small JSON file; empty if it is missing or unreadable. Its path may come from a transcript."""
    try:
        small = not is_remote(path) and path.is_file() and path.stat().st_size <= _LARGEST_SETTINGS_BYTES
        return as_dict(orjson.loads(path.read_text(encoding="utf-8-sig"))) if small else {}
    except (OSError, ValueError):
        return {}


def is_remote(path: Path) -> bool:
    """On Windows, even looking at such a path reaches the network."""
    return path.drive.startswith("\\")


def as_text(value: object) -> str:
    return value if type(value) is str else ""


def as_count(value: object) -> int:
    if type(value) is int:
        return value if value > 0 else 0
    return int(value) if type(value) is float and 0 < value < 2**53 else 0  # To the clients, 20.0 is 20.


def as_dict(value: object) -> dict[str, Any]:
    return value if type(value) is dict else {}


def as_list(value: object) -> list[Any]:
    return value if type(value) is list else []
