"""Chooses the stored memories that bear on a session's latest messages, to be put into its compacted context."""

from collections.abc import Callable, Iterator
from itertools import islice

from inspector.config import Config
from inspector.memory.model import Memory
from inspector.memory.render import as_message
from inspector.memory.store import MemoryStore
from inspector.transcript.model import BlockKind, Entry, Role
from inspector.transcript.session import Session

_PROSE_KINDS = (BlockKind.USER, BlockKind.TEXT, BlockKind.SUMMARY)
# Tool output would match every memory, so it is not searched for. A call counts by its target, such as a file's path.
_SEARCHED_KINDS = (*_PROSE_KINDS, BlockKind.CALL)
_MAX_MESSAGE_CHARS = 2_000
# This is stricter than a user's search: nobody looks the results over, and every message is a chance of a false match.
_MIN_COSINE = 0.25


def recall(session: Session, config: Config, budget_tokens: int, estimate_tokens: Callable[[str], int]) -> list[Memory]:
    """Return the most relevant memories of the session's project, the best first.

    `budget_tokens` is the room for the whole conversation. The message that carries the memories takes no more of it
    than the setting `memory.budget_share` allows. Raises `Refused` if the store cannot be read.
    """
    settings = config.memory
    messages = islice(_messages_newest_first(session), settings.recent_messages)
    queries = [_query_for(session, entries) for entries in messages]
    matches = MemoryStore(config).search(queries, session.header.cwd, limit=None, min_cosine=_MIN_COSINE)
    chosen: list[Memory] = []
    for memory in matches.memories:
        if len(chosen) == settings.max_injected:
            break
        if estimate_tokens(as_message([*chosen, memory])) <= budget_tokens * settings.budget_share:
            chosen.append(memory)
    return chosen


def _messages_newest_first(session: Session) -> Iterator[list[Entry]]:
    """Yield the entries (transcript records) of each message in the context. One reply may span several entries."""
    message: list[Entry] = []
    for item in reversed(session.live):
        for entry in reversed(item.entries):
            if not any(block.kind in _SEARCHED_KINDS for block in entry.blocks):
                continue
            if message and not _are_one_reply(entry, message[0]):
                yield message
                message = []
            message.insert(0, entry)
    if message:
        yield message


def _are_one_reply(first: Entry, second: Entry) -> bool:
    return first.role is Role.REPLY and second.role is Role.REPLY and first.reply == second.reply


def _query_for(session: Session, entries: list[Entry]) -> str:
    prose, targets = [], []
    for _entry, bodies in session.read(entries):
        prose += [body.text for body in bodies if body.block.kind in _PROSE_KINDS]
        targets += [body.block.target for body in bodies if body.block.kind is BlockKind.CALL]
    # Every path starts with the project's folder, which says nothing about the topic.
    return "\n".join(prose + targets).replace(session.header.cwd, "")[:_MAX_MESSAGE_CHARS]
