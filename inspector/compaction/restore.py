"""Chooses rounds that compactions removed, and makes the plan that brings them back.

A `Lineage` lists what is gone from a session: rounds and summaries, each with the transcript that still has it whole.
That can be the session's own file, the file that it was written from, and so on. An item's *key* is a round's number in
its own file, or a negative number for a summary. *Live* items are those that the client would send.
"""

import math
import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, groupby

from inspector.compaction.lineage import Lineage, RemovedItem, last_removed
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput, NothingToDo
from inspector.plan.edits import keep_all
from inspector.plan.plan import Keep, Plan
from inspector.quantities import format_rounds
from inspector.transcript.model import is_round, is_summary
from inspector.transcript.rewinds import without_rewound_prompts

_MOST_MATCHES = 5
_NEARLY_AS_GOOD = 0.7  # A match counts only if it has this share of the best one's score.


def by_number(history: Lineage, numbers: Sequence[int]) -> list[RemovedItem]:
    """Return the removed rounds with these numbers, each from the nearest file that has one. Raises `Refused`."""
    _refuse_if_empty(history)
    nearest = {removed.item.key: removed for removed in reversed(history.rounds)}
    if unknown := [number for number in numbers if number not in nearest]:
        raise BadInput(
            f"round {unknown[0]} was not removed; the removed rounds are {format_rounds(sorted(nearest), 12)}"
        )
    return [nearest[number] for number in dict.fromkeys(numbers)]


def latest(workspace: Workspace, history: Lineage) -> list[RemovedItem]:
    """Return what the last compaction, or our last write, removed. Raises `NothingToDo` if that is nothing."""
    _refuse_if_empty(history)
    if gone := last_removed(workspace, history):
        return gone
    raise NothingToDo("nothing to do: no compaction removed a round", code="only_other_rounds")


def by_query(history: Lineage, query: str) -> list[RemovedItem]:
    """Return the few rounds that match best, with rare words counting most. Raises `NothingToDo` if none does."""
    _refuse_if_empty(history)
    phrase = query.casefold().strip()
    terms = {phrase, *re.findall(r"\w[\w.-]*\w|\w", phrase)} - {""}
    hits: list[set[str]] = []
    for removed in history.rounds:  # A summary would match nearly anything.
        entries = without_rewound_prompts(removed.session, removed.item).entries
        text = "\n".join(body.text for _, bodies in removed.session.read(entries) for body in bodies).casefold()
        hits.append({term for term in terms if term in text})
    rounds_with = Counter(term for held in hits for term in held)
    scores = [sum(math.log(1 + len(hits) / rounds_with[term]) for term in held) for held in hits]
    if not any(scores):
        raise NothingToDo(f"nothing to do: no removed round matches “{query}”")
    ranked = sorted(range(len(scores)), key=lambda at: -scores[at])[:_MOST_MATCHES]
    return [history.rounds[at] for at in ranked if scores[at] >= _NEARLY_AS_GOOD * scores[ranked[0]]]


def restore_plan(workspace: Workspace, chosen: Sequence[RemovedItem]) -> Plan:
    """Return the plan that keeps everything that is live, and puts each chosen item back in the order of time."""
    context = workspace.context
    order: list[tuple[str, int]] = [("", key) for key in context.keys]  # source and key; "" is this session
    for removed in sorted(chosen, key=lambda removed: (_time(removed), removed.item.key)):
        if removed.thinned_copy_key:
            order[order.index(("", removed.thinned_copy_key))] = removed.source, removed.item.key
            continue
        time, comes_first = _time(removed), operator.le if is_summary(removed.item.key) else operator.lt
        later = (key for key in context.keys if is_round(key) and comes_first(time, context.sized(key).time))
        place = next((order.index(("", key)) for key in later if ("", key) in order), len(order))
        order.insert(place, (removed.source, removed.item.key))
    runs = groupby(order, lambda pair: pair[0])
    return replace(
        keep_all(context), segments=tuple(Keep(tuple(key for _, key in run), source) for source, run in runs)
    )


def _time(removed: RemovedItem) -> float:
    """Return the time by which an item is placed. A summary goes before the kept rounds, though it is younger."""
    item, session = removed.item, removed.session
    if is_summary(item.key):
        order = session.live if item.key in session.live_items else session.recorded
        after = dropwhile(lambda earlier: earlier.key != removed.item.key, order)
        item = next((later for later in after if is_round(later.key)), item)
    # `lead` is the position at which the round's reply, or the summary itself, starts.
    return item.entries[item.lead].time


def _refuse_if_empty(history: Lineage) -> None:
    if not history.removed:
        gone = f"; its source, {history.missing}, is gone" if history.missing else ""
        raise NothingToDo(f"nothing to do: no removed round is on record for this session{gone}")
