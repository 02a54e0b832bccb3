"""Tells which rounds and prompts a rewind undid.

A *round* is one API request with its reply and tool results. Each record of a transcript names its parent. When the
user *rewinds*, the next record names an earlier parent, and the rounds in between stay in the file as a dead branch.
"""

from bisect import bisect_left
from operator import attrgetter

from inspector.transcript.chain import walk_parents
from inspector.transcript.model import Entry, Item, Reply, Role, Round, is_round
from inspector.transcript.session import Session


def rounds_not_rewound(session: Session) -> list[Round]:
    """Return the rounds that led to the session's present state, including those that a compaction summarised."""
    compacted_up_to = _ends_of_compacted_branches(session)
    # No round follows a rewind at the very end. It shows only in that a resume would not send the latest rounds.
    number = max(compacted_up_to[-1], *filter(is_round, session.live_items), 0)
    rounds = []
    while number:
        round_ = session.rounds[number - 1]
        rounds.append(round_)
        # The chain skips the rounds that a compaction removed, but they were not undone.
        least = compacted_up_to[round_.reply.compactions_before]
        earlier = _latest_round(session, round_.reply.lines[0], least, round_.reply)
        number = number - 1 if earlier is None else min(earlier, number - 1)
    return rounds[::-1]


def rewound_rounds(session: Session) -> set[int]:
    """Return the numbers of the rounds that the user took back, and that therefore no compaction removed."""
    standing = {round_.number for round_ in rounds_not_rewound(session)}
    return {round_.number for round_ in session.rounds} - standing - session.live_items.keys()


def rewound_prompts(session: Session, item: Item) -> set[Entry]:
    """Return the prompts that precede a round's reply in the file, but that the user took back before the reply.

    A round from history holds every prompt since the round before it. Those that led to the reply are its ancestors.
    """
    if not is_round(item.key):
        return set()
    rewound = set(item.entries[: item.lead])
    for entry in walk_parents(item.entries[item.lead], session.by_id):
        rewound.discard(entry)
        if not rewound or not entry.parent or entry.line <= item.entries[0].line:
            break
        parent = session.by_id.get(entry.parent)
        if parent is None or parent.line >= entry.line:  # Across a damaged link there is no telling, so all stay.
            return set()
    return rewound


def without_rewound_prompts(session: Session, item: Item) -> Item:
    """Return a round from history as the model read it."""
    rewound = rewound_prompts(session, item)
    return Item(item.key, tuple(entry for entry in item.entries if entry not in rewound), item.lead - len(rewound))


def end_of_branch(session: Session, boundary: Entry) -> Entry | None:
    """Return the last record of the branch that a compaction ended: its parent, or else the last one sent."""
    if parent := session.by_id.get(boundary.parent or ""):
        return parent
    position = bisect_left(session.entries, boundary.line, key=attrgetter("line"))
    earlier = (session.entries[at] for at in reversed(range(position)))
    return next((entry for entry in earlier if entry.role is not Role.UNSENT), None)


def _ends_of_compacted_branches(session: Session) -> list[int]:
    """Return 0, and then for each compaction the number of the last round on the branch that it ended."""
    ends = [0]
    for compaction in session.compactions:
        tip = end_of_branch(session, compaction.entry)
        end = _latest_round(session, tip, ends[-1]) if tip else None
        ends.append(compaction.after_round if end is None else end)
    return ends


def _latest_round(session: Session, start: Entry, least: int, other_than: Reply | None = None) -> int | None:
    """Return the number of the last round that leads to an entry, but at least `least`, or None if a link is broken."""
    for entry in walk_parents(start, session.by_id):
        if entry.reply and entry.reply is not other_than:
            return max(entry.reply.number, least)
        if not entry.parent or entry.role is Role.BOUNDARY:  # A boundary is the record of a compaction.
            return least
    return None
