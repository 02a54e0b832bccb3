"""Rounds as plain text for a model, and that text in portions that fit a request."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from inspector.summary.sections import Summary
from inspector.transcript.model import PENDING_KEY, BlockKind, Body, Item
from inspector.transcript.redaction import redact_text
from inspector.transcript.session import Session

Size = Callable[[str], int]
_LABELS = {
    BlockKind.USER: "user",
    BlockKind.COMMAND: "user command",
    BlockKind.TEXT: "assistant",
    BlockKind.CALL: "tool call",
    BlockKind.RESULT: "tool result",
    BlockKind.IMAGE: "attachment",
    BlockKind.INJECTED: "client note",
    BlockKind.SUMMARY: "earlier summary",
}
_CONTINUED = "[continued]\n"


class Piece(NamedTuple):
    keys: tuple[int, ...]  # of the items that it covers
    text: str
    tokens: int
    summary: Summary | None = None  # set if it stands for a chunk that has been summarised


def redactor(redactions: Iterable[str]) -> Callable[[str], str]:
    return partial(redact_text, secrets=[each for each in redactions if each])


def render(
    session: Session,
    items: Iterable[Item],
    size: Size,
    redact: Callable[[str], str],
    kinds: Collection[BlockKind] = tuple(_LABELS),
) -> list[Piece]:
    """One piece for each item that has something to say. Redaction precedes any cut, which could halve a secret."""
    pieces = []
    for item in items:
        bodies = (body for _, found in session.read(item.entries) for body in found)
        said = [f"[{_label(body)}]\n{body.text}" for body in bodies if body.block.kind in kinds and body.text]
        if said:
            text = redact("\n".join((f"=== {_title(item.key)} ===", *said)))
            pieces.append(Piece((item.key,), text, size(text)))
    return pieces


def take(pieces: Sequence[Piece], room: int, size: Size) -> tuple[list[Piece], list[Piece]]:
    """The next chunk and the rest. A round is divided only if it does not fit a request of its own."""
    first = pieces[0]
    if first.tokens > room and not first.summary:
        head, tail = divide(first, room, size)
        return [head], [tail, *pieces[1:]]
    least = 2 if first.summary else 1  # A merge of fewer than two gets nowhere.
    taken = tokens = 0
    for piece in pieces:
        tokens += piece.tokens
        if tokens > room and taken >= least:
            break
        taken += 1
    return list(pieces[:taken]), list(pieces[taken:])


def divide(piece: Piece, room: int, size: Size) -> tuple[Piece, Piece]:
    """A head of at most `room` tokens, ending at a line's end if one is near, and the remainder."""
    end, tokens = len(piece.text), piece.tokens
    while tokens > room:
        end = min(end - 1, int(end * room / tokens * 0.97))
        end = piece.text.rfind("\n", end * 9 // 10, end) + 1 or end
        tokens = size(piece.text[:end])
    tail = _CONTINUED + piece.text[end:]
    return Piece(piece.keys, piece.text[:end], tokens), Piece(piece.keys, tail, size(tail))


def chunked(pieces: Sequence[Piece], room: int, size: Size) -> list[list[Piece]]:
    chunks = []
    while pieces:
        chunk, pieces = take(pieces, room, size)
        chunks.append(chunk)
    return chunks


def keys_of(pieces: Iterable[Piece]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(key for piece in pieces for key in piece.keys))


def joined(pieces: Iterable[Piece]) -> str:
    return "\n\n".join(piece.text for piece in pieces)


def _title(key: int) -> str:
    return f"round {key}" if key > 0 else "unanswered prompt" if key == PENDING_KEY else "before these rounds"


def _label(body: Body) -> str:
    block = body.block
    tool = f": {block.tool}" if block.tool and block.kind in (BlockKind.CALL, BlockKind.RESULT) else ""
    return f"{_LABELS[block.kind]}{tool}{', failed' if block.error else ''}"
