"""Finds live replies that share an id, as those of some proxies do.

Claude Code joins all replies with one id into a single message, however far apart they are. The model then sees its
answers before the prompts that they answer, and nothing reports it.
"""

from collections.abc import Iterator

from inspector.integrity.checks.context import CheckContext
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.text import one_line
from inspector.transcript.model import Item
from inspector.transcript.session import Session


def check(context: CheckContext) -> Iterator[LocatedFault]:
    """Yield one fault for each id that several live rounds have, at the second of those rounds."""
    for reply_id, (first, *repeats) in rounds_sharing_an_id(context.session).items():
        entry = repeats[0].entries[repeats[0].lead]
        detail = f"is a new reply with the id of round {first.key} (“{one_line(reply_id, 40)}”)"
        consequence = f"the client merges {len(repeats) + 1:,} replies into one, out of order"
        yield LocatedFault(FaultKind.REUSED_MESSAGE_ID, entry.line, detail, consequence, entry)


def rounds_sharing_an_id(session: Session) -> dict[str, list[Item]]:
    """Return the live rounds by the id that the file gives their replies, for the ids that several have."""
    if not any(round_.recorded_id for round_ in session.rounds):
        return {}
    by_id: dict[str, list[Item]] = {}
    for item in session.live:
        if item.reply:
            round_ = session.rounds[item.key - 1]
            is_our_copy = item.reply is not round_.reply and item.reply.lines[0].origin  # It has the id of our making.
            by_id.setdefault((round_.id if is_our_copy else round_.recorded_id or round_.id) or "", []).append(item)
    return {reply_id: items for reply_id, items in by_id.items() if len(items) > 1}
