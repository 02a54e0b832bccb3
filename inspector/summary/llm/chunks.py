"""A conversation as plain text for a model, and that text in portions that fit a request.

A session is a list of items, each with a key: a round (one request and its reply), an earlier summary, or the prompt
that has not been answered yet. A *piece* is the text of one item, and a *chunk* is the run of pieces that goes into one
request. `room` is the number of tokens that a chunk may hold.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from inspector.quantities import format_rounds
from inspector.summary.sections import Summary
from inspector.transcript.model import BlockKind, Body, Item, is_pending, is_round, is_summary
from inspector.transcript.session import Session

EstimateTokens = Callable[[str], int]

# What the model is told that each kind of block is. Kinds that are not listed, such as thinking, are never sent.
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
_CONTINUED = "[continued]\n"  # opens the second part of a piece that was divided
_CUT_MARGIN = 0.97  # A cut aims slightly short, because tokens are not spread evenly over a text.


class Piece(NamedTuple):
    """The text of one item, a part of such a text, or a model's summary of a chunk."""

    keys: tuple[int, ...]  # of the items that it covers
    text: str
    tokens: int  # estimated
    summary: Summary | None = None  # set if the piece is a model's summary of a chunk


def render_items(
    session: Session,
    items: Iterable[Item],
    estimate_tokens: EstimateTokens,
    redact: Callable[[str], str],
    kinds: Collection[BlockKind] = tuple(_LABELS),
) -> list[Piece]:
    """Return one piece for each item that has text in a block of these kinds.

    The text is redacted here, while it is whole, because a later cut could leave half of a secret unrecognised.
    """
    pieces = []
    for item in items:
        blocks = []
        for _entry, bodies in session.read(session.with_queued(item).entries):
            blocks += [f"[{_label(body)}]\n{body.text}" for body in bodies if body.block.kind in kinds and body.text]
        if blocks:
            text = redact("\n".join([f"=== {_title(item.key)} ===", *blocks]))
            pieces.append(Piece((item.key,), text, estimate_tokens(text)))
    return pieces


def take_chunk(pieces: Sequence[Piece], room: int, estimate_tokens: EstimateTokens) -> tuple[list[Piece], list[Piece]]:
    """Return the next chunk and the remaining pieces. A round is divided only if it does not fit a request alone."""
    first = pieces[0]
    if first.tokens > room and not first.summary:
        head, tail = divide_piece(first, room, estimate_tokens)
        return [head], [tail, *pieces[1:]]
    fewest = 2 if first.summary else 1  # Merging fewer than two summaries would make no progress.
    taken = tokens = 0
    for piece in pieces:
        tokens += piece.tokens
        if tokens > room and taken >= fewest:
            break
        taken += 1
    return list(pieces[:taken]), list(pieces[taken:])


def divide_piece(piece: Piece, room: int, estimate_tokens: EstimateTokens) -> tuple[Piece, Piece]:
    """Return a head of at most `room` tokens, and the remainder. The cut falls at a line's end if one is near."""
    end, tokens = len(piece.text), piece.tokens
    while tokens > room:
        end = min(end - 1, int(end * room / tokens * _CUT_MARGIN))
        newline = piece.text.rfind("\n", end * 9 // 10, end)
        if newline >= 0:
            end = newline + 1
        tokens = estimate_tokens(piece.text[:end])
    tail = _CONTINUED + piece.text[end:]
    return Piece(piece.keys, piece.text[:end], tokens), Piece(piece.keys, tail, estimate_tokens(tail))


def split_into_chunks(pieces: Sequence[Piece], room: int, estimate_tokens: EstimateTokens) -> list[list[Piece]]:
    """Return all the pieces, in order, as chunks."""
    chunks = []
    while pieces:
        chunk, pieces = take_chunk(pieces, room, estimate_tokens)
        chunks.append(chunk)
    return chunks


def keys_of(pieces: Iterable[Piece]) -> tuple[int, ...]:
    """Return the keys of the items that the pieces cover, in order and each once."""
    return tuple(dict.fromkeys(key for piece in pieces for key in piece.keys))


def total_tokens(pieces: Iterable[Piece]) -> int:
    return sum(piece.tokens for piece in pieces)


def join_pieces(pieces: Iterable[Piece]) -> str:
    return "\n\n".join(piece.text for piece in pieces)


def describe_keys(keys: Sequence[int]) -> str:
    """Name the items with these keys, as in `rounds 1–4 and an earlier summary`."""
    names = []
    rounds = [key for key in keys if is_round(key)]
    if rounds:
        noun = "round" if len(rounds) == 1 else "rounds"
        names.append(f"{noun} {format_rounds(rounds)}")
    if any(is_summary(key) for key in keys):
        names.append("an earlier summary")
    return " and ".join(names) or "the unanswered prompt"


def _title(key: int) -> str:
    if is_round(key):
        return f"round {key}"
    return "unanswered prompt" if is_pending(key) else "before these rounds"


def _label(body: Body) -> str:
    block = body.block
    label = f"message from the agent {body.sender}" if body.sender else _LABELS[block.kind]
    if block.tool and block.kind in (BlockKind.CALL, BlockKind.RESULT):
        label += f": {block.tool}"
    if block.error:
        label += ", failed"
    return label
