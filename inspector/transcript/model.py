"""What a transcript holds, in terms that no format owns.

A transcript is a file of JSON records that a client (the coding agent's program) appends to. The words used here are:

- round: one request to the model, made of the prompt that set it off (if any), the reply, and the results of its calls.
- turn: a prompt of the user's and the rounds that answer it.
- boundary: the record that marks a compaction, where earlier rounds were replaced by a summary.
- live: what the client would send if the session were resumed now. Everything else is history.

Entries and blocks are slim: they say where text lies and how big it is. `Session.read` gives the text, as bodies.
A large file has tens of thousands of entries, blocks and replies, so these are msgspec structs, which are made several
times faster than dataclasses. Copy one with `msgspec.structs.replace`.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec

from inspector.transcript.provenance import Origin
from inspector.usage import Usage

Record = dict[str, Any]  # one JSON object, as parsed
PREVIEW_CHARS = 160  # how much of its text a block keeps
PENDING_KEY = 0  # the key of the item that holds a prompt not yet answered
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")  # the usual shape of a session's id
UUID_CHARS = 36
CARRIED_SETUP = "session setup"  # the `tool` of a `SETUP` block that its format's writer carries over by itself


class BlockKind(StrEnum):
    """What a piece of a message is."""

    USER = "user"  # typed by the user
    COMMAND = "command"  # a slash command or shell escape that the user ran
    TEXT = "text"  # the model's words
    THINKING = "thinking"
    CALL = "call"
    RESULT = "result"
    IMAGE = "image"  # an image or a document
    INJECTED = "injected"  # put there by the client, a hook or inspector
    SETUP = "setup"  # listings of tools and skills, which the client sends again if they are missing
    SUMMARY = "summary"
    ERROR = "error"  # an API error, which is shown but never sent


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
    """The part that a record plays in the conversation."""

    INPUT = "input"  # on the user's side, and not a tool's result
    REPLY = "reply"
    RESULT = "result"
    SUMMARY = "summary"
    STAND_IN = "stand-in"  # on the assistant's side, but no round: the client made it, or never counted its tokens
    BOUNDARY = "boundary"
    UNSENT = "unsent"  # a notice, or a record that only links others


FILE_ACTIONS = (ToolAction.READ, ToolAction.EDIT, ToolAction.WRITE)  # The tool actions whose target is a file's path.


class Block(msgspec.Struct, gc=False):
    """One piece of a message, such as a text, a tool call or its result, without its content."""

    kind: BlockKind
    size: int  # characters that are sent
    target: str = ""  # a call's path, command or pattern (its result repeats it); else the start of the text
    call_id: str = ""  # shared by a call and its result
    tool: str = ""  # the tool's name; for injected text, what kind it is
    action: ToolAction = ToolAction.OTHER
    partial: bool = False  # a read of part of a file
    error: bool = False  # a result that reports a failure
    images: tuple[int, ...] = ()  # the pixels of each image in it; 0 if unknown
    signature: int = 0  # the length of a thinking block's signature, which tells the size of hidden thinking
    spilled: bool = False  # a result too big to send, which lies whole in a file beside the transcript
    refusal: bool = False  # a result in which the user says why they refused the call
    more_targets: tuple[str, ...] = ()  # the other files of a call that changes several (its result repeats them)
    is_mid_turn: bool = False  # a message that the user typed while the model worked
    has_skills: bool = False  # it holds the instructions of a skill that was invoked
    unknown_type: str = ""  # the type of content in it that we do not know, and can neither size nor quote reliably


class Entry(msgspec.Struct, eq=False):
    """One record as the index knows it.

    Entries are compared by identity, which is meaningful within one `Session`. Use `id` to compare across sessions.
    """

    line: int  # counted from 1
    offset: int  # of the line in its storage: in bytes, and negative in a file that the session continues
    length: int  # of the line, in bytes
    piece: int  # which record of the line it is; 0 unless records are glued together
    id: str
    parent: str | None  # the id of the record that it follows in the conversation
    timestamp: str
    role: Role = Role.UNSENT
    blocks: tuple[Block, ...] = ()
    opens_round: bool = False  # it sets off a round, as a prompt, a command or a notification does
    reply: "Reply | None" = None  # set on the records of a reply and on the results of its calls
    origin: Origin | None = None  # set on records that inspector wrote
    replacement: list[Record] | None = None  # content that a later record has the client send in place of this one's
    copy_of: str = ""  # the id of the original, if the client copied the record in a compaction
    is_rebuilt: bool = False  # a plugin's compaction put other content in place of the original's

    @property
    def original_id(self) -> str:
        """The id of the record of which this is a copy, whoever made it, or "" if it is none."""
        return self.copy_of or (self.origin.uuid if self.origin else "")

    @property
    def is_edited(self) -> bool:
        """Whether a compaction cleared, shortened or replaced some of the record's text."""
        return self.is_rebuilt or (self.origin is not None and self.origin.edited)

    @property
    def time(self) -> float:
        """The timestamp in seconds since the epoch, or 0 if the record has no valid one."""
        try:
            return datetime.fromisoformat(self.timestamp).timestamp()
        except (ValueError, OverflowError, OSError):
            return 0.0


class Reply(msgspec.Struct, eq=False):
    """One appearance of a round's reply. A copy after a boundary is another `Reply` with the same number."""

    number: int  # of the round
    compactions_before: int  # how many boundaries precede it
    lines: list[Entry]  # the records that the reply is spread over
    results: list[Entry] = msgspec.field(default_factory=list)  # the records that answer its calls
    has_calls: bool = False
    has_usage: bool = False  # this appearance records its token counts


