"""Decides which parts of a session an export holds, and in which order. It reads no text.

An *item* is a round (one request to the model), a summary or an unanswered prompt, and its *key* is the round's number,
a negative number, or 0. It is *live* if the client would still send it, and otherwise *history*. A *plan* says which
live items stay, which are dropped, and which a new summary replaces.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from inspector.analysis.conversation import describe_compaction, outline
from inspector.compaction.draft import Draft
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput
from inspector.export.conversation.options import ExportOptions
from inspector.plan.plan import Insert, Keep, Plan
from inspector.quantities import format_rounds
from inspector.transcript.model import PENDING_KEY, Compaction, is_round
from inspector.transcript.session import Session


class Recorded(NamedTuple):
    """An item as the transcript has it."""

    key: int
    source: str = ""  # the path of the other transcript that a plan takes it from
    with_abandoned: bool = False  # whether the prompts that the user took back are read with it


class PlannedSummary(NamedTuple):
    """The summary that a plan puts in the place of these items."""

    keys: tuple[int, ...]
    text: str


class Divider(NamedTuple):
    """A remark of ours between items. It holds no text from the transcript."""

    text: str


Slot = Recorded | PlannedSummary | Insert | Divider


def select(session: Session, options: ExportOptions, draft: Draft | None) -> list[Slot]:
    """Return what the export holds, in order. Raises `BadInput` if the range holds no round."""
    with_history = options.history
    if with_history is None:
        with_history = draft is None or only_redacts(draft.workspace, draft.plan)
    if draft:
        slots = [*(_history_before(session, draft) if with_history else ()), *_planned(session, draft)]
    else:
        slots = list(_everything(session)) if with_history else [Recorded(item.key) for item in session.live]
    if options.rounds is None:
        return slots
    (first, last), total = options.rounds, len(session.rounds)
    if first > total:
        raise BadInput(f"there is no round {first}; the session has {total}")
    slots = list(_within(slots, range(first, last + 1), reaches_end=last >= total))
    if not any(isinstance(slot, Recorded | PlannedSummary) for slot in slots):
        raise BadInput(f"nothing is left of {name_rounds(list(range(first, min(last, total) + 1)))} to export")
    return slots


def only_redacts(workspace: Workspace, plan: Plan) -> bool:
    """Return whether the plan leaves every item as it is. Any other has no history by default, as a write has none."""
    return plan.kept == workspace.context.keys and not plan.applied


def round_of(slot: Slot) -> int:
    """Return the number of the session's round that the slot stands for, or 0 if it is anything else."""
    return slot.key if isinstance(slot, Recorded) and is_round(slot.key) and not slot.source else 0


def name_rounds(keys: list[int]) -> str:
    """Return words such as `round 4` or `rounds 1–4, 9`. Keys of which none is a round are an earlier summary."""
    numbers = sorted(filter(is_round, keys))
    return f"round{'s' if len(numbers) > 1 else ''} {format_rounds(numbers)}" if numbers else "an earlier summary"


def _everything(session: Session) -> Iterator[Recorded | Divider]:
    last_compacted = 0
    for step in outline(session):
        if isinstance(step, Compaction):
            last_compacted = step.after_round
            yield Divider(describe_compaction(step))
            continue
        # After a compaction, a round may go on from any that was kept, and that is no rewind.
        if step > last_compacted + 1 and last_compacted < (before := session.round_before(step)) < step - 1:
            yield Divider(f"The conversation goes on from round {before}")
        yield Recorded(step, with_abandoned=True)


def _history_before(session: Session, draft: Draft) -> Iterator[Slot]:
    """Yield what the session's compactions removed, apart from anything that the plan brings back."""
    last_compacted = session.compactions[-1].after_round if session.compactions else 0
    for slot in _everything(session) if session.compactions else ():
        if isinstance(slot, Divider):
            yield slot
        elif slot.key > last_compacted:
            return
        elif slot.key not in session.live_items and slot.key not in draft.plan.fates:
            yield slot


def _planned(session: Session, draft: Draft) -> Iterator[Slot]:
    plan = draft.plan
    dropped_before: dict[int, list[int]] = {}  # by the key of the item that follows them
    gap: list[int] = []
    for is_dropped, run in groupby(draft.workspace.context.keys, key=lambda key: key not in plan.fates):
        if is_dropped:
            gap = list(run)
        elif gap:
            dropped_before[next(run)], gap = gap, []

    has_summary = False
    for segment in plan.segments:
        if isinstance(segment, Insert):
            yield segment
        elif isinstance(segment, Keep) and segment.source:
            yield from (Recorded(key, segment.source) for key in segment.keys)
        elif isinstance(segment, Keep):
            for key in segment.keys:
                yield from _left_out(dropped_before.get(key, []))
                yield Recorded(key)
        else:
            yield from _left_out([key for kept in segment.keys for key in dropped_before.get(kept, [])])
            if has_summary:
                yield Divider(f"The summary above also covers {name_rounds(list(segment.keys))}")
            else:
                yield PlannedSummary(plan.summarised, draft.text)
            has_summary = True
    yield from _left_out(gap)
    if PENDING_KEY in session.live_items:  # No plan lists the unanswered prompt, which always stays.
        yield Recorded(PENDING_KEY)


def _left_out(keys: list[int]) -> list[Divider]:
    return [Divider(f"Left out: {name_rounds(keys)}")] if keys else []


def _within(slots: list[Slot], wanted: range, reaches_end: bool) -> Iterator[Slot]:
    """Yield the wanted rounds and what stands between two of them. A summary before them would retell other rounds."""
    is_inside = wanted.start == 1
    waiting: list[Slot] = []
    for slot in slots:
        if isinstance(slot, PlannedSummary) and (numbers := list(filter(is_round, slot.keys))):
            inside = [number for number in numbers if number in wanted]
            is_wanted = inside == numbers
            if inside and not is_wanted:
                yield from _left_out(inside)
        elif number := round_of(slot):
            is_wanted = number in wanted
        else:
            waiting.append(slot)
            continue
        if is_wanted:
            yield from [*waiting, slot] if is_inside else [slot]
        is_inside, waiting = is_wanted, []
    if is_inside and reaches_end:
        yield from waiting
