"""The user's messages: what identifies one, and the order in which they were said.

A message can reach a compaction by several ways at once: in its own round, in an earlier summary, and in a copy of its
round that was pinned or restored. Its identity is a hash of its record's time and its place in that record, which all
of those share.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inspector.text import place_of, plain_words
from inspector.transcript.model import Entry
from inspector.transcript.redaction import REDACTED
from inspector.transcript.session import Session

_MATCHED_CHARS = 100  # A quotation is of a message if this much of their starts agree.


class Message(NamedTuple):
    """Holds something that the user said. A stored format: see docs/formats.md."""

    text: str  # In a summary, a long one may have lost its middle.
    round: int = 0  # This is 0 if it is not known.
    session: str = ""  # The start of the id of the session whose round that is.
    time: float = 0  # In seconds since the epoch, or 0 if it is not known.
    id: str = ""  # This is empty if it is not known.

    @property
    def place(self) -> str:
        """Words that say where the whole message can be read, or "" if that is not known."""
        return place_of(self.round, self.session)


def message_in(session: Session, entry: Entry, position: int, text: str, round_number: int) -> Message:
    """Return the message that is the block at this position of a record. Its id outlives copying and redaction."""
    identity = f"{entry.timestamp} {position} {entry.blocks[position].call_id}" if entry.timestamp else ""
    return Message(text, round_number, session.short_id, entry.time, _short_hash(identity))


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12] if text else ""


def in_order_said(runs: Sequence[Sequence[Message]]) -> list[Message]:
    """Merge runs of messages by time, and return each message once, in its fullest form.

    The order within a run stands, because clocks do go backwards. Where times are equal, the earlier run comes first.
    """
    timed: list[tuple[float, int, Message]] = []
    for run_number, run in enumerate(runs):
        latest = 0.0
        for message in run:
            latest = max(latest, message.time)
            timed.append((latest, run_number, message))
    merged: list[Message] = []
    positions_by_id: dict[str, list[tuple[int, int]]] = {}  # with the number of the run that each came from
    for _, run_number, message in sorted(timed, key=lambda entry: entry[0]):
        # Two messages of one run are never the same one, even if a coarse clock gave them the same time.
        twins = positions_by_id.setdefault(message.id, []) if message.id else []
        twin = next(
            (at for at, run in twins if run != run_number and _start_alike(merged[at].text, message.text)), None
        )
        if twin is None:
            twins.append((len(merged), run_number))
            merged.append(message)
        elif len(message.text) > len(merged[twin].text):
            merged[twin] = message
    return merged


def identified(quotations: Iterable[str], known: Sequence[Message]) -> list[Message]:
    """Return each quotation with the identity of the message that it quotes, if any. Both are oldest first."""
    messages, next_known = [], 0
    for text in quotations:
        match = next((at for at in range(next_known, len(known)) if _start_alike(text, known[at].text)), None)
        if match is None:
            messages.append(Message(text))
        else:
            messages.append(known[match]._replace(text=text))
            next_known = match + 1
    return messages


def _start_alike(one: str, other: str) -> bool:
    """Compare the starts of two texts, each only up to a cut or a redaction."""
    starts = [text[:_MATCHED_CHARS].partition("\n[…")[0].partition(REDACTED)[0] for text in (one, other)]
    if all(start == text[:_MATCHED_CHARS] for start, text in zip(starts, (one, other), strict=True)):
        return starts[0] == starts[1]
    shorter, longer = sorted(map(plain_words, starts), key=len)
    return longer.startswith(shorter)
