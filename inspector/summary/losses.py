"""What a compaction would forget."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from inspector.config import SummarySettings
from inspector.summary.facts.gather import Facts, Message, gather
from inspector.summary.facts.kept_rounds import KeptRounds
from inspector.summary.facts.names import base_name
from inspector.summary.layout import Label, with_entries
from inspector.summary.retained import Retained
from inspector.summary.sections import CONCEPTS, ERRORS, FILES, PENDING_TASKS, USER_MESSAGES, Summary
from inspector.text import one_line
from inspector.transcript.model import Item, block_ref
from inspector.transcript.session import Session

INSTRUCTION, PATH, IDENTIFIER, COMMAND, ERROR, TODO = "instruction", "path", "identifier", "command", "error", "todo"
_PLACES = {
    INSTRUCTION: (USER_MESSAGES, Label.MESSAGES),
    PATH: (FILES, Label.ADDED),
    IDENTIFIER: (CONCEPTS, Label.ADDED),
    COMMAND: (CONCEPTS, Label.ADDED),
    ERROR: (ERRORS, Label.ADDED),
    TODO: (PENDING_TASKS, Label.TODOS),
}
_MOST_LISTED = {INSTRUCTION: 200, PATH: 100, IDENTIFIER: 25, COMMAND: 15, ERROR: 20, TODO: 50}
_STANDING = re.compile(r"\b(?:don'?t|do not|never|always|must|instead|only|stop|no|not|make sure|avoid|prefer)\b", re.I)
_MOST_NAMES = 150
_ERROR_CHARS = 60  # of its message, that a summary has to quote


class Loss(msgspec.Struct, frozen=True):
    kind: str
    text: str
    round: int  # 0: known only from an earlier summary


class _Fact(NamedTuple):
    loss: Loss
    weight: float  # how likely it is to be needed, and how hard to find again
    held: bool


def find_losses(
    session: Session,
    removed: Sequence[Item],
    kept: Sequence[Item],
    text: str,
    paste_chars: int,
    facts: Facts | None = None,
    cleared: Collection[str] = (),
) -> list[Loss]:
    """What `removed` and the `cleared` blocks hold, and neither `text` nor the rest of `kept` does. Worst first.

    `facts`, if given, are those of `removed`.
    """
    if cleared:
        # Cleared blocks lie among the kept rounds, and whatever else those hold is found again in them.
        first = next((at for at, item in enumerate(kept) if _has_cleared(item, cleared)), len(kept))
        removed, facts = _in_order(session, [*removed, *kept[first:]]), None
    if not removed:
        return []
    facts = facts or gather(session, removed)
    return missing(facts, KeptRounds(session, removed, kept), Retained(session, kept, text, cleared, own=bool(cleared)))


def missing(facts: Facts, later: KeptRounds, retained: Retained) -> list[Loss]:
    return _ranked(_weigh(facts, later, retained))


def information_kept(
    session: Session, removed: Sequence[Item], kept: Sequence[Item], text: str, cleared: Collection[str] = ()
) -> float:
    """The weighted share of the facts of the whole context that survive. The facts do not depend on the split."""
    facts = gather(session, _in_order(session, [*removed, *kept]), recover=False)
    weighed = list(_weigh(facts, KeptRounds(session, [], []), Retained(session, kept, text, cleared, own=True)))
    total = sum(fact.weight for fact in weighed)
    return sum(fact.weight for fact in weighed if fact.held) / total if total else 1.0


def with_loss(summary: Summary, loss: Loss) -> Summary:
    section, label = _PLACES[loss.kind]
    entry = f"`{loss.text}`" if loss.kind in (PATH, IDENTIFIER, COMMAND) else loss.text
    return summary.with_section(section, with_entries(summary.sections[section], label, [entry]))


def _weigh(facts: Facts, later: KeptRounds, retained: Retained) -> Iterator[_Fact]:
    for message in {message.text: message for message in facts.messages}.values():
        loss = Loss(INSTRUCTION, message.within(SummarySettings.paste_chars), message.round)
        yield _Fact(loss, _message_weight(message, facts), retained.has_message(message.text))
    for todo in later.open_todos(facts):
        yield _Fact(Loss(TODO, todo.entry, todo.round), 8, retained.says(one_line(todo.todo.text).rstrip("…")))
    for failure in later.unresolved(facts)[-_MOST_LISTED[ERROR] :]:
        held = failure.call.call_id in retained.results or retained.says(
            failure.message.partition(" | ")[0][:_ERROR_CHARS].rstrip("…")
        )
        yield _Fact(Loss(ERROR, failure.describe(""), failure.round), 3 + 5 * facts.freshness(failure.round), held)
    for command in facts.best_commands()[: 2 * _MOST_LISTED[COMMAND]]:
        held = command.text in retained.targets or retained.says(command.text.partition(" 2>&1")[0].partition(" |")[0])
        weight = min(command.times, 4) ** 0.5 * (0.5 + facts.freshness(command.round))
        yield _Fact(Loss(COMMAND, command.text, command.round), weight, held)
    yield from _weigh_names(facts, retained)


def _weigh_names(facts: Facts, retained: Retained) -> Iterator[_Fact]:
    sharing = Counter(map(base_name, facts.files))
    names = [name for name in facts.names[:_MOST_NAMES] if name.text not in sharing]
    present = retained.has_names([*sharing, *(name.text for name in names)])
    for path, use in facts.files.items():
        name = base_name(path)
        # A file's name alone will do unless another file has it too.
        held = path in retained.targets or (name in present and sharing[name] == 1) or retained.has_path(path)
        freshness = facts.freshness(use.round)
        yield _Fact(Loss(PATH, path, use.round), 4 + 3 * freshness if use.changed else 0.7 + 2 * freshness, held)
    for each in names:
        loss = (
            Loss(PATH, each.path or each.text, each.round)
            if "." in each.text
            else Loss(IDENTIFIER, each.text, each.round)
        )
        yield _Fact(loss, 2 * (each.score / facts.names[0].score) ** 0.5, each.text in present)


def _message_weight(message: Message, facts: Facts) -> float:
    if _STANDING.search(message.text[:2_000]):  # Corrections and rules do not age.
        return 10
    return (1 if len(message.text) < 15 else 5) * (1 + facts.freshness(message.round))


def _ranked(facts: Iterator[_Fact]) -> list[Loss]:
    counts: Counter[str] = Counter()
    losses = []
    for fact in sorted((fact for fact in facts if not fact.held), key=lambda fact: (-fact.weight, -fact.loss.round)):
        counts[fact.loss.kind] += 1
        if counts[fact.loss.kind] <= _MOST_LISTED[fact.loss.kind]:
            losses.append(fact.loss)
    return losses


def _in_order(session: Session, items: Sequence[Item]) -> list[Item]:
    place = {item.key: position for position, item in enumerate(session.live)}
    return sorted(items, key=lambda item: (item.key in place, place.get(item.key, item.key)))


def _has_cleared(item: Item, cleared: Collection[str]) -> bool:
    return any(block_ref(entry, at) in cleared for entry in item.entries for at in range(len(entry.blocks)))
