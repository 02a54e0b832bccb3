"""The part of a `Session` (a snapshot of a transcript) that a format's own code may use.

A `Session` refers to its `Format`. So that the formats need not import it in turn, they are written against this
protocol, which every `Session` satisfies.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from inspector.transcript.index import Header
from inspector.transcript.model import Compaction, Entry, Record, Round


class DatabaseSession(NamedTuple):
    """What OpenClaw's database says about a session, besides its records."""

    path: Path  # of the database
    agent_folder: Path | None  # `agents/ID`, if the database lies in such a folder
    key: str  # the name of the conversation, such as "agent:main:main"; "" if it is not recorded
    is_current: bool  # The key still leads to this session. A rewind or a reset gives it another.
    window: int  # the model's context window in tokens; 0 if it is not recorded
    title: str
    settings: Record  # all that is recorded under the key, such as its permissions; not to be changed


class SessionView(Protocol):
    """A read-only view of a session. An entry is one of its records, without the text."""

    @property
    def path(self) -> Path: ...

    @property
    def database(self) -> DatabaseSession | None:
        """Set if the session lies in a database. Its `path` is then a name, and no file."""

    @property
    def id(self) -> str: ...

    @property
    def title(self) -> str: ...

    @property
    def header(self) -> Header:
        """What the file says about the session as a whole."""

    @property
    def entries(self) -> Sequence[Entry]:
        """Every entry, in file order."""

    @property
    def by_id(self) -> Mapping[str, Entry]: ...

    @property
    def rounds(self) -> Sequence[Round]:
        """Every request to the model, in file order."""

    @property
    def compactions(self) -> Sequence[Compaction]: ...

    @property
    def chain(self) -> Sequence[Entry]:
        """The entries that the client would resume, from the root to the leaf."""

    def records(self, entries: Iterable[Entry], exact: bool = False) -> Iterator[tuple[Entry, Record]]:
        """Yield each entry with its record, freshly parsed. `exact` keeps integers over 64 bits exact."""
