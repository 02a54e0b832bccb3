"""Plans that bring removed rounds back."""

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
from inspector.text import format_rounds

_MOST_MATCHES = 5
_NEARLY_AS_GOOD = 0.7


def by_number(found: Lineage, numbers: Sequence[int]) -> list[RemovedItem]:
    """Each number in the nearest file of the chain from which that round was removed."""
    _refuse_if_empty(found)
    nearest = {each.item.key: each for each in reversed(found.rounds)}
    if unknown := [number for number in numbers if number not in nearest]:
        raise BadInput(
            f"round {unknown[0]} was not removed; the removed rounds are {format_rounds(sorted(nearest), 12)}"
        )
    return [nearest[number] for number in dict.fromkeys(numbers)]


def latest(workspace: Workspace, found: Lineage) -> list[RemovedItem]:
    """What the last compaction, or our last write, removed."""
    _refuse_if_empty(found)
    if gone := last_removed(workspace, found):
        return gone
    raise NothingToDo("nothing to do: no compaction removed a round", code="only_other_rounds")


def by_query(found: Lineage, query: str) -> list[RemovedItem]:
    """The few rounds that match best: by the whole phrase, then by its rarer words."""
    _refuse_if_empty(found)
    phrase = query.casefold().strip()
    terms = {phrase, *re.findall(r"\w[\w.-]*\w|\w", phrase)} - {""}
    hits: list[set[str]] = []
    for each in found.rounds:  # A summary would match nearly anything.
        text = "\n".join(body.text for _, bodies in each.session.read(each.item.entries) for body in bodies).casefold()
        hits.append({term for term in terms if term in text})
    rounds_with = Counter(term for held in hits for term in held)
    scores = [sum(math.log(1 + len(hits) / rounds_with[term]) for term in held) for held in hits]
    if not any(scores):
        raise NothingToDo(f"nothing to do: no removed round matches “{query}”")
    ranked = sorted(range(len(scores)), key=lambda at: -scores[at])[:_MOST_MATCHES]
    return [found.rounds[at] for at in ranked if scores[at] >= _NEARLY_AS_GOOD * scores[ranked[0]]]


def restore_plan(workspace: Workspace, chosen: Sequence[RemovedItem]) -> Plan:
    """Everything that is live, with each chosen round put back where its time says."""
    context = workspace.context
    order: list[tuple[str, int]] = [("", key) for key in context.keys]
    for each in sorted(chosen, key=lambda each: (_time(each), each.item.key)):
        if each.cleared_copy:
            order[order.index(("", each.cleared_copy))] = each.source, each.item.key
            continue
        time, comes_first = _time(each), operator.le if each.item.key < 0 else operator.lt
        later = (key for key in context.keys if key > 0 and comes_first(time, context.sized(key).time))
        place = next((order.index(("", key)) for key in later if ("", key) in order), len(order))
        order.insert(place, (each.source, each.item.key))
    runs = groupby(order, lambda pair: pair[0])
    return replace(
        keep_all(context), segments=tuple(Keep(tuple(key for _, key in run), source) for source, run in runs)
    )


def _time(each: RemovedItem) -> float:
    """A summary is younger than the rounds that were kept after it, and goes before them."""
    item, session = each.item, each.session
    if item.key < 0:
        order = session.live if item.key in session.live_items else session.recorded
        after = dropwhile(lambda one: one.key != each.item.key, order)
        item = next((one for one in after if one.key > 0), item)
    return item.entries[item.lead].time


def _refuse_if_empty(found: Lineage) -> None:
    if not found.removed:
        gone = f"; its source, {found.missing}, is gone" if found.missing else ""
        raise NothingToDo(f"nothing to do: no removed round is on record for this session{gone}")
