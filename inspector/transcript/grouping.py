"""Groups entries (slim records) into items, which are the units that a compaction keeps or summarises whole.

An item is a round (one request to the model: its prompt, the reply, and the results of its calls), a summary, or the
prompt that has not been answered yet.
"""

from collections.abc import Callable, Iterable, Mapping

from inspector.transcript.model import PENDING_KEY, Entry, Item, Reply, Role

Members = Callable[[Reply], list[Entry]]  # gives the records of a reply, followed by the results of its calls


def group(entries: Iterable[Entry], members: Members, summaries: Mapping[Entry, int]) -> list[Item]:
    """Return the items in the order of `entries`. `summaries` gives the key of each summary.

    A round gets all that `members` gives for its reply, wherever those entries lie. What follows a round's results, or
    a summary, stays with it until something opens the next round.
    """
    # This runs for every entry of a file, so it builds plain tuples of an item's fields and looks the roles up once.
    groups: list[tuple[int, list[Entry], int]] = []
    reply_role, summary_role = Role.REPLY, Role.SUMMARY
    lead: list[Entry] = []  # entries that wait for the next reply or summary
    grouped_replies: set[Reply] = set()
    last_group_is_open = False
    for entry in entries:
        reply = entry.reply
        if reply in grouped_replies or not (entry.blocks or reply):
            continue
        if reply and entry.role is reply_role:
            grouped_replies.add(reply)
            groups.append((reply.number, lead + members(reply), len(lead)))
            lead = []
            last_group_is_open = reply.has_calls
        elif entry.role is summary_role:
            groups.append((summaries[entry], [*lead, entry], len(lead)))
            lead = []
            last_group_is_open = True
        elif last_group_is_open and not lead and not entry.opens_round:
            _, last_entries, _ = groups[-1]
            last_entries.append(entry)
        else:
            lead.append(entry)
    if groups and not any(entry.opens_round for entry in lead):
        _, last_entries, _ = groups[-1]
        last_entries.extend(lead)
    elif lead:
        groups.append((PENDING_KEY, lead, len(lead)))
    return [Item(key, tuple(item_entries), lead_count) for key, item_entries, lead_count in groups]


def as_recorded(reply: Reply) -> list[Entry]:
    """Return every record of a reply and every result of its calls."""
    return reply.lines + reply.results


def as_sent(chain: set[Entry], compaction_count: int) -> Members:
    """Return a function that gives those entries of a reply that the client would send.

    `chain` holds the entries from the live leaf back to its root. Parallel calls fork that chain, so the client also
    brings back the reply's records that lie off it, and one result for each call.
    """

    def members(reply: Reply) -> list[Entry]:
        recorded = reply.lines + reply.results
        if chain.issuperset(recorded):
            return recorded
        if reply.compactions_before < compaction_count:
            # A compaction kept this reply by listing records, and only the listed ones are left of it.
            return [entry for entry in recorded if entry in chain]
        answered = {block.call_id for entry in reply.results if entry in chain for block in entry.blocks}
        results = []
        for entry in reply.results:
            call_ids = {block.call_id for block in entry.blocks if block.call_id}
            if entry in chain or not call_ids <= answered:
                results.append(entry)
                answered |= call_ids
        return reply.lines + results

    return members
