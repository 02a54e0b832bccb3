"""Tells which rounds a rewind undid.

A *round* is one API request with its reply and tool results. Each record of a transcript names its parent. When the
user *rewinds*, the next record names an earlier parent, and the rounds in between stay in the file as a dead branch.
"""

from inspector.transcript.chain import walk_parents
from inspector.transcript.model import Role, Round, is_round
from inspector.transcript.session import Session


def rounds_not_rewound(session: Session) -> list[Round]:
    """Return the rounds that led to the session's present state, including those that a compaction summarised."""
    rounds: list[Round] = []
    for round_ in session.rounds:
        predecessor = _predecessor(session, round_)
        while predecessor is not None and rounds and rounds[-1].number > predecessor:
            rounds.pop()
        rounds.append(round_)
    # No round follows a rewind at the very end. It shows only in that a resume would not send the latest rounds.
    last_sent = max(filter(is_round, session.live_items), default=0)
    while rounds and rounds[-1].reply.compactions_before == len(session.compactions) and rounds[-1].number > last_sent:
        rounds.pop()
    return rounds


def rewound_rounds(session: Session) -> set[int]:
    """Return the numbers of the rounds that the user took back, and that therefore no compaction removed."""
    standing = {round_.number for round_ in rounds_not_rewound(session)}
    return {round_.number for round_ in session.rounds} - standing - session.live_items.keys()


def _predecessor(session: Session, round_: Round) -> int | None:
    """Return the number of the round that this one went on from: 0 if there is none, or None if the chain is broken."""
    reply = round_.reply
    # The chain skips the rounds that a compaction removed, but they were not undone.
    last_compacted = session.compactions[reply.compactions_before - 1].after_round if reply.compactions_before else 0
    for entry in walk_parents(reply.lines[0], session.by_id):
        if entry.reply and entry.reply is not reply:
            return max(entry.reply.number, last_compacted)
        if not entry.parent or entry.role is Role.BOUNDARY:  # A boundary is the record of a compaction.
            return last_compacted
    return None
