"""Gives rounds in full, also those that a compaction removed or cleared. A round is one request to the model."""

from pathlib import Path

import msgspec

from inspector.analysis.conversation import whole_text_of
from inspector.api.searching import stopped_by_redaction
from inspector.compaction.lineage import whole_rounds
from inspector.config import Config
from inspector.errors import BadInput
from inspector.notices import Notice
from inspector.transcript.model import Body
from inspector.transcript.session import Session


class ShownText(msgspec.Struct, frozen=True):
    """One piece of a round, such as a message, a tool call or its result."""

    kind: str
    tool: str  # the name of a tool, or the kind of a text that the client added; otherwise ""
    text: str
    error: bool  # whether it is the result of a call that failed


class ShownRound(msgspec.Struct, frozen=True):
    """One round with all its text."""

    round: int  # its number in `source`
    source: Path  # the transcript that holds it whole, which may be one that the session was written from
    session_id: str  # of that transcript
    live: bool  # whether the model would see all of it if the session were resumed
    blocks: list[ShownText]


class ShownRounds(msgspec.Struct, frozen=True):
    """The rounds, the oldest transcript first, and a notice if part of the history was not looked at."""

    rounds: list[ShownRound]
    notices: list[Notice]


def show(session: Session, first: int, last: int, config: Config) -> ShownRounds:
    """Return the rounds from `first` to `last` inclusive. Raises `BadInput` if there are none.

    Compacting into a new file renumbers the rounds. So one number may match both a round of that file and a removed
    round of the original, and then both are returned.
    """
    if not 1 <= first <= last:
        raise BadInput("rounds are numbered from 1, and a range cannot run backwards")
    found = whole_rounds(session, range(first, last + 1), config)
    notices = []
    if found.stopped_by_redaction:
        notices.append(stopped_by_redaction())
    elif found.missing:
        notices.append(Notice("history_missing", f"The earlier history, in {found.missing}, is unavailable."))
    if not found.rounds:
        reasons = "".join(f". {notice.text.removesuffix('.')}" for notice in notices)
        raise BadInput(f"there is no round {first}; the session has {len(session.rounds)}{reasons}")
    rounds = []
    for transcript, item, is_live in found.rounds:
        # `with_queued` adds what the user typed in mid-turn, which older clients record outside the round.
        bodies = [body for _, bodies in transcript.read(transcript.with_queued(item).entries) for body in bodies]
        blocks = [_shown(transcript, body) for body in bodies if body.text]
        rounds.append(ShownRound(item.key, transcript.path, transcript.id, is_live, blocks))
    return ShownRounds(rounds, notices)


def _shown(transcript: Session, body: Body) -> ShownText:
    return ShownText(body.block.kind, body.block.tool, whole_text_of(transcript, body), body.block.error)
