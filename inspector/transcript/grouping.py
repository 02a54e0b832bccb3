"""Entries grouped into the items that a cut cannot divide."""

from collections.abc import Callable, Iterable, Mapping

from inspector.transcript.model import PENDING_KEY, Entry, Item, Reply, Role


def group(
    entries: Iterable[Entry], members: Callable[[Reply], list[Entry]], summaries: Mapping[Entry, int]
) -> list[Item]:
    """Items in the order of `entries`. `members` gives a reply's lines and results, wherever they lie.

    What follows a round's results stays with that round until something opens the next one.
    """
    groups: list[tuple[int, list[Entry], int]] = []
    lead: list[Entry] = []
    seen: set[Reply] = set()
    trailing = False
    reply_role, summary_role = Role.REPLY, Role.SUMMARY
    for entry in entries:
        reply = entry.reply
        if reply in seen or not (entry.blocks or reply):
            continue
        if reply and entry.role is reply_role:
            seen.add(reply)
            groups.append((reply.number, lead + members(reply), len(lead)))
            lead, trailing = [], reply.has_calls
        elif entry.role is summary_role:
            groups.append((summaries[entry], [*lead, entry], len(lead)))
            lead, trailing = [], True
        elif trailing and not lead and not entry.opens_round:
            groups[-1][1].append(entry)
        else:
            lead.append(entry)
    if groups and not any(entry.opens_round for entry in lead):
        groups[-1][1].extend(lead)
    elif lead:
        groups.append((PENDING_KEY, lead, len(lead)))
    return [Item(key, tuple(held), leading) for key, held, leading in groups]


def as_recorded(reply: Reply) -> list[Entry]:
    return reply.lines + reply.results


def as_sent(chain: set[Entry], compactions_before: int) -> Callable[[Reply], list[Entry]]:
    """Parallel calls fork the chain, so the client brings back a reply's other lines and results."""

    def members(reply: Reply) -> list[Entry]:
        everything = reply.lines + reply.results
        if chain.issuperset(everything):
            return everything
        if (
            reply.compactions_before < compactions_before
        ):  # kept across a boundary by a list, which is all that is left of it
            return [entry for entry in everything if entry in chain]
        answered = {block.call_id for entry in reply.results if entry in chain for block in entry.blocks}
        results = []
        for entry in reply.results:
            calls = {block.call_id for block in entry.blocks if block.call_id}
            if entry in chain or not calls <= answered:
                results.append(entry)
                answered |= calls
        return reply.lines + results

    return members
