"""The edits to single records that a repair is made of. What to edit is decided elsewhere, for all formats."""

from __future__ import annotations

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from inspector.transcript.model import Entry, Record

if TYPE_CHECKING:
    from inspector.transcript.provenance import Provenance, Seal
    from inspector.transcript.session import Session


class RecordEditor(ABC):
    """Edits change the record in place. New records have no id or parent until they are given one."""

    @abstractmethod
    def give_id(self, session: Session, record: Record) -> str:
        """Gives it a fresh id, if the file has ids."""

    @abstractmethod
    def link(self, record: Record, parent: str | None) -> None: ...

    @abstractmethod
    def remove_block(self, record: Record, position: int) -> None:
        """Never asked for a record's only block."""

    @abstractmethod
    def replace_bad_images(self, record: Record, position: int, note: str) -> None: ...

    @abstractmethod
    def rename_call(self, record: Record, position: int, call_id: str) -> None:
        """Of a call or of its result."""

    @abstractmethod
    def set_summary(self, record: Record, summary: str) -> None: ...

    @abstractmethod
    def zero_usage(self, record: Record) -> None: ...

    @abstractmethod
    def error_result(self, reply: Record, position: int, words: str) -> Record:
        """For the call at that position."""

    @abstractmethod
    def note(self, beside: Record, words: str) -> Record:
        """A message on the user's side that the user did not type."""

    @abstractmethod
    def kept(self, session: Session, compaction: Record) -> list[Entry]:
        """What the last compaction means to keep by reference, as far as the file has it."""

    @abstractmethod
    def keep(self, session: Session, compaction: Record, ids: list[str]) -> None: ...

    @abstractmethod
    def stamp(self, session: Session, session_id: str, stamp: Provenance | Seal) -> Record:
        """A record for the end of the file that carries the stamp, and changes nothing that is sent."""

    def new_call_id(self) -> str:
        """Return an unused id for a tool call."""
        return f"call_{secrets.token_hex(12)}"

    def new_reply_id(self) -> str:
        """Return an unused id for a reply."""
        return secrets.token_hex(12)

    # The rest mend what only one format can have wrong, so the others leave the record as it is.

    def header(self, session: Session, session_id: str, first: Record) -> tuple[Record | None, bool]:
        """The record that must open the new session, if any, and whether it replaces the first one."""
        return None, False

    def last_word(self, session: Session, session_id: str) -> Record | None:
        """A record to end the chain with, so that the client takes the file for the new session and not the old."""
        return None

    def renumber(self, compaction: Record, moved: Callable[[int], int]) -> bool:
        """Follows records that it names by their line. Whether that changed it."""
        return False

    def boundary(self, beside: Record, old_leaf: str | None, pre_tokens: int) -> Record | None:
        return None

    def lost_summary(self, session: Session, boundary: Record, lost_id: str | None) -> Record | None:
        """An empty summary under the id by which the boundary, or else a later record, names one that is gone."""
        return None

    def choice(self, session_id: str, leaf: str) -> Record | None:
        """A record that makes the client resume from `leaf`."""
        return None

    def complete_boundary(self, record: Record, pre_tokens: int) -> None:  # noqa: B027
        """Gives a boundary the metadata that it lacks."""

    def name_reply(self, record: Record, reply_id: str) -> None:  # noqa: B027
        """Gives a line of a reply the id that it lacks."""
