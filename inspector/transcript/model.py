"""What a transcript holds, in terms that no format owns.

Entries and blocks are slim: they say where text lies and how big it is. `Session.read` gives the text.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.usage import Usage

if TYPE_CHECKING:
    from inspector.transcript.provenance import Origin

Record = dict[str, Any]
PREVIEW_CHARS = 160
PENDING_KEY = 0  # The key of the item that holds a prompt not yet answered.


class BlockKind(StrEnum):
    USER = "user"  # typed by the user
    COMMAND = "command"  # a slash command or shell escape that the user ran
    TEXT = "text"  # the model's words
    THINKING = "thinking"
    CALL = "call"
    RESULT = "result"
    IMAGE = "image"  # or a document
    INJECTED = "injected"  # put there by the client, a hook or us
    SETUP = "setup"  # listings of tools and skills, which the client sends again if they are missing
    SUMMARY = "summary"
    ERROR = "error"  # an API error; shown, never sent


class ToolAction(StrEnum):
    """What a tool does, whatever its client calls it."""

    READ = "read"
    EDIT = "edit"
    WRITE = "write"
    RUN = "run"
    SEARCH = "search"
    FETCH = "fetch"
    TODO = "todo"
    AGENT = "agent"
    ASK = "ask"  # puts a question or a plan to the user
    OTHER = "other"


class Role(StrEnum):
    INPUT = "input"  # the user's side, other than results
    REPLY = "reply"
    RESULT = "result"
    SUMMARY = "summary"
    STAND_IN = "stand-in"  # the assistant's side, but made by the client: no round
    BOUNDARY = "boundary"
    UNSENT = "unsent"  # only a link in the chain, or a notice


@dataclass(slots=True)
class Block:
    kind: BlockKind
    size: int  # characters that are sent
    target: str = ""  # a call's path, command or pattern (its result repeats it); else the start of the text
    call_id: str = ""
    tool: str = ""  # for injected text, what kind it is
    action: ToolAction = ToolAction.OTHER
    partial: bool = False  # a read of part of a file
    error: bool = False
    images: tuple[int, ...] = ()  # pixels of each; 0 if unknown
    signature: int = 0  # its length, which tells the size of hidden thinking
    spilled: bool = False  # a result too big to send, which lies whole in a file beside the transcript
    refusal: bool = False  # a result in which the user says why they refused the call
    more_targets: tuple[str, ...] = ()  # the other files of a call that changes several (its result repeats them)


@dataclass(slots=True, eq=False)
class Entry:
    """One record. Compared by identity."""

    line: int
    offset: int
    length: int
    piece: int  # which record of the line; 0 unless records are glued together
    id: str
    parent: str | None
    timestamp: str
    role: Role = Role.UNSENT
    blocks: tuple[Block, ...] = ()
    opens_round: bool = False  # sets off a round: a prompt, a command, a notification
    reply: Reply | None = None  # for the lines of a reply and the results of its calls
    origin: Origin | None = None  # for records that we wrote

    @property
    def time(self) -> float:
        """Seconds since the epoch; 0 if the record does not say."""
        try:
            return datetime.fromisoformat(self.timestamp).timestamp()
        except (ValueError, OverflowError, OSError):
            return 0.0


@dataclass(slots=True, eq=False)
class Reply:
    """One appearance of a round's reply. A copy after a boundary is another `Reply` with the same number."""

    number: int
    compactions_before: int  # how many boundaries precede it
    lines: list[Entry]
    results: list[Entry] = field(default_factory=list)
    has_calls: bool = False
    has_usage: bool = False


class Round(NamedTuple):
    number: int
    id: str | None
    model: str
    usage: Usage | None  # None: not measured
    reply: Reply  # its first appearance
    turn: int
    prompt: Entry | None  # set on the first round of a turn


class Item(NamedTuple):
    """What a cut cannot divide: a round (key: its number), a summary (-1, -2, …) or the pending prompt."""

    key: int
    entries: tuple[Entry, ...]
    lead: int  # how many of the entries precede the reply

    @property
    def reply(self) -> Reply | None:
        return self.entries[self.lead].reply if self.key > 0 else None

    @property
    def blocks(self) -> list[Block]:
        return [block for entry in self.entries for block in entry.blocks]


class Compaction(NamedTuple):
    trigger: str | None
    pre_tokens: int
    after_round: int  # the last round before it in the file
    entry: Entry


class Microcompaction(NamedTuple):
    after_round: int
    tokens_saved: int


class Damage(NamedTuple):
    """Something wrong with a line, seen while reading it."""

    kind: str
    line: int
    detail: str
    entry: Entry | None = None  # a record that was passed over, so that it can still be read


class Change(NamedTuple):
    old: str | None  # None: `new` is the whole file
    new: str
    everywhere: bool = False


class Todo(NamedTuple):
    id: str  # empty when the call replaces the whole list, or creates a task whose id its result gives
    text: str  # empty when only the status changes
    status: str


class FileView(NamedTuple):
    path: str
    content: str
    partial: bool


@dataclass(slots=True)
class Body:
    """A block with its content. For `BlockKind.USER`, `text` is only what the user typed."""

    block: Block
    text: str
    changes: tuple[Change, ...] = ()
    todos: tuple[Todo, ...] = ()
    file: FileView | None = None
    agent_id: str = ""
    saved_output: str = ""  # name of the sidecar file that holds a result too big to send
    image_fault: str = ""  # why the API would refuse one of its images
    command: str = ""  # a shell call's command, whole
    user_words: str = ""  # what the user said outside a prompt: in a refusal, an answer or a slash command
    declined: bool = False  # the call never ran: the user refused it, or the client cancelled it
    plan: str = ""  # one that the user approved
    report: str = ""  # a subagent's final answer
    read_only: bool = False  # a call to a subagent that cannot change files
    original: str | None = None  # the file as an edit found it
    amended: bool = False  # the user changed an edit before accepting it


def is_round(key: int) -> bool:
    """Return whether an item's key is the number of a round."""
    return key > 0


def is_summary(key: int) -> bool:
    """Return whether an item's key is that of a summary. The file's first summary has -1, the second -2, and so on."""
    return key < 0


def is_pending(key: int) -> bool:
    """Return whether an item's key is that of the prompt that has not been answered yet."""
    return key == PENDING_KEY


def round_number_of(key: int) -> int | None:
    """Return the number of an item's round, or None for a summary or the unanswered prompt."""
    return key if is_round(key) else None


def block_ref(entry: Entry, position: int) -> str:
    """How a plan names a block."""
    return f"{entry.id}#{position}"