class Round(NamedTuple):
    """One request to the model. Rounds and turns are numbered from 1, in the order of the file."""

    number: int
    id: str | None  # the API's id for the reply, if the format records one; no two rounds have the same
    model: str
    usage: Usage | None  # None if the round was not measured
    reply: Reply  # its first appearance
    turn: int
    prompt: Entry | None  # set on the first round of a turn
    recorded_id: str = ""  # the id in the file, if an earlier round had it too and `id` is therefore of our making


class Item(NamedTuple):
    """Entries that are kept or summarised together: a round, a summary, or the prompt not yet answered."""

    key: int  # a round's number; -1, -2, … for summaries; `PENDING_KEY` for the unanswered prompt
    entries: tuple[Entry, ...]
    lead: int  # how many of the entries precede the reply or the summary

    @property
    def reply(self) -> Reply | None:
        """The reply of a round, or None for any other item."""
        return self.entries[self.lead].reply if is_round(self.key) else None

    @property
    def blocks(self) -> list[Block]:
        """The blocks of all its entries, in order."""
        return [block for entry in self.entries for block in entry.blocks]


class Compaction(NamedTuple):
    """A point at which earlier rounds were replaced by a summary."""

    trigger: str | None  # "auto" or "manual", if the file says
    pre_tokens: int  # the size of the context just before
    after_round: int  # the last round before it in the file
    entry: Entry  # the boundary


class Microcompaction(NamedTuple):
    """A point at which the client stopped sending some old tool results."""

    after_round: int
    tokens_saved: int


class Damage(NamedTuple):
    """Something wrong with a line, seen while reading it."""

    kind: str
    line: int
    detail: str  # completes the sentence "Line N …"
    entry: Entry | None = None  # the record concerned, so that it can be read even if the index passed it over


class QueuedMessage(NamedTuple):
    """A message that the user typed while the model worked, and that the client recorded only in its queue.

    The model read it at the time, but a resume does not send it again. Its entry is on no chain, and has no size.
    """

    entry: Entry
    delivered_line: int  # The first request after this line of the file held the message.


class UnknownRecord(NamedTuple):
    """A record of a type that inspector does not know, and that a write therefore leaves out."""

    entry: Entry
    type: str


class Skill(NamedTuple):
    """Instructions that were loaded into the context by name, and that the model follows from then on."""

    name: str
    path: str
    content: str


class Change(NamedTuple):
    """A replacement of text that a tool call makes in a file."""

    old: str | None  # None if `new` is the whole file
    new: str
    everywhere: bool = False  # every occurrence of `old` is replaced


class Todo(NamedTuple):
    """A task on the model's to-do list, as one call or result states it."""

    id: str  # empty when the call replaces the whole list, or creates a task whose id its result gives
    text: str  # empty when only the status changes
    status: str


class FileView(NamedTuple):
    """A file's content as the model was shown it."""

    path: str
    content: str
    partial: bool  # only some of its lines were shown


class Media(NamedTuple):
    """An image, or a document that is not plain text."""

    is_document: bool
    size: int  # the bytes that it takes in a request, where it is encoded
    longest_side: int = 0  # of an image, in pixels; 0 if unknown


@dataclass(slots=True)
class Body:
    """A block with its content. For `BlockKind.USER`, `text` is only what the user typed."""

    block: Block
    text: str
    changes: tuple[Change, ...] = ()
    todos: tuple[Todo, ...] = ()
    file: FileView | None = None
    agent_id: str = ""  # of the subagent whose result this is
    saved_output: str = ""  # the name of the file that holds a result too big to send
    image_fault: str = ""  # why the API would refuse one of its images or documents
    media: tuple[Media, ...] = ()
    server_call_id: str = ""  # it calls a tool that the API runs itself, within one reply
    server_result_id: str = ""  # it is the result of the server tool's call with this id
    tool_references: tuple[str, ...] = ()  # the names of the tools that a search for tools has found
    command: str = ""  # a shell call's command, whole
    user_words: str = ""  # what the user said outside a prompt: in a refusal, an answer or a slash command
    declined: bool = False  # the call never ran: the user refused it, or the client cancelled it
    plan: str = ""  # a plan of work that the user approved
    report: str = ""  # a subagent's final answer, or another agent's message
    sender: str = ""  # the name of that other agent
    read_only: bool = False  # a call to a subagent that cannot change files
    original: str | None = None  # the file as an edit found it
    amended: bool = False  # the user changed an edit before accepting it
    skills: tuple[Skill, ...] = ()
    options: str = ""  # the questions that the user answered, each with the options that they chose between
    started_task: str = ""  # the id of a command or a subagent that this call left running in the background
    ended_task: str = ""  # the id of such a task, which this block reports as finished or stopped
    is_encrypted: bool = False  # the model reads it, but we cannot, and `text` only says so
    branch: str = ""  # the git branch that the client saw at the time

    @property
    def said_by_user(self) -> str:
        """What the user said in this block, in a prompt or outside one, or ""."""
        return self.text if self.block.kind is BlockKind.USER else self.user_words


def is_carried_setup(block: Block) -> bool:
    """Return whether every write puts this block first, whatever the plan does with the round that it stands in."""
    return block.tool == CARRIED_SETUP and block.kind is BlockKind.SETUP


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
    """Return the name by which a stored plan refers to the entry's block at that position."""
    return f"{entry.id}#{position}"
