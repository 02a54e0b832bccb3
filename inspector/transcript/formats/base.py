"""What a transcript format provides: a reader, the facts about its client, and at most one serialiser.

A client is the coding agent's program that writes the transcript. A record is one JSON object of the file, and an entry
is the slim form of it that the index keeps. To compact is to replace earlier parts of a conversation with a summary.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from inspector.config import Config
from inspector.transcript.client_texts import ClientText, ContextStart
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.formats.values import version_numbers
from inspector.transcript.index import Header, Index
from inspector.transcript.model import Body, Damage, Entry, Record
from inspector.transcript.provenance import Seal
from inspector.transcript.session_view import SessionView

if TYPE_CHECKING:  # Commands that only read start sooner without it.
    from inspector.transcript.write_spec import Addition, Copy, WriteSpec

UNKNOWN_PROCESS = -1  # stands for the process id of a client whose lock does not name it


class ClientLimits(NamedTuple):
    """What a client's own settings say about when it compacts. Sizes are in tokens, and 0 means that nothing is set."""

    auto_compact: bool = True  # The client compacts by itself when the context fills.
    window: int = 0  # the window, whatever the model
    unlisted_model_window: int = 0  # the window of a model that the client does not know
    largest_window: int = 0  # a cap on the model's context window
    auto_compact_window: int = 0  # a smaller window to use for deciding when to compact
    auto_compact_percent: float = 0  # compact at this percentage of the usable window
    reserve: int = 0  # held back from the window for the model's output, in place of the default
    # A client with a simpler rule sets one of these two instead.
    auto_compact_headroom: int = 0  # It compacts this far below the window.
    auto_compact_share: float = 0  # It compacts at this share of the window, from 0 to 1.


class EarlierFile(NamedTuple):
    """The file whose first bytes come before those of another, as after a revert or a fork."""

    name_ending: str  # what its name ends with, before the suffix
    length: int  # how many of its bytes belong to the session
    folders: Sequence[Path] = ()  # It is looked for beside the later file, and then in and below these.
    session_id: str = ""  # If its name holds this, the rest of it is read too: the user took those turns back.


class DamageEffect(NamedTuple):
    """What a client does about damage of a kind that only its own files can have."""

    consequence: str  # in words for the user
    breaks_resume: Literal["always", "if_live", "never"]
    mended_by_copying: str = ""  # If writing any copy of the file mends it, these words say how.


class Serialiser(ABC):
    """Writes a new context in one format, and knows how the client will find and resume it."""

    undoes_by_appending: ClassVar[bool] = False  # The client cannot cope with a file that gets shorter.

    @abstractmethod
    def lines(self, spec: WriteSpec) -> Iterator[bytes]:
        """Yield every line of a write but the last. They must read as a session on their own."""

    @abstractmethod
    def closing_line(self, spec: WriteSpec, seal: Seal) -> bytes:
        """Return the last line of a write, which carries the seal: the digest of the lines before it."""

    @abstractmethod
    def destination(self, source: SessionView, session_id: str, config: Config) -> Path:
        """Return the path at which the client will find a new session that is written from `source`."""

    @abstractmethod
    def resume_words(self, path: Path, session_id: str, model: str, config: Config) -> list[str]:
        """Return the unquoted words of the command that resumes a file. `model` is empty if the file carries it."""

    def steps_before_resume(self, path: Path, session_id: str) -> list[list[str]]:
        """Return the words of each command that must run before the one that resumes the file."""
        return []

    def check_can_register(self, source: SessionView, config: Config) -> None:  # noqa: B027
        """Raise `Refused` if it is known beforehand that `register` would refuse a session in the usual place."""

    def register(self, source: SessionView, path: Path, session_id: str) -> None:  # noqa: B027
        """Make a new session's file known to a client that needs more than the file.

        Raises `Refused` if that cannot be done, having removed the file.
        """

    def unregister(self, session: SessionView) -> None:  # noqa: B027
        """Take back what `register` did, for a session whose file is about to be deleted."""

    def with_large_window(self, model: str) -> str:
        """Return the name by which the client selects a model together with its optional large window."""
        return model

    def resume_notices(self, path: Path, session_id: str) -> list[str]:
        """Return warnings about anything unexpected that the client will do with a file of that name."""
        return []

    def api_blocks(self, parts: Sequence[Copy | Addition]) -> Iterator[tuple[str, Record]] | None:
        """Return the parts as (role, content block) of Anthropic's Messages API, or None if the format has none."""
        return None

    def sidecars(self, source: SessionView, output: Path) -> list[tuple[Path, Path]]:
        """Return the files that must be copied beside a new session, as (source, target) pairs."""
        return []

    def saved_output_place(self, output: Path, name: str) -> Path | None:
        """Return where the session `output` keeps a tool's result that was too big to send, if the format has such."""
        return None

    def undo_lines(self, session: SessionView, before: SessionView, write_id: str) -> Iterator[bytes]:
        """With `undoes_by_appending`, yield the lines that make the client resume `session` as it would `before`."""
        raise NotImplementedError

    def client_kept_out(self, session: SessionView, config: Config) -> AbstractContextManager[bool]:
        """Hold the client's own lock on the session, if it has one. The context's value is False if it is taken."""
        return nullcontext(True)

    def sessions_built_on(self, session: SessionView) -> list[Path]:
        """Return the sessions that the client could not resume without this one's file."""
        return []

    def client_holding(self, session: SessionView, config: Config) -> int | None:
        """Return the process id of a client that has the session open, or None if none is known."""
        return None


