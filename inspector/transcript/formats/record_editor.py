"""The edits to single records that a repair is made of. A format says how; what to edit is decided for all formats.

A record is one JSON object of a transcript. It names its parent, and the chain of parents from the leaf (the record to
resume from) is the conversation. A compaction's record, also called a boundary, may keep earlier records by naming
them. A `position` counts the content blocks of one record from 0.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar

from inspector.transcript.model import Entry, Record
from inspector.transcript.provenance import Provenance, Seal
from inspector.transcript.session_view import SessionView


class RecordEditor(ABC):
    """Changes records in place, and makes new ones. A new record has no id or parent until it is given them."""

    can_choose_branch: ClassVar[bool] = False  # `resume_marker` gives a record.
    # In a file of more bytes than this, the client reads nothing before the last boundary. 0 is never.
    skips_history_above: ClassVar[int] = 0
    can_edit_calls: ClassVar[bool] = False  # `rename_tool` and `set_result` do what they say.

    @abstractmethod
    def give_id(self, session: SessionView, record: Record) -> str:
        """Give the record a fresh id if the session's file has ids, and return the record's id."""

    @abstractmethod
    def link(self, record: Record, parent: str | None) -> None:
        """Make the record follow the one with that id. None makes it a root."""

    @abstractmethod
    def remove_block(self, record: Record, position: int) -> None:
        """Remove one block. It must not be the record's only one."""

    @abstractmethod
    def replace_bad_images(self, record: Record, position: int, note: str) -> None:
        """Put the note in place of each image in that block that the model API would refuse."""

    @abstractmethod
    def rename_call(self, record: Record, position: int, call_id: str) -> None:
        """Set the call id of a block that is a tool call or its result."""

    @abstractmethod
    def set_summary(self, record: Record, summary: str) -> None:
        """Replace the text of a summary's record."""

    @abstractmethod
    def zero_usage(self, record: Record) -> None:
        """Set a reply's token counts to zero, so that the client does not take them for the present size."""

    @abstractmethod
    def error_result(self, reply: Record, position: int, words: str) -> Record:
        """Return a new record that answers the reply's call at that position with an error."""

    @abstractmethod
    def note(self, beside: Record, words: str) -> Record:
        """Return a new message on the user's side that the user did not type, to stand next to `beside`."""

    @abstractmethod
    def kept_entries(self, session: SessionView, compaction: Record) -> list[Entry]:
        """Return the entries that the session's last compaction means to keep, as far as the file has them."""

    @abstractmethod
    def set_kept(self, session: SessionView, compaction: Record, ids: list[str]) -> None:
        """Make a compaction keep the records with those ids, in that order."""

    @abstractmethod
    def stamp(self, session: SessionView, session_id: str, stamp: Provenance | Seal) -> Record:
        """Return a record for the end of the file that carries inspector's stamp, and changes nothing that is sent."""

    def new_call_id(self) -> str:
        """Return an unused id for a tool call."""
        return f"call_{os.urandom(12).hex()}"

    def new_reply_id(self) -> str:
        """Return an unused id for a reply."""
        return os.urandom(12).hex()

    # The methods below mend faults that only some formats can have. By default they do nothing.

    def header(self, session: SessionView, session_id: str, first: Record) -> tuple[Record | None, bool]:
        """Return the record that must open the repaired session, if any, and whether it replaces the `first` one."""
        return None, False

    def absorb_edits(self, session: SessionView, entry: Entry, record: Record) -> list[Entry]:
        """Put the entry's `replacement` into its record, and return the entries of the edits that this makes void."""
        return []

    def finished_lines(self, old_lines: Iterable[bytes], session_id: str) -> Iterator[bytes]:
        """Yield the mended lines that follow the header, as the new session must have them."""
        yield from old_lines

    def mend_record(self, session: SessionView, record: Record, kind: str, tokens: int) -> tuple[list[Record], str]:
        """Return the records to put in place of one with a fault of that kind, and words for the change.

        Without words, the record is left to the other stages. For a stale count, `tokens` is the context's true size.
        """
        return [], ""

    def closing_record(self, session: SessionView, session_id: str) -> Record | None:
        """Return a record to end the chain with, so that the client takes the file for the new session."""
        return None

    def renumber(self, compaction: Record, moved: Callable[[int], int]) -> bool:
        """Update a compaction that names records by their line, and return whether it changed.

        `moved` gives the new number of each old line.
        """
        return False

    def boundary(self, beside: Record, old_leaf: str | None, pre_tokens: int) -> Record | None:
        """Return a new boundary for a summary that has lost its own. `pre_tokens` is the context's size before it."""
        return None

    def lost_summary(self, session: SessionView, boundary: Record, lost_id: str | None) -> Record | None:
        """Return an empty summary in place of one that is gone, under the id that the boundary names or `lost_id`."""
        return None

    def resume_marker(self, session_id: str, leaf: str) -> Record | None:
        """Return a record that makes the client resume from the record whose id is `leaf`."""
        return None

    def complete_boundary(self, record: Record, pre_tokens: int) -> None:  # noqa: B027
        """Give a boundary the metadata that it lacks."""

    def name_reply(self, record: Record, reply_id: str) -> None:  # noqa: B027
        """Give a record of a reply the reply id that it lacks."""

    def replace_media(self, record: Record, position: int, note: str) -> None:  # noqa: B027
        """Put the note in place of every image and document in that block. A format with `Body.media` needs it."""

    def remove_tool_reference(self, record: Record, position: int, tool: str) -> None:  # noqa: B027
        """Take a tool out of those that the block says a search has found."""

    def rename_tool(self, record: Record, position: int, name: str) -> None:  # noqa: B027
        """Set the tool's name in a block that is a call."""

    def set_result(self, record: Record, position: int, text: str) -> None:  # noqa: B027
        """Replace the content of a block that is a tool's result."""