class Format(ABC):
    """One transcript format. An instance indexes one file, and the static members describe the format's client."""

    name: ClassVar[str]  # as JSON output gives it
    client: ClassVar[str]  # as the user knows it
    tested_version: ClassVar[str] = ""  # the newest version of the client that the tests run
    records_window: ClassVar[bool] = True  # `Header.window` is read from the file, and not inferred from the model.
    has_simulated_rules: ClassVar[bool] = False  # The simulator models this client's own thresholds.
    signs_thinking: ClassVar[bool] = False  # The client sends thinking as it is, so the API needs its signature.
    harmless: ClassVar[frozenset[str]] = frozenset()  # kinds of fault that the client routinely makes and copes with
    consequences: ClassVar[Mapping[str, str]] = {}  # by kind of error, what this client does, if that is unusual
    refuses_byte_order_mark: ClassVar[bool] = False  # The client reads no file that starts with one.
    model_command: ClassVar[str] = ""  # the command, as a transcript records it, by which the user switches models
    needs_header: ClassVar[bool] = False  # The client reads no file whose first record does not name the session.
    side_folders: ClassVar[frozenset[str]] = frozenset()  # names of folders among the sessions that hold no sessions
    side_file_prefixes: ClassVar[tuple[str, ...]] = ()  # how the names of JSONL files that are no sessions begin
    summary_frame: ClassVar[tuple[str, ...]] = ()  # the first words of the lines that the client puts around a summary
    # The kinds of text that the client injects as a matter of routine, and makes anew when it needs them.
    routine_notes: ClassVar[frozenset[str]] = frozenset()
    # The client deletes a transcript this long after its last change; 0 is never.
    days_until_deleted: ClassVar[int] = 0

    def __init__(self) -> None:
        self.index = Index()

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool:
        """Return whether a record shows that its file is in this format."""

    @abstractmethod
    def add(self, record: Record, line: int, offset: int, length: int, piece: int) -> None:
        """Add one record to `index`. No value in it can be trusted to have its usual type.

        `offset` and `length` are those of its line in bytes, and `piece` counts the records of that line from 0.
        """

    def add_usual_line(self, text: bytes, line: int, offset: int) -> bool:
        """Do what `add` would for a whole line, without parsing all of it. Return False to leave it to `add`."""
        return False

    @abstractmethod
    def chain(self, first: Entry | None) -> list[Entry]:
        """Return the entries that the client would resume, in sending order.

        If `first` is among them, those before it may be left out to save time.
        """

    def go_back_to(self, entry_id: str) -> None:  # noqa: B027
        """Make that entry the end of the chain. Only a format whose compactions name a parent needs this."""

    @staticmethod
    @abstractmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        """Return the content of each of the entry's blocks, taken from its record."""

    @staticmethod
    @abstractmethod
    def is_record_of(record: Record, entry: Entry) -> bool:
        """Return whether a record that was read again is still the one that was indexed as `entry`."""

    @staticmethod
    @abstractmethod
    def sent_content(record: Record) -> object:
        """Return the part of a record that the model sees, by which two records with the same id are compared."""

    @staticmethod
    @abstractmethod
    def folders(config: Config) -> list[Path]:
        """Return the folders where the client keeps its sessions, whether or not they exist."""

    def title(self) -> str:
        """Return the session's title as the records so far give it, or ""."""
        return self.index.header.title

    @classmethod
    def newer_than_tested(cls, header: Header) -> str:
        """If a newer client wrote the file than we have tested, return words that name both versions, or else ""."""
        if not cls.tested_version or version_numbers(header.version) <= version_numbers(cls.tested_version):
            return ""
        return f"{cls.client} {header.version}, which is newer than the tested {cls.tested_version}"

    @staticmethod
    def id_in_file_name(stem: str) -> str:
        """Return the part of a file's name, given without its suffix, where this client puts the session's id."""
        return stem

    @staticmethod
    def earlier_file(first_record: Record, path: Path) -> EarlierFile | None:
        """Return the file that the one at `path` continues, if its first record names one."""
        return None

    @staticmethod
    def continued_in(session: SessionView) -> Path | None:
        """Return the later file in which the client has gone on with the session, if there is one."""
        return None

    @staticmethod
    def superseded(paths: Sequence[Path]) -> Sequence[Path]:
        """Return the files whose session has gone on in another. `paths` includes the files of other clients."""
        return ()

    @staticmethod
    def limits(session: SessionView, config: Config) -> ClientLimits:
        """Read from the client's settings on this machine when it would compact the session."""
        return ClientLimits()

    @staticmethod
    def without_options(selected_model: str) -> str:
        """Return the name of a model as its replies give it, without any option that the user chose it with."""
        return selected_model

    @staticmethod
    def is_clients_own_file(path: str) -> bool:
        """Return whether a file that a tool changed is the client's, such as a plan, and so no part of the project."""
        return False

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
    def without_placeholders(text: str) -> str:
        """Return a reply or a tool's output without the words that the client put in, such as "(no content)"."""
        return text

    @staticmethod
    def is_failed_compaction(notice: str) -> bool:
        """Return whether a notice from the client says that its own compaction failed."""
        return False

    @staticmethod
    def attachment_texts(record: Record) -> list[ClientText]:
        """Divide what the client added to the conversation in this record by its source, if the record tells."""
        return []

    @staticmethod
    def overhead_texts(session: SessionView, start: ContextStart) -> list[ClientText]:
        """Return what the transcript records of a context's system prompt, tools and listings."""
        return []

    @staticmethod
    def serialiser() -> Serialiser | None:
        """Return the format's writer, or None if the format is only read."""
        return None

    @staticmethod
    def effect_of(damage: Damage) -> DamageEffect | None:
        """Return the effect of damage that only this format can have, or None for a kind that all formats share."""
        return None

    @staticmethod
    def record_editor() -> RecordEditor | None:
        """Return a new editor for one repair, or None if the format cannot be repaired."""
        return None

    @staticmethod
    def subagent_path(session: SessionView, agent_id: str) -> Path | None:
        """Return the transcript of one of the session's subagents, or None if it is not there."""
        return None

    @staticmethod
    def subagent_paths(session: SessionView) -> list[Path]:
        """Return the transcripts of subagents that are filed under the session, whether or not a result names them."""
        return []

    @staticmethod
    def notes_path(session: SessionView) -> Path | None:
        """Return the file of notes that the client kept during the session, or None if there is none."""
        return None

    @staticmethod
    def saved_output_path(session: SessionView, name: str) -> Path | None:
        """Return the file that holds a tool result too big to send, or None. `name` is how the result refers to it."""
        return None
